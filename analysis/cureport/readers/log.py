"""What reading a file turned up, gathered so that every problem is reported at once."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cureport.errors import InputError

SHOWN_VALUES = 8


@dataclass
class Log:
    """The columns given to it are named as in the file, and indexed by their line or row there."""

    file: str
    unit: str = "line"
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # the cohort's checks refuse these, along with their own

    def problem(self, text: str) -> None:
        self.problems.append(f"{self.file}: {text}")

    def problem_at(self, places: ArrayLike, text: str) -> None:
        """One problem, at however many lines it occurs."""
        if np.size(places):
            self.problems.append(f"{self.place(places)}: {text}")

    def place(self, places: ArrayLike) -> str:
        lines = np.asarray(places)
        more = f" (and {lines.size - 1:,} more)" if lines.size > 1 else ""
        return f"{self.file}, {self.unit} {lines[0]}{more}"

    def reject(self, column: pd.Series, wrong: ArrayLike, advice: str) -> None:
        values = column[np.asarray(wrong)]
        if len(values):
            self.problem_at(values.index, f'"{column.name}" is {tally(values)}. {advice}')

    def stop_on_problems(self) -> None:
        if self.problems:
            raise InputError("\n".join(dict.fromkeys(self.problems)))


def tally(values: pd.Series) -> str:
    """Each value with its count, unless they are so many that they may be names or identifiers."""
    counts = values.astype(object).fillna("").value_counts(sort=False)
    if len(counts) > SHOWN_VALUES:
        return f"any of {len(counts):,} different values"
    shown = [f'"{value:g}"' if isinstance(value, float) else f'"{str(value)[:80]}"' for value in counts.index]
    if len(values) == 1:
        return shown[0]
    return ", ".join(
        f"{value} ({count:,} record{'s' * (count > 1)})" for value, count in zip(shown, counts, strict=True)
    )
