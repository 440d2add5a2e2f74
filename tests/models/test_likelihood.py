"""The traced formulas and the compiled kernels against the oracle, value and gradient."""

import math
from itertools import product

import numpy as np
import pytest
from mpmath import mp, mpf
from scipy import special

import oracle
from cureport.compiled import elementary, gamma
from cureport.compiled.kernels import likelihood_kernel, trace, varying_predictors
from cureport.compiled.likelihood import log_likelihood
from cureport.compiled.tracing import Symbol, Tape
from cureport.models.contributions import Censoring, Survival
from cureport.models.families import FAMILIES
from cureport.models.latencies import LATENCIES
from cureport.models.rows import CENSORED, COVARIATES, EXACT, INTERVAL, TIMES, Predictor, merge
from cureport.models.times import TimeScale

KINDS = {
    "exact": {},
    "interval": {"events": (INTERVAL,)},
    "relative": {"relative": True},
    "everything": {"events": (EXACT, INTERVAL), "relative": True, "truncated": True, "shape_varies": True},
}
# Compiling takes a second or more for each, so these cover every family, latency and kind without crossing them all.
COMPILED = [
    *[("mixture", "weibull", kind) for kind in KINDS],
    ("poisson", "exponential", "exact"),
    ("negative-binomial", "lognormal", "interval"),
    ("binomial", "loglogistic", "relative"),
    ("none", "generalised-gamma", "exact"),
    ("none", "gompertz", "everything"),
    ("none", "spline", "relative"),
    ("mixture", "spline", "exact"),
]
SPACING = 0.9  # which puts a spline's last knot at 544


def values_of(likelihood, predictors):
    pairs = zip(likelihood.parameters, map(mpf, predictors), strict=True)
    return {each.name: mp.exp(x) if each.link == "log" else x for each, x in pairs} | {"spacing": mpf(SPACING)}


def cases(likelihood, count):
    """Times over many orders of magnitude, and cure fractions from 1e-9 to 1 - 1e-9."""
    rng, kinds = np.random.default_rng(1), list(likelihood.contributions)
    spline, family, latency = likelihood.latency.has_knots, likelihood.family_name, likelihood.latency_name
    spread = {"survival": 1 if spline else 5, "cure": 10, "shape": 0.6, "extra": 1.2, "baseline": 1.5}
    while count:
        kind, entry = kinds[count % len(kinds)], rng.uniform(0, 2) * likelihood.truncated
        time = entry + float(np.floor(10 ** rng.uniform(-1, 3)) if kind == INTERVAL else 10 ** rng.uniform(-6, 5))
        end = {CENSORED: None, EXACT: time, INTERVAL: time + rng.choice([1, 7.5])}[kind]
        predictors = np.clip([rng.normal(0, spread[each.role]) for each in likelihood.parameters], -20, 20)
        # The oracle subtracts, so it runs out of digits where survival is within 1e-100 of either end.
        p, last = values_of(likelihood, predictors), mpf(end or time) + 0.5
        if latency == "gompertz" and abs(p["shape"] * last) > 100:
            continue
        if latency == "generalised-gamma" and abs(mp.log(last) - p["survival"]) > 4 * p["shape"]:
            continue
        latent = oracle.latent_survival(latency, last, p, family != "none")
        if min(latent, 1 - latent) > 1e-100 and oracle.survival(family, latency, last, p) > 1e-300:
            count -= 1
            yield predictors, kind, (time, end, 0.002 * likelihood.relative, entry)


def expected(likelihood, predictors, observed):
    def value(*predictors):
        p = values_of(likelihood, predictors)
        return oracle.log_likelihood(likelihood.family_name, likelihood.latency_name, p, *observed)

    slopes = [
        oracle.slope(lambda x, k=k: value(*predictors[:k], x, *predictors[k + 1 :]), mpf(at))
        for k, at in enumerate(predictors)
    ]
    return [float(each) for each in (value(*predictors), *slopes)]


def times_of(time, end, background, entry):
    return np.array([*TimeScale().log([time, end or time, entry]), background])


def compiled(likelihood, predictors, kind, times, cure_varies=False):
    """Of 43 distinct rows: enough to run the vector loop and its remainder. The area is not in the model."""
    rows = merge(np.empty((0, 43)), np.arange(43), kind, times[:, None]).rows()
    varies = varying_predictors(likelihood, cure_varies)
    table = np.array([Predictor(k, 0, COVARIATES, 0, -1, per_row) for k, per_row in enumerate(varies)])
    kernel = np.array([likelihood_kernel(likelihood).address, cure_varies])
    (value,), gradient, _ = log_likelihood(predictors, np.empty((0, 0)), kernel, table, np.array([SPACING]), *rows)
    return np.r_[value, gradient] / 43


def interpreted(tape, result, **inputs):
    """The traced source, run line by line. Its gradient is in the inputs whose names start with p."""
    outputs = [result.name, *tape.gradient(result, [name for name in inputs if name.startswith("p")])]
    scope = vars(elementary) | vars(gamma) | {"sqrt": math.sqrt} | {k: np.float64(v) for k, v in inputs.items()}
    with np.errstate(all="ignore"):
        for line in tape.lines(outputs):
            name, expression = line.split(" = ")
            value = eval(expression, scope)
            scope[name] = np.float64(value) if isinstance(value, float) else value  # which divides by zero as C does
    return [scope[name] for name in outputs]


@pytest.mark.parametrize(("family", "latency", "kind"), COMPILED)
def test_compiled_kernel_matches_the_oracle(family, latency, kind):
    likelihood = Survival(family, latency, **KINDS[kind])
    for predictors, observation, observed in cases(likelihood, 9):
        wanted = expected(likelihood, predictors, observed)
        for cure_varies in {False, family != "none"}:
            found = compiled(likelihood, predictors, observation, times_of(*observed), cure_varies)
            np.testing.assert_allclose(found, wanted, 1e-7, 1e-7)


@pytest.mark.parametrize(("family", "latency"), list(product(FAMILIES, LATENCIES)))
def test_every_traced_formula_matches_the_oracle(family, latency):
    for options in (KINDS["exact"], KINDS["interval"], KINDS["everything"]):
        likelihood = Survival(family, latency, **options)
        for predictors, kind, observed in cases(likelihood, len(likelihood.contributions)):
            inputs = {f"p{k}": value for k, value in enumerate(predictors)}
            inputs |= dict(zip(TIMES, times_of(*observed), strict=True))
            found = interpreted(*trace(likelihood, likelihood.contributions[kind]), **inputs, spacing=SPACING)
            np.testing.assert_allclose(found, expected(likelihood, predictors, observed), 1e-7, 1e-7)


@pytest.mark.parametrize("skew", [-0.0101, -0.0099, 0.003, 0.0099, 0.0101, 0.05, 4])
@pytest.mark.parametrize("time", [0.1, 1.0, 1.7])
def test_generalised_gamma_is_smooth_through_the_lognormal(skew, time):
    likelihood, predictors = Survival("none", "generalised-gamma"), np.array([0.1, -0.2, skew])
    for kind, end in ((CENSORED, None), (EXACT, time)):
        with mp.workdps(130):
            wanted = expected(likelihood, predictors, (time, end, 0, 0))
        found = compiled(likelihood, predictors, kind, times_of(time, end, 0, 0))
        np.testing.assert_allclose(found[0], wanted[0], 1e-6, 2e-6)
        np.testing.assert_allclose(found[1:], wanted[1:], 1e-4, 1e-4)


def test_gamma_functions_match_scipy():
    rng = np.random.default_rng(1)
    for a in 10 ** rng.uniform(-2, 4, 300):
        x = a * np.exp(np.clip(rng.normal(0, 3) / np.sqrt(a), -50, 6))
        assert (gamma.gammaln(a), gamma.digamma(a)) == pytest.approx((special.gammaln(a), special.psi(a)), 1e-12, 1e-12)
        found = gamma.incomplete_gamma(a, x, special.gammaln(a), special.psi(a))[:2]
        assert found == pytest.approx((special.gammainc(a, x), special.gammaincc(a, x)), 1e-9, 1e-290)


def test_a_branch_that_is_not_taken_cannot_spoil_the_gradient():
    x = Symbol(tape := Tape(), "p", has_gradient=True)
    result = np.where(x > 0, np.sqrt(np.abs(x)) / x**1.5, x**3)
    assert interpreted(tape, result, p=0.0) == [0, 0]
    assert interpreted(tape, result, p=4.0) == pytest.approx([1 / 4, -1 / 16])


def test_an_operation_that_cannot_be_traced_is_named():
    with pytest.raises(NotImplementedError, match=r"cannot use tanh.*log_ndtr"):
        np.tanh(Symbol(Tape(), "x"))


@pytest.mark.parametrize("logit", [-300.0, -2.0, 0.0, 5.0, 300.0])
def test_censoring_submodel_is_logistic(logit):
    for kind, sign in ((EXACT, 1), (CENSORED, -1)):
        found = compiled(Censoring(), np.array([logit]), kind, np.zeros(len(TIMES)))
        assert found == pytest.approx([special.log_expit(sign * logit), sign * special.expit(-sign * logit)])
