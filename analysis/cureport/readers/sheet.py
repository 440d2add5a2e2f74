"""A table whose header is known, and whose columns are loaded only when asked for."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from cureport.errors import suggestion
from cureport.readers.log import Log
from cureport.study.schema import Data

NUMBER = re.compile(r"[+-]?[\d.,]*\d")
UNIT = re.compile(r"[-–—]+|\(\D*\)|(day|week|month|year|yr)s?|[cm]m|k?g|%|[ymd./-]{8,10}", re.IGNORECASE)


@dataclass(frozen=True)
class Sheet:
    format: str
    header: tuple[str, ...]
    load: Callable[[Sequence[int]], pd.DataFrame]  # columns by position, indexed by line; no empty rows
    decimal: str | None = "."  # how to read 1.234 or 1,234; None if the file gives no sign
    labels: Mapping[str, Mapping[float, str]] = field(default_factory=dict)  # Stata's and SPSS's value labels
    categories: Collection[str] = ()  # columns that the study declares as such, which may mix numbers and text
    factors: Collection[str] = ()  # columns whose levels come in an order of their own
    title: Sequence[Sequence[str]] = ()  # the rows above the header

    def matches(self, name: str) -> list[int]:
        exact = [i for i, heading in enumerate(self.header) if heading == name]
        return exact or [i for i, heading in enumerate(self.header) if heading and key(heading) == key(name)]

    def columns(self, required: Iterable[str], optional: Iterable[str], log: Log) -> dict[str, pd.Series]:
        """The columns found, by the name asked for."""
        positions = {}
        for name, needed in (dict.fromkeys(optional, False) | dict.fromkeys(required, True)).items():
            found = self.matches(name)
            if len(found) > 1:
                log.problem(f'{len(found)} columns are named "{name}". Rename all but one.')
            elif found:
                positions[name] = found[0]
            elif needed:
                log.problem(f'there is no column "{name}". {self.advice(name)}')
        if not positions:
            return {}
        frame = self.load(sorted(set(positions.values())))
        if frame.empty:
            if not log.problems:
                log.problem("there are no records below the header. Export the data again.")
            log.stop_on_problems()
        return {name: frame[i].rename(self.header[i]) for name, i in positions.items()}

    def advice(self, name: str) -> str:
        if any(NUMBER.fullmatch(heading) for heading in self.header):  # a patient's row, not to be shown
            return "The first row holds numbers: add a header row that names the columns."
        return suggestion(name, filter(None, self.header))


def key(name: str) -> str:
    """A name without its letter case and spacing."""
    return re.sub(r"[\s_.]+", "", unicodedata.normalize("NFKC", name).casefold())


def refuse_total(last_row: Sequence[str], line: int, log: Log) -> None:
    cells = [cell.strip(' "') for cell in last_row]
    if "" in cells and re.fullmatch(r"(grand )?(totals?|sum|mean|average):?", next(filter(None, cells), ""), re.I):
        log.problem_at([line], "this is a row of totals, not a patient. Delete it.")


def subheadings(rows: Sequence[Sequence[str]], log: Log) -> int:
    """How many of the rows right below a header belong to it: one of units, or TCGA's two of other names."""
    filled = [[cell.strip(' "') for cell in row if cell.strip(' "')] for row in rows[:2]]
    count = int(bool(filled and filled[0]) and all(map(UNIT.fullmatch, filled[0])))
    if len(filled) == 2 and any(cell.startswith("CDE_ID:") for cell in filled[1]):
        count = 2
    if count:
        log.remarks.append(f"{log.file}: the units or names below the header were not read as records.")
    return count


def outcome_columns(data: Data) -> list[str]:
    return [name for name in (data.time, data.start, data.end, data.event, data.entry, *(data.interval or ())) if name]


def header_row(rows: Sequence[Sequence[str]], expected: Collection[str]) -> int:
    """Which of a table's first rows is its header, below any title: the one that names the columns expected."""
    keys = set(map(key, expected))
    named = [len(keys.intersection(key(cell.strip(' "')) for cell in row)) for row in rows]
    if max(named) > 1:  # a title's words can be the same, but it is seldom as wide as the records
        return max(range(len(rows)), key=lambda i: (named[i], len(rows[i]) == len(rows[len(rows) // 2])))
    comments = next((i for i, row in enumerate(rows) if not "".join(row).lstrip('"').startswith("#")), 0)
    if comments and not any(NUMBER.fullmatch(cell.strip()) for cell in rows[comments]):
        return comments + header_row(rows[comments:], expected)
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    fullest = filled.index(max(filled))
    if not any(NUMBER.fullmatch(cell.strip()) for cell in rows[fullest]):
        return fullest
    return next(i for i, count in enumerate(filled) if count > filled[fullest] / 2)  # some column has no name
