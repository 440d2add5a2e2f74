"""The mortality that patients would have without their cancer, as they age through a life table."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import exprel

type Floats = NDArray[np.float64]

HORIZON = 150  # years of follow-up, after which everyone is in the table's last cell
LAST_AGE = 100  # where net survival stops following a patient, whose weight would soon outweigh hundreds of others


@dataclass(frozen=True)
class LifeTable:
    keys: tuple[str, ...]  # the columns besides age and year, such as sex
    levels: tuple[tuple[str, ...], ...]  # of each key
    ages: Floats  # where each row begins; it holds until the next
    years: Floats  # the same, or empty if the table is for all years
    hazard: Floats  # per year: (combinations of levels, ages, years)
    source: str
    optional: frozenset[str] = frozenset()  # keys that patients may lack

    def at(self, group: ArrayLike, age: ArrayLike, year: ArrayLike) -> Floats:
        """Ages and years outside the table take its nearest row."""
        row = np.maximum(np.searchsorted(self.ages, age, side="right") - 1, 0)
        column = np.maximum(np.searchsorted(self.years, year, side="right") - 1, 0)
        return self.hazard[np.asarray(group), row, column]

    def with_bands(self, spans: NDArray[np.int64]) -> "LifeTable":
        """With a further set of groups for each span: the hazards of all who are aged from x up to x + span.

        In the table's stationary population they number N(x) = T(x) − T(x + span), where T(x) is the person-years lived
        past x. A year later N(x + 1) of them are left, so their hazard is log N(x) − log N(x + 1).
        """
        ages = np.arange(HORIZON + 2)
        yearly = self.hazard[:, np.maximum(np.searchsorted(self.ages, ages, side="right") - 1, 0)]
        lived = np.exp(yearly - yearly.cumsum(axis=1)) * exprel(-yearly)
        beyond = np.flip(np.flip(lived, 1).cumsum(axis=1), 1)
        beyond = np.pad(beyond, ((0, 0), (0, int(spans.max())), (0, 0)))
        bands = [-np.diff(np.log(beyond[:, ages] - beyond[:, ages + span]), axis=1) for span in spans]
        return replace(self, ages=ages[:-1].astype(float), hazard=np.concatenate([yearly[:, :-1], *bands]))


@dataclass(frozen=True)
class Expected:
    """Each patient's place in a life table at diagnosis. Times are in the data's unit: one for all, or one each."""

    table: LifeTable
    group: NDArray[np.int64]
    age: Floats
    year: Floats  # with its fraction
    units_per_year: float

    @property
    def time_to_last_age(self) -> Floats:
        return (LAST_AGE - self.age) * self.units_per_year

    def hazard(self, time: ArrayLike) -> Floats:
        # The nudge keeps a time that falls on a birthday on the same side of it in every unit.
        years = np.asarray(time) / self.units_per_year + 1e-9
        return self.table.at(self.group, self.age + years, self.year + years) / self.units_per_year

    def cumulative_hazard(self, time: ArrayLike) -> Floats:
        """The exact integral of the hazard from diagnosis."""
        rates, sums, stride, stretches = self.diagonals
        years = np.asarray(time, float) / self.units_per_year
        whole = np.minimum(years, HORIZON).astype(np.int64)
        total = np.maximum(years - HORIZON, 0) * self.table.hazard[self.group, -1, -1]
        part = np.minimum(years, HORIZON) - whole
        for first, start, length in stretches:
            last = first + whole * stride
            total += length * (sums[last] - sums[first]) + np.clip(part - start, 0, length) * rates[last]
        return total

    @cached_property
    def diagonals(self) -> tuple[Floats, Floats, int, list[tuple[NDArray[np.int64], Floats, Floats]]]:
        """A birthday and a new year cut every year of follow-up into the same three stretches. From year to year each
        stretch moves down a diagonal of the table, so sums along diagonals give any time's integral with no loop.
        """
        age, year = self.age.astype(np.int64), self.year.astype(np.int64)
        groups, group = np.unique(self.group, return_inverse=True)
        ages = np.arange(age.max() + HORIZON + 2)
        years = np.arange(year.min(), year.max() + HORIZON + 2)
        rates = self.table.at(groups[:, None, None], ages[:, None], years)
        sums = np.zeros_like(rates)
        for row in ages[1:]:
            sums[:, row, 1:] = sums[:, row - 1, :-1] + rates[:, row - 1, :-1]
        cell = np.ravel_multi_index((group, age, year - years[0]), rates.shape)
        birthday, new_year = age + 1 - self.age, year + 1 - self.year
        sooner, later = np.minimum(birthday, new_year), np.maximum(birthday, new_year)
        stretches = [
            (cell, np.zeros_like(sooner), sooner),
            (cell + np.where(birthday < new_year, len(years), 1), sooner, later - sooner),
            (cell + len(years) + 1, later, 1 - later),
        ]
        return rates.ravel(), sums.ravel(), len(years) + 1, stretches
