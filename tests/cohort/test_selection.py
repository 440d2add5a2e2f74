import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cureport.errors import InputError


def test_every_row_that_leaves_is_counted_under_its_reason(run, frame):
    frame.loc[0:1, "months"] = np.nan
    frame.loc[2:4, "dead"] = np.nan
    frame.loc[5:8, "months"] = 0
    frame.loc[9:13, "clinic"] = None
    frame.loc[14:19, "sex"] = None
    frame.loc[20:26, "stage"] = None
    selection = run(frame, ["stage"], "iid", {"area": "clinic", "time_is": "exact"}, background={"table": "us"})
    (cohort,) = selection.cohorts
    assert [(step.label, step.remaining) for step in cohort.flow] == [
        ("Records read", 600),
        ("Follow-up time known", 598),
        ("Status known", 595),
        ("Follow-up above zero", 591),
        ("Life-table variables known", 585),
        ("Area known", 580),
        ("Covariates known", 573),
    ]
    assert (len(cohort.eligible), len(cohort.analysed), len(cohort.patients)) == (585, 573, 573)
    assert cohort.eligible["stage"].isna().sum() == 7
    assert (selection.min_cell, selection.synthetic, selection.public) == (11, False, False)


def test_an_automatic_step_that_removes_nobody_is_not_listed_but_the_studys_own_is(run, frame):
    frame.loc[0, "clinic"] = None  # no model needs it
    selection = run(frame, ["age"], data={"area": "clinic"}, select={"variable": "age", "min": 18})
    assert [step.label for step in selection.cohorts[0].flow] == ["Records read", "age: at least 18"]
    assert selection.atlas is None


@pytest.mark.parametrize(
    ("step", "query"),
    [
        ({"variable": "stage", "keep": ["i", " II"]}, "stage in ['I', 'II']"),
        ({"variable": "Stage", "drop": "III"}, "stage != 'III'"),
        ({"variable": "stage", "known": True}, "stage.notna()"),
        ({"variable": "age", "min": 40, "below": 60}, "40 <= age < 60"),
        ({"variable": "age", "above": 40, "max": 60}, "40 < age <= 60"),
        ({"variable": "year", "keep": [2001, "2003"]}, "year in [2001, 2003]"),
        ({"variable": "dx", "max": 2004}, "year <= 2004"),
        ({"variable": "dx", "min": "2004-07-16"}, "year >= 2005"),
    ],
)
def test_steps_keep_what_pandas_keeps(run, frame, step, query):
    frame.loc[:9, ["stage", "age"]] = None
    frame["dx"] = frame["year"].astype(str) + "-07-15"
    patients = run(frame, select=step).cohorts[0].patients
    assert sorted(patients.time) == sorted(frame.query(query, engine="python")["months"])


@pytest.mark.parametrize(
    ("time_is", "step", "entry", "shortest"),
    [
        ("completed", None, 0, 0),
        ("completed", {"above": 0}, 1, 1),
        ("completed", {"drop": 0}, 1, 1),
        ("completed", {"min": 2.5}, 3, 3),
        ("exact", {"above": 0}, 0, 1),
        ("exact", {"min": 6}, 6, 6),
    ],
)
@pytest.mark.parametrize("name", ["follow_up", "months"])
def test_removing_short_times_is_left_truncation(run, frame, name, time_is, step, entry, shortest):
    frame.loc[:9, "months"] = 0
    steps = [{"variable": name} | step] if step else []
    patients = run(frame, data={"time_is": time_is}, select=steps).cohorts[0].patients
    assert (patients.entry, patients.time.min()) == (entry, shortest)


def test_recoding_bands_reference_and_scales(run, frame):
    variables = {
        "stage": {"levels": {"Early": ["I", "ii"]}, "reference": "iii"},
        "band": {"from": "age", "cut": [45, 65], "label": "Age band"},
        "AGE": {"standardise": True},
        "year": {"centre": 2000, "per": 10},
    }
    selection = run(frame, ["stage", "band", "age", "year"], variables=variables)
    (cohort,) = selection.cohorts
    modelled, natural = cohort.patients.covariates, cohort.analysed
    assert list(modelled["stage"].cat.categories) == ["III", "Early"]
    assert list(natural["stage"].cat.categories) == ["Early", "III"]
    assert (modelled["stage"] == "Early").sum() == (frame["stage"] != "III").sum()
    bands = pd.cut(natural["age"], [0, 44, 64, 200], labels=["Under 45", "45–64", "65 or more"])
    assert list(modelled["band"]) == list(bands)
    assert np.allclose(modelled["age"], (natural["age"] - frame["age"].mean()) / frame["age"].std())
    assert np.allclose(modelled["year"], (natural["year"] - 2000) / 10)
    assert selection.labels["band"] == "Age band"


def test_codes_for_unknown_leave_or_become_a_level(run, frame):
    frame["grade"] = np.resize([1, 2, 10, 9], len(frame))
    declared = {"type": "category", "missing": 9}
    leaving = run(frame, ["grade"], variables={"grade": declared}).cohorts[0].patients
    staying = run(frame, ["grade"], variables={"grade": declared | {"unknown": "Ungraded"}}).cohorts[0].patients
    assert (len(leaving), len(staying)) == (450, 600)
    assert list(staying.covariates["grade"].cat.categories) == ["1", "2", "10", "Ungraded"]


def test_words_among_numbers_are_read_as_declared(run, frame):
    frame["ward"] = np.resize([*map(str, range(19)), "Other"], len(frame))
    as_levels = run(frame, ["ward"], variables={"ward": {"type": "category"}}).cohorts[0].patients
    as_numbers = run(frame, ["ward"], variables={"ward": {"missing": "other"}}).cohorts[0].patients
    assert as_levels.covariates["ward"].nunique() == 20
    assert (len(as_numbers), as_numbers.covariates["ward"].mean()) == (570, 9)
    frame.loc[0, "ward"] = "1O"
    with pytest.raises(InputError, match='"1O"'):
        run(frame, ["ward"], variables={"ward": {"missing": "other"}})


def test_one_column_can_be_both_a_number_and_a_category(run, frame):
    selection = run(frame, ["year", "cohort"], variables={"cohort": {"from": "year", "type": "category"}})
    assert selection.cohorts[0].patients.covariates.dtypes.astype(str).tolist() == ["float64", "category"]


def test_a_grouping_variable_costs_no_patient(run, frame):
    frame.loc[:9, "stage"] = None
    patients = run(frame, ["age"], report={"groups": ["stage"]}).cohorts[0].patients
    assert len(patients) == 600 and (patients.covariates["stage"] == "Missing").sum() == 10


def test_an_indicator_is_a_number_to_the_models_and_counts_in_table_one(run, frame):
    (cohort,) = run(frame.assign(treated=frame.index % 2), ["treated"]).cohorts
    assert cohort.patients.covariates["treated"].dtype == float
    assert cohort.analysed["treated"].value_counts().to_dict() == {"0": 300, "1": 300}


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"dead": 0}, {}, "no events among the 600"),
        ({"months": 0}, {}, "leaves nobody"),
        ({}, {"select": {"variable": "age", "min": 200}}, "leaves nobody.*numbers from 30 to 89"),
        ({}, {"select": {"variable": "sex", "drop": ["Male", "Female"]}}, 'holds "Female", "Male"'),
        ({}, {"select": {"variable": "sex", "drop": "Femal"}}, 'Did you mean "Female"'),
        ({}, {"select": {"variable": "age", "drop": "old"}}, "holds numbers"),
        ({}, {"covariates": ["sex"], "variables": {"sex": {"reference": "Mal"}}}, 'Did you mean "Male"'),
        ({}, {"covariates": ["sex"], "variables": {"sex": {"standardise": True}}}, "holds text"),
        ({}, {"covariates": ["age"], "variables": {"aeg": {"standardise": True}}}, "aeg"),
        ({}, {"covariates": ["age"], "report": {"groups": "age"}}, "cut it into bands"),
        ({"x": 1}, {"covariates": ["x"]}, '"x" is constant'),
        ({"x": [f"P{k}" for k in range(600)]}, {"covariates": ["x"]}, "identifier"),
        ({"x": [f"L{k % 101}" for k in range(600)]}, {"covariates": ["x"]}, "limit is 100"),
        ({"x": range(600)}, {"area": "iid", "data": {"area": "x"}}, "identifier"),
        ({}, {"area": "iid"}, 'area = "COLUMN"'),
        ({}, {"area": "bym", "data": {"area": "clinic"}}, "needs neighbours"),
        ({}, {"report": {"logo": "logo.png"}}, "cannot be found"),
    ],
)
def test_refusals(run, frame, columns, options, message):
    with pytest.raises(InputError, match=message):
        run(frame.assign(**columns), **options)


def test_county_codes_find_the_map_and_unknown_counties_are_counted(run, frame):
    frame["fips"] = np.resize([9001, 9003, 9999], len(frame))
    (cohort,) = run(frame, area="bym", data={"area": "fips"}).cohorts
    assert len(cohort.patients.area.categories) == 8
    assert cohort.patients.area.value_counts()[["09001", "09003", "09005"]].tolist() == [200, 200, 0]
    assert cohort.flow[-1].label == "Area known"


@settings(max_examples=5, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(seed=st.integers(0, 1000))
def test_the_files_order_changes_no_digit(run, frame, seed):
    options = {"variables": {"age": {"standardise": True}}, "background": {"table": "us"}}
    first, second = (
        run(rows, ["age", "stage"], "iid", {"area": "clinic"}, **options).cohorts[0]
        for rows in (frame, frame.sample(frac=1, random_state=seed))
    )
    pd.testing.assert_frame_equal(first.patients.covariates, second.patients.covariates, check_exact=True)
    pd.testing.assert_frame_equal(first.eligible, second.eligible, check_exact=True)
    assert first.patients.area.equals(second.patients.area)
    assert np.array_equal(first.patients.background_hazard, second.patients.background_hazard)
