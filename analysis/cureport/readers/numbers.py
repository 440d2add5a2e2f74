"""Numbers written with a decimal point or a decimal comma."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cureport.readers.log import Log
from cureport.readers.text import distinct, spread

GROUPING = {".": "[, '’]", ",": "[. '’]"}


def parse(labels: pd.Series, mark: str) -> pd.Series:
    """Each label's value under this decimal mark, or NaN."""
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{GROUPING[mark]}[0-9]{{3}})+)"
    labels = labels.str.replace("−", "-")
    valid = labels.str.fullmatch(rf"[+-]?(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][+-]?[0-9]{{1,3}})?")
    values = labels.where(valid).str.replace(GROUPING[mark], "", regex=True).str.replace(",", ".").astype(float)
    return values.where(np.isfinite(values))


def decimal_mark(cells: Sequence[str], delimiter: str) -> str | None:
    """The mark that a file's cells show it to use, if they do."""
    labels = pd.Series(list(set(cells)), dtype="str").str.strip()
    point, comma = parse(labels, ".").notna(), parse(labels, ",").notna()
    shown = [mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()]
    if not shown and delimiter == "," and not (point & labels.str.contains(",")).any():
        return "."
    return shown[0] if len(shown) == 1 else None


def numbers(column: pd.Series, stated: str | None, usual: str | None, log: Log) -> pd.Series:
    """A text column's numbers, and NaN for anything else. The study states a mark, or the file has a usual one."""
    labels = distinct(column)
    if stated:
        return spread(column, parse(labels, stated))
    point, comma = parse(labels, "."), parse(labels, ",")
    if point.count() != comma.count():
        return spread(column, max(point, comma, key=pd.Series.count))
    if usual is None:
        log.reject(
            column,
            column.isin(labels[point.notna() & (point != comma)][:1]),
            'Its mark may set off decimals or thousands. Set decimal = "." or decimal = "," under [data].',
        )
    return spread(column, comma if usual == "," else point)
