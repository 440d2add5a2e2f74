"""Checking a package: its checksums, and then its tables against a new fit by this cureport, never by its own code."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from cureport import __version__
from cureport.archive import layout
from cureport.archive.code import modules
from cureport.archive.comparison import compare
from cureport.archive.earlier import as_format_1, corrections
from cureport.archive.layout import Contents, Manifest
from cureport.archive.tables import rows_of
from cureport.archive.unpacking import listed, refuse_unsafe, unpack
from cureport.cohort import Cohort, Selection
from cureport.errors import InputError
from cureport.execution.cache import Cache
from cureport.execution.workers import Workers
from cureport.loading import assemble
from cureport.output import MANIFEST, software
from cureport.pipeline import Paths, announce, as_paths, editions_of, problems_of, resolve
from cureport.progress import Progress
from cureport.report.markup import one_line
from cureport.results import describe, protect, write_tables
from cureport.results.descriptive import Tables
from cureport.results.fitted import analyse
from cureport.results.model_results import ModelResults
from cureport.results.stored import read_tables
from cureport.study import Study, files, study_from
from cureport.study.folders import unfolded
from cureport.study.loading import read_toml

LINES_SHOWN = 40
TESTED = {
    "checksums": "Only the checksums were tested: nothing was refitted.",
    "code": "The study was run on the synthetic stand-in. That tests the code and not the numbers: to test those, give "
    "the real data with --data.",
    "numbers": "Every model was refitted from the data, and the tables compared: counts exactly, and estimates within "
    "5 combined Monte Carlo standard errors. Reports, figures and draws were checked by their checksums.",
}


@dataclass(frozen=True)
class Verification:
    tested: Literal["checksums", "code", "numbers"]
    differences: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        """A stranger's labels could hold a terminal's control characters, so they are taken out."""
        count = len(self.differences)
        listing = [f"- {each}" for each in self.differences[:LINES_SHOWN]]
        listing += [f"- … and {count - LINES_SHOWN:,} more."] * (count > LINES_SHOWN)
        agreement = "The package is verified." if self.tested == "numbers" else "The checksums match."
        verdict = f"Not verified: {count:,} difference{'s' * (count > 1)}." if count else agreement
        return "\n".join(map(one_line, [*self.notes, TESTED[self.tested], verdict, *listing]))


class NoCache(Cache):
    def get(self, key: str) -> None:
        return None

    def put(self, key: str, value: Any) -> None:
        pass


def verify(
    file: str | Path,
    data: Paths = (),
    seed: int | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Verification:
    """`file` is a package's ZIP, or the folder that it was unpacked into."""
    given, progress = unfolded(as_paths(data)), progress or Progress()
    if absent := [path for path in given if not path.is_file()]:
        raise InputError(f"There is no data file {absent[0]}. Check the path given with --data.")
    with tempfile.TemporaryDirectory(prefix="cureport-") as temporary:
        work = Path(temporary).resolve()
        (root := work / "package").mkdir()
        if differences := unpack(Path(file), root):
            return Verification("checksums", tuple(differences))
        refuse_later_format(root / layout.CONTENTS)
        holds = layout.read(Contents, root / layout.CONTENTS).data
        manifest = layout.read(Manifest, root / layout.RESULTS / MANIFEST)
        if differences := list(disagreements(root, manifest)):
            return Verification("checksums", tuple(differences))
        progress.say("The checksums match.")
        run = Rerun(root, work, manifest, seed, jobs, progress)
        if given or holds in ("included", "example"):
            return run.of_data(given, holds == "included")
        return run.of_stand_in() if holds == "stand-in" else Verification("checksums")


def refuse_later_format(path: Path) -> None:
    if layout.read(layout.Versioned, path).format_version > layout.FORMAT:
        raise InputError(f"This package was made by a later cureport than this one, {__version__}. Upgrade cureport.")


def disagreements(root: Path, manifest: Manifest) -> Iterator[str]:
    """The build left its own record, which the package must bear out."""
    sums = listed(root)
    refuse_unsafe((each.name for each in manifest.inputs), MANIFEST)
    recorded = {f"{layout.RESULTS}/{name}": sha256 for name, sha256 in manifest.outputs.items()}
    recorded |= {f"{layout.INPUTS}/{each.name}": each.sha256 for each in manifest.other_inputs}
    results = {name for name in sums if name.startswith(f"{layout.RESULTS}/")} - {f"{layout.RESULTS}/{MANIFEST}"}
    for name in sorted(recorded.keys() | results):
        if sums.get(name) != recorded.get(name):
            yield f"{name} is not as the build left it: the manifest has another checksum, or none."
    if layout.STUDY not in sums or read_toml(root / layout.STUDY) != manifest.study:
        yield f"{layout.STUDY} is not the study that the manifest says was built."


@contextmanager
def cache_in(folder: Path) -> Iterator[None]:
    before = os.environ.get("CUREPORT_CACHE", "")
    os.environ["CUREPORT_CACHE"] = str(folder)
    try:
        yield
    finally:
        os.environ["CUREPORT_CACHE"] = before


@dataclass(frozen=True)
class Rerun:
    root: Path  # of the unpacked package
    work: Path
    manifest: Manifest
    seed: int | None
    jobs: int | None
    progress: Progress

    def of_stand_in(self) -> Verification:
        if not (self.root / layout.STAND_IN_STUDY).is_file():
            return Verification("checksums", (f"{layout.STAND_IN_STUDY} is missing.",))
        study = self.study(layout.STAND_IN_STUDY)
        try:
            findings, _ = self.fit(self.select(study))
        except InputError as error:
            return Verification("code", (f"The study does not run on its stand-in. {error}",))
        failures = [
            f"{stratum}: {what} failed on the stand-in. {why}"
            for stratum, analysis in findings.analyses.items()
            for what, why in analysis.failures.items()
        ]
        unconverged = [f"On the stand-in, {problem}" for problem in problems_of(findings)[len(failures) :]]
        return Verification("code", tuple(failures), (*self.other_software(), *unconverged))

    def of_data(self, given: Sequence[Path], included: bool) -> Verification:
        study = self.study(layout.STUDY)
        if paths := given or self.own_data(study, included):
            study = study.but(data=study.data.but(path=tuple(paths), example=None))
        try:
            selection = self.select(study)
        except InputError as error:
            if given:
                raise
            return Verification("checksums", (f"The study does not run on the package's data. {error}",))
        differences = []
        if sorted(each.sha256 for each in selection.sources) != sorted(each.sha256 for each in self.manifest.inputs):
            names = ", ".join(each.name for each in self.manifest.inputs)
            differences.append(f"The data are not the files that were analysed ({names}): their checksums differ.")
        try:
            published = read_tables(sorted((self.root / layout.RESULTS / "tables").glob("*.csv")))
        except InputError as error:
            return Verification("checksums", (*differences, str(error)))
        cohorts = tuple(featuring_the_same(cohort, published) for cohort in selection.cohorts)
        _, refitted = self.fit(replace(selection, cohorts=cohorts))
        notes = self.other_software()
        named = {cohort.stratum: cohort.study.report.model for cohort in selection.cohorts}
        if earlier := self.manifest.format_version == 1:
            published, refitted, withdrawn = as_format_1(published, refitted, selection.min_cell > 1)
            notes += withdrawn
        comparison = compare(published, refitted, named, same_software=not notes, rounded=selection.min_cell > 1)
        if earlier and comparison.differences:
            notes += corrections(selection)
        doubts = [f"A new build would be refused: {doubt}" for doubt in selection.doubts]
        return Verification("numbers", (*differences, *comparison.differences), (*notes, *comparison.notes, *doubts))

    def own_data(self, study: Study, included: bool) -> list[Path]:
        """Empty for an example that is generated."""
        folder = self.root / (layout.INPUTS if included else f"{layout.CODE}/data")
        paths = [folder / each.name for each in self.manifest.inputs]
        return paths if included or not study.data.example else [path for path in paths if path.is_file()]

    def study(self, name: str) -> Study:
        """It may name no file outside the package, and its templates, which are programs of a kind, are never read."""
        study = study_from(read_toml(self.root / name), self.root / layout.INPUTS)
        outside = [path for path in files(study) if not path.is_relative_to(self.root)]
        # The reader of boundaries takes what follows a "!" for a path of its own.
        if (boundaries := study.geography.boundaries) and "!" in str(boundaries).removeprefix(str(self.root)):
            outside.append(boundaries)
        if outside:
            raise InputError(f"{name} names the file {outside[0].name!r} outside the package. It was not read.")
        seed = study.seed if self.seed is None else self.seed
        return resolve(study.but(seed=seed, report=study.report.but(templates=None)), (), None)

    def select(self, study: Study) -> Selection:
        with cache_in(self.work / "cache"):  # where an example is generated
            # The study cannot be edited, and it ran when it was packaged. What is doubted now is said.
            selection = assemble(study, strict=False)
        announce(selection, self.progress)
        return selection

    def fit(self, selection: Selection) -> tuple[ModelResults, Tables]:
        with Workers(self.jobs) as workers:
            findings = analyse(selection, workers, NoCache(), self.progress)
        write_tables(protect(describe(selection), findings, editions_of(selection)), self.work / "tables")
        return findings, read_tables(sorted((self.work / "tables").iterdir()))

    def other_software(self) -> list[str]:
        then, code = self.manifest.software, self.root / layout.CODE
        changes = [f"{name} {now} for {then.get(name)}" for name, now in software().items() if then.get(name) != now]
        if any(not (code / n).is_file() or (code / n).read_bytes() != p.read_bytes() for n, p in modules().items()):
            changes.append("cureport's source is not the package's")
        return [f"The refit used other software than the build: {'; '.join(changes)}."] if changes else []


def featuring_the_same(cohort: Cohort, published: Tables) -> Cohort:
    """Chance can tip the choice between close models, and only the chosen one has all the tables to compare."""
    if not {"stratum", "model", "chosen"} <= set(published.get("fit", ())):
        return cohort
    chosen = set(rows_of(published, "fit", stratum=cohort.stratum, chosen=True).model)
    study = cohort.study
    name = next((model.name for model in study.model if model.name in chosen), study.report.model)
    return replace(cohort, study=study.but(report=study.report.but(model=name)))
