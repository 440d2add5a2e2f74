"""Whom a plain table's rows stand for: one patient, part of one, or many."""

from collections.abc import Iterable

import pandas as pd

from cureport.readers.headings import COUNT, ID, KIND, TUMOUR, named, words
from cureport.readers.log import Log
from cureport.readers.sheet import Sheet
from cureport.readers.text import as_text, hashed, levels
from cureport.readers.variables import measured
from cureport.study.schema import Data

ROWS_A_PATIENT = 25  # with more, a column called "id" is likelier a hospital's or an area's


def counts(column: pd.Series, sheet: Sheet, data: Data, log: Log) -> pd.Series:
    count = measured(column, sheet, data.but(missing=()), log)[0]
    log.reject(column, ~is_count(count), "Expected a whole number of patients, from 0. Correct it.")
    return count


def is_count(values: pd.Series) -> pd.Series:
    return (values >= 0) & (values % 1 == 0)


def looks_like_counts(name: str, values: pd.Series) -> bool:
    """N is also the stage of the nodes, and a row's number."""
    if values.dtype.kind != "f" or not is_count(values).all():
        return False
    serial = values.is_unique and values.max() - values.min() < 1.5 * len(values)
    return bool(values.max() >= (4 if words(name) == "n" else 2) and not serial)


def doubt_counts(columns: dict[str, pd.Series], sheet: Sheet, data: Data, log: Log) -> None:
    for name in named(COUNT, columns):
        if looks_like_counts(name, measured(columns[name], sheet, data, Log(""))[0]) and not data.confirms(name):
            log.doubts.append(
                f'{log.file}: "{name}" looks like the number of patients that each row stands for. If it is, set '
                f'count = "{name}" under [data]. If each row is one patient, set confirmed = ["{name}"].'
            )


def whose(
    declared: pd.Series | None, columns: dict[str, pd.Series], data: Data
) -> tuple[dict[str, pd.Series], dict[str, str]]:
    """The `id`, `tumour` and `kind` of Cases.recorded, and their headings."""
    candidates = (columns[name] for pattern in ID for name in named(pattern, columns))
    clues, headings = {}, {}
    if (found := declared if declared is not None else evident_id(candidates)) is not None and not data.count:
        # The study's codes for missing are left alone, since one can be somebody's number.
        clues["id"], headings["id"] = hashed([as_text(found)]), str(found.name)
        if tumours := named(TUMOUR, columns):
            clues["tumour"] = hashed([as_text(columns[name]) for name in tumours])
    for name in named(KIND, columns):
        if "kind" not in clues and (kind := levels(as_text(columns[name]))).nunique() > 1:
            clues["kind"], headings["kind"] = kind, name
    return clues, headings


def holds_labels(column: pd.Series) -> bool:
    """Whether it has a label such as K-0417 for every few rows."""
    sample = pd.Series(column.dropna()[:100].astype("str"))
    return bool(sample.str.fullmatch(r"[^\W\d]+[\w-]*\d{2,}").all()) and column.nunique() > len(column) / 4


def evident_id(columns: Iterable[pd.Series]) -> pd.Series | None:
    return next((column for column in columns if column.nunique() > max(2, len(column) / ROWS_A_PATIENT)), None)
