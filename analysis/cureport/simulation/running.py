"""The whole job: design file → cohorts → fits → tables → report."""

from collections.abc import Collection, Hashable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cureport.execution.cache import Cache, key_of
from cureport.execution.scheduler import LIGHT, Scheduler, Task
from cureport.execution.workers import Failure, Workers
from cureport.geography.atlas import Atlas
from cureport.output import drafted, software
from cureport.pipeline import Build, formats_of
from cureport.progress import Progress
from cureport.report import quarto
from cureport.results.export import write_csv
from cureport.simulation.cohorts import Population, field_over
from cureport.simulation.design import Design
from cureport.simulation.loading import DesignLike, atlas_of, load_design
from cureport.simulation.performance import Series, scenario_row, tables_of
from cureport.simulation.replicates import fit_replicate, observe
from cureport.simulation.truth import models_for
from cureport.storage import checksum
from cureport.study.loading import paths_in


def simulate(
    design: DesignLike = "paper",
    *,
    replicates: int | None = None,
    out: str | Path = "simulation",
    to: str | Collection[str] = ("html", "pdf"),
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    allow_unencrypted: bool = False,
    cache: bool = True,
    progress: Progress | None = None,
) -> Build:
    """Runs a simulation study, and writes its tables and reports into `out`.

    `design` is a bundled design's name, a design file's path, or a mapping shaped like the file.
    """
    plan, formats = load_design(design, replicates=replicates, seed=seed), formats_of(to)
    atlas, progress = atlas_of(plan), progress or Progress()
    with drafted(Path(out), "simulate", progress) as draft, Workers(jobs, scheduler, allow_unencrypted) as workers:
        if formats:
            quarto.find()
        populations = populations_of(plan, atlas)
        models = {scenario.name: models_for(plan, scenario) for scenario in plan.scenario}
        work: dict[Hashable, partial[Any]] = {}
        for name, population in populations.items():
            work[name] = partial(observe, population)
            for model in models[name]:
                priors = model.priors or plan.priors
                work[name, model.name] = partial(fit_replicate, population, model, priors, plan.sampler)
        results = replicated(work, plan.replicates, Scheduler(workers, Cache(reuse=cache), progress))
        every = [
            Series(population, model, results[name, model.name])
            for name, population in populations.items()
            for model in models[name]
        ]
        draft.abandon_if(all(isinstance(result, Failure) for series in every for result in series.results))
        tables = tables_of(every, [scenario_row(population, results[name]) for name, population in populations.items()])
        (draft.folder / "tables").mkdir()
        for name, table in tables.items():
            write_csv(table, draft.folder / "tables" / f"{name}.csv")
        if formats and not draft.abandoned:
            from cureport.simulation.contents import render

            progress.say(f"Rendering {' and '.join(formats)}.")
            render(plan, atlas, every, tables, draft.folder, formats, workers.map_and_stop)
        draft.manifest = record_of(plan) | {"formats": formats}
    return Build(
        Path(out), tables, tuple(problems_of(every, {name: results[name] for name in populations})), draft.written
    )


def populations_of(design: Design, atlas: Atlas | None) -> dict[str, Population]:
    field = field_over(atlas, design.geography.range, design.seed) if atlas and design.geography else np.zeros(1)
    bare = atlas and replace(atlas, shapes=None, aliases={})  # it travels with every task
    return {
        scenario.name: Population(
            scenario,
            scenario.patients or design.patients,
            design.covariate,
            design.time_unit,
            design.time_is,
            bare,
            field,
            design.seed,
        )
        for scenario in design.scenario
    }


def replicated(work: dict[Hashable, partial[Any]], count: int, scheduler: Scheduler) -> dict[Hashable, list[Any]]:
    """Each function's result or Failure for every replicate."""
    digests = {name: key_of(function.func.__name__, function.args) for name, function in work.items()}
    # Replicate by replicate, so that an interrupted study holds a whole smaller one.
    tasks = {
        (name, replicate): Task(partial(function, replicate), key_of(digests[name], replicate), cost=LIGHT)
        for replicate in range(count)
        for name, function in work.items()
    }
    results = scheduler.run(tasks, "Fitting synthetic cohorts")
    return {name: [results[name, replicate] for replicate in range(count)] for name in work}


def record_of(design: Design) -> dict[str, Any]:
    """What the manifest says of a run. It names no folder."""
    paths = list(paths_in(design.model_dump()))
    resolved = design.model_dump(mode="json", exclude_none=True)
    if paths:
        resolved["geography"] |= {key: path.name for key, path in design.geography or () if isinstance(path, Path)}
    return {
        "synthetic": True,
        "seed": design.seed,
        "inputs": [{"name": path.name, "sha256": checksum(path)} for path in paths if path.is_file()],
        "design": resolved,
        "software": software(),
    }


def problems_of(every: list[Series], observed: dict[str, list[Any]]) -> Iterator[str]:
    def failures(where: str, what: str, results: Collection[Any]) -> Iterator[str]:
        if failed := [result for result in results if isinstance(result, Failure)]:
            yield f"{where}: {len(failed)} of {len(results)} {what} failed. The first: {failed[0]}"

    for name, results in observed.items():
        yield from failures(f"Scenario {name}", "checks of follow-up", results)
    for series in every:
        where = "Scenario {scenario}, {model}".format(**series.names)
        yield from failures(where, "fits", series.results)
        if unconverged := series.counts["unconverged"]:
            yield f"{where}: {unconverged} of {len(series.results)} fits did not converge."
