"""Summaries of draws, and the rule for convergence."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from numpy.typing import NDArray

from cureport.models.rows import Floats

MAX_R_HAT, MIN_ESS, MAX_DIVERGENT = 1.01, 400, 0.001


def intervals(draws: Floats) -> pd.DataFrame:
    """Means and equal-tailed 95% intervals of draws shaped (quantities, chain, draw)."""
    flat = draws.reshape(len(draws), draws.shape[1] * draws.shape[2])
    lower, upper = np.quantile(flat, [0.025, 0.975], axis=1)
    return pd.DataFrame({"mean": flat.mean(axis=1), "sd": flat.std(axis=1, ddof=1), "lower": lower, "upper": upper})


def diagnostics(draws: Floats) -> pd.DataFrame:
    """Missing for a quantity that is the same in every draw."""
    varying = np.ptp(draws, axis=(1, 2)) > 0
    table = pd.DataFrame(np.nan, range(len(draws)), ["ess_bulk", "ess_tail", "r_hat"])
    if varying.any():
        with np.errstate(divide="ignore", invalid="ignore"):
            table.loc[varying] = np.transpose(
                [
                    array_stats.ess(draws[varying]),
                    array_stats.ess(draws[varying], method="tail", prob=(0.05, 0.95)),
                    array_stats.rhat(draws[varying]),
                ]
            )
    return table


def summarise(draws: Floats, diagnose: bool = True) -> pd.DataFrame:
    """One row for each quantity of draws shaped (quantities, chain, draw)."""
    lower, upper = array_stats.hdi(draws.reshape(len(draws), -1), 0.95).T
    table = intervals(draws).assign(hpd_lower=lower, hpd_upper=upper)
    return table.join(diagnostics(draws)) if diagnose else table


@dataclass(frozen=True)
class Convergence:
    max_r_hat: float
    min_ess_bulk: float
    min_ess_tail: float
    divergences: int
    draws: int

    @property
    def converged(self) -> bool:
        enough = self.min_ess_bulk > MIN_ESS and self.min_ess_tail > MIN_ESS
        return enough and self.max_r_hat < MAX_R_HAT and self.divergences <= MAX_DIVERGENT * self.draws


def convergence_of(table: pd.DataFrame, diverging: NDArray[np.bool_]) -> Convergence:
    """The worst of the diagnostics. A missing one, from a chain that never moved, counts as a failure."""
    return Convergence(
        float(table["r_hat"].fillna(np.inf).max()),
        float(table["ess_bulk"].fillna(0).min()),
        float(table["ess_tail"].fillna(0).min()),
        int(diverging.sum()),
        diverging.size,
    )
