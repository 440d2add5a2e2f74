"""Closing dates, birth dates, serial dates and ICD codes."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cureport.errors import InputError
from cureport.readers import icd
from cureport.readers.follow_up import age_at
from cureport.results.nonparametric import kaplan_meier

DATED = {"time": None, "start": "from", "end": "to", "time_unit": "days"}
RECORDS = pd.DataFrame(
    {
        "born": pd.to_datetime(["1940-02-29", "1950-06-01", "1903-01-01", "1960-12-31", "1955-05-05"]),
        "from": pd.to_datetime(["2010-02-28", "2010-06-01", "2010-12-01", "2011-01-01", "2010-01-01"]),
        "to": pd.to_datetime(["2010-12-31", "2011-01-01", "2010-12-11", "2011-03-01", "2010-01-31"]),
        "dead": [1, 1, 0, 1, 1],
    }
)


def outcomes(selection):
    patients = selection.cohorts[0].patients
    return sorted(zip(patients.time.tolist(), patients.event.tolist(), strict=True))


@pytest.mark.parametrize("cutoff", [2010, date(2010, 12, 31), "2010-12-31"])
@pytest.mark.parametrize("keys", [DATED, DATED | {"end": None, "time": "days"}])
def test_a_closing_date(run, cutoff, keys):
    frame = RECORDS.assign(days=(RECORDS["to"] - RECORDS["from"]).dt.days)
    selection = run(frame, data=keys | {"cutoff": cutoff})
    assert outcomes(selection) == [(10, False), (30, True), (213, False), (306, True)]
    assert selection.flow[-1].label == "Diagnosed by the closing date"
    assert outcomes(run(frame, data=keys | {"cutoff": cutoff, "presumed_alive": True}))[0] == (30, False)


@pytest.mark.parametrize(("keys", "message"), [({"cutoff": 2010}, "start"), (DATED | {"cutoff": 2999}, "future")])
def test_a_closing_date_that_cannot_be_used(run, keys, message):
    with pytest.raises(InputError, match=message):
        run(RECORDS.assign(months=1), data=keys)


def test_excel_serial_dates(run):
    serials = RECORDS.assign(**{k: (RECORDS[k] - pd.Timestamp("1899-12-30")).dt.days for k in ("born", "from", "to")})
    found, clean = (run(each, ["age"], data=DATED | {"birth": "born"}) for each in (serials, RECORDS))
    pd.testing.assert_frame_equal(found.cohorts[0].analysed, clean.cohorts[0].analysed)
    for other in (serials - [25569, 25569, 25569, 0], serials.assign(born=RECORDS.born.dt.year)):  # R's days; years
        with pytest.raises(InputError, match="not a whole date"):
            run(other, ["age"], data=DATED | {"birth": "born"})


@given(st.dates(date(1900, 1, 1), date(2000, 1, 1)), st.integers(0, 40_000))
def test_age_turns_on_the_birthday(born, days):
    day = pd.Timestamp(born) + pd.Timedelta(days=days)
    age = age_at(pd.Series([day]), pd.Series([pd.Timestamp(born)]))[0]
    assert int(age) == day.year - born.year - ((day.month, day.day) < (born.month, born.day))
    assert age == pytest.approx(days / 365.25, abs=2 / 365)


def test_a_birth_date_is_never_a_variable(run):
    with pytest.raises(InputError, match="never published"):
        run(RECORDS, ["born"], data=DATED | {"birth": "born"})


@pytest.mark.parametrize("time_is", ["exact", "completed"])
def test_censoring_at_a_time_leaves_the_curve_until_then(run, frame, time_is):
    whole, cut = (run(frame, data={"time_is": time_is} | more).cohorts[0].patients for more in ({}, {"censor_at": 36}))
    assert cut.exits.max() == cut.time.max() == 36
    before, after = (kaplan_meier(each.time, each.event, time_is).at([12, 36, 50]).survival for each in (whole, cut))
    assert after == pytest.approx(before[[0, 1, 1]])


@pytest.mark.parametrize(
    ("named", "inside", "outside"),
    [
        ("C18", ["C18", "C18.7", "c187", "C18.9 Colon, NOS", "C18X"], ["C19", "C17.9", "D18", "C1"]),
        ("C18-C20", ["C18.0", "C19", "C209"], ["C17.9", "C21.0"]),
        ("c18 – 20", ["C19.9"], ["C21"]),
        ("C18.2-C18.7", ["C182", "C18.7"], ["C18", "C18.1", "C18.8"]),
        ("C00-D09", ["C00.1", "C97", "D05.1"], ["D10"]),
        ("8140", ["81403", "8140/3", "M-8140/2"], ["8141", "814"]),
        ("8720-8790", ["8720", "87903"], ["87193", "8800"]),
        ("8140/3", ["81403"], ["81402", "8140"]),
    ],
)
def test_icd_prefixes_and_ranges(named, inside, outside):
    assert [label for label in (*inside, *outside) if icd.covers(named, label)] == inside


@pytest.fixture
def coded(frame):
    codes = ["C18.0", "C181", "C20", "C43.5", "C61", "D05.1"]
    return frame.assign(icd10=np.resize(codes, 600), morphology=np.resize([81403, 87203, 87433], 600))


def test_steps_and_levels_take_icd_codes(run, coded):
    for variable, keep, count in (
        ("icd10", "C18-C20", 300),
        ("icd10", ["C18", "C50"], 200),
        ("morphology", "8720-8790", 400),
    ):
        assert run(coded, select={"variable": variable, "keep": keep}).flow[-1].remaining == count
    levels = {"Bowel": "C18-C20", "Appendix": "C18.1", "Other": "C00-D48"}
    found = run(coded, ["icd10"], variables={"icd10": {"levels": levels}}).cohorts[0].analysed.icd10
    assert found.value_counts().to_dict() == {"Bowel": 200, "Appendix": 100, "Other": 300}
    with pytest.raises(InputError, match="in both"):
        run(coded, ["icd10"], variables={"icd10": {"levels": {"A": "C18-C19", "B": "C17-C18"}}})


@pytest.mark.parametrize(
    ("declared", "standards"),
    [
        ({"type": "icd-10"}, {"Colon and Rectum": "1", "Melanoma of the Skin": "2", "Prostate": "prostate"}),
        (
            {"type": "icd-10", "levels": {"Tarm": "C18-C20", "Føflekk": "C43"}},
            {"Tarm": "1", "Føflekk": "2", "Prostate": "prostate"},
        ),
    ],
)
def test_site_groups_take_their_age_standards(run, coded, declared, standards):
    variables = {"site": {"from": "icd10"} | declared}
    selection = run(coded, variables=variables, strata={"by": "site"}, background={"table": "us"})
    assert {each.stratum: each.standard.name.removeprefix("ICSS ") for each in selection.cohorts} == standards
    assert selection.flow[-1].remaining == 500


def test_accents_match_in_either_unicode_form(run, frame):
    composed, decomposed = "Précoce", "Pre\u0301coce"
    for in_file, in_study in ((composed, decomposed), (decomposed, composed)):
        given = frame.assign(
            **{in_file: frame.stage.replace("I", in_file), "dead": np.where(frame.dead, in_file, "Alive")}
        )
        selection = run(given, data={"event_values": in_study}, select={"variable": in_study, "keep": in_study})
        assert selection.cohorts[0].patients.event.sum() == frame.dead[frame.stage == "I"].sum()
