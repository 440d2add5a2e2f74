import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit

from cureport.models.contributions import Survival
from cureport.models.latencies import LATENCIES
from cureport.models.parameters import LOG_FOREVER
from cureport.models.simulate import event_times

LOG_TIMES = np.linspace(-3, 3, 13)
numbers, positive, latencies = st.floats(-3, 3), st.floats(0.3, 3), st.sampled_from(list(LATENCIES))


def both(family, latency, survival, cure, shape, extra):
    others = {"skew": 0.4, "spacing": 0.6, "spline 3": shape}
    parameters = {"survival": survival, "cure": cure, "shape": shape, "size": extra, "dispersion": extra}
    curve = Survival(family, latency).curve(parameters | others)
    with np.errstate(all="ignore"):
        return np.r_[
            curve.log_survival(LOG_TIMES), curve.log_hazard(LOG_TIMES), np.exp(curve.log_survival(LOG_FOREVER))
        ]


@given(latencies, numbers, numbers, positive)
def test_mixture_is_the_binomial_of_size_one(latency, survival, cure, shape):
    mixture, binomial = (
        both(name, latency, survival, c, shape, 1.0) for name, c in [("mixture", cure), ("binomial", -cure)]
    )
    np.testing.assert_allclose(mixture, binomial, 1e-12, 1e-12)


@given(latencies, numbers, numbers, positive)
def test_poisson_is_the_negative_binomial_without_dispersion(latency, survival, cure, shape):
    poisson, limit = (both(name, latency, survival, cure, shape, 1e-10) for name in ("poisson", "negative-binomial"))
    np.testing.assert_allclose(poisson, limit, 1e-7, 1e-7)


@given(latencies, numbers, numbers, positive, positive)
def test_binomial_is_the_negative_binomial_with_negative_dispersion(latency, survival, cure, shape, size):
    binomial = both("binomial", latency, survival, cure, shape, size)
    negative = both("negative-binomial", latency, survival, np.log(size * expit(cure)), shape, -1 / size)
    np.testing.assert_allclose(binomial, negative, 1e-9, 1e-9)


@pytest.mark.parametrize(
    ("family", "latency", "cure", "uncured"),
    [
        ("mixture", "weibull", expit(0.3), stats.weibull_min(1.5, scale=np.exp(-0.7 / 1.5))),
        ("mixture", "exponential", expit(0.3), stats.expon(scale=np.exp(-0.7))),
        ("none", "lognormal", 0, stats.lognorm(1.5, scale=np.exp(0.7))),
        ("none", "loglogistic", 0, stats.fisk(1 / 1.5, scale=np.exp(0.7))),
        ("mixture", "gompertz", expit(0.3), stats.gompertz(np.exp(0.7) / 1.5, scale=1 / 1.5)),
        ("none", "generalised-gamma", 0, stats.gengamma(4, 0.5 / 1.5, scale=np.exp(0.7) * 0.25 ** (1.5 / 0.5))),
    ],
)
def test_simulated_times_follow_scipys_distributions(family, latency, cure, uncured):
    times = event_times(
        family, latency, np.random.default_rng(1), survival=np.full(20_000, 0.7), cure=0.3, shape=1.5, skew=0.5
    )
    assert np.isinf(times).mean() == pytest.approx(cure, abs=0.012)
    assert stats.kstest(times[np.isfinite(times)], uncured.cdf).pvalue > 0.01


@pytest.mark.parametrize("family", ["poisson", "negative-binomial", "binomial"])
def test_count_families_are_the_first_of_their_latent_causes(family):
    rng, theta = np.random.default_rng(2), np.exp(0.3)
    causes = {
        "poisson": rng.poisson(theta, 20_000),
        "negative-binomial": rng.negative_binomial(1 / 3, 1 / (1 + 3 * theta), 20_000),
        "binomial": rng.binomial(3, expit(0.3), 20_000),
    }[family]
    first = rng.exponential(size=20_000)[causes > 0] / causes[causes > 0]
    times = event_times(family, "exponential", rng, survival=np.zeros(20_000), cure=0.3, dispersion=3.0, size=3.0)
    assert np.isinf(times).mean() == pytest.approx((causes == 0).mean(), abs=0.015)
    assert stats.ks_2samp(times[np.isfinite(times)], first).pvalue > 0.01
