"""Which map a study uses, and whether its patients' areas are on it."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from cureport.errors import InputError
from cureport.geography.atlas import MAX_AREAS, Atlas, area_key, distinct_pairs, natural_order
from cureport.geography.counties import (
    HISTORICAL,
    PLANNING_REGIONS,
    are_counties,
    county_atlas,
    is_unknown_county,
    padded,
)
from cureport.geography.neighbours import Graph, read_neighbours
from cureport.study.schema import Boundaries


def load_atlas(boundaries: Boundaries, areas: Collection[str], needs_map: bool = False) -> Atlas:
    """The user's boundaries; or all counties of the states present; or else the areas with no shapes."""
    graph = read_neighbours(boundaries.neighbours, areas) if boundaries.neighbours else None
    named = graph.pairs.ravel() if graph else ()
    regions = PLANNING_REGIONS if needs_map and not graph else ()
    if boundaries.boundaries and boundaries.id:
        from cureport.geography.boundaries import read_boundaries

        atlas = read_boundaries(boundaries.boundaries, boundaries.id, boundaries.name)
        advice = (
            f'Its "{boundaries.id}" holds ids such as {quoted(atlas.areas[:3])}. Check id under [geography], or list '
            "a code for an unknown area in missing under [data]."
        )
        refuse_strangers(atlas, areas, f"The data have areas that are not in {boundaries.boundaries.name}", advice)
    elif are_counties(areas, regions) if boundaries.counties is None else boundaries.counties:
        atlas = county_atlas([*areas, *named])
        connecticut = ", so not Connecticut's planning regions" * any(padded(c) in PLANNING_REGIONS for c in areas)
        advice = (
            f"It has the Census Bureau's counties of 2016{connecticut}. Correct the codes, or, under [geography], give "
            "your own boundaries, or counties = false if these are not US counties."
        )
        current = [code for code in areas if padded(code) not in HISTORICAL]
        refuse_strangers(atlas, current, "The data have areas that are not on the US county map", advice)
    else:
        codes = {area_key(code): code for code in (*named, *sorted(areas))}
        ids = tuple(sorted(codes.values(), key=natural_order))
        atlas = Atlas(ids, ids, np.empty((0, 2), np.int64))
        if len(ids) > MAX_AREAS:
            raise InputError(f"There are {len(ids):,} areas, and the limit is {MAX_AREAS:,}. Use larger areas.")
    return linked(atlas, graph, areas) if graph else atlas


def linked(atlas: Atlas, graph: Graph, areas: Collection[str]) -> Atlas:
    pairs = by_position(atlas, graph) if graph.size == len(atlas.features) else graph.pairs
    advice = "Correct them."
    if graph.size:
        advice = "It numbers the areas in order: give the boundaries that it was made from, or those numbers as ids."
    refuse_strangers(atlas, set(pairs.ravel()), f"{graph.name} names areas that are not on the map", advice)
    positions = atlas.positions(pairs.ravel())
    own = atlas.positions(areas)
    absent = sorted(
        code for code, at, there in zip(areas, own, np.isin(own, positions), strict=True) if at >= 0 and not there
    )
    if len(absent) > (0 if graph.size else len(areas) / 2):
        raise InputError(
            f"{'Some' if graph.size else 'Most'} of the data's areas, such as {quoted(absent[:3])}, are not in "
            f"{graph.name}, which has {quoted(pairs[0])}. {advice if graph.size else 'Use the same ids in both.'}"
        )
    return replace(atlas, pairs=distinct_pairs(positions))


def by_position(atlas: Atlas, graph: Graph) -> np.ndarray:
    """A numbered graph's pairs as ids. Its numbers count the boundaries' features, unless they fit better as ids."""
    numbers = graph.pairs.astype(int)
    borders = set(map(tuple, atlas.pairs.tolist()))

    def shared(pairs: np.ndarray) -> int:
        return len(borders.intersection(map(tuple, distinct_pairs(atlas.positions(pairs.ravel())).tolist())))

    return max(np.array(atlas.features, object)[numbers - numbers.min()], graph.pairs, key=shared)


def quoted(codes: Collection[str]) -> str:
    return ", ".join(f'"{code}"' for code in codes)


def refuse_strangers(atlas: Atlas, codes: Collection[str], problem: str, advice: str) -> None:
    strangers = [code for code, at in zip(codes, atlas.positions(codes), strict=True) if at < 0]
    if strangers := sorted((code for code in strangers if not is_unknown_county(code)), key=natural_order):
        more = f" and {len(strangers) - 10:,} more" if len(strangers) > 10 else ""
        raise InputError(f"{problem}: {quoted(strangers[:10])}{more}. {advice}")
