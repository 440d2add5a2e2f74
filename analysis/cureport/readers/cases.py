"""The one table that every reader yields."""

from dataclasses import dataclass

import pandas as pd

from cureport.study.schema import TimeIs, TimeUnit


@dataclass(frozen=True)
class Source:
    name: str  # the file's name, without its folder
    sha256: str
    size: int


@dataclass(frozen=True)
class Cases:
    """One row per record read, on a shared RangeIndex. Missing values are NaN, and no row has left yet."""

    time: pd.Series  # float
    event: pd.Series  # 1.0 or 0.0, for the study's endpoint
    area: pd.Series | None  # categorical of text; county codes have five digits
    variables: pd.DataFrame  # each column float, categorical of text, or datetime
    time_unit: TimeUnit
    time_is: TimeIs
    format: str  # in the reader's words, such as "SEER fixed-width"
    registry: bool  # whether the variables are the named registry variables
    sources: tuple[Source, ...]
    notes: tuple[str, ...] = ()  # for the report: holds no count and no patient's value
    remarks: tuple[str, ...] = ()  # for the terminal alone: may hold exact counts
