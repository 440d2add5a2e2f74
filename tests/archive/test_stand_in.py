"""Stand-ins for many shapes of study. Most are drawn from descriptive tables alone, which needs no fit."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cureport
from cohorts import mixture_frame
from cureport.archive.columns import like, variables_of
from cureport.archive.outcomes import modelled_times
from cureport.archive.stand_in import write_stand_in
from cureport.loading import assemble
from cureport.results import describe, protect, write_tables
from cureport.results.stored import read_tables
from cureport.study import load_study, portable, study_from
from readers.registry_files import FORMATS, cohort, delimited, listing_rows

DATA = {"path": "cases.csv", "time": "months", "time_unit": "months", "event": "died"}


def model(*covariates):
    return {"model": [{"name": "Mixture", "survival": {"covariates": list(covariates)}}]}


def both(mapping, folder):
    """The real selection, and the stand-in's."""
    real = assemble(study_from(mapping, folder))
    write_tables(protect(describe(real)), folder / "tables")
    tables, strata = read_tables((folder / "tables").iterdir()), {each.stratum: each.keys for each in real.cohorts}
    write_stand_in(real.study, strata, tables, folder / "stand-in.toml")
    stand_in = cureport.check(folder / "stand-in.toml").selection
    assert stand_in.synthetic and stand_in.study.title.startswith("Synthetic")
    return real, stand_in


@pytest.mark.parametrize("name", FORMATS)
def test_every_registry_format_passes_every_step(name, tmp_path):
    (tmp_path / name).write_text(FORMATS[name](cohort(900)), encoding="utf-8")
    study = model("summary_stage", "married", "age", "period") | {
        "data": {"path": name},
        "background": {"table": "us"},
        "select": [
            {"variable": "site", "keep": ["Prostate", "Colon and Rectum", "Testis"]},
            {"variable": "behaviour", "drop": ["In situ"]},
            {"variable": "year", "min": 2007, "max": 2009},
            {"variable": "county", "drop": ["22033"]},
            {"variable": "follow_up", "above": 0},
        ],
        "variables": {
            "married": {"from": "marital_status", "levels": {"Yes": "Married", "No": ["Single", "Divorced"]}},
            "period": {"from": "year", "cut": [2008]},
            "summary_stage": {"unknown": "Unstaged"},
        },
        "strata": {"by": "sex", "min_patients": 50},
    }
    real, stand_in = both(study, tmp_path)
    steps = {step.label: step.remaining for step in stand_in.flow}
    assert [step.label for step in real.flow][:6] == list(steps)[:6] and np.diff(list(steps.values()))[:5].max() < 0
    for theirs in real.cohorts:
        (ours,) = (each for each in stand_in.cohorts if each.stratum == theirs.stratum)
        assert len(ours.patients) == len(theirs.patients)
        assert (ours.patients.entry, ours.patients.time_is, ours.patients.endpoint) == (1, "completed", "relative")
        for variable in ("summary_stage", "married", "period"):
            levels = [list(each.patients.covariates[variable].cat.categories) for each in (ours, theirs)]
            assert levels[0][0] == levels[1][0] and set(levels[0]) == set(levels[1])


@pytest.mark.parametrize("name", ["prostate", "annual"])
def test_a_bundled_study_as_adapted_to_a_file_selects_the_same_patients_from_a_package(name, tmp_path):
    """The file has no county, no historic stage, one race and no myeloma, which only a bundled study forgives."""
    rows = [row | {"Race recode (White, Black, Other)": "White"} for row in listing_rows(cohort(900))]
    (tmp_path / "export.csv").write_text(delimited([without(row, "State-county") for row in rows]), encoding="utf-8")
    built = assemble(load_study(name, [tmp_path / "export.csv"]))
    again, _ = both(portable(built.study), tmp_path)
    tables = describe(again).tables
    for table, expected in describe(built).tables.items():
        pd.testing.assert_frame_equal(tables[table], expected)


def without(row, column):
    return {key: value for key, value in row.items() if key != column}


def test_a_plain_table_keeps_its_published_counts_and_not_its_hidden_ones(tmp_path):
    frame = mixture_frame(600).assign(grade=["a"] * 3 + ["b"] * 97 + ["c"] * 500, er=["+ve", "-ve"] * 300)
    frame.to_csv(tmp_path / "cases.csv", index=False)
    real, stand_in = both({"data": DATA, **model("age", "stage", "grade", "er")}, tmp_path)
    theirs, ours = real.cohorts[0].analysed, stand_in.cohorts[0].analysed
    for name in ("stage", "er"):
        assert ours[name].value_counts().to_dict() == theirs[name].value_counts().to_dict()
    assert ours.grade.value_counts().to_dict() == {"Rare level": 50, "b": 50, "c": 500}
    assert ours.age.quantile([0.25, 0.5, 0.75]).tolist() == theirs.age.quantile([0.25, 0.5, 0.75]).tolist()
    assert (tmp_path / "synthetic/stand-in.parquet").exists()  # a spreadsheet would run "+ve"


def test_dates_codes_and_settings(tmp_path):
    frame = mixture_frame(900)
    start = pd.Timestamp("2001-01-01") + pd.to_timedelta(np.arange(900) * 2, unit="D")
    frame.assign(
        dx=start,
        exit=start + pd.to_timedelta(np.ceil(frame.months * 30), unit="D"),
        status=np.where(frame.died, "Dead", "Alive"),
        sex=["M", "F", "F"] * 300,
        arm=[1, 2, 3, 9, 1] * 180,
        days_old=frame.age * 365,
        consent=[True] * 850 + [False] * 50,
    ).to_csv(tmp_path / "cases.csv", index=False)
    study = model("arm", "spline(age, 2)", "arm:age") | {
        "data": {"path": "cases.csv", "start": "dx", "end": "exit", "event": "status", "event_values": "Dead"},
        "background": {"table": "us", "age": "days_old", "age_unit": "days"},
        "select": [{"variable": "DX", "min": "2001-06-01"}, {"variable": "consent", "keep": True}],
        "variables": {"arm": {"levels": {"Control": 1, "Treated": [2, 3]}, "missing": 9}},
        "strata": {"by": "stage", "setting": {"where": {"stage": "late"}, "select": {"variable": "age", "max": 65}}},
    }
    real, stand_in = both(study, tmp_path)
    assert [len(each.patients) for each in stand_in.cohorts] == [len(each.patients) for each in real.cohorts]
    assert stand_in.cohorts[1].analysed.age.max() <= 65 < stand_in.cohorts[0].analysed.age.max()


def test_a_study_with_no_variables_and_the_label_that_follows_its_table(tmp_path):
    mixture_frame(200).to_csv(tmp_path / "cases.csv", index=False)
    both({"data": DATA, **model()}, tmp_path)
    again = assemble(study_from({"data": DATA | {"path": "synthetic/stand-in.csv"}, **model()}, tmp_path))
    assert again.synthetic and len(again.cohorts[0].patients) == 200


def test_times_follow_the_published_model(tmp_path):
    rows = [
        ("survival", "intercept", "", -4),
        ("survival", "shape", "", 1.5),
        ("survival", "stage: late", "stage", 0.7),
        ("cure", "fraction", "", 0.3),
    ]
    estimates = pd.DataFrame(rows, columns=["part", "term", "variable", "mean"]).assign(model="Mixture")
    estimates["level"] = ["", "", "late", ""]
    tables = {
        "fit": pd.DataFrame({"model": ["Mixture"], "family": "mixture", "chosen": True}),
        "estimates": estimates.assign(lower=estimates["mean"], upper=estimates["mean"]),
        "areas": pd.DataFrame({"model": "Mixture", "part": "survival", "area": ["a", "b"], "mean": [np.nan, -0.2]}),
    }
    stage = pd.Categorical(["early", "late"] * 10_000)
    study = {"model": [{"name": "Mixture", "survival": {"covariates": ["stage"], "area": "bym"}}]}
    variables = variables_of(study_from(study, tmp_path), {"stage": stage})
    times = modelled_times(variables, np.array(["a", "b"] * 10_000, object), tables, "months", np.random.default_rng(1))
    for level, predictor in (("early", -4), ("late", -3.5)):
        for time in (8, 20, 1e6):
            expected = 0.3 + 0.7 * np.exp(-np.exp(predictor) * time**1.5)
            assert (times[stage == level] > time).mean() == pytest.approx(expected, abs=0.02)


@settings(max_examples=40)
@given(st.lists(st.integers(0, 100), min_size=12, max_size=40), st.sets(st.sampled_from(["min", "max", "q1", "q3"])))
def test_numbers_vary_whatever_is_hidden(values, hidden):
    values = pd.Series([*values, 0, 100], dtype=float)
    row = values.describe().rename({"std": "sd", "25%": "q1", "50%": "median", "75%": "q3"})
    numbers = like(row.mask(row.index.isin(hidden)))
    assert np.isfinite(numbers).all() and numbers.min() >= 0 and np.ptp(numbers) > 0


@pytest.mark.parametrize("declared", [{"type": "icd-10"}, {"levels": {"Bowel": "C18-C20", "Lung": ["C33", "C34"]}}])
def test_a_dated_extract_with_births_counts_and_icd_codes(declared, tmp_path):
    frame = mixture_frame(900).assign(
        icd=np.resize(["C18.2", "C20", "C34.1", "C50.9"], 900), sex=np.resize([1, 2, 2], 900)
    )
    frame["from"] = pd.Timestamp("2005-01-01") + pd.to_timedelta(frame.index, "D")
    frame["born"] = frame["from"] - pd.to_timedelta((frame.pop("age") * 365).round(), "D")
    frame.assign(n=2, censored=~frame.pop("died").astype(bool)).to_csv(tmp_path / "cases.csv", index=False)
    data = {"start": "from", "birth": "born", "count": "n", "event": "censored", "event_values": 0, "cutoff": 2012}
    study = model("age") | {
        "data": DATA | data,
        "background": {"table": "us"},
        "select": {"variable": "icd", "keep": "C00-C39"},
        "variables": {"site": {"from": "icd"} | declared},
        "strata": {"by": "site"},
    }
    real, stand_in = both(study, tmp_path)
    assert [(each.stratum, len(each.patients)) for each in stand_in.cohorts] == [
        (each.stratum, len(each.patients)) for each in real.cohorts
    ]
