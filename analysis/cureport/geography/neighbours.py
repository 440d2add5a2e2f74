"""Files that say which areas are neighbours: tables of pairs, GeoDa's, INLA's and WinBUGS's."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import combinations, islice
from pathlib import Path

import numpy as np
import pandas as pd

from cureport.errors import InputError
from cureport.geography.atlas import area_key
from cureport.readers import files
from cureport.readers.headings import named
from cureport.readers.log import Log
from cureport.readers.tables import read_table
from cureport.study.schema import as_text

type Lists = dict[str, list[str]]  # each area's neighbours

COUNTED = re.compile(rb"\d+[ \t]*[\r\n]")  # the number of areas, alone on the first line
WEIGHT = r"w|weights?|adj\w*|(is )?neighbou?rs?|contig\w*|touch\w*|value"


@dataclass(frozen=True)
class Graph:
    name: str
    pairs: np.ndarray  # (pairs, 2) ids. An area with nothing beside it is an island, and is paired with itself
    size: int | None = None  # how many areas, where the file only numbers them in order


def read_neighbours(path: Path, areas: Collection[str]) -> Graph:
    """`areas` are the data's."""
    opening = files.opening(path)
    is_bugs = bool(re.search(rb"\b(num|adj)\s*(=|<-)\s*c\s*\(", opening))
    if not (is_bugs or COUNTED.match(opening) or path.suffix.lower() in (".gal", ".gwt")):
        return Graph(path.name, table_pairs(path, areas))
    text = files.utf8(path, None, Log(path.name)).decode()
    try:
        lists = (
            bugs_lists(text) if is_bugs else gwt_lists(text) if path.suffix.lower() == ".gwt" else counted_lists(text)
        )
        if strangers := sorted({each for near in lists.values() for each in near} - lists.keys()):
            raise ValueError(f'"{strangers[0]}" is a neighbour, but has no entry of its own')
        if not lists:
            raise ValueError("it has no areas")
    except (ValueError, StopIteration) as error:
        reason = str(error) if isinstance(error, ValueError) else "it ends too soon"
        raise InputError(f"{path.name} cannot be read as lists of neighbours: {reason}. Export it again.") from None
    pairs = np.array([(area, each) for area, near in lists.items() for each in near or [area]], object)
    first = 0 if "0" in lists else 1
    if lists.keys() != set(map(str, range(first, first + len(lists)))):
        return Graph(path.name, pairs)
    # A graph may count from 0 where the data count from 1, as R does.
    shift = first == 0 and "0" not in map(area_key, areas) and path.suffix.lower() != ".gal"
    return Graph(path.name, (pairs.astype(int) + shift).astype(str).astype(object), len(lists))


def whole(token: str) -> int:
    if not token.isdecimal():
        raise ValueError(f'expected a number of areas, and found "{token[:20]}"')
    return int(token)


def counted_lists(text: str) -> Lists:
    """GeoDa's and INLA's alike: the number of areas, then each one's id, its number of neighbours and their ids."""
    header, *lines = text.strip().splitlines() or ["0"]
    count = whole(header.split()[:2][-1])  # GeoDa's newer header has a 0 before it
    tokens: Iterator[str] = (token.strip('"') for line in lines for token in line.split())
    lists = {}
    for _ in range(count):
        area, size = next(tokens), whole(next(tokens))
        lists[area] = list(islice(tokens, size))
        if len(lists[area]) < size:
            raise StopIteration
    if len(lists) < count or next(tokens, None):
        raise ValueError(f"it does not list {count:,} different areas, as its first line says")
    return lists


def gwt_lists(text: str) -> Lists:
    """GeoDa's pairs with their distances, below a header."""
    lists: Lists = {}
    for area, other, *_ in filter(None, map(str.split, text.strip().splitlines()[1:])):
        lists.setdefault(area, []).append(other)
        lists.setdefault(other, [])
    return lists


def bugs_lists(text: str) -> Lists:
    """`num` has each area's number of neighbours, and `adj` all their numbers in a row."""
    vectors = dict(re.findall(r"\b(num|adj)\s*(?:=|<-)\s*c\s*\(([^)]*)\)", re.sub("#.*", "", text)))
    sizes, near = (re.findall(r"[^\s,L]+", vectors.get(name, "")) for name in ("num", "adj"))
    if sum(map(whole, sizes)) != len(near):
        raise ValueError("its num does not add up to the length of its adj")
    tokens = iter(near)
    return {str(area): list(islice(tokens, int(size))) for area, size in enumerate(sizes, 1)}


def table_pairs(path: Path, areas: Collection[str]) -> np.ndarray:
    table = read_table(path)
    frame = table.astype(object).map(as_text, na_action="ignore")
    if frame.shape[1] < 2 or frame.empty:
        raise InputError(f"{path.name} must have a header and two columns of area ids, a pair of neighbours a row.")
    columns = id_columns(frame, areas)
    first, second = frame[columns[0]], frame[columns[1]]
    if first.isna().any():
        raise InputError(f'{path.name} has an empty cell under "{columns[0]}". Each row needs an area there.')
    for weight in named(WEIGHT, frame.columns.difference(columns)):  # a whole matrix, in long form
        second = second.mask(frame[weight].astype(str).str.lower().isin(["0", "false", "no"]))
    pairs = np.column_stack([first, second.where(second.notna(), first)])
    # A file saved without a header would otherwise lose its first pair.
    ids = set(map(area_key, pairs.ravel()))
    if any(area_key(name) in ids for name in columns) and all(area_key(n) in ids or n.isdecimal() for n in columns):
        pairs = np.vstack([np.array(columns, object), pairs])
    return pairs


def id_columns(frame: pd.DataFrame, areas: Collection[str]) -> list[str]:
    """The two that hold the data's areas and little else, and much the same ones as each other."""
    held = {name: {area_key(str(value)) for value in column.dropna().unique()} for name, column in frame.items()}
    own = set(map(area_key, areas))

    def fitness(names: tuple[str, str]) -> float:
        first, second = held[names[0]], held[names[1]]
        different = (frame[names[0]] != frame[names[1]]).mean()
        return float(different * len(first & own) * len(second & own) / (len(first | second) or 1))

    return list(max(combinations(frame.columns, 2), key=fitness))
