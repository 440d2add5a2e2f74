"""Disclosure control from the reader's side: nothing small can be solved for."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from cureport.cohort import Step
from cureport.loading import assemble
from cureport.results import describe, protect, write_tables
from cureport.results.model_results import ModelResults
from cureport.results.stored import read_tables
from cureport.study import study_from
from readers import registry_files
from results.made_up import cohort, follow_up, levels, selection
from results.reader import Reader, follow_up_reader, table_one_reader
from results.solver import counts_by_subtraction

counts = st.one_of(st.integers(0, 3), st.integers(0, 20), st.integers(0, 200))
thresholds = st.sampled_from([5, 11, 16])
seeds = st.integers(0, 10_000)


def published(*cohorts, **options):
    return protect(describe(selection(*cohorts, **options))).tables


def assert_safe(reader, min_cell):
    assert reader.smallest_group() >= min_cell
    assert reader.pinned_cells() == []


@settings(max_examples=30)
@given(st.lists(counts, min_size=2, max_size=5), counts, counts, st.lists(counts, max_size=4), thresholds, seeds)
def test_flow_and_table_one(sizes, missing, missing_elsewhere, before, min_cell, seed):
    rng = np.random.default_rng(seed)
    stage = levels({f"L{k}": n + (k == 0) for k, n in enumerate(sizes)} | {None: missing}, rng)
    age = rng.normal(60, 10, len(stage))
    age[np.flatnonzero(stage != "L0")[:missing_elsewhere]] = np.nan
    patients = cohort(*follow_up(len(stage), rng), {"stage": stage, "age": age}, before)
    tables = published(patients, min_cell=min_cell)
    for variable in ("stage", "Status"):
        assert_safe(table_one_reader(tables, patients, variable), min_cell)


@settings(max_examples=20)
@example([5, 14], 0.0, 0.0, "continuous", 5, 0)  # counts at three different times combine
@example([2], 0.02, 40.0, "tied", 5, 142)
@given(
    st.lists(counts, min_size=1, max_size=3),
    st.sampled_from([0.0, 0.02, 0.4, 0.9]),
    st.sampled_from([0.0, 40.0, 71.9]),
    st.sampled_from(["continuous", "tied", "completed"]),
    thresholds,
    seeds,
)
def test_curves_and_numbers_at_risk(sizes, cured, censored_from, times, min_cell, seed):
    rng = np.random.default_rng(seed)
    stage = levels({f"L{k}": n for k, n in enumerate([150, *sizes]) if n}, rng)
    time, event = follow_up(len(stage), rng, cured, censored_from)
    time = {"continuous": time, "tied": np.ceil(time), "completed": np.floor(time)}[times]
    fields = {"time_is": "completed" if times == "completed" else "exact"}
    patients = cohort(time, event, {"stage": stage}, patient_fields=fields)
    reader = follow_up_reader(published(patients, min_cell=min_cell), patients, "stage")
    assert reader.smallest_group() >= min_cell


@settings(max_examples=25)
@given(st.lists(st.tuples(counts, counts), min_size=1, max_size=4), counts, st.lists(counts, max_size=2), thresholds)
def test_strata_and_their_totals(strata, in_no_stratum, before, min_cell):
    rng = np.random.default_rng(1)
    reader = Reader([*np.ravel(strata), in_no_stratum, *before])
    start = 2 * len(strata) + 1
    cells = {f"Shared {k}": reader.cells(slice(start + len(before) - k)) for k in range(len(before) + 1)}
    shared = [Step(label, int(each @ reader.truth)) for label, each in cells.items()]
    cohorts = []
    for k, (kept, missing) in enumerate(strata):
        sex = levels({"Female": kept, None: missing})
        cohorts.append(cohort(*follow_up(len(sex), rng), {"sex": sex}, stratum=f"Site {k}", shared=shared))
    tables = published(*cohorts, min_cell=min_cell, shared=shared)
    for row in tables["cohort"].itertuples():
        if row.stratum == "all":
            reader.read(cells[row.step.split("; ")[-1]], row.remaining)
        else:
            first = 2 * int(row.stratum[-1])
            reader.read(reader.cells(slice(first, first + 1 + (row.step == row.stratum))), row.remaining)
    for k, row in enumerate(tables["strata"].itertuples()):
        reader.read(reader.cells(2 * k), row.analysed)
        reader.read(reader.cells(slice(2 * k, 2 * k + 1 + (strata[k][1] >= min_cell))), row.patients)
    assert_safe(reader, min_cell)


@settings(max_examples=40)
@given(st.lists(counts, min_size=4, max_size=4), st.lists(counts, min_size=4, max_size=4), st.booleans(), seeds)
def test_two_editions(tmp_path_factory, sizes, added, followed_longer, seed):
    rng, names = np.random.default_rng(seed), ["A", "B", "C", None]
    parts = [levels(dict(zip(names, each, strict=True)), rng) for each in (np.add(sizes, [150, 30, 0, 0]), added)]
    stage, first = pd.api.types.union_categoricals(parts), len(parts[0])
    time, event = follow_up(len(stage), rng)
    cutoff = 60 if followed_longer else np.inf
    earlier = cohort(np.minimum(time, cutoff)[:first], (event & (time <= cutoff))[:first], {"stage": parts[0]})
    editions, folders = [], [tmp_path_factory.mktemp("edition") for _ in range(2)]
    for patients, folder in zip((earlier, cohort(time, event, {"stage": stage})), folders, strict=True):
        write_tables(protect(describe(selection(patients)), None, editions), folder / "tables")
        editions = [read_tables(folder.glob("tables/*.csv"))]
    assert min(counts_by_subtraction(*folders), default=11) >= 11


@pytest.fixture
def exposed():
    rng = np.random.default_rng(2)
    stage = levels({"Early": 300, "Late": 60, "Odd": 3, None: 20}, rng)
    return cohort(*follow_up(len(stage), rng), {"stage": stage}, before=(500, 1, 40))


def test_the_reader_finds_what_is_not_protected(exposed):
    tables = published(exposed, min_cell=0)
    assert table_one_reader(tables, exposed, "stage").smallest_group() == 1
    tables = published(exposed, min_cell=3)
    assert 3 <= follow_up_reader(tables, exposed, "stage").smallest_group() < 11


def test_the_reader_finds_a_cell_that_is_merely_blanked(exposed):
    tables = published(exposed, min_cell=0)
    table = tables["demographics"]
    table.loc[table.level == "Odd", ["n", "percent"]] = np.nan
    assert table_one_reader(tables, exposed, "stage").pinned_cells() == [3, 3]


def test_a_registry_file_with_one_in_situ_man_and_a_parish_of_three(tmp_path):
    people = [person | {"behaviour": "Malignant"} for person in registry_files.cohort(2000)]
    for person in people:
        person |= {"county": "22033"} if person["county"] == "22071" else {}
    whole = [p for p in people if p["site"] == "Prostate" and p["months"] and None not in p.values()]
    whole[0]["behaviour"] = "In situ"
    for person in whole[1:4]:
        person["county"] = "22071"
    (tmp_path / "MALEGEN.TXT").write_text(registry_files.fixed_width(people), encoding="ascii")
    study = {
        "data": {"path": "MALEGEN.TXT", "time_is": "exact"},
        "select": [
            {"label": "Prostate", "variable": "site", "keep": ["Prostate"]},
            {"label": "Not in situ", "variable": "behaviour", "drop": ["In situ"]},
        ],
        "model": [{"name": "M", "survival": {"covariates": ["race", "marital_status", "grade"], "area": "iid"}}],
    }
    chosen = assemble(study_from(study, tmp_path))
    (patients,) = chosen.cohorts
    assert 1 in -np.diff([step.remaining for step in patients.flow])
    assert (patients.patients.area == "22071").sum() == 3
    areas = pd.DataFrame({"stratum": "all", "area": chosen.atlas.areas, "mean": 0.1})
    tables = protect(describe(chosen), ModelResults({"areas": areas}, {}, ())).tables
    assert tables["cohort"].step[2].startswith("Not in situ; ")
    assert list(tables["areas"].area[tables["areas"].hidden]) == ["22071"]
    assert set(tables["areas"]) == {*areas, "hidden", "no_patients"}  # no parish has a count to subtract
    for variable in ("race", "marital_status", "grade", "Status"):
        assert_safe(table_one_reader(tables, patients, variable), 11)
