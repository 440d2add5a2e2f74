"""A survival curve: a family and a latency, at given parameter values."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cureport.models.families import Family
from cureport.models.latencies import LATENCIES, Latency
from cureport.models.parameters import Named, Values


def latency_in(family: Family, name: str) -> Latency:
    latency = LATENCIES[name]
    return (family.cure_scale and latency.beside_cure) or latency


@dataclass(frozen=True)
class Curve:
    """The parameters broadcast against each other, and against the times asked for."""

    family: Family
    latency: Latency
    parameters: Named

    @cached_property
    def family_parameters(self) -> Named:
        if not self.latency.log_causes:
            return self.parameters
        more = self.latency.log_causes(self.parameters)
        return {**self.parameters, "cure": self.parameters["cure"] + (-more if self.family.predicts_cure else more)}

    def latent(self, log_time: Values) -> Values:
        return self.latency.log_survival(self.parameters, log_time)

    def log_survival(self, log_time: Values) -> Values:
        return self.family.log_survival(self.family_parameters, self.latent(log_time))

    def log_intensity(self, log_time: Values) -> Values:
        return self.family.log_intensity(self.family_parameters, self.latent(log_time))

    def log_hazard(self, log_time: Values) -> Values:
        return self.log_intensity(log_time) + self.latency.log_density(self.parameters, log_time)


def time_when(falling: Callable[[Values], Values], target: Values) -> Values:
    """When a falling function of log time reaches `target`, by bisection: infinity if it never does."""
    limit = 64.0
    log_time, step = np.zeros(np.shape(target)), limit / 2
    with np.errstate(all="ignore"):
        for _ in range(48):
            log_time = log_time + np.where(falling(log_time) > target, step, -step)
            step /= 2
    return np.where(log_time > limit - 1, np.inf, np.exp(log_time))
