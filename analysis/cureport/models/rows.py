"""Patients as the likelihood reads them: identical ones merged into a weighted row, and rows cut into blocks."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Integers = NDArray[np.int64]

BLOCK = 512  # a block's numbers stay in the processor's nearest cache
# The rows of `Rows.table`. The covariates of the survival part, then of the cure part, start at COVARIATES.
WEIGHT, LOG_TIME, LOG_END, BACKGROUND, COVARIATES = range(5)


class Rows(NamedTuple):
    table: Floats  # (quantities, rows), sorted by event and then by area
    blocks: Integers  # each: start, stop, event, first run, last run + 1
    runs: Integers  # the rows of one area within one block: start and stop within the block, area


@dataclass(frozen=True)
class Merged:
    """Distinct rows, in an order that does not depend on the order of the patients."""

    event: NDArray[np.bool_]
    area: Integers
    table: Floats
    row_of_patient: Integers

    def rows(self) -> Rows:
        count = len(self.event)
        censored = count - int(self.event.sum())
        starts = np.r_[0:censored:BLOCK, censored:count:BLOCK].astype(np.int64)
        stops = np.r_[starts[1:], count]
        run_starts = np.union1d(starts, np.flatnonzero(np.diff(self.area)) + 1)
        offsets = starts[np.searchsorted(starts, run_starts, side="right") - 1]
        runs = np.column_stack([run_starts - offsets, np.r_[run_starts[1:], count] - offsets, self.area[run_starts]])
        firsts, lasts = np.searchsorted(run_starts, [starts, stops])
        return Rows(self.table, np.column_stack([starts, stops, self.event[starts], firsts, lasts]), runs)


def merge(event: NDArray[np.bool_], area: Integers, times: Floats, covariates: Floats) -> Merged:
    """`times` is (3, patients), from LOG_TIME to BACKGROUND; `covariates` is (columns, patients)."""
    keys = np.vstack([event, area, covariates, times])
    order = np.lexsort(keys[np.r_[True, np.ptp(keys[1:], axis=1) > 0]][::-1])
    keys = keys[:, order]
    fresh = np.r_[True, (keys[:, 1:] != keys[:, :-1]).any(axis=0)]
    row_of_patient = np.empty(len(order), np.int64)
    row_of_patient[order] = np.cumsum(fresh) - 1
    first = order[fresh]
    table = np.vstack([np.bincount(row_of_patient), times[:, first], covariates[:, first]])
    return Merged(event[first], area[first].astype(np.int64), np.ascontiguousarray(table), row_of_patient)


class Layout(NamedTuple):
    """Where each parameter sits in a submodel's vector, or -1 if it has none. The first intercept is at 0."""

    first_columns: int
    cure_at: int  # its intercept, with its columns after it
    cure_columns: int
    shape_at: int  # on the log scale, as is the next
    extra_at: int
    first_effects: int  # which row of the area effects
    cure_effects: int

    def predictors(self, parameters: Floats, columns: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """The two linear predictors without area effects, then the shape and the extra parameter, in NumPy.

        `parameters` may have leading axes. `columns` is (columns, rows), and the rows become the last axis.
        """

        def linear(at: int, own: Floats) -> Floats:
            intercept = parameters[..., at, None] * (at >= 0)
            return intercept + parameters[..., at + 1 : at + 1 + len(own)] @ own if len(own) else intercept

        first, second = np.split(columns, [self.first_columns])
        shape, extra = (np.exp(parameters[..., at, None] * (at >= 0)) for at in (self.shape_at, self.extra_at))
        return linear(0, first), linear(self.cure_at, second), shape, extra
