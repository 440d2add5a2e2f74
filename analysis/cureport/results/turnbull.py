"""Turnbull's estimate of survival from interval-censored times (1976, J R Stat Soc B 38:290), with delayed entry.

It is found as increments λⱼ of the cumulative hazard Λ, in which the log-likelihood is concave:

    −Σ (Λ(left) − Λ(entry)) + Σ over events of log(1 − exp(−(Λ(right) − Λ(left))))
"""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from cureport.results.nonparametric import Floats, Steps

MOST_STEPS = 1000
UNPLACED = 0.01  # where survival falls by more than this between two examinations, it is not given between them
GRACE = 0.02  # of that gap, so that day 365.24 is given when the examination was on day 365


def support(left: Floats, right: Floats, entries: Floats) -> tuple[Floats, Floats]:
    """The innermost intervals, outside which the estimate is flat. Entry times close them too (Frydman 1994)."""
    closes, opens = np.unique(np.r_[right, entries[entries < right.max()]]), np.unique(left)
    before = np.searchsorted(opens, closes, "left")
    fresh = np.diff(before, prepend=0) > 0
    count = int(fresh.sum())
    kept = np.unique(np.linspace(count - 1, 0, min(MOST_STEPS, count)).round().astype(int))
    return opens[before[fresh] - 1][kept], closes[fresh][kept]


def turnbull(left: Floats, right: Floats, event: NDArray[np.bool_], entries: Floats, start: float = 0.0) -> Steps:
    """Given survival to `start`. Its variance is from the observed information in the increments that are not zero."""
    if not event.any():
        return Steps(np.array([start]), np.ones(1), np.zeros(1))
    left = np.where(event & (left == right), np.nextafter(left, 0), left)
    opens, closes = support(left, right[event], entries)
    size = len(closes)
    entered, first, last = (np.searchsorted(closes, each, "right") for each in (entries, left, right))
    outlived = np.cumsum(np.bincount(entered, minlength=size + 1) - np.bincount(first, minlength=size + 1))[:size]
    first, last = np.minimum(first[event], size - 1), last[event]
    pairs, counts = np.unique(first * (size + 1) + np.maximum(last, first + 1), return_counts=True)
    first, last = np.divmod(pairs, size + 1)

    def covering(values: Floats) -> Floats:
        return np.cumsum(np.bincount(first, values, size + 1) - np.bincount(last, values, size + 1))[:size]

    def within(increments: Floats) -> Floats:
        total = np.r_[0, increments.cumsum()]
        return np.clip(total[last] - total[first], 1e-100, 50)

    # In the roots of the increments, so scaled, there are no bounds and the curvatures are alike.
    scale = np.maximum(outlived, 1.0)

    def objective(roots: Floats) -> tuple[float, Floats]:
        hazards = within(increments := roots**2 / scale)
        value = outlived @ increments - counts @ np.log(-np.expm1(-hazards))
        return value, 2 * roots / scale * (outlived - covering(counts / np.expm1(hazards)))

    options = {"ftol": 1e-14, "gtol": 1e-6, "maxiter": 2000, "maxcor": 20}
    guess = np.sqrt(covering(counts / (last - first)).clip(1e-3))
    roots = minimize(objective, guess, jac=True, method="L-BFGS-B", options=options).x
    increments = np.where(roots**2 > 1e-4, roots**2 / scale, 0)  # a ten-thousandth of an event is none

    hazards, curvature = within(increments), np.zeros((size, size + 1))
    np.add.at(curvature, (first, last), counts / (np.expm1(hazards) * -np.expm1(-hazards)))
    upper = np.triu(curvature.cumsum(axis=0)[:, ::-1].cumsum(axis=1)[:, ::-1][:, 1:])
    steps = np.flatnonzero(increments)
    information = (upper + np.triu(upper, 1).T)[np.ix_(steps, steps)]
    covariance = np.linalg.inv(information + 1e-9 * np.eye(len(steps)))
    later = closes[steps] > start
    variance = covariance[np.ix_(later, later)].cumsum(axis=0).cumsum(axis=1).diagonal()
    steps = steps[later]
    # Where nobody outlives an increment, it has no finite maximum.
    survival = np.r_[1, np.exp(-np.where(outlived[steps] > 0, increments[steps], np.inf).cumsum())]
    gaps = np.maximum(opens[steps], start), closes[steps]
    unplaced = (gaps[0] + GRACE * (gaps[1] - gaps[0]))[
        (-np.diff(survival) > UNPLACED) & (gaps[0] < gaps[1] * (1 - 1e-9))
    ]
    times, nothing = np.r_[start, closes[steps], unplaced], np.full(len(unplaced), np.nan)
    order = np.argsort(times, kind="stable")
    return Steps(times[order], np.r_[survival, nothing][order], np.r_[0, variance, nothing][order])
