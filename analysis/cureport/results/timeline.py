"""Round times to report follow-up at, and how many patients have left by each. No time here is a patient's own."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cureport.cohort.patients import UNITS_PER_YEAR, Patients
from cureport.results.nonparametric import Floats

type Counts = NDArray[np.int64]

YEARS = (1, 3, 5)
MAX_TICKS = 8


@dataclass(frozen=True)
class Timeline:
    times: Floats  # from entry until fewer than `min_cell` patients, or none, are still followed
    ticks: Counts  # positions in `times` of the numbers at risk
    years: dict[int, int]  # positions of those of 1, 3 and 5 years that follow-up reaches

    @property
    def end(self) -> float:
        return float(self.times[-1])


@dataclass(frozen=True)
class Tally:
    """Patients by level (rows) and time (columns). The last column is for the end of all follow-up."""

    events: Counts  # up to and at each time
    censored: Counts  # before each time
    left: Counts  # before each time, for either reason

    @property
    def at_risk(self) -> Counts:
        return self.left[:, -1:] - self.left


def exits(patients: Patients) -> Floats:
    """When each patient left: a completed time stands for the middle of its unit."""
    return patients.time + 0.5 * (patients.time_is == "completed")


def round_step(least: float) -> float:
    power = 10 ** np.floor(np.log10(least))
    return float(next(step * power for step in (1, 2, 5, 10) if step * power >= least))


def timeline(patients: Patients, min_cell: int) -> Timeline:
    enough, year = max(min_cell, 1), UNITS_PER_YEAR[patients.time_unit]
    reach = np.partition(patients.time, -enough)[-enough] if len(patients) >= enough else 0.0
    if reach <= patients.entry:
        return Timeline(np.array([float(patients.entry)]), np.array([0]), {})
    if reach >= 2 * year:
        tick = year * round_step(reach / year / MAX_TICKS)
        parts = 12 if tick <= 2 * year else 20
    else:
        tick, parts = round_step(reach / MAX_TICKS), 10

    def tidy(times: Floats) -> Floats:
        return np.round(times, 0 if patients.time_is == "completed" else 9)

    grid, milestones = tidy(np.arange(MAX_TICKS * parts + 1) * tick / parts), tidy(np.array(YEARS) * year)
    times = np.unique(np.r_[patients.entry, grid, milestones])
    times = times[(times >= patients.entry) & (times <= reach)]
    ticks = np.flatnonzero(np.isin(times, np.r_[patients.entry, grid[::parts]]))
    years = {y: int(np.searchsorted(times, t)) for y, t in zip(YEARS, milestones, strict=True) if t in times[1:]}
    return Timeline(times, ticks, years)


def tally(patients: Patients, levels: pd.Categorical, times: Floats) -> Tally:
    shape = (len(levels.categories), len(times) + 1)
    when, codes = exits(patients), levels.codes.astype(np.int64)
    before = np.searchsorted(times, when, side="right")
    through = np.maximum(np.searchsorted(times, when, side="left"), 1)

    def running(column: Counts, who: NDArray[np.bool_]) -> Counts:
        cells = np.bincount((codes * shape[1] + column)[who & (codes >= 0)], minlength=shape[0] * shape[1])
        return cells.reshape(shape).cumsum(axis=1)

    censored = running(before, ~patients.event)
    return Tally(running(through, patients.event), censored, censored + running(before, patients.event))
