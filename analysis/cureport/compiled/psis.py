"""Pareto-smoothed importance sampling (Vehtari and others 2024), a block of patients at a time.

It follows ArviZ's choices, and is tested against it. ArviZ's own takes a Python call for each patient.
"""

import numpy as np

from cureport.compiled.elementary import inline, log1p
from cureport.compiled.likelihood import inner, total
from cureport.compiled.store import compiled
from cureport.models.rows import Floats


@inline
def fill_log1p(result: Floats, factor: float, values: Floats) -> None:
    for i in range(len(values)):
        result[i] = log1p(factor * values[i])


@compiled
def pareto_fit(excess: Floats, work: Floats) -> tuple[float, float]:
    """Shape and scale by Zhang and Stephens (2009), from excesses in falling order."""
    count = len(excess)
    quartile = excess[count - 1 - int(count / 4 - 0.5)]
    candidates = 30 + int(np.sqrt(count))
    rates, weights, best = np.empty(candidates), np.empty(candidates), -np.inf
    for j in range(candidates):
        rates[j] = 1 / excess[0] + (1 - np.sqrt(candidates / (j + 0.5))) / (3 * quartile)
        fill_log1p(work, -rates[j], excess)
        shape = total(work) / count
        weights[j] = count * (np.log(-rates[j] / shape) - shape - 1)
        best = max(best, weights[j])
    for j in range(candidates):
        weights[j] = np.exp(weights[j] - best)
    rate = inner(rates, weights) / total(weights)
    fill_log1p(work, -rate, excess)
    shape = total(work) / count
    return (count * shape + 5) / (count + 10), -shape / rate


@compiled
def pareto_fits(excesses: Floats) -> Floats:
    fits, work = np.empty((2, len(excesses))), np.empty(excesses.shape[1])
    for row in range(len(excesses)):
        fits[0, row], fits[1, row] = pareto_fit(excesses[row], work)
    return fits


def leave_one_out(log_likelihood: Floats) -> tuple[Floats, Floats, Floats]:
    """Each row's elpd, its log predictive density without leaving it out, and its Pareto k. Overwrites its input."""
    draws = log_likelihood.shape[1]
    tail = int(3 * np.sqrt(draws)) if draws > 225 else max(draws // 5, 5)
    log_likelihood.partition(tail, axis=1)
    log_likelihood[:, :tail].sort(axis=1)
    least = log_likelihood[:, 0].copy()
    # Importance ratios, with the largest scaled to 1. A ratio below e^-700 has no weight.
    ratios = np.subtract(least[:, None], log_likelihood, out=log_likelihood)
    np.exp(np.maximum(ratios, -700, out=ratios), out=ratios)
    raw, cutoff = ratios[:, :tail].copy(), ratios[:, tail, None]
    shape, scale = pareto_fits(raw - cutoff)[:, :, None]
    # A likelihood that hardly varies has a tail of rounding error, with nothing to smooth.
    usable = np.isfinite(shape) & (cutoff < 1 - 1e-9)
    with np.errstate(all="ignore"):
        quantiles = cutoff + scale * np.expm1(-shape * np.log((np.arange(tail) + 0.5) / tail)) / shape
    smoothed = np.where(usable, np.minimum(quantiles, 1), raw)
    weight = ratios[:, tail:].sum(axis=1) + smoothed.sum(axis=1)
    elpd = least + np.log((draws - tail + (smoothed / raw).sum(axis=1)) / weight)
    in_sample = least + np.log(np.reciprocal(ratios, out=ratios).mean(axis=1))
    return elpd, in_sample, np.where(usable, shape, 0)[:, 0]
