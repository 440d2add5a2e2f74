"""What one patient adds to the log-likelihood."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_expit

from cureport.models.curve import Curve
from cureport.models.families import FAMILIES
from cureport.models.latencies import LATENCIES, Values

# Finite stand-ins for the logs of time 0 and of infinite time, which keep gradients finite too.
LOG_ZERO, LOG_FOREVER = -1e4, 1e4


@dataclass(frozen=True)
class Row:
    survival: Values  # the first linear predictor, which is the logit in a censoring model
    cure: Values
    shape: Values
    extra: Values
    log_time: Values
    log_end: Values  # of the interval in which an event with a completed time fell
    background: Values  # the life table's hazard
    log_entry: Values


@dataclass(frozen=True)
class Survival:
    """The likelihood of follow-up times."""

    family: str
    latency: str
    completed: bool = False
    relative: bool = False
    truncated: bool = False

    def curve(self, row: Row) -> Curve:
        return Curve(FAMILIES[self.family], LATENCIES[self.latency], row.survival, row.cure, row.shape, row.extra)

    def surviving(self, row: Row) -> Values:
        return np.exp(self.curve(row).log_survival(row.log_time))

    def censored(self, row: Row) -> Values:
        curve = self.curve(row)
        log_survival = curve.log_survival(row.log_time)
        return log_survival - curve.log_survival(row.log_entry) if self.truncated else log_survival

    def event(self, row: Row) -> Values:
        curve = self.curve(row)
        if self.completed:
            return self.censored(row) + np.log(-np.expm1(-self.hazard_over_interval(curve, row)))
        log_hazard = curve.log_hazard(row.log_time)
        return self.censored(row) + (np.log(row.background + np.exp(log_hazard)) if self.relative else log_hazard)

    def hazard_over_interval(self, curve: Curve, row: Row) -> Values:
        drop = curve.log_survival(row.log_time) - curve.log_survival(row.log_end)
        if self.relative:
            return drop + row.background
        # Where the curve is flat that difference is all rounding error, but the intensity is then nearly constant.
        start, end = curve.latent(row.log_time), curve.latent(row.log_end)
        log_intensity = 0.5 * (curve.log_intensity(row.log_time) + curve.log_intensity(row.log_end))
        return np.where(drop > 1e-5, drop, -np.expm1(end - start) * np.exp(start + log_intensity))


@dataclass(frozen=True)
class Censoring:
    """The logistic likelihood of whether follow-up ended in an event."""

    def surviving(self, row: Row) -> Values:
        return np.exp(self.censored(row))

    def censored(self, row: Row) -> Values:
        return log_expit(-row.survival)

    def event(self, row: Row) -> Values:
        return log_expit(row.survival)


type Likelihood = Survival | Censoring
