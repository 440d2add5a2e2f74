"""Dates as people and programs spell them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cureport.readers.log import Log
from cureport.readers.text import distinct

CLOCK = r"[T :]\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([AP]M)? ?(Z|UTC|[+-]\d\d:?\d\d)?$"
MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
LOOKS_LIKE_DATE = (
    r"(?i)(\d{1,4}(?:[-/]|\. ?)\d{1,2}(?:[-/]|\. ?)\d{2,4}|\d{4}[-/.]\d{1,2}[-/.]\d"
    rf"|\d\d?\W*{MONTH}\W*\d\d(\d\d)?|{MONTH}\W+\d\d?\W+\d\d\d\d)(\b|T).*"
)
CLEAR = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%Y %b %d")
ORDERS = {
    "day-first": ("%d %m %Y", "%d %m %y"),
    "month-first": ("%m %d %Y", "%m %d %y"),
    "year-first": ("%y %m %d",),
}
SERIALS = (25_569, 73_051)  # Excel's numbers for 1970 and 2100
LAST_SERIAL = 2_958_465  # and for the last day of 9999


def parse(labels: pd.Series, formats: Sequence[str]) -> pd.Series:
    parsed = pd.Series(pd.NaT, index=labels.index, dtype="datetime64[us]")
    for spelling in formats:
        parsed = parsed.fillna(pd.to_datetime(labels[parsed.isna()], format=spelling, errors="coerce"))
    return parsed


def fields(labels: pd.Series) -> pd.Series:
    """A date's three fields with a space between them, and no time of day."""
    labels = labels.str.upper().str.replace(CLOCK, "", regex=True)
    labels = labels.str.replace(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", regex=True)
    return labels.str.replace(r"([A-Z]+)", r" \1 ", regex=True).str.replace(r"\W+", " ", regex=True).str.strip()


def spelt_dates(texts: Sequence[str]) -> pd.Series:
    """Those of a study's codes that are dates."""
    return (
        parse(fields(pd.Series(list(texts), dtype="str")), CLEAR).dropna() if texts else pd.Series([], dtype="M8[us]")
    )


def serial_dates(columns: Sequence[pd.Series], log: Log) -> pd.Series:
    """Excel's numbers of days, by label. R, SAS and Stata count from 1970 or 1960, so theirs are smaller until 2030."""
    found = []
    for column in columns:
        labels = distinct(column).set_axis(column.cat.categories)
        days = labels[labels.str.fullmatch(r"\d{3,7}([.,]\d+)?")].str.replace(",", ".").astype(float)
        days = days[(days < SERIALS[1]) | (days == LAST_SERIAL)]
        if len(days) and not days.between(1800, 2100).all():  # those are years
            found.append(days)
    if not any(days.median() > SERIALS[0] for days in found):
        return pd.Series([], dtype="M8[us]")
    log.notes.append("Dates given as numbers were read as Excel's, which count days from the start of 1900.")
    days = pd.concat(found).groupby(level=0).first()
    return pd.Series(np.datetime64("1899-12-30", "us") + days.to_numpy().astype("m8[D]"), days.index)


def dates(columns: Sequence[pd.Series], order: str | None, log: Log) -> list[pd.Series]:
    """Text columns as dates. One file has one order of day and month, so any column can settle it for all."""
    labels = pd.concat([distinct(column) for column in columns]).drop_duplicates()
    spaced = fields(labels).set_axis(labels)
    clear = parse(spaced, CLEAR).fillna(serial_dates(columns, log))
    readings = {
        name: clear.fillna(parse(spaced[clear.isna()], ORDERS[name])) for name in ([order] if order else ORDERS)
    }
    best, *rivals = sorted(readings.values(), key=pd.Series.count, reverse=True)
    disputed = [best.index[best.notna() & (rival != best)] for rival in rivals if rival.count() == best.count()]
    parsed = []
    for column in columns:
        values = pd.Series(best.reindex(column).to_numpy(), index=column.index, name=column.name)
        # A date is not shown, since it may identify a patient.
        for unsure in disputed:
            log.problem_at(
                column.index[column.isin(unsure)][:1],
                f'"{column.name}" has dates whose parts could be in more than one order. '
                'Set date_order = "day-first" or date_order = "month-first" under [data].',
            )
        log.problem_at(
            column.index[column.notna() & values.isna()],
            f'"{column.name}" is not a whole date, or is in another order than the rest. '
            "Write it as 2010-12-31, or leave it empty.",
        )
        short = column.isin(spaced.index[~spaced.str.contains(r"\d{4}")])
        log.problem_at(
            column.index[short & (values > pd.Timestamp.now())],
            f'"{column.name}" has a two-digit year whose century is unclear. Write years with four digits.',
        )
        parsed.append(values)
    return parsed
