"""Dates that stand for unknown, and records that no patient could have."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cureport.cohort.checks.sentinels import LONGEST_LIFE, age_units, values_used
from cureport.cohort.variables import Variables, is_date
from cureport.readers.cases import DAYS
from cureport.study.terms import folded

FEW, FEW_SHARE = 5, 0.02  # impossible records, which leave at a step. More are a misreading
LONGEST_FOLLOWED = 100  # years, where no age is known


def tomorrow() -> pd.Timestamp:
    """The end of the latest day that it is anywhere."""
    return pd.Timestamp.now().normalize() + pd.Timedelta(days=2)


def placeholders(dates: pd.Series) -> list[pd.Timestamp]:
    """Dates in the far future, or in the future and repeated; and a year's turn by 1900 that stands apart."""
    counts = dates.value_counts().sort_index()
    future = counts[counts.index >= tomorrow()]
    found = list(future.index[(future.index.year >= 2999) | ((future > 2) & (future > future.sum() / 2))])
    if len(counts) > 1 and (first := counts.index[0]) <= pd.Timestamp(1900, 1, 1):
        found += [first] * (f"{first:%m%d}" in ("0101", "1230", "1231") and (counts.index[1] - first).days > 30)
    return found


def open_ended(variables: Variables) -> pd.Series:
    """Whose last date does not matter: the living, who are followed to the closing date."""
    return (variables.cases.recorded.event == 0) & bool(variables.study.data.cutoff)


def date_doubts(variables: Variables, rows: np.ndarray) -> Iterator[str]:
    cases, recorded = variables.cases, variables.cases.recorded
    columns = {variables.study.variable(k).source: v for k, v in values_used(variables).items() if is_date(v)}
    columns |= {cases.headings[role]: recorded[role] for role in ("birth", "start", "end") if role in recorded}
    for name, dates in columns.items():
        if is_end := name == cases.headings.get("end"):
            dates = dates.mask(open_ended(variables) & (dates >= tomorrow()))
        dates = dates.iloc[rows]
        if not variables.study.data.confirms(name or "") and (found := placeholders(dates)):
            where = dates.index[dates.isin(found)]
            living = is_end and max(found) >= tomorrow() and (recorded.event[where] == 0).any()
            texts = ", ".join(f'"{each.date()}"' for each in found[:3])
            yield (
                f'{cases.place(where)}: "{name}" is {texts}, which is no real date. '
                + "If it means still alive, set cutoff under [data] to the day on which follow-up closed. "
                * bool(living)
                + f"If it means unknown, add missing = [{texts}] under [data]."
            )


def age_in_years(variables: Variables) -> pd.Series | None:
    """At diagnosis, if the study reads it. A column that has many over 105 is in another unit."""
    cases = variables.cases
    if "birth" in cases.recorded or (cases.registry and variables.holds("age")):
        return next((values for name, values in cases.variables.items() if folded(str(name)) == "age"), None)
    for name, values in values_used(variables).items():
        units = age_units(name, variables)
        if units and values.dtype.kind == "f" and (values / units).quantile(0.98) <= 105:
            return None if variables.study.data.confirms(name) else values / units
    return None


def impossibilities(variables: Variables) -> dict[tuple[str, str], pd.Series]:
    """For what is wrong and its likely cause, the records."""
    cases, recorded = variables.cases, variables.cases.recorded
    time, names = recorded.time.mask(open_ended(variables), cases.time), cases.headings
    years = time * DAYS[cases.time_unit] / DAYS["years"]
    order = "Check date_order under [data], and that the columns are not swapped"
    found = {("follow-up is negative", "Correct it"): recorded.time < 0}
    if "end" in recorded:
        found = {(f'"{names["end"]}" is before "{names["start"]}"', order): recorded.time < 0}
    if "birth" in recorded:
        found[f'"{names["birth"]}" is after "{names["start"]}"', order] = recorded.birth > recorded.start
    if "start" in recorded:
        left = (tomorrow() - recorded.start) / pd.Timedelta(days=DAYS[cases.time_unit])
        cause = (
            "Set cutoff under [data] to the day on which follow-up closed" if "end" in recorded else "Check time_unit"
        )
        beyond = recorded.end >= tomorrow() if "end" in recorded else recorded.time > left
        found["follow-up ends in the future", cause] = beyond & ~open_ended(variables)
    if (age := age_in_years(variables)) is not None:
        found[f"follow-up ends at an age over {LONGEST_LIFE}", "Check time_unit, and the ages"] = (
            age + years > LONGEST_LIFE
        )
    else:
        found[f"follow-up lasts over {LONGEST_FOLLOWED} years", "Check time_unit"] = years > LONGEST_FOLLOWED
    return found


def impossible(variables: Variables, rows: np.ndarray) -> tuple[np.ndarray, list[str], list[str]]:
    """Whether each record read is impossible; doubts, if too many are; and else remarks."""
    cases = variables.cases
    wrong, found = np.zeros(len(cases.time), bool), []
    for (what, cause), records in impossibilities(variables).items():
        if len(where := rows[(records.to_numpy() & ~wrong)[rows]]):
            found.append((f"{cases.place(pd.Index(where))}: {what}", cause))
        wrong |= records.to_numpy()
    count = wrong[rows].sum()
    if count <= max(FEW, FEW_SHARE * len(rows)) and count < len(rows) / 4:
        return wrong, [], [f"{what}. Such records leave at a counted step." for what, _ in found]
    return wrong, [f"{what}. So many cannot all be slips. {cause}, or correct the file." for what, cause in found], []
