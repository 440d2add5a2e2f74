"""Telling a file's format, and handing it to its reader."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import pandas as pd

from cureport.errors import InputError
from cureport.readers import files
from cureport.readers.cases import Cases
from cureport.readers.combine import combine
from cureport.readers.fixed_width import is_fixed_width, read_fixed_width
from cureport.readers.log import Log
from cureport.readers.plain import plain_cases
from cureport.readers.registry import registry_cases
from cureport.readers.tables import frame_sheet, open_table
from cureport.readers.text import as_text
from cureport.study.schema import Data


def read_cases(data: Data, variables: Collection[str], optional: Collection[str] = ()) -> Cases:
    """The records of every file in `data.path`, with these variables, and those of `optional` that the files have."""
    paths = list(data.path)
    if not paths:
        raise InputError("The study names no data file. Set path under [data], or give one with --data.")
    log = Log(", ".join(path.name for path in paths))
    parts = []
    for path in paths:
        own = Log(path.name, notes=log.notes, remarks=log.remarks)
        try:
            parts.append(read_file(path, data, variables, optional, own))
            log.problems += own.problems
        except InputError as error:
            log.problems += [*own.problems, *str(error).splitlines()]
    if len(parts) < len(paths):
        log.stop_on_problems()
    sources = tuple(files.source(path) for path in paths)
    if len({source.sha256 for source in sources}) < len(sources):
        log.problem("two of these files are the same, so their patients would count twice. Give each once.")
    return replace(combine(parts, variables, log), sources=sources)


def read_file(path: Path, data: Data, variables: Collection[str], optional: Collection[str], log: Log) -> Cases:
    if is_fixed_width(files.opening(path)):
        records = read_fixed_width(files.utf8(path, data.encoding, log), log)
        return registry_cases(records, data, [*variables, *optional], log)
    return plain_cases(open_table(path, data, log), data, variables, optional, log)


def cases_from_frame(frame: pd.DataFrame, data: Data, variables: Collection[str]) -> Cases:
    """The same from a data frame, whose categorical columns stay categorical and keep their order."""
    log = Log("The data frame")
    sheet = frame_sheet(frame, "data frame", log)
    cases = plain_cases(sheet, data, variables, (), log)
    for name, column in sheet.columns((), cases.variables, log).items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            cases.variables[name] = as_text(column)
    return combine([cases], variables, log)
