"""SEER's rule for survival months and their flag, from dates that may lack a day or a month."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

DAYS_IN_MONTH = 365.24 / 12
UNKNOWN = 9999


@dataclass(frozen=True)
class Dates:
    """A date for each tumour, with 0 for a part that is missing."""

    year: np.ndarray
    month: np.ndarray
    day: np.ndarray

    @classmethod
    def from_digits(cls, digits: np.ndarray) -> "Dates":
        """From YYYYMMDD as a number. An impossible part counts as missing, along with the parts after it."""
        year, month, day = digits // 10_000, digits // 100 % 100, digits % 100
        month = np.where((year > 0) & (month <= 12), month, 0)
        first, last = cls(year, month, np.zeros_like(day)).limits()
        return cls(year, month, np.where((month > 0) & (day <= last - first + 1), day, 0))

    def limits(self) -> tuple[np.ndarray, np.ndarray]:
        """The first and last day that each date can be, counted from 1970."""
        start = ((self.year - 1970) * 12 + np.maximum(self.month, 1) - 1).astype("datetime64[M]")
        end = start + np.where(self.month > 0, 1, 12).astype("timedelta64[M]")
        first, after = (months.astype("datetime64[D]").astype(np.int32) for months in (start, end))
        return first + np.maximum(self.day - 1, 0), np.where(self.day > 0, first + self.day, after) - 1

    def __getitem__(self, rows: np.ndarray) -> "Dates":
        return Dates(self.year[rows], self.month[rows], self.day[rows])


@dataclass(frozen=True)
class Tumours:
    patient: np.ndarray  # the same number for one patient's tumours
    sequence: np.ndarray  # orders a patient's tumours where their dates cannot
    birth: Dates
    diagnosis: Dates
    last_contact: Dates
    alive: np.ndarray
    found_at_death: np.ndarray  # known only from an autopsy or a death certificate


@dataclass(frozen=True)
class Survival:
    months: np.ndarray
    flag: np.ndarray
    alive_at_cutoff: np.ndarray  # whatever happened afterwards


def survival_months(tumours: Tumours, cutoff: date | None = None, presumed_alive: bool = False) -> Survival:
    """Follow-up ends on `cutoff`, if given. `presumed_alive` runs the living to that day."""
    diagnosis, contact = tumours.diagnosis, tumours.last_contact
    order = in_order(tumours)
    start, end = filled_dates(tumours, order)
    extended = np.zeros(len(start), bool)
    if cutoff:
        extended = ((contact.year > 0) & (end > (cutoff - date(1970, 1, 1)).days)) | (tumours.alive & presumed_alive)
        contact = Dates(
            np.where(extended, cutoff.year, contact.year),
            np.where(extended, cutoff.month, contact.month),
            np.where(extended, cutoff.day, contact.day),
        )
        end = np.where(extended, contact.limits()[1], end)
    days = end - start
    complete = (diagnosis.day > 0) & (contact.day > 0)
    same_month = (diagnosis.month == contact.month) | (diagnosis.month == 0) | (contact.month == 0)
    flag = np.where(complete, days > 0, np.where((diagnosis.year == contact.year) & same_month, 2, 3))
    flag[(diagnosis.year == 0) | (contact.year == 0) | (days < 0)] = 9
    flag[tumours.found_at_death] = 8
    # A patient who outlived a later tumour's diagnosis has outlived this one's.
    backwards = order[::-1]
    outlived = pd.Series(np.isin(flag[backwards], (1, 3))).groupby(tumours.patient[backwards]).cummax().to_numpy()
    flag[backwards[outlived & (flag[backwards] == 2)]] = 3
    return Survival(np.where(flag > 3, UNKNOWN, np.floor(days / DAYS_IN_MONTH)).astype(int), flag, extended)


def in_order(tumours: Tumours) -> np.ndarray:
    """Each patient's tumours by date, as far as the dates go, and then by sequence number."""
    keys = [tumours.patient, tumours.diagnosis.year]
    for part in (tumours.diagnosis.month, tumours.diagnosis.day):
        keys.append(part * (pd.Series(part).groupby(keys).transform("min").to_numpy() > 0))
    return np.lexsort([tumours.sequence, *reversed(keys)])


def filled_dates(tumours: Tumours, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The day of each diagnosis and of last contact, with the missing parts filled in."""
    start, end = tumours.diagnosis.limits()[0], tumours.last_contact.limits()[0]
    partial = (tumours.diagnosis.day == 0) | (tumours.last_contact.day == 0)
    rows = order[np.isin(tumours.patient[order], tumours.patient[partial])]
    if not len(rows):
        return start, end
    # Lay out each such patient's life: birth, the diagnoses, last contact.
    _, first, owner = np.unique(tumours.patient[rows], return_index=True, return_inverse=True)
    stages = [tumours.birth[rows[first]], tumours.diagnosis[rows], tumours.last_contact[rows[first]]]
    patient = np.concatenate([owner[first], owner, owner[first]])
    timeline = np.argsort(patient, kind="stable")
    dates = Dates(*(np.concatenate([getattr(stage, part) for stage in stages]) for part in ("year", "month", "day")))
    wanted = np.arange(len(patient)) >= len(first)  # birth narrows other dates, but is not filled in itself
    day = np.empty(len(patient))
    day[timeline] = midpoints(patient[timeline], dates[timeline], wanted[timeline])
    day = np.nan_to_num(day)
    start[rows], end[rows] = day[len(first) : -len(first)], day[-len(first) :][owner]
    return start, end


def midpoints(patient: np.ndarray, dates: Dates, wanted: np.ndarray) -> np.ndarray:
    """Each partial date is halfway between its limits, which a neighbouring date that lies within them narrows."""
    low, high = dates.limits()
    day = pd.Series(np.where(dates.day > 0, low, np.nan))
    for lacking in (dates.month > 0, dates.year > 0):  # days first, and then months
        waiting = np.flatnonzero(wanted & lacking & day.isna())
        after = day.groupby(patient).bfill().to_numpy()
        while len(waiting):
            before = day.groupby(patient).ffill().to_numpy()
            is_next = np.append(True, np.diff(patient[waiting]) > 0)
            now, waiting = waiting[is_next], waiting[~is_next]
            earliest, latest = (
                np.where((low[now] <= near[now]) & (near[now] <= high[now]), near[now], limit[now])
                for near, limit in ((before, low), (after, high))
            )
            day.iloc[now] = (earliest + latest) // 2
    return day.to_numpy()
