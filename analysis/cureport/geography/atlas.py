"""A map, as the models and the figures need it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from cureport.study.terms import level_key

MAX_AREAS = 5000


def area_key(code: str) -> str:
    """An id without the case, spacing, width, leading zeros or ".0" that spreadsheets add and take away."""
    return re.sub(r"^0*(\d+)(\.0+)?$", r"\1", level_key(normalize("NFKC", code)))


def natural_order(code: str) -> tuple[bool, int, str]:
    key = area_key(code)
    return not key.isdecimal(), len(key) * key.isdecimal(), key


def distinct_pairs(pairs: NDArray[np.int64]) -> NDArray[np.int64]:
    ordered = np.sort(np.reshape(pairs, (-1, 2)).astype(np.int64), axis=1)
    return np.unique(ordered[ordered[:, 0] != ordered[:, 1]], axis=0)


@dataclass(frozen=True)
class Atlas:
    areas: tuple[str, ...]  # ids, in a fixed order
    names: tuple[str, ...]
    pairs: NDArray[np.int64]  # (pairs, 2): positions of neighbours, each pair once, the smaller first
    shapes: NDArray[np.object_] | None = None  # shapely geometries, projected for drawing
    source: str = ""  # credit for the boundaries
    aliases: dict[str, str] = field(default_factory=dict)  # other codes for an area, such as a county's old one
    notes: tuple[str, ...] = ()  # for the report
    features: tuple[str, ...] = ()  # the ids in the order of the user's file of boundaries

    @cached_property
    def index(self) -> dict[str, int]:
        own = {area_key(area): position for position, area in enumerate(self.areas)}
        return {area_key(alias): own[area_key(area)] for alias, area in self.aliases.items()} | own

    def positions(self, codes: Iterable[str]) -> NDArray[np.int64]:
        """Each code's place in `areas`, or -1 if it is not on the map."""
        return np.array([self.index.get(area_key(code), -1) for code in codes], np.int64)
