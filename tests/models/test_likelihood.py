"""The compiled kernels against the oracle, value and gradient."""

from itertools import product

import numpy as np
import pytest
from mpmath import mpf

import oracle
from cureport.compiled.kernels import interpreted, kernel
from cureport.compiled.likelihood import log_likelihood
from cureport.models.contributions import Censoring, Survival
from cureport.models.families import FAMILIES
from cureport.models.latencies import LATENCIES
from cureport.models.rows import Layout, merge
from cureport.models.submodels import scaled_log_time

KINDS = {
    "exact": {},
    "completed": {"completed": True},
    "relative": {"relative": True},
    "all three": {"completed": True, "relative": True, "truncated": True},
}
# Compiling takes a second for each, so these cover every family, latency and kind of time without crossing them all.
COMPILED = [
    *[("mixture", "weibull", kind) for kind in KINDS],
    ("poisson", "exponential", "exact"),
    ("negative-binomial", "lognormal", "completed"),
    ("binomial", "loglogistic", "relative"),
    ("none", "lognormal", "exact"),
]


def cases(likelihood, count):
    """Times over many orders of magnitude, and cure fractions from 1e-9 to 1 - 1e-9."""
    rng = np.random.default_rng(1)
    while count:
        time = float(np.floor(10 ** rng.uniform(-1, 3)) if likelihood.completed else 10 ** rng.uniform(-6, 5))
        time += likelihood.truncated
        shape = 1.0 if likelihood.latency == "exponential" else float(np.exp(rng.normal(0, 0.6)))
        parameters = rng.normal(0, 5), rng.uniform(-20, 20), shape, float(np.exp(rng.normal(0, 1.5)))
        # The oracle subtracts, so it runs out of digits where survival is within 1e-100 of either end.
        latent = oracle.latent_survival(likelihood.latency, mpf(time + 0.5), parameters[0], shape)
        cured = oracle.survival(likelihood.family, likelihood.latency, time + 1, *map(mpf, parameters))
        if min(latent, 1 - latent) > 1e-100 and cured > 1e-300:
            count -= 1
            yield parameters, time, count % 3 > 0, 0.002 * likelihood.relative


def expected(likelihood, parameters, time, event, background):
    def value(*parameters):
        options = likelihood.completed, background, int(likelihood.truncated)
        return oracle.log_likelihood(likelihood.family, likelihood.latency, parameters, time, event, *options)

    slopes = [
        oracle.slope(lambda x, k=k: value(*parameters[:k], x, *parameters[k + 1 :]), mpf(parameters[k]))
        for k in range(4)
    ]
    return [float(each) for each in (value(*parameters), *slopes)]


def compiled(likelihood, layout, parameters, rows):
    address = np.array([kernel(likelihood).address])
    (value,), gradient, _ = log_likelihood(parameters, np.empty((0, 0)), address, layout, *rows, np.zeros(1))
    return value, gradient


def times_of(likelihood, time, event, background):
    start = time + 0.5 * (likelihood.completed and not event)
    return [*scaled_log_time(np.array([start, time + 1]), 0), background]


@pytest.mark.parametrize(("family", "latency", "kind"), COMPILED)
@pytest.mark.parametrize("cure_columns", [0, 1])
def test_compiled_kernel_matches_the_oracle(family, latency, kind, cure_columns):
    likelihood = Survival(family, latency, **KINDS[kind])
    layout = np.array(Layout(0, 3, cure_columns, 1, 2, -1, -1))
    for parameters, time, event, background in cases(likelihood, 15):
        survival, cure, shape, extra = parameters
        # Enough distinct rows to run the vector loop and its remainder. The area is not in the model.
        times = np.tile(np.array(times_of(likelihood, time, event, background))[:, None], 43)
        rows = merge(np.full(43, event), np.arange(43), times, np.zeros((cure_columns, 43))).rows()
        at = np.array([survival, np.log(shape), np.log(extra), cure, 0])
        value, gradient = compiled(likelihood, layout, at, rows)
        found = np.array([value, gradient[0], gradient[3], gradient[1] / shape, gradient[2] / extra]) / 43
        np.testing.assert_allclose(found, expected(likelihood, parameters, time, event, background), 1e-7, 1e-7)


@pytest.mark.parametrize(("family", "latency"), list(product(FAMILIES, LATENCIES)))
def test_every_traced_formula_matches_the_oracle(family, latency):
    for options in KINDS.values():
        likelihood = Survival(family, latency, **options)
        for parameters, time, event, background in cases(likelihood, 4):
            formula = interpreted(likelihood.event if event else likelihood.censored)
            with np.errstate(all="ignore"):
                found = formula(*np.array(parameters), *times_of(likelihood, time, event, background), 0.0)
            np.testing.assert_allclose(found, expected(likelihood, parameters, time, event, background), 1e-7, 1e-7)


@pytest.mark.parametrize("logit", [-300.0, -2.0, 0.0, 5.0, 300.0])
def test_censoring_half_is_logistic(logit):
    from scipy.special import expit, log_expit

    rows = merge(np.array([True, True, False]), np.zeros(3, int), np.zeros((3, 3)), np.empty((0, 3))).rows()
    layout = np.array(Layout(0, -1, 0, -1, -1, -1, -1))
    value, gradient = compiled(Censoring(), layout, np.array([logit]), rows)
    assert value == pytest.approx(2 * log_expit(logit) + log_expit(-logit))
    assert gradient[0] == pytest.approx(2 - 3 * expit(logit))
