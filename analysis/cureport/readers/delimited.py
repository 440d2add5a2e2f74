"""CSV and its relatives, in any locale."""

import csv
import io
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from cureport.errors import InputError
from cureport.readers.log import Log
from cureport.readers.numbers import decimal_mark
from cureport.readers.sheet import Sheet, header_row, refuse_total, subheadings
from cureport.readers.text import TEXT, as_text

SAMPLE_ROWS = 200
ALIGNED = "  "  # stands for any number of spaces


def open_delimited(text: bytes, expected: Collection[str], log: Log, names: Sequence[str] = ()) -> Sheet:
    """`text` is UTF-8. The `expected` columns mark its header, and `names` stand in for one that it lacks."""
    sample = text[: 2**20].decode(errors="ignore")
    if "\0" in sample:
        raise InputError(
            f"{log.file} is not text, or is UTF-16 with no byte-order mark. "
            'Save it as "CSV UTF-8", or set [data] encoding.'
        )
    delimiter, rows = split(sample, log)
    if delimiter == ALIGNED:
        text, delimiter = single_spaced(text), " "
    top = 0 if names else header_row(rows, expected)
    width = usual_width(rows[top:])[0]
    header = [cell.strip().strip('"') for cell in names or rows[top]]
    if names and len(names) != width:
        raise InputError(
            f"{log.file} has no header and {width} columns, but its dictionary names {len(names)}. "
            "Export it again with the variable names included."
        )
    # Some programs end every row but the header with a delimiter, and some the header alone.
    if any("".join(row[min(width, len(header)) :]).strip() for row in rows[top:]):
        width = len(header)
    header = (header + [""] * width)[:width]
    skip = 0 if names else top + 1 + subheadings(rows[top + 1 :], log)
    decimal = decimal_mark([cell for row in rows[skip:] for cell in row], delimiter)
    return Sheet(
        "delimited text",
        tuple(header),
        lambda wanted: load(text, delimiter, skip, width, wanted, log),
        decimal,
        title=rows[:top],
    )


def single_spaced(text: bytes) -> bytes:
    return b"\n".join(b" ".join(line.split()) for line in text.replace("\N{NBSP}".encode(), b" ").splitlines())


def split(sample: str, log: Log) -> tuple[str, list[list[str]]]:
    """The delimiter that gives the most rows one width, and the first rows split by it."""
    splits: dict[str, list[list[str]]] = {}
    head = "".join(islice(io.StringIO(sample, newline=""), SAMPLE_ROWS))
    for delimiter in (*"\t;|, ", ALIGNED):
        rows = splits[delimiter] = []
        text = single_spaced(head.encode()).decode() if delimiter == ALIGNED else sample
        with suppress(csv.Error):  # an unclosed quote, which `load` reports with its line
            rows.extend(islice(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter[0]), SAMPLE_ROWS))
    scores = {
        # The wrong delimiter cuts quoted values in two.
        delimiter: usual_width([row for row in rows if sum(cell.count('"') % 2 for cell in row) < 2])[1]
        for delimiter, rows in splits.items()
    }
    # Runs of spaces align columns, unless they are empty cells, which leave the header without any.
    runs = all("" in row for row in splits[" "] if len(row) > 1)
    scores[" " if runs or scores[ALIGNED] > scores[" "] else ALIGNED] = 0
    for spaces in (" ", ALIGNED):
        scores[spaces] //= 2  # labels hold spaces, so a space must win clearly
    best = max(scores, key=scores.__getitem__)
    if not scores[best]:
        raise InputError(
            f"{log.file} holds no table. Expected a header and records, separated by commas, semicolons or tabs."
        )
    return best, splits[best]


def usual_width(rows: Sequence[Sequence[str]]) -> tuple[int, int]:
    """The commonest number of fields above one, and how many rows have it."""
    widths = Counter(len(row) for row in rows if len(row) > 1 and "".join(row).strip())
    return widths.most_common(1)[0] if widths else (1, 0)


def load(text: bytes, delimiter: str, skip: int, width: int, wanted: Sequence[int], log: Log) -> pd.DataFrame:
    frame, ragged = parse(text, delimiter, skip, width, wanted, log)
    lines = (text.count(b"\n") or text.count(b"\r")) + (not text.endswith((b"\n", b"\r")))
    if skip + len(frame) + len(ragged) != lines:
        check_quotes(text, delimiter, log)
    broken = [row for row in ragged if row.text.strip(f'{delimiter} \t"')]
    if broken:
        log.problem_at(
            [row.number for row in broken],
            f"expected {width} fields, but the record has {broken[0].actual_columns}. "
            "It is truncated, or a note, or a value holds the delimiter. "
            "Mend it, or export the file again with values in quotes and no row names.",
        )
    empty = frame.isna().all(axis=1)
    if empty.any():  # a row with a value in any other column is a record, and must be counted
        empty = parse(text, delimiter, skip, width, range(width), log)[0].isna().all(axis=1)
    frame = frame[~empty]
    if len(frame):
        last = text[-(2**16) :].decode(errors="ignore").rstrip("\r\n").splitlines()[-1:]
        refuse_total("".join(last).split(delimiter), frame.index[-1], log)
    return frame


def parse(
    text: bytes, delimiter: str, skip: int, width: int, wanted: Sequence[int], log: Log
) -> tuple[pd.DataFrame, list[pyarrow.csv.InvalidRow]]:
    ragged: list[pyarrow.csv.InvalidRow] = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged.append(row)
        return "skip"

    names = [str(i) for i in wanted]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(text if text.endswith(b"\n") else text + b"\n"),
            # Arrow numbers the ragged rows only on one thread.
            pyarrow.csv.ReadOptions(column_names=[str(i) for i in range(width)], use_threads=False, block_size=2**22),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
            ),
            pyarrow.csv.ConvertOptions(include_columns=names, column_types=dict.fromkeys(names, TEXT)),
        )
    except pa.ArrowInvalid:
        check_quotes(text, delimiter, log)
        raise InputError(f"{log.file} cannot be split into records. Export it again as CSV.") from None
    lines = np.delete(np.arange(1, len(table) + len(ragged) + 1), [row.number - 1 for row in ragged])
    frame = table.to_pandas().set_axis(lines).loc[skip + 1 :]
    columns = {i: as_text(frame[str(i)]) for i in wanted}
    return pd.DataFrame(columns), [row for row in ragged if row.number > skip]


def check_quotes(text: bytes, delimiter: str, log: Log) -> None:
    """A quote left open swallows the records after it, and Arrow does not object."""
    reader = csv.reader(io.TextIOWrapper(io.BytesIO(text), "utf-8", newline=""), delimiter=delimiter, strict=True)
    line = 0
    try:
        for _ in reader:
            line = reader.line_num
    except csv.Error:
        log.problem_at([line + 1], "a quotation mark is not closed. Close or remove it.")
        log.stop_on_problems()
