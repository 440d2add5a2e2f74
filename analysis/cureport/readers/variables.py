"""Giving a table's columns their types: number, date or category."""

import re
from collections.abc import Collection, Mapping

import pandas as pd

from cureport.readers import icd, limits
from cureport.readers.dates import LOOKS_LIKE_DATE, dates, spelt_dates
from cureport.readers.log import Log, tally
from cureport.readers.numbers import numbers
from cureport.readers.sheet import Sheet
from cureport.readers.text import MISSING, MISSING_NUMBER, as_text, distinct, in_natural_order, levels, relabel, without
from cureport.study.schema import Data

IDENTIFIER = re.compile(
    r"(.*[\W_])?(id|mrn|ssn|nhs)([\W_].*)?|(p|pt|pat|patient|case|subject|subj|person|record|study|usubj)"
    r"[\W_]?(id|no|nr|num|number|idnumber)|patient|subject|pubcsnum|(first|last|sur|patient)?[\W_]?name",
    re.IGNORECASE,
)
CODES = 10  # a column with more distinct numbers than this is a measurement, and text in it is a mistake


def known(column: pd.Series, data: Data) -> pd.Series:
    """The column as text, less the spellings of missing."""
    return without(as_text(column), (*MISSING, *data.missing))


def labelled(column: pd.Series, sheet: Sheet, data: Data) -> pd.Series:
    """The column with Stata's or SPSS's value labels, if it has any, in place of their codes."""
    labels = {str(code).removesuffix(".0"): label for code, label in sheet.labels.get(str(column.name), {}).items()}
    if not labels:
        return column
    text = known(column, data)
    return relabel(text, [labels.get(code, code) for code in distinct(text)])


def measured(column: pd.Series, sheet: Sheet, data: Data, log: Log) -> tuple[pd.Series, pd.Series]:
    """The column's numbers, and which rows hold something else."""
    if column.dtype.kind in "fiu":
        values = column.astype(float)
        other = values.abs() == float("inf")
    else:
        text = without(known(column, data), MISSING_NUMBER)
        values = numbers(text, data.decimal, sheet.decimal, log)
        other = text.notna() & values.isna()
    return values.mask(values.isin(pd.to_numeric(list(data.missing), errors="coerce"))), other


def typed(
    columns: Mapping[str, pd.Series], sheet: Sheet, data: Data, log: Log, dated: Collection[str] = ()
) -> dict[str, pd.Series]:
    """Each column as float, datetime or categorical. Those named in `dated` must be dates."""
    result, written_dates = {}, {}
    for name, column in columns.items():
        column = labelled(column, sheet, data)
        if column.dtype.kind == "M":
            result[name] = column.dt.tz_localize(None).dt.as_unit("us")
        elif name in dated or holds_dates(column):
            written_dates[name] = without(known(column, data), MISSING_NUMBER)
        elif column.name in sheet.factors:
            result[name] = known(column, data)
        elif name in sheet.categories and measured(column, sheet, data, Log(""))[1].any():
            result[name] = category(column, data)
        else:
            result[name] = number_or_category(column, sheet, data, log)
    if written_dates:
        result |= zip(written_dates, dates(list(written_dates.values()), data.date_order, log), strict=True)
    unknown = spelt_dates(data.missing)
    return {
        name: each.mask(each.isin(unknown)) if (each := result[name]).dtype.kind == "M" else each for name in columns
    }


def holds_dates(column: pd.Series) -> bool:
    if column.dtype.kind in "fiub":
        return False
    labels = distinct(without(as_text(column), (*MISSING, *MISSING_NUMBER)))
    return bool(labels.str.fullmatch(LOOKS_LIKE_DATE).mean() > 0.5)


def number_or_category(column: pd.Series, sheet: Sheet, data: Data, log: Log) -> pd.Series:
    values, other = measured(column, sheet, data, log)
    if values.notna().any() and not other.any():
        return values
    is_measurement = values.nunique() > CODES or (values % 1 > 0).any()
    if column.dtype.kind == "f" or (is_measurement and values.count() > other.sum()):
        advice = 'Correct it, list it in [data] missing, or give the variable type = "category".'
        log.reject(column, other, f"The rest of the column is numbers. {advice}")
        return values
    if values.notna().any():
        log.remarks.append(f'{log.file}: "{column.name}" is a category, since it is also {tally(column[other])}.')
    return category(column, data)


def category(column: pd.Series, data: Data) -> pd.Series:
    return in_natural_order(levels(known(column, data)))


def are_icd(column: pd.Series) -> bool:
    """Ids such as C101 can look the same, but they do not repeat."""
    return bool(distinct(column).map(icd.code_of).notna().mean() > 0.9) and not column.dropna().is_unique


def check_variable(name: str, column: pd.Series, log: Log) -> None:
    """Refuse what would put patients' identifiers, or a level for each patient, into a report."""
    count, different = column.count(), column.nunique()
    is_text = isinstance(column.dtype, pd.CategoricalDtype)
    named = IDENTIFIER.fullmatch(name) and different > max(count / 2, CODES)
    is_icd = is_text and different < 5 * limits.LEVELS and are_icd(column)
    labels_each = is_text and different > max(count / 2, 50) and not is_icd
    serial = (
        column.dtype.kind == "f"
        and different == count > 120  # more than there are ages
        and column.max() - column.min() < 2 * count
        and (column.dropna() % 1 == 0).all()
    )
    if named or labels_each or serial:
        log.problem(f'"{name}" differs from patient to patient, like an identifier. Remove it from the study.')
    elif is_text and different > limits.LEVELS and not is_icd:
        log.problem(f'"{name}" has {different:,} levels, and the limit is {limits.LEVELS:,}. Group them in the file.')
