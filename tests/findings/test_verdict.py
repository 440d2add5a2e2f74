import numpy as np
import pytest
from benchmarks.verdict import verdicts

from cohorts import mixture_frame, patients_of
from cureport.results.fitted.screen import judge, maller_zhou_p, screen


def share_supported(cured):
    kinds = [(stages, background) for stages in (1, 3) for background in (False, True)]
    found = [verdicts(seed, 10, cured=cured, stages=s, background=b)["supported"] for seed, (s, b) in enumerate(kinds)]
    return sum(found) / 40


def test_a_long_plateau_is_supported():
    assert share_supported(cured=True) >= 0.9


def test_cohorts_in_which_nobody_is_cured_are_not():
    assert share_supported(cured=False) <= 0.05


def test_short_follow_up_is_not_supported_although_some_are_cured():
    patients = patients_of(mixture_frame(2000, follow_up=12))
    assert judge(screen(patients, ("stage",)), []).verdict == "not supported"


def test_a_featured_model_that_disagrees_with_the_screen_lowers_the_verdict():
    patients = patients_of(mixture_frame(2000))
    table = screen(patients, ("stage", "stage"))
    assert judge(table, [0.4]).verdict == "supported"
    assert judge(table, [0.4, 0.3]).verdict == "model-dependent"


def test_maller_zhou_counts_the_events_in_a_window_as_wide_as_the_plateau():
    frame = mixture_frame(8).assign(months=[1, 2, 4, 5, 6, 7, 9, 10.0], died=[1, 1, 1, 1, 0, 1, 0, 0])
    assert maller_zhou_p(patients_of(frame)) == pytest.approx(np.power(1 - 2 / 8, 8))  # those in (4, 7]
