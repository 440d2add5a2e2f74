"""Patients as the likelihood reads them: identical ones merged into a weighted row, and rows cut into blocks."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Floats = NDArray[np.float64]
type Integers = NDArray[np.int64]

BLOCK = 512  # a block's numbers stay in the processor's nearest cache
# The rows of `Rows.table`: the weight, TIMES, and from COVARIATES on each part's covariates in turn.
TIMES = ("log_time", "log_end", "log_entry", "background")
WEIGHT, LOG_TIME, LOG_END, LOG_ENTRY, BACKGROUND, COVARIATES = range(6)
# Kinds of observation: no event by `log_time`; an event then; an event between then and `log_end`.
CENSORED, EXACT, INTERVAL = range(3)


class Rows(NamedTuple):
    table: Floats  # (quantities, rows), sorted by kind and then by area
    blocks: Integers  # each: start, stop, kind, first run, last run + 1
    runs: Integers  # the rows of one area within one block: start and stop within the block, area


@dataclass(frozen=True)
class Merged:
    """Distinct rows, in an order that does not depend on the order of the patients."""

    kind: Integers
    area: Integers
    table: Floats
    row_of_patient: Integers

    @property
    def events(self) -> float:
        return float(self.table[WEIGHT] @ (self.kind != CENSORED))

    def rows(self) -> Rows:
        count = len(self.kind)
        bounds = np.searchsorted(self.kind, [CENSORED, EXACT, INTERVAL, INTERVAL + 1])
        starts = np.concatenate([np.arange(*pair, BLOCK) for pair in pairwise(bounds)])
        stops = np.r_[starts[1:], count]
        run_starts = np.union1d(starts, np.flatnonzero(np.diff(self.area)) + 1)
        offsets = starts[np.searchsorted(starts, run_starts, side="right") - 1]
        runs = np.column_stack([run_starts - offsets, np.r_[run_starts[1:], count] - offsets, self.area[run_starts]])
        firsts, lasts = np.searchsorted(run_starts, [starts, stops])
        return Rows(self.table, np.column_stack([starts, stops, self.kind[starts], firsts, lasts]), runs)


def merge(covariates: Floats, area: ArrayLike = 0, kind: ArrayLike = CENSORED, times: ArrayLike = 0.0) -> Merged:
    """`covariates` is (columns, patients), and `times` (TIMES, patients). The rest broadcast."""
    count = covariates.shape[1]
    kind, area = (np.broadcast_to(each, count).astype(np.int64) for each in (kind, area))
    times = np.broadcast_to(times, (len(TIMES), count))
    keys = np.vstack([kind, area, covariates, times])
    order = np.lexsort(keys[np.r_[True, np.ptp(keys[1:], axis=1) > 0]][::-1])
    keys = keys[:, order]
    fresh = np.r_[True, (keys[:, 1:] != keys[:, :-1]).any(axis=0)]
    row_of_patient = np.empty(count, np.int64)
    row_of_patient[order] = np.cumsum(fresh) - 1
    first = order[fresh]
    table = np.vstack([np.bincount(row_of_patient), times[:, first], covariates[:, first]])
    return Merged(kind[first], area[first], np.ascontiguousarray(table), row_of_patient)


class Predictor(NamedTuple):
    """Where one parameter's linear predictor finds its pieces. A piece that it lacks is at −1."""

    intercept: int  # in the submodel's vector of parameters
    first_coefficient: int
    first_column: int  # in the table
    columns: int
    effects: int  # which row of the area effects
    per_row: int  # 0 if the kernel takes it to be the same for every patient

    @property
    def coefficients(self) -> Integers:
        return self.first_coefficient + np.arange(self.columns)
