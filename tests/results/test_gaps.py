"""Survival with no model, when patients enter late or are examined only now and then."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cureport
from cohorts import breast_frame
from cureport.loading import assemble
from cureport.results import describe, protect
from cureport.results.nonparametric import kaplan_meier
from cureport.results.turnbull import turnbull
from cureport.study import study_from

EXACT = {"time": "years", "event": "event"}
INTERVAL = {"interval": ["left", "right"]}


def selected(folder, frame, data, **sections):
    frame.to_csv(folder / "cases.csv", index=False)
    study = {"data": {"path": "cases.csv", "time_unit": "years", **data}, "model": [{"name": "Model"}]}
    return assemble(study_from(study | {"disclosure": {"min_cell": 0}} | sections, folder))


def test_kaplan_meier_with_delayed_entry_matches_r():
    """survival::survfit, in benchmarks/peers/flexible.R."""
    frame = breast_frame().query("years > entry")
    found = kaplan_meier(frame.years, frame.event, entries=frame.entry.to_numpy()).at([1, 3, 5])
    assert found.survival == pytest.approx([0.9076836, 0.6370933, 0.4874163], abs=1e-7)
    assert found.survival * np.sqrt(found.variance) == pytest.approx([0.0147866, 0.0204755, 0.0234545], abs=1e-7)


@given(st.integers(0, 10_000), st.booleans())
def test_turnbull_is_kaplan_meier_when_times_are_exact(seed, delayed):
    rng = np.random.default_rng(seed)
    entries = rng.integers(3, size=60) * float(delayed)
    time, event = entries + rng.integers(1, 12, 60), rng.random(60) < 0.6
    ours, theirs = turnbull(time, time, event, entries), kaplan_meier(time, event, entries=entries)
    times = np.arange(14) + 0.5
    np.testing.assert_allclose(ours.at(times).survival, theirs.at(times).survival, atol=1e-5)
    alive = theirs.at(times).survival > 0
    np.testing.assert_allclose(ours.at(times).variance[alive], theirs.at(times).variance[alive], 1e-3)


def test_turnbull_is_the_self_consistent_estimate():
    frame, ends = breast_frame(), np.arange(1, 50) / 6
    right = frame.right.fillna(np.inf).to_numpy()
    possible = (frame.left.to_numpy()[:, None] < ends - 1e-9) & (ends - 1e-9 < right[:, None])
    masses = np.ones(len(ends))
    for _ in range(5000):
        masses *= (1 / (possible @ masses)) @ possible / len(frame)
    found = turnbull(frame.left.round(9).to_numpy(), right.round(9), frame.event.to_numpy(bool), np.zeros(len(frame)))
    np.testing.assert_allclose(found.at(ends[:36] + 1e-6).survival, 1 - masses.cumsum()[:36], atol=5e-4)


def examined(rng, count, gap=0.7):
    """Net survival is exp(-0.2 t), and other deaths come at 5% a year or, in the old, at 25%."""
    old = rng.random(count) < 0.5
    death = rng.exponential(1 / (0.2 + np.where(old, 0.25, 0.05)))
    offset = rng.integers(7, size=count) / 10
    before = np.floor((np.minimum(death, 8) - offset) / gap) * gap + offset
    seen = death < before + gap
    columns = {"left": before.clip(0).round(6), "right": np.where(seen, before + gap, np.nan).round(6)}
    entry = rng.uniform(-1, 3, count).clip(0)
    return pd.DataFrame(
        columns | {"years": np.minimum(death, 8), "event": death < 8, "entry": entry, "age": 30 + 40 * old}
    )


def test_turnbulls_intervals_hold_the_truth():
    rng, times, held = np.random.default_rng(1), np.array([1, 3, 5]), []
    truth = np.exp(-0.25 * times) / 2 + np.exp(-0.45 * times) / 2
    for _ in range(150):
        frame = examined(rng, 400)
        curve = turnbull(frame.left.to_numpy(), frame.right.to_numpy(), frame.right.notna().to_numpy(), np.zeros(400))
        lower, upper = curve.at(times).interval()
        held.append((lower <= truth) & (truth <= upper))
    assert 0.9 < np.mean(held) < 0.99


@pytest.mark.parametrize("data", [EXACT | {"entry": "entry"}, INTERVAL], ids=["entry", "interval"])
def test_net_survival_recovers_the_truth(tmp_path, data):
    frame = examined(np.random.default_rng(2), 40_000)
    pd.DataFrame({"age": range(100), "mx": [0.05] * 60 + [0.25] * 40}).to_csv(tmp_path / "life.csv", index=False)
    frame = frame.query("years > entry") if "entry" in data else frame
    tables = describe(selected(tmp_path, frame, data, background={"table": "life.csv", "icss": 1})).tables
    found = tables["observed_survival"].query("standard == ''")
    assert ((found.survival - np.exp(-0.2 * found.years)).abs() < 0.8 * (found.upper - found.lower)).all()
    assert (found.upper - found.lower < 0.05).all()


def test_a_time_between_examinations_has_no_estimate(tmp_path):
    frame = pd.DataFrame({"left": [0] * 30 + [2] * 20 + [6] * 50, "right": [2] * 30 + [3] * 20 + [None] * 50})
    found = describe(selected(tmp_path, frame, INTERVAL)).tables["observed_survival"]
    assert found.survival.tolist() == pytest.approx([np.nan, 0.5, 0.5], nan_ok=True, abs=1e-5)
    assert found.remark[0] == "This time falls between examinations."


def test_curves_start_when_enough_have_entered_and_a_late_group_has_none(tmp_path):
    frame = examined(np.random.default_rng(3), 3000).assign(group=["early", "late"] * 1500)
    frame["entry"] += np.where(frame.group == "late", 3, 0.5)
    tables = describe(
        selected(tmp_path, frame.query("years > entry"), EXACT | {"entry": "entry"}, report={"groups": ["group"]})
    ).tables
    found = tables["observed_survival"].set_index(["level", "years"])
    assert tables["kaplan_meier"].time.min() == 0.5 and "late" not in set(tables["kaplan_meier"].level)
    assert found.survival["early"].notna().all() and set(found.remark["late"]) == {
        "Too few were followed from the start."
    }
    at_two = tables["at_risk"].query("level == 'all' and time == 2").at_risk.item()
    assert at_two == ((frame.entry <= 2) & (frame.years >= 2)).sum()


def test_numbers_at_risk_are_hidden_when_they_would_count_entrants(tmp_path):
    frame = examined(np.random.default_rng(4), 2000).assign(entry=[2.5] * 3 + [0] * 1997, years=lambda d: d.years + 3)
    selection = selected(tmp_path, frame, EXACT | {"entry": "entry"}, disclosure={"min_cell": 11})
    tables = protect(describe(selection)).tables
    assert tables["at_risk"].at_risk.isna().all() and tables["kaplan_meier"].survival.notna().sum() > 10


def test_a_step_of_few_events_between_examinations_is_not_published(tmp_path):
    frame = pd.DataFrame(
        {"left": [0] * 30 + [1] * 3 + [2] * 20 + [6] * 47, "right": [1] * 30 + [2] * 3 + [3] * 20 + [None] * 47}
    )
    curve = protect(describe(selected(tmp_path, frame, INTERVAL, disclosure={"min_cell": 11}))).tables["kaplan_meier"]
    steps = -100 * np.diff(curve.survival)
    assert steps.sum() == pytest.approx(53) and not ((steps > 0.5) & (steps < 10.5)).any()


def test_intervals_are_read_as_r_reads_them(tmp_path):
    frame = pd.DataFrame({"left": ["", "1", "2", "3", "4", "0"], "right": ["2", "1", "Inf", "", "5", ""]})
    cohort = selected(tmp_path, frame, INTERVAL).cohorts[0]
    found = sorted(zip(cohort.patients.time, cohort.patients.latest, cohort.patients.event, strict=True))
    assert found == [(0, 2, True), (1, 1, True), (2, 2, False), (3, 3, False), (4, 5, True)]
    assert [step.remaining for step in cohort.flow] == [6, 5]


def test_entry_can_be_a_date_and_those_never_observed_are_counted(tmp_path):
    entries = ["2009-01-01", "2011-01-01", "2013-01-01", ""]
    frame = pd.DataFrame({"dx": "2010-01-01", "joined": entries, "last": "2013-01-01", "event": 1})
    cohort = selected(tmp_path, frame, {"start": "dx", "end": "last", "event": "event", "entry": "joined"}).cohorts[0]
    assert sorted(cohort.patients.entries) == pytest.approx([0, 1], abs=0.001)
    assert [(step.label, step.remaining) for step in cohort.flow[1:]] == [
        ("Entry time known", 3),
        ("Followed after entry", 2),
    ]


@pytest.mark.parametrize(
    ("change", "data", "sections", "message"),
    [
        ({"right": 0.01}, INTERVAL, {}, "cannot end before it starts"),
        ({"right": lambda d: d.right.fillna(999)}, INTERVAL, {}, "code for unknown"),
        ({}, INTERVAL | {"event": "event"}, {}, "Remove event"),
        ({}, INTERVAL | {"censor_at": 2}, {}, "spans censor_at"),
        ({}, INTERVAL, {"select": [{"variable": "follow_up", "above": 0}]}, "removes events"),
        ({}, EXACT | {"entry": "age"}, {}, "after the end of follow-up"),
        ({"entry": -1}, EXACT | {"entry": "entry"}, {}, "cannot be negative"),
    ],
)
def test_mistakes_are_named(tmp_path, change, data, sections, message):
    with pytest.raises(cureport.InputError, match=message):
        selected(tmp_path, breast_frame().assign(**change), data, **sections)
