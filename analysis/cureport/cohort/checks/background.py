"""Follow-up against the life table."""

from collections.abc import Iterator
from datetime import date

import numpy as np

from cureport.cohort.matching import Places
from cureport.cohort.patients import UNITS_PER_YEAR, Patients
from cureport.cohort.variables import Variables, as_number
from cureport.errors import InputError


def unit_doubts(places: Places, variables: Variables, rows: np.ndarray) -> Iterator[str]:
    """A hundred deaths for each one expected is real in the young, so follow-up must also be oddly short."""
    cases, data = variables.cases, variables.study.data
    rows = rows[places.known[rows]]
    if not data.time_column or data.confirms("time_unit") or not len(rows):
        return
    per_year, time = UNITS_PER_YEAR[cases.time_unit], cases.recorded.time.to_numpy()[rows]
    time, event = np.nan_to_num(time), cases.recorded.event.to_numpy()[rows] == 1
    longest, year = time.max() / per_year, places.year[rows]
    settle = 'Correct time_unit under [data] or, if it is right, set confirmed = ["time_unit"] there.'
    if len(places.table.years) and (share := (year + time / per_year > date.today().year + 2).mean()) > 0.25:
        yield f'With "{data.time_column}" in {cases.time_unit}, {share:.0%} are followed into the future. {settle}'
    cut_short = (time == time.max()).sum() > max(2, 0.1 * (~event).sum())
    if not cut_short and (longest < 1 or longest < min(2.5, np.ptp(year) / 2)):
        expected = places.expected(rows, per_year).cumulative_hazard(time).sum()
        if event.sum() > max(20, 25 * expected):
            yield (
                f'With "{data.time_column}" in {cases.time_unit}, nobody is followed for over '
                f"{12 * longest:.1f} months, and "
                f"there are {event.sum():,} deaths where the life table expects {expected:,.1f}. The unit seems too "
                f"short. {settle}"
            )


def no_excess(patients: Patients) -> Iterator[str]:
    if not patients.has_excess:
        yield (
            f"There are no excess deaths: {patients.event.sum():,} died, where the life table expects "
            f"{patients.expected_events:,.1f}. Check time_unit, the life table, and that every death is an event."
        )


def given_hazard(variables: Variables, rows: np.ndarray) -> np.ndarray | None:
    """A column of background hazards, per unit of the data's time."""
    if not (background := variables.study.background) or not (name := background.hazard):
        return None
    per_year = UNITS_PER_YEAR[variables.cases.time_unit]
    rate_is = background.rate_is or ""
    if rate_is.startswith("probability"):
        raise InputError(f'"{name}" must hold hazards. Set rate_is to "hazard-per-year" or "hazard-per-day".')
    own = {"hazard-per-year": 1.0, "hazard-per-day": UNITS_PER_YEAR["days"]}.get(rate_is, per_year)
    yearly = as_number(variables.as_read(name), name) * own
    selected = yearly.iloc[rows]
    if (selected < 0).any() or not 2e-4 <= selected[selected > 0].median() <= 0.25:
        raise InputError(
            f'"{name}" would give a typical patient a hazard of {selected.median():.2g} a year, or somebody a negative '
            f"one. Give it per unit of follow-up, which is in {variables.cases.time_unit}, or set rate_is."
        )
    return yearly.to_numpy() / per_year
