"""Published tables as CSV files."""

import re
from pathlib import Path

import pandas as pd

from cureport.results.disclosure import Published

FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
HARMLESS = re.compile(r"[+-]+|[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")  # signs alone, and signed numbers


def write_tables(published: Published, folder: Path) -> None:
    """Writes each table that has rows into `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in published.tables.items():
        if len(table):
            write_csv(table, folder / f"{name}.csv")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    escaped = {}
    for column, values in table.select_dtypes(exclude=["number", "bool"]).items():
        if formulas := [text for text in values.unique() if is_formula(text)]:
            escaped[str(column)] = values.astype(object).replace({text: f"'{text}" for text in formulas})
    # With CRLF, as RFC 4180 has it, a label that holds either character is quoted.
    table.assign(**escaped).to_csv(path, index=False, encoding="utf-8", lineterminator="\r\n")


def is_formula(text: object) -> bool:
    return isinstance(text, str) and FORMULA.match(text) is not None and not HARMLESS.fullmatch(text)
