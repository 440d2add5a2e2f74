"""The quantities that readers want, for any populations or patients whose survival can be evaluated."""

import sys
from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from cureport.inference.fitting import Posterior
from cureport.inference.prediction import Populations, SubmodelFit, predict
from cureport.inference.summaries import summarise
from cureport.models.rows import Floats
from cureport.models.submodels import Submodel

type Quantity = tuple[str, float]  # its name, and the time that it is taken at, if any

NO_TIME = np.nan  # one object, so that it is equal to itself as part of a key
DRAWS_A_CHAIN = 250  # for the restricted mean and the landmarks, which need survival at many times
ALL_DRAWS = sys.maxsize
LIKELY_CURED = 0.95
TIMES = ("median", "median_uncured", "time_to_cure")


def among_uncured(survival: Floats, cure: Floats) -> Floats:
    return np.clip((survival - cure) / np.maximum(1 - cure, 1e-300), 0, 1)


def crossings(log_times: Floats, survival: Floats, cure: Floats) -> dict[str, Floats]:
    """The log times at which survival reaches each landmark, interpolated where the curve is nearly straight."""

    def straighten(uncured: Floats) -> Floats:
        return np.log(-np.log(np.clip(uncured, 1e-14, 1 - 1e-14)))

    heights = straighten(among_uncured(survival, cure))
    found = {}
    for name, level in zip(TIMES, (np.full_like(cure, 0.5), (1 + cure) / 2, cure / LIKELY_CURED), strict=True):
        target = among_uncured(level, cure)
        after = np.clip((heights < straighten(target)).sum(axis=1, keepdims=True), 1, len(log_times) - 1)
        # Newton's form, through the points on either side and one more.
        points = after - 1, after, np.where(after > 1, after - 2, after + 1)
        (h0, h1, h2), (x0, x1, x2) = (
            (np.take_along_axis(heights, k, axis=1) for k in points),
            (log_times[k] for k in points),
        )
        wanted, slope = straighten(target), (x1 - x0) / np.maximum(h1 - h0, 1e-3)
        between = x0 + slope * (wanted - h0)
        with np.errstate(all="ignore"):
            curved = between + ((x2 - x1) / (h2 - h1) - slope) / (h2 - h0) * (wanted - h0) * (wanted - h1)
        between = np.where((x0 <= curved) & (curved <= x1), curved, between)
        found[name] = np.where(target <= 0, np.inf, np.where(target >= 1, -np.inf, between))[:, 0]
    return found


def quantity_draws[Label: Hashable](
    submodel: Submodel, posterior: Posterior, patients: Populations[Label], times: Sequence[float], horizon: float
) -> dict[Quantity, Floats]:
    """Draws shaped (populations, draws). The restricted mean runs to `horizon`."""

    def survival_at(times: Floats, draws_a_chain: int) -> Floats:
        return predict(SubmodelFit(submodel, *posterior.thinned(draws_a_chain)), patients, times)

    # Where the uncured are all gone by a last knot τ, "log time" is log(t / (1 − t / τ)), which has no kink there.
    inverse_end = 1 / submodel.time_scale.last_knot if submodel.latency.log_causes else 0.0

    def time_at(log_time: Floats) -> Floats:
        with np.errstate(over="ignore", divide="ignore"):
            return 1 / (np.exp(-log_time) + inverse_end)

    # A few draws on a wide grid show where the landmarks fall, and so where the rest need evaluating.
    wide = np.log(submodel.time_scale.typical) + np.sinh(np.linspace(-3, 3.4, 50))
    scouted = survival_at(np.r_[time_at(wide), np.inf], 8)
    landmarks = np.ravel(list(crossings(wide, scouted[:, :-1], scouted[:, -1:]).values()))
    landmarks = np.clip(landmarks[np.isfinite(landmarks)], wide[0], wide[-1])
    inner = np.quantile(landmarks, np.linspace(0, 1, 12)) if len(landmarks) else wide[[0, -1]]
    log_times = np.unique(np.r_[inner[0] - 0.7, inner, np.linspace(inner[0], inner[-1], 8), inner[-1] + 0.7].round(2))

    # Gauss-Legendre nodes in the cube root of time, which smooths a steep start.
    nodes, weights = np.polynomial.legendre.leggauss(10)
    roots = (nodes + 1) / 2
    values = survival_at(np.r_[horizon * roots**3, time_at(log_times), np.inf], DRAWS_A_CHAIN)
    at_nodes, on_grid, limit = np.split(values, np.cumsum([len(nodes), len(log_times)]), axis=1)
    at_times, cure = np.split(survival_at(np.r_[times, np.inf], ALL_DRAWS), [-1], axis=1)

    found: dict[Quantity, Floats] = {("cure_fraction", NO_TIME): cure[:, 0]}
    found |= {("survival", time): at_times[:, k] for k, time in enumerate(times)}
    found |= {("cure_given_survival", t): cure[:, 0] / np.maximum(at_times[:, k], 1e-300) for k, t in enumerate(times)}
    found["restricted_mean", horizon] = horizon * np.einsum("k,pkd->pd", 1.5 * weights * roots**2, at_nodes)
    for name, each in crossings(log_times, on_grid, limit).items():
        found[name, NO_TIME] = np.where(each == np.inf, np.inf, time_at(each))
    if not submodel.family.cure_scale:
        return {key: draws for key, draws in found.items() if key[0] in ("survival", "restricted_mean", "median")}
    return found


def quantity_table(
    found: dict[Quantity, Floats],
    chains: int,
    followed: Floats,
    diagnose: bool = True,
) -> pd.DataFrame:
    """Indexed by population. `centre` is the posterior mean or, for a time, whose mean can be infinite, the median.

    `followed` is how long each population was, after which its results are extrapolated.
    """
    tables = []
    for (name, time), draws in found.items():
        endless = np.isinf(draws).mean(axis=1)
        never = 1e100  # stands in for infinity, which the summaries cannot subtract
        table = summarise(np.minimum(draws, never).reshape(len(draws), chains, -1), diagnose)
        table["centre"] = np.median(draws, axis=1) if name in TIMES else table["mean"]
        table = table.mask(table > never**0.5)
        table["extrapolated"] = (table["centre"].fillna(np.inf) if name in TIMES else time) > followed
        table["extrapolated"] |= name.startswith("cure")
        table["remark"] = np.select([endless >= 0.5, endless >= 0.025], ["not reached", "may not be reached"], "")
        table.insert(0, "quantity", name)
        table.insert(1, "time", time)
        tables.append(table)
    return pd.concat(tables).sort_index(kind="stable")
