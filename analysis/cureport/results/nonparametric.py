"""Survival as observed, with no model."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cureport.study.schema import TimeIs

type Floats = NDArray[np.float64]

Z = 1.959963984540054  # for 95% intervals


@dataclass(frozen=True)
class Steps:
    """A curve that holds each value from its time until the next. The first is 1, where follow-up starts."""

    time: Floats
    survival: Floats
    variance: Floats  # of log survival

    def at(self, times: ArrayLike) -> Self:
        times = np.asarray(times, float)
        step = np.maximum(np.searchsorted(self.time, times, side="right") - 1, 0)
        return type(self)(times, self.survival[step], self.variance[step])

    def interval(self) -> tuple[Floats, Floats]:
        """On the log(-log) scale, which stays between 0 and 1. There is none once survival is 0."""
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            spread = np.exp(Z * np.sqrt(self.variance) / -np.log(self.survival))
            return self.survival**spread, self.survival ** (1 / spread)


def kaplan_meier(
    time: ArrayLike, event: ArrayLike, time_is: TimeIs = "exact", entry: float = 0.0, entries: Floats | None = None
) -> Steps:
    """The product-limit estimate with Greenwood's variance, given survival to `entry`.

    Completed times make it the actuarial estimate: the censored are at risk for half of their last unit of time, and
    the curve steps at the unit's end. With `entries`, each patient is at risk only after their own.
    """
    times, position = np.unique(np.asarray(time, float), return_inverse=True)
    leaving = np.bincount(position, minlength=len(times))
    events = np.bincount(position, np.asarray(event, float), minlength=len(times))
    at_risk = leaving[::-1].cumsum()[::-1].astype(float)
    if entries is not None:
        # Whoever enters at the start of a completed unit is at risk in it.
        at_risk -= len(entries) - np.searchsorted(
            np.sort(entries), times, "right" if time_is == "completed" else "left"
        )
    if time_is == "completed":
        times, at_risk = times + 1, at_risk - (leaving - events) / 2
    steps = (events > 0) & ((times > entry) | (entries is None))
    times, at_risk, events = times[steps], at_risk[steps], events[steps]
    with np.errstate(divide="ignore"):
        variance = np.cumsum(events / (at_risk * (at_risk - events)))
    return Steps(np.r_[entry, times], np.r_[1.0, np.cumprod(1 - events / at_risk)], np.r_[0.0, variance])
