"""Each implausible file is refused with a line that settles it, and with that line it gives the clean file's result."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cureport
from cureport.cohort import select
from cureport.errors import InputError
from cureport.loading import assemble
from cureport.readers import cases_from_frame
from cureport.study import study_from

DATED = {"time": None, "start": "diagnosed", "end": "seen", "time_unit": "days"}
US = {"table": "us"}


@pytest.fixture
def cohort():
    """Synthetic: 45% die, early, and the rest are followed for 3 to 12 years."""
    rng, count = np.random.default_rng(3), 400
    dead = rng.random(count) < 0.45
    days = np.where(dead, 31 + rng.exponential(500, count), rng.uniform(1100, 4400, count)).round()
    diagnosed = pd.Timestamp("2001-01-01") + pd.to_timedelta(rng.integers(0, 3000, count), "D")
    columns = {"patient_id": np.arange(count) + 5000, "months": days / 30.4375, "dead": dead.astype(int)}
    columns |= {"diagnosed": diagnosed, "seen": diagnosed + pd.to_timedelta(days, "D"), "year": diagnosed.year}
    return pd.DataFrame(columns).assign(age=rng.integers(45, 85, count), sex=rng.choice(["Male", "Female"], count))


def counts(selection):
    patients = selection.cohorts[0].patients
    return len(patients), patients.event.sum()


def steps(selection):
    flow = selection.cohorts[0].flow
    return {step.label: before.remaining - step.remaining for before, step in pairwise(flow)}


@pytest.fixture
def refusal(run):
    def refusal(*arguments, **keywords):
        with pytest.raises(InputError) as error:
            run(*arguments, **keywords)
        return str(error.value)

    return refusal


@pytest.mark.parametrize("code", [999, 9999, -1, -99, 150])
@pytest.mark.parametrize("declared", [{}, {"cut": [60, 70]}, {"centre": 65, "per": 10}])
def test_a_code_among_ages(run, refusal, cohort, code, declared):
    cohort.loc[[4, 9], "age"] = code
    message = refusal(cohort, ["age"], variables={"age": declared})
    assert f'lines 6, 11: "age" is {code}' in message
    assert f"missing = [{code}] under [variables.age]" in message
    assert steps(run(cohort, ["age"], variables={"age": declared | {"missing": [code]}})) == {"Covariates known": 2}


def test_ages_that_are_centred_in_days_or_confirmed_pass(run, cohort):
    for age in (cohort.age - 65, cohort.age * 365, cohort.age.mask(cohort.index == 0, 99)):
        assert steps(run(cohort.assign(age=age), ["age"])) == {}
    assert (
        steps(run(cohort.assign(age=cohort.age.mask(cohort.index == 0, 999)), ["age"], data={"confirmed": "age"})) == {}
    )


def test_a_stage_of_9_is_no_measurement(run, refusal, cohort):
    cohort["stage"] = np.resize([1, 2, 3, 9], len(cohort))
    assert 'type = "category"' in refusal(cohort, ["stage"])
    assert steps(run(cohort, ["stage"], variables={"stage": {"type": "category"}})) == {}


@pytest.mark.parametrize(("unit", "code"), [("months", 999), ("months", 9999), ("months", -1), ("days", 999)])
def test_a_code_among_times(run, refusal, cohort, unit, code):
    if unit == "days":  # where 999 is within the range, and only too common
        cohort["months"] = (cohort.months * 30.4375).round()
    cohort.loc[:5, "months"] = code
    assert f'lines 2, 3, 4 (and 3 more): "months" is {code}' in refusal(cohort, data={"time_unit": unit})
    assert steps(run(cohort, data={"time_unit": unit, "missing": [code]})) == {"Follow-up time known": 6}


def test_negative_times_can_be_left_out(run, cohort):
    cohort.loc[:1, "months"] = -3, -7
    assert counts(run(cohort, select={"variable": "follow_up", "min": 0}))[0] == 398


def test_the_living_with_a_date_that_means_still_alive(run, refusal, cohort):
    for placeholder in ("9999-12-31", "2099-01-01"):
        frame = cohort.assign(seen=cohort.seen.astype(str).where(cohort.dead == 1, placeholder))
        assert f'"seen" is "{placeholder}", which is no real date. If it means still alive' in refusal(
            frame, data=DATED
        )
        patients = run(frame, data=DATED | {"cutoff": 2022}).cohorts[0].patients
        expected = (pd.Timestamp("2022-12-31") - cohort.diagnosed[cohort.dead == 0]).dt.days
        assert sorted(patients.time[~patients.event]) == sorted(expected)
        assert "censored patients" in refusal(frame, data=DATED | {"missing": [placeholder]})


def test_a_date_that_means_unknown_in_any_spelling(run, refusal, cohort):
    cohort.loc[7, "diagnosed"] = pd.Timestamp("1900-01-01")
    cohort["diagnosed"] = cohort.diagnosed.dt.strftime("%d.%m.%Y")
    assert 'line 9: "diagnosed" is "1900-01-01"' in refusal(cohort, data=DATED)
    assert steps(run(cohort, data=DATED | {"missing": "1900-01-01"})) == {"Follow-up time known": 1}


def test_a_few_impossible_records_leave_and_many_are_refused(run, refusal, cohort):
    cohort.loc[0, "seen"], cohort.loc[1, "seen"] = pd.Timestamp("1999-05-05"), pd.Timestamp("2191-05-05")
    selection = run(cohort, data=DATED)
    assert steps(selection) == {"Dates and ages possible": 2}
    assert 'line 2: "seen" is before "diagnosed"' in "".join(selection.remarks)
    assert "swapped" in refusal(cohort.iloc[2:], data=DATED | {"start": "seen", "end": "diagnosed"})
    assert "at an age over 122" in refusal(cohort[cohort.months < 100], ["age"], data={"time_unit": "years"})


def labelled(frame, numbers):
    return frame.assign(patient_id="K-" + numbers.astype(str)).rename(columns={"patient_id": "who"})


def test_repeated_rows(run, refusal, cohort):
    twice = pd.concat([cohort, cohort.iloc[:30]])
    assert 'lines 402, 403, 404 (and 27 more): "patient_id"' in refusal(twice)
    for data in ({"id": "who"}, {}):
        assert '"who"' in refusal(labelled(twice, twice.patient_id), data=data)
    assert counts(run(labelled(cohort, cohort.patient_id // 2)))[0] == 400  # as postcodes are
    merged = run(twice, ["age"], data={"duplicates": "merge"})
    assert (counts(merged), steps(merged)) == (counts(run(cohort)), {"One record for each patient": 30})
    assert counts(run(twice, data={"duplicates": "keep"}))[0] == 430
    assert "5001" not in refusal(twice)


def test_a_patients_values_on_several_rows_as_redcap_has_them(run, refusal, cohort):
    forms = [cohort[["patient_id", "age", "diagnosed"]], cohort[["patient_id", "seen", "dead"]], cohort[["patient_id"]]]
    long = pd.concat(forms).sample(frac=1, random_state=1).rename(columns={"patient_id": "record_id"})
    assert 'duplicates = "merge"' in refusal(long, ["age"], data=DATED)
    found, clean = (run(each, ["age"], data=DATED | {"duplicates": "merge"}).cohorts[0] for each in (long, cohort))
    pd.testing.assert_frame_equal(found.analysed, clean.analysed)
    conflicting = pd.concat([cohort, cohort.iloc[:1].assign(age=20)])
    assert 'line 402: "age" differs' in refusal(conflicting, ["age"], data={"duplicates": "merge"})


def test_one_endpoint_of_several_as_cdisc_has_them(run, refusal, cohort):
    os = cohort.assign(PARAMCD="OS", CNSR=np.where(cohort.dead, 0, np.resize([1, 2], 400)))
    adtte = pd.concat([os, os.assign(PARAMCD="PFS", months=os.months / 2)]).rename(columns={"patient_id": "USUBJID"})
    for frame in (adtte, adtte.drop(columns="USUBJID")):
        assert 'variable = "PARAMCD" and keep = ["OS"]' in refusal(frame, data={"event": "CNSR"})
    kept = run(adtte, data={"event": "CNSR"}, select={"variable": "PARAMCD", "keep": "OS"})
    assert counts(kept) == (400, cohort.dead.sum())
    assert len(run(adtte, data={"event": "CNSR"}, strata={"by": "PARAMCD"}).cohorts) == 2


def test_second_tumours_are_no_duplicates_but_spells_of_follow_up_are(run, refusal, cohort):
    later = cohort.iloc[:40].assign(diagnosed=cohort.diagnosed + pd.Timedelta(days=20))
    selection = run(pd.concat([cohort, later]), data=DATED)
    assert counts(selection)[0] == 440
    assert "40 patients have several tumours" in "".join(selection.remarks)
    first_spells = cohort.iloc[:40].assign(seen=later.diagnosed, dead=0)
    assert "count a patient again" in refusal(pd.concat([first_spells, later, cohort.iloc[40:]]), data=DATED)


def test_files_that_overlap_and_files_that_each_count_from_one(cohort, tmp_path):
    def selected(second):
        (tmp_path / "data").mkdir(exist_ok=True)
        cohort.iloc[:200].to_csv(tmp_path / "data" / "a.csv", index=False)
        second.to_csv(tmp_path / "data" / "b.csv", index=False)
        (tmp_path / "data" / "README.txt").write_text("Two hospitals.")
        data = {"path": "data", "time": "months", "time_unit": "months", "event": "dead"}
        return assemble(study_from({"data": data, "model": {"name": "M", "cure": {"covariates": "age"}}}, tmp_path))

    assert counts(selected(cohort.iloc[200:].assign(patient_id=cohort.patient_id - 200)))[0] == 400
    with pytest.raises(InputError, match=r"b\.csv, lines 2, 3, 4 \(and 7 more\)"):
        selected(cohort.iloc[190:].assign(months=cohort.months + 1))


def test_deaths_with_their_time_in_another_column(run, refusal, cohort):
    split = cohort.assign(died_at=cohort.months.where(cohort.dead == 1), months=cohort.months.where(cohort.dead == 0))
    deaths = cohort.dead.sum()
    assert f"would remove {deaths} of the {deaths} events. If their time" in refusal(split)
    assert "censored patients" in refusal(split, data={"time": "died_at"})
    for event in ("dead", "died_at"):
        found = run(split, data={"event_time": "died_at", "event": event}).cohorts[0].patients
        np.testing.assert_array_equal(found.time, run(cohort).cohorts[0].patients.time)


def test_the_genomic_data_commons(run, cohort):
    days = (cohort.months * 30.4375).round()
    columns = {"demographic.days_to_death": days.where(cohort.dead == 1).astype(object).fillna("'--")}
    columns["diagnoses.days_to_last_follow_up"] = days.where(cohort.dead == 0, days // 2)
    frame = pd.DataFrame(columns).assign(vital_status=np.where(cohort.dead, "Dead", "Alive"))
    for time in columns:
        data = {"time": time, "time_unit": "days", "event": "vital_status", "event_values": "Dead"}
        assert sorted(run(frame, data=data).cohorts[0].patients.time) == sorted(days)


def test_deaths_in_the_first_whole_unit(run, refusal, cohort):
    cohort["months"] = cohort.months // 1 - 1
    assert 'time_is = "completed"' in refusal(cohort)
    assert 'time_is = "completed"' in refusal(cohort, data={"time_is": "exact"})
    assert counts(run(cohort, data={"time_is": "completed"})) == (400, cohort.dead.sum())
    chosen = run(cohort, select={"variable": "follow_up", "above": 0})
    assert "removes mostly patients with the event" in "".join(chosen.remarks)


def test_an_empty_status_for_the_living(run, refusal, cohort):
    blank = cohort.assign(dead=cohort.dead.where(cohort.dead == 1))
    assert 'censored_values = [""]' in refusal(blank)
    assert counts(run(blank, data={"censored_values": [""]})) == (400, cohort.dead.sum())


def test_a_covariate_that_only_survivors_have(refusal, cohort):
    cohort["score"] = cohort.age.where(cohort.months > 30)
    assert '"score" seems to be recorded according to the outcome' in refusal(cohort, ["score"])


@pytest.mark.parametrize("name", ["censored", "Is_Alive", "cens", "vital_status"])
@pytest.mark.parametrize("kind", [int, bool])
def test_a_1_that_means_censored(run, refusal, cohort, name, kind):
    frame = cohort.assign(**{name: (1 - cohort.dead).astype(kind)})
    assert "event_values = [0]" in refusal(frame, data={"event": name})
    assert counts(run(frame, data={"event": name, "event_values": [0]})) == (400, cohort.dead.sum())


def test_a_1_under_cens_is_the_event_in_textbooks(run, cohort):
    assert counts(run(cohort.assign(cens=cohort.dead), data={"event": "cens"})) == (400, cohort.dead.sum())


@pytest.mark.parametrize(
    ("event", "censored", "third", "endpoint", "is_clear"),
    [
        ("Dead", "Alive", "Deceased", "all-cause", False),
        ("Dead", "Alive", "Décédé", "all-cause", False),
        ("Dead", "Alive", "Dead: other", "all-cause", False),
        ("Relapse", "Censored", "Death", "all-cause", False),
        ("1", "0", "2", "all-cause", False),
        ("1", "0", "9", "cause-specific", False),
        ("1", "0", "2", "cause-specific", True),
        ("Dead", "Alive", "Lost to follow-up", "all-cause", True),
        ("Dead: cancer", "Alive", "Dead: other", "all-cause", True),
        ("1:DECEASED", "0:LIVING", "0:LIVING", "all-cause", True),
    ],
)
def test_a_third_status(run, refusal, cohort, event, censored, third, endpoint, is_clear):
    cohort["dead"] = np.resize([event, event, censored, censored, third], len(cohort))
    data = {"event_values": event, "endpoint": endpoint}
    if not is_clear:
        assert f'"{third}" (80 records), which is neither' in refusal(cohort, data=data)
        data["censored_values"] = [censored, third]
    assert counts(run(cohort, data=data)) == (400, 160)


def test_a_column_of_counts(run, refusal, cohort):
    table = cohort.assign(months=cohort.months // 12 + 1).value_counts(["months", "dead"]).reset_index(name="Freq")
    assert 'count = "Freq"' in refusal(table)
    assert counts(run(table, data={"count": "Freq"})) == (400, cohort.dead.sum())
    assert counts(run(table, data={"confirmed": "Freq"}))[0] == len(table)
    assert "whole number of patients" in refusal(table.assign(Freq=1.5), data={"count": "Freq"})
    assert "limit" in refusal(table.assign(Freq=1e9), data={"count": "Freq"})
    assert counts(run(cohort.drop(columns="patient_id").assign(N=cohort.age % 4)))[0] == 400


def test_a_unit_at_odds_with_the_life_table(run, refusal, cohort):
    assert "The unit seems too short" in refusal(cohort, data={"time_unit": "days"}, background=US)
    assert counts(run(cohort, data={"time_unit": "days", "confirmed": "time_unit"}, background=US))[0] == 400
    young = cohort.assign(age=5, months=cohort.months.clip(upper=90))
    assert "into the future" in refusal(young, data={"time_unit": "years"}, background=US)
    assert counts(run(young, background=US))[0] == 400  # hundreds of times the expected deaths, and real


def test_no_excess_deaths_is_said(run, cohort):
    assert "no excess deaths" in "".join(run(cohort.assign(age=90), background=US).remarks)
    assert "no excess deaths" not in "".join(run(cohort, background=US).remarks)


def test_fit_runs_the_same_checks(cohort):
    keys = {"time": "months", "time_unit": "months", "event": "dead"}
    with pytest.raises(InputError, match='The data frame, row 1: "age" is 999'):
        cureport.fit(cohort.assign(age=cohort.age.mask(cohort.index == 0, 999)), cure=["age"], **keys)
    with pytest.raises(InputError, match="every event has the same time"):
        cureport.fit(cohort.assign(months=np.where(cohort.dead, 12, 60)), **keys)


@settings(max_examples=60)
@given(st.integers(0, 10**6), st.integers(30, 1500), st.floats(0.1, 0.9), st.sampled_from([1, 30.4375, 365.25]))
def test_an_ordinary_cohort_is_never_doubted(seed, count, cured, days):
    rng = np.random.default_rng(seed)
    onset = np.where(
        rng.random(count) < cured, np.inf, rng.weibull(rng.uniform(0.6, 2), count) * rng.uniform(200, 1500)
    )
    end = rng.uniform(0, rng.uniform(1500, 7000), count)
    frame = pd.DataFrame({"t": np.ceil(np.minimum(onset, end) / days), "cens": (onset < end) | (np.arange(count) < 1)})
    frame = frame.assign(id=range(count), age=rng.normal(65, 12, count).clip(18, 99).round())
    unit = {1: "days", 30.4375: "months", 365.25: "years"}[days]
    mapping = {
        "data": {"time": "t", "time_unit": unit, "event": "cens"},
        "model": {"name": "M", "cure": {"covariates": "age"}},
    }
    study = study_from(mapping, "")
    assert len(select(study, cases_from_frame(frame, study.data, ["age"])).cohorts[0].patients) == count
