"""A survival curve: a family and a latency, at given parameter values."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cureport.models.families import Family
from cureport.models.latencies import Latency, Values


@dataclass(frozen=True)
class Curve:
    """The parameters broadcast against each other, and against the times asked for."""

    family: Family
    latency: Latency
    survival: Values  # the two linear predictors
    cure: Values
    shape: Values
    extra: Values

    def standardised(self, log_time: Values) -> Values:
        return self.latency.standardised(log_time, self.survival, self.shape)

    def latent(self, log_time: Values) -> Values:
        return self.latency.log_survival(self.standardised(log_time))

    def log_survival(self, log_time: Values) -> Values:
        return self.family.log_survival(self.cure, self.extra, self.latent(log_time))

    def log_intensity(self, log_time: Values) -> Values:
        return self.family.log_intensity(self.cure, self.extra, self.latent(log_time))

    def log_hazard(self, log_time: Values) -> Values:
        slope = np.log(self.latency.stretch(self.shape)) - log_time
        return self.log_intensity(log_time) + self.latency.log_density(self.standardised(log_time)) + slope

    def cure_fraction(self) -> Values:
        return self.family.cure_fraction(self.cure, self.extra)


def time_when(falling: Callable[[Values], Values], target: Values) -> Values:
    """When a falling function of log time reaches `target`, by bisection: infinity if it never does."""
    limit = 64.0
    log_time, step = np.zeros(np.shape(target)), limit / 2
    with np.errstate(over="ignore", divide="ignore"):
        for _ in range(48):
            log_time = log_time + np.where(falling(log_time) > target, step, -step)
            step /= 2
    return np.where(log_time > limit - 1, np.inf, np.exp(log_time))
