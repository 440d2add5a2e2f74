"""The bundled map of US counties. Its neighbours were found before its shapes were simplified."""

import re
from collections.abc import Collection, Iterable
from functools import cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cureport.geography.atlas import Atlas, area_key, distinct_pairs
from cureport.places import BUNDLED

SOURCE = "County boundaries: US Census Bureau, 2016"
# Other codes for a county on the map: SEER's for older bounds, and counties since renumbered, merged or split.
RENUMBERED = {
    **{"15911": "15001", "15912": "15003", "15913": "15005", "15914": "15007", "15915": "15009"},
    **{"08911": "08001", "08912": "08013", "08913": "08059", "08914": "08123"},
    **{"12025": "12086", "46113": "46102", "02270": "02158", "51515": "51019", "51560": "51005", "51780": "51083"},
    **{"02063": "02261", "02066": "02261", "02201": "02198"},
}
# NAACCR's other valid codes of the past, each for land that is in several counties now or cannot be placed.
HISTORICAL = {"02231", "02232", "02280", "06006", "08910", "30113", *map(str, range(51910, 51919))}
PLANNING_REGIONS = {f"09{number}" for number in range(110, 200, 10)}  # Connecticut's, since 2022
# SEER's codes for several counties together: a name, and how the counties' codes begin.
COMBINED = {
    "02900": ("Alaska", ("02",)),
    "15900": ("Hawaii", ("15",)),
    "35910": ("Cibola and Valencia", ("35006", "35061")),
    "04910": ("La Paz and Yuma", ("04012", "04027")),
    "36910": ("New York City", ("36005", "36047", "36061", "36081", "36085")),
}
# States and territories drawn as insets, each with its size as a share of the main map's width.
INSETS = {"02": 0.27, "15": 0.14, "72": 0.14, "78": 0.04, "60": 0.08, "66": 0.03, "69": 0.1}
EARTH_RADIUS_KM = 6371.0


@cache
def counties() -> pd.DataFrame:
    """By code: name, state (its postal letters), neighbours, and shape (WKB, in degrees)."""
    return pd.read_parquet(BUNDLED / "data" / "us_counties.parquet").set_index("code")


def padded(code: str) -> str:
    key = area_key(code)
    return key.zfill(2 if len(key) <= 2 else 5)


def is_unknown_county(code: str) -> bool:
    return bool(re.fullmatch(r"\d\d999", padded(code))) and len(area_key(code)) > 3


def are_counties(codes: Collection[str], more: Collection[str] = ()) -> bool:
    """Whether most of these are county codes, or among `more`. The rest are then mistakes, to be named."""
    possible = [padded(code) for code in codes if re.fullmatch(r"\d{4,5}", area_key(code))]
    known = {*counties().index, *RENUMBERED, *COMBINED, *HISTORICAL, *more} if possible else set()
    return sum(code in known or is_unknown_county(code) for code in possible) > len(codes) / 2


def county_atlas(codes: Iterable[str]) -> Atlas:
    """Every county of the states that these state or county codes are in."""
    import shapely

    given = set(map(padded, codes))
    states = {code[:2] for code in given if not is_unknown_county(code)}
    table = counties()[counties().index.str[:2].isin(states)]
    names = (table["name"] + (", " + table["state"] if table["state"].nunique() > 1 else "")).to_dict()
    area_of, notes = {code: code for code in table.index}, []
    for code in sorted(given & set(COMBINED)):
        names[code], members = COMBINED[code]
        area_of |= {county: code for county in area_of if county.startswith(members)}
        notes.append(f"The registry's codes do not tell the counties of {names[code]} apart, so they are one area.")
    areas = sorted(set(area_of.values()))
    position = dict(zip(area_of, np.searchsorted(areas, list(area_of.values())), strict=True))
    pairs = [(position[code], position[n]) for code, near in table["neighbours"].items() for n in near if n in position]
    pieces = projected(shapely.from_wkb(table["shape"].to_numpy()), table.index.str[:2].to_numpy(str))
    owner = np.array(list(position.values()), int)
    shapes = pieces[np.unique(owner, return_index=True)[1]]
    for area in np.flatnonzero(np.bincount(owner) > 1):
        shapes[area] = shapely.union_all(shapely.make_valid(pieces[owner == area]))
    if len(states) > 1 and not states.isdisjoint(INSETS):
        notes.append("On the maps, Alaska, Hawaii and the territories are moved, and not drawn to scale.")
    aliases = area_of | {old: area_of[new] for old, new in RENUMBERED.items() if new in area_of}
    links = distinct_pairs(np.array(pairs, np.int64))
    return Atlas(tuple(areas), tuple(names[area] for area in areas), links, shapes, SOURCE, aliases, tuple(notes))


def projected(shapes: NDArray[np.object_], states: NDArray[np.str_]) -> NDArray[np.object_]:
    """The contiguous states together, and each distant one apart in a row beneath them."""
    import shapely

    regions = [(~np.isin(states, list(INSETS)), 1.0), *((states == state, share) for state, share in INSETS.items())]
    drawn, width = shapes.copy(), 0.0
    for rows, share in (region for region in regions if region[0].any()):
        drawn[rows] = shapely.transform(shapes[rows], albers)
        west, south, east, north = shapely.total_bounds(drawn[rows])
        if not width:
            corner, width = np.array([west, south]), east - west
            continue
        scale = share * width / max(east - west, north - south)
        points = (shapely.get_coordinates(drawn[rows]) - [west, north]) * scale + corner
        drawn[rows] = shapely.set_coordinates(drawn[rows], points)
        corner[0] += scale * (east - west) + 0.03 * width
    return shapely.simplify(drawn, width / 3000) if width > 1500 else drawn


def albers(degrees: NDArray[np.float64]) -> NDArray[np.float64]:
    """Albers's equal-area projection in kilometres, centred on these points (Snyder 1987, chapter 14)."""
    longitude, latitude = np.radians(degrees[:, 0] % 360), np.radians(degrees[:, 1])  # the Aleutians cross 180°
    first, second = latitude.min() + np.ptp(latitude) * np.array([1, 5]) / 6
    cone = (np.sin(first) + np.sin(second)) / 2
    radius = EARTH_RADIUS_KM * np.sqrt(np.cos(first) ** 2 + 2 * cone * (np.sin(first) - np.sin(latitude))) / cone
    angle = cone * (longitude - (longitude.min() + longitude.max()) / 2)
    return np.column_stack([radius * np.sin(angle), -radius * np.cos(angle)])
