"""Columns of text. They are categorical, so that work is done once for each distinct value."""

import re
from collections.abc import Iterable, Sequence
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike

TEXT = pa.dictionary(pa.int32(), pa.string())
MISSING = (
    "na",
    "n/a",
    "n.a.",
    "#n/a",
    "#na",
    "<na>",
    "nan",
    "nat",
    "null",
    "#null!",
    "\\n",
    ".",
    "missing",
    "blank(s)",
    # The Genomic Data Commons', and cBioPortal's.
    "'--",
    *(f"[{why}]" for why in ("not available", "not applicable", "not evaluated", "unknown", "discrepancy", "pending")),
)
# These can be real levels of a category, such as a treatment of "none" or a receptor status of "-".
MISSING_NUMBER = (
    *("unknown", "unk", "none", "not known", "not available", "not reported", "n/k", "nd"),
    *("?", "-", "--", "–", "—", ".."),
)


def distinct(column: pd.Series) -> pd.Series:
    return pd.Series(column.cat.categories, dtype="str")


def spread(column: pd.Series, values: ArrayLike, missing: float = np.nan) -> pd.Series:
    """One value for each category, laid out over the rows."""
    return pd.Series(np.append(np.asarray(values), missing)[column.cat.codes], index=column.index, name=column.name)


def relabel(column: pd.Series, labels: Iterable[str | None], order: Sequence[str] | None = None) -> pd.Series:
    """Rename each category. Those given one name merge, and those given none become missing."""
    codes, merged = pd.factorize(pd.Series(labels, dtype="str"))
    values = pd.Categorical.from_codes(np.append(codes, -1)[column.cat.codes], merged)
    return pd.Series(values if order is None else values.set_categories(order), index=column.index, name=column.name)


def as_text(column: pd.Series) -> pd.Series:
    """Any column as trimmed text, in which an empty cell is missing."""
    column = column.astype("category")
    labels = pd.Series(column.cat.categories.astype("str"))
    if column.cat.categories.dtype.kind == "f":
        labels = labels.str.removesuffix(".0")
    labels = labels.str.normalize("NFC") if not labels.str.isascii().all() else labels
    labels = labels.str.replace("[\\x00-\\x20\u00a0\u202f\u200b]+", " ", regex=True).str.strip()
    labels = labels.str.replace(r'^" ?([^"]*?) ?"$', r"\1", regex=True)  # quotes after a space were not seen as quotes
    in_use = np.bincount(column.cat.codes.to_numpy(np.int64) + 1, minlength=len(labels) + 1)[1:] > 0
    return relabel(column, labels.where(in_use & (labels != "")))


def without(column: pd.Series, spellings: Iterable[str]) -> pd.Series:
    """The column with these values missing, in any letter case."""
    labels = distinct(column)
    return relabel(
        column, labels.mask(labels.str.lower().isin([normalize("NFC", text).strip().lower() for text in spellings]))
    )


def levels(column: pd.Series) -> pd.Series:
    """The values in use, each under its commonest spelling where they differ only in letter case."""
    counts = column.value_counts(sort=False)
    ranked = (
        counts[counts > 0]
        .sort_index(key=lambda labels: labels.astype("str"))
        .sort_values(kind="stable", ascending=False)
    )
    spelling = {label.casefold(): label for label in reversed(ranked.index)}
    return relabel(column, [spelling.get(label.casefold()) for label in counts.index])


def in_natural_order(column: pd.Series) -> pd.Series:
    """Levels sorted as a reader would: 2 before 10."""

    def position(label: str) -> list[str | int]:
        return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d{1,18})", label.casefold()))]

    return column.cat.reorder_categories(sorted(column.cat.categories, key=position))


def hashed(columns: Sequence[pd.Series]) -> pd.Series:
    """One number for each row's values, the same in any file and letter case. It is missing where they all are."""
    total = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        labels = distinct(column).str.lower().str.replace(r"^0*(\d+)([.,]0+)?$", r"\1", regex=True)
        own = np.append(pd.util.hash_array(labels.to_numpy(object), categorize=False), np.uint64(0))
        total = total * np.uint64(1_000_003) + own[column.cat.codes]
    return pd.Series(pd.arrays.IntegerArray(total, total == 0), columns[0].index, name=columns[0].name)


def plain_codes(labels: pd.Series) -> pd.Series:
    """Codes that passed through a column of numbers: 22071.0 is 22071."""
    return labels.str.replace(r"^(\d+)[.,]0+$", r"\1", regex=True)
