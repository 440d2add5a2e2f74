"""Opening a table in any format, each through its library."""

import io
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from cureport.errors import InputError, suggestion
from cureport.readers import files, limits, r_data
from cureport.readers.delimited import SAMPLE_ROWS, open_delimited
from cureport.readers.log import Log
from cureport.readers.numbers import decimal_mark
from cureport.readers.sheet import Sheet, header_row, key, outcome_columns, refuse_total, subheadings
from cureport.readers.text import as_text
from cureport.readers.variables import typed
from cureport.study.schema import Data

PACKAGES = {
    ".sas7bdat": ("SAS", "read_sas7bdat"),
    ".xpt": ("SAS", "read_xport"),
    ".dta": ("Stata", "read_dta"),
    ".sav": ("SPSS", "read_sav"),
}


def read_table(path: Path) -> pd.DataFrame:
    """Every named column of a table, as float, datetime or categorical. Text among numbers makes a category."""
    data, log = Data(), Log(path.name)
    sheet = open_table(path, data, log)
    sheet = replace(sheet, categories=sheet.header)
    columns = typed(sheet.columns(filter(None, sheet.header), (), log), sheet, data, log)
    log.stop_on_problems()
    return pd.DataFrame(columns).reset_index(drop=True)


def open_table(path: Path, data: Data, log: Log) -> Sheet:
    """The file's one table, or the one that the study names or that has its event."""
    sheets = open_tables(path, data, outcome_columns(data), log)
    if data.sheet and "" not in sheets:
        if not (named := {name: sheet for name, sheet in sheets.items() if key(name) == key(data.sheet)}):
            raise InputError(f'{path.name} has no table on a sheet "{data.sheet}". {suggestion(data.sheet, sheets)}')
        sheets = named
    outcome = data.event or data.time_column
    sheets = {name: sheet for name, sheet in sheets.items() if outcome and sheet.matches(outcome)} or sheets
    if len(sheets) > 1:
        what = "several data frames" if path.suffix.lower() in r_data.SUFFIXES else "a table on several sheets"
        raise InputError(
            f"{path.name} has {what}: {', '.join(sheets)}. "
            f'Name one under [data], such as sheet = "{next(iter(sheets))}", or save that one by itself.'
        )
    return next(iter(sheets.values()))


def open_tables(path: Path, data: Data, expected: Collection[str], log: Log) -> dict[str, Sheet]:
    """By name, which is empty in a format that holds just one. The `expected` columns mark a header."""
    opening, suffix = files.opening(path), path.suffix.lower()
    if opening.startswith(b"PAR1"):
        return {"": open_parquet(path, log)}
    if suffix in PACKAGES:
        return {"": open_package(path, data, log)}
    if not has_sheets(path):
        return {"": open_delimited(files.utf8(path, data.encoding, log), expected, log)}
    sheets = open_r(path, log) if suffix in r_data.SUFFIXES else open_workbook(path, data, expected, log)
    if not sheets:
        raise InputError(f"{path.name} holds no table. Expected a header row with records below it.")
    return sheets


def has_sheets(path: Path) -> bool:
    """Whether it is a workbook or R's, which can hold several tables."""
    return path.suffix.lower() in r_data.SUFFIXES or files.opening(path).startswith(
        (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
    )


def frame_sheet(frame: pd.DataFrame, format: str, log: Log, labels: dict[str, dict[float, str]] | None = None) -> Sheet:
    log.unit = "row"
    header = tuple(str(name).strip() for name in frame.columns)
    frame = frame.set_axis(range(len(header)), axis=1).set_axis(range(1, len(frame) + 1))
    return Sheet(format, header, lambda wanted: frame[list(wanted)], labels=labels or {})


def with_factors(
    frame: pd.DataFrame, format: str, log: Log, labels: dict[str, dict[float, str]] | None = None
) -> Sheet:
    """For R's and pandas's frames, whose categories are a choice of their author's."""
    factors = [str(name).strip() for name in frame.select_dtypes("category")]
    return replace(frame_sheet(frame, format, log, labels), factors=factors)


def unreadable(path: Path, kind: str, error: Exception) -> InputError:
    return InputError(f"{path.name} cannot be read as {kind} ({error}). Save it again, or as CSV.")


def open_parquet(path: Path, log: Log) -> Sheet:
    import pyarrow.parquet

    files.check_size(path.name, path.stat().st_size, limits.FILE_BYTES)
    try:
        table = pyarrow.parquet.read_table(io.BytesIO(files.contents(path)))
    except (pyarrow.ArrowException, OSError) as error:
        raise unreadable(path, "Parquet", error) from None
    flat = [i for i, field in enumerate(table.schema) if not pyarrow.types.is_nested(field.type)]
    return frame_sheet(table.select(flat).to_pandas(date_as_object=False, ignore_metadata=True), "Parquet", log)


def open_package(path: Path, data: Data, log: Log) -> Sheet:
    import pyreadstat

    files.check_size(path.name, path.stat().st_size, limits.FILE_BYTES)
    kind, reader = PACKAGES[path.suffix.lower()]
    try:
        frame, meta = getattr(pyreadstat, reader)(path, dates_as_pandas_datetime=True, encoding=data.encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise unreadable(path, f"a {kind} file", error) from None
    return frame_sheet(frame, kind, log, meta.variable_value_labels)


def open_r(path: Path, log: Log) -> dict[str, Sheet]:
    try:
        frames = r_data.read_frames(path)
    except InputError:
        raise
    except Exception as error:  # the library has no error of its own
        raise unreadable(path, "R's data", error) from None
    return {name: with_factors(frame.table, "R data", log, frame.labels) for name, frame in frames.items()}


def open_workbook(path: Path, data: Data, expected: Collection[str], log: Log) -> dict[str, Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook

    files.check_size(path.name, path.stat().st_size, limits.WORKBOOK_BYTES)
    log.unit = "row"
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(files.contents(path)))
        names = [name for name in book.sheet_names if key(name) == key(data.sheet or "")] or book.sheet_names
        cells = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            for name in names
        }
    except CalamineError as error:
        raise unreadable(path, "a workbook. Unpack it if it is a zip archive, and remove any password", error) from None
    return {
        name: worksheet(rows, data, expected, log) for name, rows in cells.items() if len(rows) > 1 and len(rows[0]) > 1
    }


def worksheet(rows: Sequence[Sequence[object]], data: Data, expected: Collection[str], log: Log) -> Sheet:
    """A column's cells can differ in type, so all are read as text."""
    grid = np.array(rows, dtype=object)
    grid[pd.DataFrame(grid).map(lambda cell: isinstance(cell, str) and cell.isspace()).to_numpy()] = ""
    filled = np.flatnonzero((grid != "").any(axis=1))
    top = filled[header_row(grid[filled[:SAMPLE_ROWS]].astype(str).tolist(), expected)] if len(filled) else 0
    records = filled[filled > top]
    records = records[subheadings(grid[records[:2]].astype(str).tolist(), log) :]

    typed_in = [cell for cell in grid[records[:SAMPLE_ROWS]].flat if isinstance(cell, str)]
    mark = data.decimal or decimal_mark(typed_in, "") or "."

    def written(cell: object) -> str:
        """A number cell takes the decimal mark of the numbers that were typed as text."""
        return str(cell).removesuffix(".0").replace(".", mark) if isinstance(cell, float) else str(cell)

    def load(wanted: Sequence[int]) -> pd.DataFrame:
        for last in records[-1:]:
            refuse_total(list(map(written, grid[last])), last + 1, log)
        return pd.DataFrame({i: as_text(pd.Series(map(written, grid[records, i]), records + 1)) for i in wanted})

    *title, header = (tuple(written(cell).strip() for cell in row) for row in grid[: top + 1])
    return Sheet("spreadsheet", header, load, mark, title=title)
