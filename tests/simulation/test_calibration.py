"""A small seeded calibration, and evidence that calibration can fail."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from cureport.execution.workers import Workers
from cureport.inference.sampling import MANY_DIMENSIONS
from cureport.models.families import FAMILIES
from cureport.models.latencies import LATENCIES
from cureport.models.rows import WEIGHT
from cureport.simulation import calibration
from cureport.simulation.calibration import CASES, LEVEL, Case, calibrate, uniformity
from cureport.study.schema import Model, Part

PLAIN = Case(Model(name="plain", survival=Part(covariates=("age", "late"))))


def test_the_cases_span_the_models():
    assert {case.model.family for case in CASES} == set(FAMILIES)
    assert {case.model.latency for case in CASES} == set(LATENCIES)
    assert {part.area for case in CASES for part in case.model.parts.values()} == {"none", "iid", "bym", "bym2"}
    assert all(any(getattr(case, kind) for case in CASES) for kind in ("relative", "delayed", "visits"))
    assert any(case.model.survival.area == "bym2" and 2 * len(case.atlas.areas) > MANY_DIMENSIONS for case in CASES)


def test_every_case_is_calibrated():
    result = calibrate(CASES, 8, Workers(1))
    assert result.passed, f"{result.fits}\n{result.tests.nsmallest(5, 'p')}"
    assert 0.9 < result.tests["coverage_95"].mean() < 0.99 and 0.42 < result.tests["coverage_50"].mean() < 0.58


def reweighted(submodel, by_event):
    table = submodel.data.table.copy()
    table[WEIGHT] *= np.where(submodel.data.kind > 0, *by_event)
    return replace(submodel, data=replace(submodel.data, table=table))


def calibrated_with(fault, monkeypatch):
    fit = calibration.fit_submodel
    monkeypatch.setattr(calibration, "fit_submodel", lambda submodel, *rest: fit(fault(submodel), *rest))
    return calibrate([PLAIN], 20, Workers(1))


def test_it_passes_with_nothing_broken(monkeypatch):
    assert calibrated_with(lambda submodel: submodel, monkeypatch).passed


@pytest.mark.parametrize(
    "fault",
    [
        pytest.param(lambda submodel: reweighted(submodel, (1, 0.3)), id="the likelihood slights the censored"),
        pytest.param(lambda submodel: reweighted(submodel, (4, 4)), id="the likelihood counts everyone four times"),
        pytest.param(
            lambda submodel: replace(
                submodel, priors=tuple(replace(prior, scale=prior.scale / 4) for prior in submodel.priors)
            ),
            id="the priors are too narrow",
        ),
    ],
)
def test_it_fails_when_the_model_is_broken(fault, monkeypatch):
    result = calibrated_with(fault, monkeypatch)
    assert not result.passed and not result.fits["failed"].any()


def test_the_log_likelihood_exposes_a_fit_that_ignores_the_data(monkeypatch):
    tests = calibrated_with(lambda submodel: reweighted(submodel, (1e-4, 1e-4)), monkeypatch).tests.set_index(
        "quantity"
    )
    assert tests.loc["log-likelihood", "p_adjusted"] < LEVEL


def test_failed_fits_are_counted_and_fail_the_run(monkeypatch):
    result = calibrated_with(lambda submodel: 1 / 0, monkeypatch)
    assert not result.passed and list(result.fits["failed"]) == [20]
    assert result.fits["first_error"][0].startswith("ZeroDivisionError")


def test_the_test_of_ranks_keeps_its_level_and_has_power():
    normal = np.random.default_rng(1).standard_normal((200, 150))
    assert np.mean([uniformity(stats.norm.cdf(row)) < 0.05 for row in normal]) < 0.07
    for wrong in (normal[:20] + 0.5, normal[:20] * 1.4, normal[:20] / 1.4):
        assert np.median([uniformity(stats.norm.cdf(row)) for row in wrong]) < 1e-4
