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
    labels = labels.where(in_use & (labels != ""))
    is_clean = column.cat.categories.dtype == "str" and labels.array.equals(column.cat.categories.array)
    return column if is_clean else relabel(column, labels)


def without(column: pd.Series, spellings: Iterable[str]) -> pd.Series:
    """The column with these values missing, in any letter case."""
    labels = distinct(column)
    return relabel(
        column, labels.mask(labels.str.lower().isin([normalize("NFC", text).strip().lower() for text in spellings]))
    )


def levels(column: pd.Series) -> pd.Series:
    """The values in use, each under its commonest spelling where they differ only in case, width or a full stop."""

    def folded(label: str) -> str:
        return normalize("NFKC", label).casefold().removesuffix(".")

    counts = column.value_counts(sort=False)
    ranked = (
        counts[counts > 0]
        .sort_index(key=lambda labels: labels.astype("str"))
        .sort_values(kind="stable", ascending=False)
    )
    spelling = {folded(label): label for label in reversed(ranked.index)}
    return relabel(column, [spelling.get(folded(label)) for label in counts.index])


def in_natural_order(column: pd.Series) -> pd.Series:
    """Levels sorted as a reader would: 2 before 10."""

    def position(label: str) -> list[str | int]:
        return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d{1,18})", label.casefold()))]

    return column.cat.reorder_categories(sorted(column.cat.categories, key=position))


def hashed(columns: Sequence[pd.Series]) -> pd.Series:
    """One number for each row's values, the same in any file. It is missing where they all are."""
    total = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        labels = column.cat.categories
        # In pieces, since a million identifiers as Python's strings would outweigh the file.
        pieces = [label_hashes(labels[start : start + 2**16]) for start in range(0, len(labels), 2**16)]
        total = total * np.uint64(1_000_003) + np.concatenate([*pieces, np.zeros(1, np.uint64)])[column.cat.codes]
    return pd.Series(pd.arrays.IntegerArray(total, total == 0), columns[0].index, name=columns[0].name)


def label_hashes(labels: pd.Index) -> np.ndarray:
    codes = labels.str.lstrip("0").str.removesuffix(".0").to_numpy(object)
    return pd.util.hash_array(codes, categorize=False) * ~labels.str.lower().isin([*MISSING, *MISSING_NUMBER])


def plain_codes(labels: pd.Series) -> pd.Series:
    """Codes that passed through a column of numbers: 22071.0 is 22071, and 1E+00 is 1."""
    if (scaled := labels.str.fullmatch(r"\d(\.\d+)?[Ee]\+0[0-2]")).any():  # a larger one may have lost digits
        labels = labels.mask(scaled, labels[scaled].map(lambda label: f"{float(label):g}"))
    return labels.str.replace(r"^(\d+)[.,]0+$", r"\1", regex=True)
