"""Pohar Perme's net survival (Perme, Stare and Estève 2012, Biometrics 68:113), as a product limit.

Each patient weighs the inverse of their expected survival. The total weight at risk, W, then grows by exactly the
expected hazard, so that S(t) = W(t) / W(0), corrected for the weight that left without dying.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cureport.cohort.expected import Expected
from cureport.cohort.patients import Patients
from cureport.results.nonparametric import Floats, Steps, Z
from cureport.results.timeline import Counts

STABLE_YEARS = 10  # later, a few very old survivors carry most of the weight
PHANTOM = 1e-4  # a weight that is always at risk, and carries the product over moments when nobody is


def pohar_perme(
    patients: Patients, expected: Expected, times: Floats, groupings: Sequence[pd.Categorical]
) -> list[list[Steps]]:
    """For each level of each grouping, the estimate at `times`, which start at entry. NaN where nobody is followed.

    Weights are exact at `times` and linear in between, so the work is one pass over the patients for each time.
    Follow-up ends at age 100, as in SEER*Stat. A late entrant is a patient from the start, less one who is censored
    at that entry.
    """
    when = np.minimum(patients.exits, np.maximum(expected.time_to_last_age, times[0]))
    event = patients.event & (when == patients.exits)
    late = np.flatnonzero(patients.entered > times[0])
    if patients.entries is not None:
        when, event = np.maximum(when, times[0]), event & (when > times[0])
    when, event = np.r_[when, np.minimum(patients.entered, when)[late]], np.r_[event, np.zeros(len(late), bool)]
    # Period k runs from times[k - 1] to times[k]. Whoever is censored at its very end was at risk through it.
    period = np.where(event, np.searchsorted(times, when, "left"), np.searchsorted(times, when, "right")).clip(1)
    order = np.lexsort((when, period))
    when, event, period = when[order], event[order], period[order]
    sign, order = np.where(order < len(patients), 1.0, -1.0), np.r_[: len(patients), late][order]
    codes = [levels.codes[order].astype(np.int64) + 1 for levels in groupings]  # 0 is for no level
    bounds = np.searchsorted(period, np.arange(len(times) + 2))

    opening, closing = np.zeros(len(when)), np.zeros(len(when))  # weights at the ends of each patient's last period
    staying = [np.zeros((len(levels.categories) + 1, len(times))) for levels in groupings]
    for k, time in enumerate(times):
        weight = sign[bounds[k] :] * np.exp(expected.cumulative_hazard(time)[order[bounds[k] :]])
        ended, stay = bounds[k + 1] - bounds[k], bounds[k + 1]
        closing[bounds[k] : stay] = weight[:ended]
        opening[stay : bounds[k + 2]] = weight[ended : bounds[k + 2] - bounds[k]]
        for sums, code in zip(staying, codes, strict=True):
            sums[:, k] = np.bincount(code[stay:], weight[ended:], minlength=len(sums))

    def estimate(who: Counts, staying: Floats) -> Steps:
        who = who[period[who] < len(times)]
        leavers = (when[who], event[who], period[who], opening[who], closing[who])
        return product_limit(
            times, staying + PHANTOM * bool(len(late)), *leavers, actuarial=patients.time_is == "completed"
        )

    return [
        [estimate(np.flatnonzero(code == level), sums[level]) for level in range(1, len(sums))]
        for sums, code in zip(staying, codes, strict=True)
    ]


def product_limit(
    times: Floats,
    staying: Floats,
    when: Floats,
    event: np.ndarray,
    period: Counts,
    opening: Floats,
    closing: Floats,
    actuarial: bool,
) -> Steps:
    """`staying` is W at each of `times`. The other arrays describe, in order, the patients who leave between them."""
    share = (when - times[period - 1]) / (times[period] - times[period - 1])
    weight = opening + share * (closing - opening)
    first = np.flatnonzero((np.diff(when, prepend=-1) != 0) | (np.diff(period, prepend=-1) != 0))  # of each tie
    dying, censored, squares = (np.add.reduceat(x, first) for x in (weight * event, weight * ~event, weight**2 * event))
    share, within = share[first], period[first]
    starts, ends = np.searchsorted(period, within, "left"), np.searchsorted(period, within, "right")
    opened, closed = np.r_[0, opening.cumsum()], np.r_[0, closing.cumsum()]
    at_risk = (1 - share) * (staying[within - 1] - (opened[first] - opened[starts]))
    at_risk += share * (staying[within] + closed[ends] - closed[first])
    exposed = at_risk - actuarial * censored / 2

    def running(values: Floats) -> Floats:
        return np.bincount(within, values, minlength=len(times)).cumsum()

    with np.errstate(divide="ignore", invalid="ignore"):
        correction = np.log1p(-dying / exposed) - np.log1p(-(dying + censored) / at_risk)
        survival = staying / staying[0] * np.exp(running(correction))
        variance = running(squares / (exposed * (exposed - dying)))
    all_died = len(first) > 0 and censored[-1] == 0
    followed = staying > 0.5  # no weight is under 1
    followed[: followed.argmax()] = True  # and nothing is lost before the first entry
    return Steps(times, np.where(followed, survival, 0.0 if all_died else np.nan), np.where(followed, variance, np.nan))


def standardised(curves: Sequence[Steps], weights: Sequence[float]) -> Steps:
    """The weighted mean of independent curves."""
    parts = np.array([weight * curve.survival for weight, curve in zip(weights, curves, strict=True)])
    variances = np.where(parts == 0, 0, parts**2 * [curve.variance for curve in curves])
    with np.errstate(invalid="ignore"):
        return Steps(curves[0].time, parts.sum(axis=0), variances.sum(axis=0) / parts.sum(axis=0) ** 2)


def net_interval(curve: Steps) -> tuple[Floats, Floats]:
    """On the log scale, since net survival can be estimated above 1."""
    spread = np.exp(Z * np.sqrt(curve.variance))
    return curve.survival / spread, curve.survival * spread
