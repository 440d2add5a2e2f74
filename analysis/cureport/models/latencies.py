"""Latency distributions: how long one latent cause takes to produce the event.

Each is declared once, in NumPy. The likelihood's compiled loop is traced from these same functions.
`predictor` is the survival part's linear predictor, and `shape` is positive.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import log_expit, log_ndtr

# An array of numbers, or the symbol that stands for one while a formula is traced.
type Values = Any


@dataclass(frozen=True)
class Latency:
    """A distribution of log time, as a standard one that is shifted and stretched."""

    name: str
    title: str
    log_survival: Callable[[Values], Values]  # of the standard distribution
    log_density: Callable[[Values], Values]
    proportional_hazards: bool  # otherwise accelerated failure time
    equation: str
    spoken: str
    has_shape: bool = True

    def stretch(self, shape: Values) -> Values:
        """How fast the standardised time grows with log time."""
        return shape if self.proportional_hazards else 1 / shape

    def standardised(self, log_time: Values, predictor: Values, shape: Values) -> Values:
        if self.proportional_hazards:
            return predictor + self.stretch(shape) * log_time
        return self.stretch(shape) * (log_time - predictor)


WEIBULL = Latency(
    "weibull",
    "Weibull",
    log_survival=lambda z: -np.exp(z),
    log_density=lambda z: z - np.exp(z),
    proportional_hazards=True,
    equation=r"S_0(t) = \exp(-e^{\eta} t^{\mu})",
    spoken="S nought of t is the exponential of minus e to the eta times t to the mu",
)
LATENCIES = {
    latency.name: latency
    for latency in (
        replace(
            WEIBULL,
            name="exponential",
            title="exponential",
            has_shape=False,
            equation=r"S_0(t) = \exp(-e^{\eta} t)",
            spoken="S nought of t is the exponential of minus t times e to the eta",
        ),
        WEIBULL,
        Latency(
            "lognormal",
            "lognormal",
            log_survival=lambda z: log_ndtr(-z),
            log_density=lambda z: -0.5 * z * z - 0.5 * np.log(2 * np.pi),
            proportional_hazards=False,
            equation=r"S_0(t) = 1 - \Phi((\log t - \eta) / \mu)",
            spoken="S nought of t is one minus the normal distribution function of log t minus eta, over mu",
        ),
        Latency(
            "loglogistic",
            "log-logistic",
            log_survival=lambda z: log_expit(-z),
            log_density=lambda z: z + 2 * log_expit(-z),
            proportional_hazards=False,
            equation=r"S_0(t) = 1 / (1 + \exp((\log t - \eta) / \mu))",
            spoken="S nought of t is one over one plus the exponential of log t minus eta, over mu",
        ),
    )
}
