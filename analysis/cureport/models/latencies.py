"""Latency distributions: how long one latent cause takes to produce the event.

Each is declared once, in NumPy, as functions of its parameters by name and of log time. The compiled likelihood, its
gradient and every prediction are traced from these same functions. `survival` is the linear predictor η.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import gammainc, gammaincc, gammaln, log_expit, log_ndtr

from cureport.models import splines
from cureport.models.parameters import Named, Parameter, Values

type Formula = Callable[[Named, Values], Values]


@dataclass(frozen=True)
class Latency:
    name: str
    title: str
    parameters: tuple[Parameter, ...]  # η first
    log_survival: Formula
    log_density: Formula  # of time, not of its log
    proportional_hazards: bool  # otherwise accelerated failure time
    equation: str
    spoken: str
    symbols: str = "the linear predictor η and the shape μ"
    has_knots: bool = False  # its formulas then also take the knots' `spacing`
    log_causes: Callable[[Named], Values] | None = None  # what it adds to the log odds, or log number, of latent causes
    beside_cure: "Latency | None" = None  # the form that it takes in a cure family, where it must fall to zero

    @property
    def has_shape(self) -> bool:
        return any(parameter.role == "shape" for parameter in self.parameters)


LOG_RATE = Parameter("survival", "survival", "intercept", time_shift=1)
LOCATION = Parameter("survival", "survival", "intercept", time_shift=-1)
SPREAD = Parameter("shape", "shape", "log_spread", "log", coefficient_prior="shape_coefficient")
LOG_ROOT_2PI = 0.5 * np.log(2 * np.pi)


def standardised(p: Named, log_time: Values) -> Values:
    return (log_time - p["survival"]) / p["shape"]


def accelerated(log_survival: Formula, log_density: Formula) -> tuple[Formula, Formula]:
    """A latency's two formulas, from those of z = (log t − η) / μ."""
    return (
        lambda p, log_time: log_survival(p, standardised(p, log_time)),
        lambda p, log_time: log_density(p, standardised(p, log_time)) - np.log(p["shape"]) - log_time,
    )


def proportional(cumulative_hazard: Formula, log_hazard: Formula) -> tuple[Formula, Formula]:
    return (
        lambda p, log_time: -cumulative_hazard(p, log_time),
        lambda p, log_time: log_hazard(p, log_time) - cumulative_hazard(p, log_time),
    )


def gompertz_cumulative_hazard(p: Named, log_time: Values) -> Values:
    time = np.exp(np.minimum(log_time, 300))
    growth = p["shape"] * time
    level = np.abs(growth) < 1e-4  # where the ratio below is all rounding error
    ratio = np.where(level, 1 + growth / 2 + growth**2 / 6, np.expm1(growth) / np.where(level, 1, growth))
    return np.exp(p["survival"]) * time * ratio


def log_gamma(p: Named, z: Values) -> tuple[Values, Values]:
    """Log survival and log density of Prentice's (1974, Biometrika 61:539) log-gamma, in which exp(Qz) / Q² is gamma
    with shape 1 / Q². Near Q = 0 it is given by its expansion about the normal, to second order in Q.
    """
    q, nearly_normal = p["skew"], np.abs(p["skew"]) < 0.01
    score = z + q * (z**2 + 2) / 6 + q**2 * (z**3 - z) / 36
    slope = 1 + q * z / 3 + q**2 * (3 * z**2 - 1) / 36
    q = np.where(nearly_normal, 1, q)
    k = 1 / q**2
    x = k * np.exp(np.maximum(np.minimum(q * z, 600), -600))
    tail = np.log(np.maximum(np.where(q > 0, gammaincc(k, x), gammainc(k, x)), 1e-300))
    density = np.log(np.abs(q)) + k * (np.log(k) + q * z) - x - gammaln(k)
    return (
        np.where(nearly_normal, log_ndtr(-score), tail),
        np.where(nearly_normal, np.log(slope) - score**2 / 2 - LOG_ROOT_2PI, density),
    )


GOMPERTZ = Latency(
    "gompertz",
    "Gompertz",
    (LOG_RATE, Parameter("shape", "shape", "growth", coefficient_prior="shape_coefficient", time_power=1)),
    *proportional(gompertz_cumulative_hazard, lambda p, log_time: p["survival"] + p["shape"] * np.exp(log_time)),
    proportional_hazards=True,
    equation=r"S_0(t) = \exp(-e^{\eta} (e^{\mu t} - 1) / \mu)",
    spoken="S nought of t is the exponential of minus e to the eta, times e to the mu t less one, over mu",
)
POSITIVE_GROWTH = replace(SPREAD, prior="log_growth", time_shift=1)
SPLINE = Latency(
    "spline",
    "spline",
    (replace(LOG_RATE, time_shift=0), *splines.PARAMETERS),
    splines.log_survival,
    splines.log_density,
    proportional_hazards=True,
    equation=r"S_0(t) = \exp(-e^{\eta} \sum_k w_k I_k(t))",
    spoken="S nought of t is the exponential of minus e to the eta times the sum over k of w k times I k of t",
    symbols="the linear predictor η, the integrated M-splines I and their positive weights w",
    has_knots=True,
)
BOUNDED_SPLINE = replace(
    SPLINE,
    parameters=(Parameter("survival", "survival", None), *splines.PARAMETERS),
    log_survival=splines.bounded_log_survival,
    log_density=splines.bounded_log_density,
    log_causes=splines.log_mass_ratio,
    equation=r"S_0(t) = (1 - \frac{\sum_k w_k I_k(\min(t, \tau))}{\sum_k w_k I_k(\tau)})^{\exp(\eta)}",
    spoken="S nought of t is one less the share of the weighted sum of the I k, up to tau, that comes before t, all to "
    "the power e to the eta",
    symbols="the linear predictor η, the integrated M-splines I, their positive weights w and the last knot τ",
)

LATENCIES = {
    latency.name: latency
    for latency in (
        Latency(
            "exponential",
            "exponential",
            (LOG_RATE,),
            *proportional(lambda p, log_time: np.exp(p["survival"] + log_time), lambda p, _: p["survival"]),
            proportional_hazards=True,
            equation=r"S_0(t) = \exp(-e^{\eta} t)",
            spoken="S nought of t is the exponential of minus t times e to the eta",
            symbols="the linear predictor η",
        ),
        Latency(
            "weibull",
            "Weibull",
            (replace(LOG_RATE, time_shift_per="shape"), replace(SPREAD, prior="log_shape")),
            *proportional(
                lambda p, log_time: np.exp(p["survival"] + p["shape"] * log_time),
                lambda p, log_time: p["survival"] + p["shape"] * log_time + np.log(p["shape"]) - log_time,
            ),
            proportional_hazards=True,
            equation=r"S_0(t) = \exp(-e^{\eta} t^{\mu})",
            spoken="S nought of t is the exponential of minus e to the eta times t to the mu",
        ),
        Latency(
            "lognormal",
            "lognormal",
            (LOCATION, SPREAD),
            *accelerated(lambda _, z: log_ndtr(-z), lambda _, z: -0.5 * z * z - LOG_ROOT_2PI),
            proportional_hazards=False,
            equation=r"S_0(t) = 1 - \Phi((\log t - \eta) / \mu)",
            spoken="S nought of t is one minus the normal distribution function of log t minus eta, over mu",
        ),
        Latency(
            "loglogistic",
            "log-logistic",
            (LOCATION, SPREAD),
            *accelerated(lambda _, z: log_expit(-z), lambda _, z: z + 2 * log_expit(-z)),
            proportional_hazards=False,
            equation=r"S_0(t) = 1 / (1 + \exp((\log t - \eta) / \mu))",
            spoken="S nought of t is one over one plus the exponential of log t minus eta, over mu",
        ),
        # With a negative shape it has a plateau of its own, which could not be told from cure.
        replace(GOMPERTZ, beside_cure=replace(GOMPERTZ, parameters=(LOG_RATE, POSITIVE_GROWTH))),
        Latency(
            "generalised-gamma",
            "generalised gamma",
            (LOCATION, SPREAD, Parameter("skew", "extra", "skew")),
            *accelerated(lambda p, z: log_gamma(p, z)[0], lambda p, z: log_gamma(p, z)[1]),
            proportional_hazards=False,
            equation=r"S_0(t) = P(\eta + \mu \log(Q^2 G) / Q > \log t), \quad G \sim \operatorname{Gamma}(Q^{-2}, 1)",
            spoken="S nought of t is the chance that eta, plus mu over Q times the log of Q squared G, exceeds log t, "
            "where G is gamma with shape one over Q squared",
            symbols="the linear predictor η, the shape μ and the skew Q",
        ),
        replace(SPLINE, beside_cure=BOUNDED_SPLINE),
    )
}
