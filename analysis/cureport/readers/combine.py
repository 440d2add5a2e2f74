"""Joining the cases of one or several files, and checking the whole."""

from collections import ChainMap
from collections.abc import Collection, Sequence
from dataclasses import replace

import pandas as pd

from cureport.errors import suggestion
from cureport.readers import limits
from cureport.readers.cases import Cases
from cureport.readers.log import Log
from cureport.readers.registry import VARIABLES, registry_name
from cureport.readers.text import in_natural_order, levels
from cureport.readers.variables import check_variable


def combine(parts: Sequence[Cases], required: Collection[str], log: Log) -> Cases:
    first = parts[0]
    sizes = [len(part.time) for part in parts]
    if any(part.registry != first.registry for part in parts):
        log.problem("registry files and plain tables cannot be read together. Give files of one kind.")
    if len(parts) > 1 and len(set(map(fingerprint, parts))) < len(parts):
        log.problem("two of these files hold the same records, so their patients would count twice. Give each once.")
    if sum(sizes) > limits.RECORDS:
        log.problem(f"there are {sum(sizes):,} records, and the limit is {limits.RECORDS:,}. Select fewer on export.")
    variables = {}
    for name in dict.fromkeys([*required, *(name for part in parts for name in part.variables)]):
        column = stack(name, [part.variables.get(name) for part in parts], sizes, log)
        if column is not None:
            variables[name] = column
            if not (first.registry and registry_name(name)):
                check_variable(name, column, log)
        elif name in required and first.registry:
            log.problem(lacking(name))
            log.problems += log.remarks  # its codes may all be unknown
        elif name in required and name in first.variables:
            log.problem(f'the column "{name}" is empty. Fill it, or remove it from the study.')
    area = stack("area", [part.area for part in parts], sizes, log)
    if area is None and first.area is not None:
        log.problem("no record has a known area. Correct [data] area, or remove it.")
    if area is not None and area.nunique() > limits.AREAS:
        log.problem(f"there are {area.nunique():,} areas, and the limit is {limits.AREAS:,}. Use larger areas.")
    log.stop_on_problems()
    recorded = pd.concat([part.recorded.assign(file=k) for k, part in enumerate(parts)], ignore_index=True)
    return replace(
        first,
        time=pd.concat([part.time for part in parts], ignore_index=True).rename("time"),
        event=pd.concat([part.event for part in parts], ignore_index=True).rename("event"),
        recorded=recorded,
        headings=dict(ChainMap(*(dict(part.headings) for part in parts))),
        files=tuple(file for part in parts for file in part.files),
        coded=frozenset().union(*(part.coded for part in parts)),
        area=area,
        variables=pd.DataFrame(variables, index=pd.RangeIndex(sum(sizes))),
        format=" and ".join(dict.fromkeys(part.format for part in parts)),
        doubts=tuple(log.doubts),
    )


def fingerprint(part: Cases) -> bytes:
    outcomes = part.recorded.filter(["time", "event", "start", "end", "event_time", "count", "id"])
    return pd.util.hash_pandas_object(outcomes, index=False).to_numpy().tobytes()


def lacking(name: str) -> str:
    if registry_name(name):
        return f'no record has a known "{name}". Export the data again with that column, or remove it from the study.'
    return f'there is no column "{name}". {suggestion(name, VARIABLES)}'


def stack(name: str, columns: Sequence[pd.Series | None], sizes: Sequence[int], log: Log) -> pd.Series | None:
    """One column from each file's, or None if no file has a value for it."""
    filled = {i: column for i, column in enumerate(columns) if column is not None and column.notna().any()}
    if not filled:
        return None
    if len({column.dtype.kind for column in filled.values()}) > 1:
        log.problem(f'"{name}" holds numbers, dates or text in one file and not in another. Code it alike in all.')
        return None
    if len(filled) < len(columns):
        log.remarks.append(f'"{name}" is absent from some of the files, and counts as missing for their records.')
    sample = next(iter(filled.values()))
    pieces = [filled[i] if i in filled else sample.iloc[:0].reindex(range(size)) for i, size in enumerate(sizes)]
    joined = pd.concat(pieces, ignore_index=True).rename(name)
    if joined.dtype.kind in "fM":
        return joined
    if isinstance(joined.dtype, pd.CategoricalDtype):
        return joined.cat.remove_unused_categories()
    return in_natural_order(levels(joined.astype("category")))
