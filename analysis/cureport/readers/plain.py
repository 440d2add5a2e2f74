"""Cases from a table whose columns the study file names."""

import re
from collections.abc import Collection
from difflib import get_close_matches

import numpy as np
import pandas as pd

from cureport.readers.areas import areas
from cureport.readers.cases import Cases
from cureport.readers.log import SHOWN_VALUES, Log, tally
from cureport.readers.sheet import Sheet
from cureport.readers.text import MISSING_NUMBER, distinct, plain_codes, relabel, without
from cureport.readers.variables import known, labelled, measured, typed
from cureport.study.schema import Data

DAYS = {"days": 1.0, "months": 365.25 / 12, "years": 365.25}
LONGEST_YEARS = 125
CENSORED = re.compile(r"(alive|living|censor|lost|ltfu|emigrat|withdr).*", re.IGNORECASE)


def plain_cases(sheet: Sheet, data: Data, variables: Collection[str], optional: Collection[str], log: Log) -> Cases:
    check_keys(data, log)
    dated = [name for name in (data.start, data.end) if name]
    roles = [name for name in (data.time, data.event, data.area) if name]
    columns = sheet.columns([*roles, *dated, *variables], optional, log)
    wanted = [name for name in dict.fromkeys([*variables, *optional]) if name in columns]
    values = typed({name: columns[name] for name in [*wanted, *dated] if name in columns}, sheet, data, log, dated)
    time = event = pd.Series()
    if data.time in columns:
        time = duration(columns[data.time], sheet, data, log)
    elif data.start in columns and data.end in columns:
        time = between(values[data.start], values[data.end], data, log)
    if data.event in columns:
        event = events(columns[data.event], sheet, data, log)
    return Cases(
        time=time,
        event=event,
        area=areas(without(known(columns[data.area], data), ["unknown", "-", "?"])) if data.area in columns else None,
        variables=pd.DataFrame({name: values[name] for name in wanted}, index=None if wanted else time.index),
        time_unit=data.time_unit or "days",
        time_is=data.time_is or "exact",
        format=sheet.format,
        registry=False,
        sources=(),
    )


def check_keys(data: Data, log: Log) -> None:
    if not data.event or (bool(data.time), bool(data.start), bool(data.end)) not in {(1, 0, 0), (0, 1, 1)}:
        log.problem(
            "this is a plain table, not a registry's format, so the study's [data] must name its columns: event, and "
            "either time or both start and end. `cureport init` writes such a study from the file."
        )
        log.stop_on_problems()
    if data.time and not data.time_unit:
        log.problem(
            f'the unit of "{data.time}" is not given. Set time_unit to "days", "months" or "years" under [data].'
        )


def duration(column: pd.Series, sheet: Sheet, data: Data, log: Log) -> pd.Series:
    time, other = measured(column, sheet, data, log)
    log.reject(column, other, "Expected a length of follow-up. Correct it, or list it in [data] missing.")
    log.reject(column, time < 0, "Follow-up cannot be negative. Correct it, or list it in [data] missing.")
    if data.time_unit:
        log.reject(
            column,
            ~other & (time * DAYS[data.time_unit] > LONGEST_YEARS * DAYS["years"]),
            f"In {data.time_unit}, that is longer than a life. Check time_unit, or list the code in [data] missing.",
        )
    if data.time_is == "completed":
        log.reject(column, time % 1 > 0, 'Completed units are whole numbers. Set time_is = "exact".')
    return time


def between(start: pd.Series, end: pd.Series, data: Data, log: Log) -> pd.Series:
    time = (end - start) / pd.Timedelta(days=1) / DAYS[data.time_unit or "days"]
    log.problem_at(
        time.index[time < 0], f'"{end.name}" is before "{start.name}", so follow-up is negative. Correct the dates.'
    )
    return np.floor(time) if data.time_is == "completed" else time


def codes(values: Collection[str]) -> list[str]:
    """Event codes in one spelling."""
    return list(plain_codes(pd.Series(list(values), dtype="str").str.strip()).str.casefold())


def events(column: pd.Series, sheet: Sheet, data: Data, log: Log) -> pd.Series:
    yes, no = codes(data.event_values), codes(data.censored_values)
    labels = sheet.labels.get(str(column.name), {})
    if set(codes(list(labels.values()))) & set(yes):
        column = labelled(column, sheet, data)
    text = without(known(column, data), set(MISSING_NUMBER) - {*yes, *no})
    code = relabel(text, codes(distinct(text)))
    if both := set(yes) & set(no):
        log.problem(f'"{min(both)}" is in both event_values and censored_values. Keep it in one.')
    if not yes:
        yes, no = ["1", "true"], no or ["0", "false"]
        advice = (
            'Expected 1 or 0, or true or false. Correct it, or name the codes under [data]: event_values = ["Dead"].'
        )
    else:
        advice = "Correct it, or list each code in event_values, censored_values or missing under [data]."
        if not code.isin(yes).any():
            log.problem(f'"{column.name}" holds none of event_values, so there are no events. It is {tally(text)}.')
            return pd.Series(0.0, index=column.index)
        if not no:
            no = censored(code, yes)
            if len(no) > 1:
                log.remarks.append(f'{log.file}: "{column.name}" counts as censored when {tally(text[code.isin(no)])}.')
    log.reject(text, code.notna() & ~code.isin([*yes, *no]), f"That is an unknown event code. {advice}")
    return code.isin(yes).astype(float).where(code.notna())


def censored(code: pd.Series, yes: list[str]) -> list[str]:
    """With only the event's codes named, the others mean censored, unless one looks like a slip."""
    counts = code[~code.isin(yes)].value_counts()
    others = [label for label, count in counts.items() if count]
    rare = max(1, code.count() / 100)
    return others[:1] + [
        label
        for label in others[1:SHOWN_VALUES]
        if CENSORED.fullmatch(label) or (counts[label] > rare and not get_close_matches(label, yes, cutoff=0.75))
    ]
