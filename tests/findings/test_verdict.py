"""The late hazard against known rates, and the rule that rests on it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from benchmarks.verdict import verdicts
from hypothesis import given
from hypothesis import strategies as st

from cohorts import mixture_frame, patients_of
from cureport.cohort.patients import Patients
from cureport.results.fitted.late_hazard import Interval, LateHazard, late_hazard, time_lived
from cureport.results.fitted.screen import maller_zhou_p
from cureport.results.fitted.verdict import Claim, judge

FLAT = LateHazard(8.0, Interval(0.002, 0.0005, 0.006), 0.15, Interval(0.45, 0.43, 0.47), converged=True)
AGREES = Claim(True, False, Interval(0.45, 0.43, 0.47), (Interval(0.445, 0.425, 0.465),))


def two_phases(late, count=6000, relative=False, seed=1):
    """Half die within a few years. Everyone also dies at the late rate and, if relative, at 3% a year besides."""
    rng = np.random.default_rng(seed)
    death = np.where(rng.random(count) < 0.5, rng.gamma(2, 0.4, count), np.inf)
    death, end = (
        np.minimum(death, rng.exponential(1 / (late + 0.03 * relative + 1e-12), count)),
        rng.uniform(8, 16, count),
    )
    background = np.full(count, 0.03) if relative else None
    return Patients(
        np.minimum(death, end), death < end, pd.DataFrame(index=range(count)), "years", background_hazard=background
    )


@pytest.mark.parametrize("relative", [False, True])
@pytest.mark.parametrize(("late", "verdict"), [(0, "supported"), (0.012, "model-dependent"), (0.05, "not supported")])
def test_the_verdict_follows_the_true_late_hazard(late, verdict, relative):
    found = late_hazard(two_phases(late, relative=relative), 1)
    assert judge(found).verdict == verdict and found.start.is_integer()
    assert found.rate.mean == pytest.approx(late, abs=0.004) and found.rate.upper > 0.9 * late


def test_the_late_hazard_is_a_year_whatever_the_unit():
    years = two_phases(0.02, 1500)
    found, days = late_hazard(years, 1), late_hazard(replace(years, time=years.time * 365.24, time_unit="days"), 1)
    assert days.rate == pytest.approx(found.rate, rel=0.1) and days.start / 365.24 == pytest.approx(found.start, abs=1)


def share_supported(cured):
    kinds = [(stages, background) for stages in (1, 3) for background in (False, True)]
    found = [verdicts(seed, 5, cured=cured, stages=s, background=b)["supported"] for seed, (s, b) in enumerate(kinds)]
    return sum(found) / 20


def test_a_long_plateau_is_supported():
    assert share_supported(cured=True) >= 0.9


def test_cohorts_in_which_nobody_is_cured_are_not():
    assert share_supported(cured=False) <= 0.05


def test_short_follow_up_is_not_supported_although_some_are_cured():
    assert judge(late_hazard(patients_of(mixture_frame(2000, follow_up=12)), 1)).verdict == "not supported"


def test_a_low_hazard_that_never_fell_is_no_plateau():
    time = np.random.default_rng(1).exponential(400, 20_000)
    patients = Patients(np.minimum(time, 10), time < 10, pd.DataFrame(index=range(20_000)), "years")
    assert judge(late_hazard(patients, 1)).grounds == ("no fall",)


@pytest.mark.parametrize(
    ("change", "ground"),
    [
        ({"misfit": True}, "misfit"),
        ({"converged": False}, "unconverged"),
        ({"cure": (Interval(0.3, 0.1, 0.42),)}, "extrapolates"),
        ({"cure": (*AGREES.cure, Interval(0.39, 0.3, 0.45))}, "priors"),
    ],
)
def test_a_featured_model_can_lower_the_verdict(change, ground):
    assert judge(FLAT, AGREES).verdict == "supported"
    found = judge(FLAT, replace(AGREES, **change))
    assert (found.verdict, found.grounds) == ("model-dependent", ("plateau", ground))


@given(st.floats(0, 0.05), st.floats(0, 0.02), st.floats(0.05, 0.9))
def test_the_range_holds_the_models_interval_and_more_late_deaths(rate, doubt, cure):
    late = replace(FLAT, rate=Interval(rate, rate / 2, rate + doubt))
    low, high = judge(late, replace(AGREES, cure=(Interval(cure, cure - 0.02, cure + 0.02),))).cure_range
    assert low <= min(cure - 0.02, 0.43 * np.exp(-10 * (rate + doubt))) and high >= max(cure + 0.02, 0.47)


def test_person_time_starts_at_entry():
    patients = Patients(np.array([2.0, 5]), np.ones(2, bool), pd.DataFrame(), "years", entries=np.array([0.0, 3]))
    assert time_lived(patients, np.array([0, 1, 2.5, 4, 9])).tolist() == [0, 1, 2, 3, 4]


def test_maller_zhou_counts_the_events_in_a_window_as_wide_as_the_plateau():
    frame = mixture_frame(8).assign(months=[1, 2, 4, 5, 6, 7, 9, 10.0], died=[1, 1, 1, 1, 0, 1, 0, 0])
    assert maller_zhou_p(patients_of(frame)) == pytest.approx(np.power(1 - 2 / 8, 8))  # those in (4, 7]
