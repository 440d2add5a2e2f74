"""What one patient adds to the log-likelihood.

A `row` has, by name, each parameter's value, the likelihood's constants, and the patient's own rows.TIMES.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import log_expit

from cureport.models.curve import Curve, latency_in
from cureport.models.families import FAMILIES, Family
from cureport.models.latencies import Latency
from cureport.models.parameters import Named, Parameter, Values
from cureport.models.rows import CENSORED, EXACT, INTERVAL

type Contributions = dict[int, Callable[[Named], Values]]  # by kind of observation


@dataclass(frozen=True)
class Survival:
    """The likelihood of follow-up times. With a life table, expected survival to `log_time` is left out."""

    family_name: str
    latency_name: str
    shape_varies: bool = False
    events: tuple[int, ...] = (EXACT,)  # the kinds that there can be
    relative: bool = False
    truncated: bool = False

    @property
    def family(self) -> Family:
        return FAMILIES[self.family_name]

    @property
    def latency(self) -> Latency:
        return latency_in(self.family, self.latency_name)

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        (location, *shapes), family = self.latency.parameters, self.family.parameters
        used = [each for each in shapes if each.prior or self.shape_varies]
        return (location, *family[:1], *used, *family[1:])

    @property
    def constants(self) -> tuple[str, ...]:
        return ("spacing",) if self.latency.has_knots else ()

    @property
    def contributions(self) -> Contributions:
        formulas = {CENSORED: self.censored, EXACT: self.exact, INTERVAL: self.interval}
        return {kind: formulas[kind] for kind in (CENSORED, *self.events)}

    def curve(self, row: Named) -> Curve:
        return Curve(self.family, self.latency, row)

    def survival(self, row: Named) -> Values:
        return np.exp(self.curve(row).log_survival(row["log_time"]))

    def density(self, row: Named) -> Values:
        return self.survival(row) * np.exp(self.curve(row).log_hazard(row["log_time"]))

    def censored(self, row: Named) -> Values:
        """S(t) / S(entry)."""
        curve = self.curve(row)
        log_survival = curve.log_survival(row["log_time"])
        return log_survival - curve.log_survival(row["log_entry"]) if self.truncated else log_survival

    def exact(self, row: Named) -> Values:
        """(h* + h(t)) S(t) / S(entry), where h* is `background`."""
        log_hazard = self.curve(row).log_hazard(row["log_time"])
        return self.censored(row) + (np.log(row["background"] + np.exp(log_hazard)) if self.relative else log_hazard)

    def interval(self, row: Named) -> Values:
        """(S(t) − exp(−H*) S(end)) / S(entry), where H* is `background`: the life table's hazard over the interval."""
        return self.censored(row) + np.log(-np.expm1(-self.hazard_over_interval(row)))

    def hazard_over_interval(self, row: Named) -> Values:
        curve, times = self.curve(row), (row["log_time"], row["log_end"])
        drop = np.subtract(*map(curve.log_survival, times))
        if self.relative:
            return drop + row["background"]
        # Where the curve is flat that difference is all rounding error, but the intensity is then nearly constant.
        start, end = map(curve.latent, times)
        log_intensity = 0.5 * np.add(*map(curve.log_intensity, times))
        return np.where(drop > 1e-5, drop, -np.expm1(end - start) * np.exp(start + log_intensity))


@dataclass(frozen=True)
class Censoring:
    """The logistic likelihood of whether follow-up ended in an event."""

    parameters = (Parameter("censoring", "censoring", "intercept"),)
    constants = ()
    shape_varies = False

    @property
    def contributions(self) -> Contributions:
        return {CENSORED: lambda row: log_expit(-row["censoring"]), EXACT: lambda row: log_expit(row["censoring"])}


type Likelihood = Survival | Censoring
