"""Which map a study uses, and whether its patients' areas are on it."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from cureport.errors import InputError
from cureport.geography.atlas import MAX_AREAS, Atlas, area_key, distinct_pairs, natural_order
from cureport.geography.counties import are_counties, county_atlas, is_unknown_county
from cureport.readers.tables import read_table
from cureport.study.schema import Boundaries, as_text


def load_atlas(boundaries: Boundaries, areas: Collection[str]) -> Atlas:
    """The user's boundaries; or all counties of the states present; or else the areas with no shapes."""
    pairs = read_pairs(boundaries.neighbours) if boundaries.neighbours else None
    if boundaries.boundaries and boundaries.id:
        from cureport.geography.boundaries import read_boundaries

        atlas = read_boundaries(boundaries.boundaries, boundaries.id, boundaries.name)
        advice = f'Its "{boundaries.id}" holds ids such as {quoted(atlas.areas[:3])}. Check id under [geography].'
        refuse_strangers(atlas, areas, f"The data have areas that are not in {boundaries.boundaries.name}", advice)
    elif are_counties(areas) if boundaries.counties is None else boundaries.counties:
        atlas = county_atlas([*areas, *(pairs.ravel() if pairs is not None else ())])
        advice = (
            "It has the Census Bureau's counties of 2016, so not Connecticut's planning regions. Correct the codes, "
            "or, under [geography], give your own boundaries, or counties = false if these are not US counties."
        )
        refuse_strangers(atlas, areas, "The data have areas that are not on the US county map", advice)
    else:
        codes = {area_key(code): code for code in (*(pairs.ravel() if pairs is not None else ()), *sorted(areas))}
        ids = tuple(sorted(codes.values(), key=natural_order))
        atlas = Atlas(ids, ids, np.empty((0, 2), np.int64))
        if len(ids) > MAX_AREAS:
            raise InputError(f"There are {len(ids):,} areas, and the limit is {MAX_AREAS:,}. Use larger areas.")
    return atlas if pairs is None or not boundaries.neighbours else linked(atlas, pairs, areas, boundaries.neighbours)


def linked(atlas: Atlas, pairs: np.ndarray, areas: Collection[str], path: Path) -> Atlas:
    refuse_strangers(atlas, set(pairs.ravel()), f"{path.name} names areas that are not on the map", "Correct them.")
    positions = atlas.positions(pairs.ravel())
    if np.isin(atlas.positions(areas), positions).mean() < 0.5:
        raise InputError(
            f"Most of the data's areas, such as {quoted(sorted(areas)[:3])}, are not in {path.name}, which has "
            f"{quoted(pairs[0])}. Use the same ids in both."
        )
    return replace(atlas, pairs=distinct_pairs(positions))


def read_pairs(path: Path) -> np.ndarray:
    """(pairs, 2) ids. An area with nothing beside it is an island, and is paired with itself."""
    frame = read_table(path)
    if frame.shape[1] != 2 or frame.empty or frame.iloc[:, 0].isna().any():
        raise InputError(f"{path.name} must have a header and two columns of area ids, a pair of neighbours a row.")
    first, second = (frame.iloc[:, k].astype(object) for k in (0, 1))
    pairs = pd.concat([first, second.where(second.notna(), first)], axis=1).map(as_text).to_numpy(object)
    # A file saved without a header would otherwise lose its first pair.
    header, ids = [str(name) for name in frame.columns], set(map(area_key, pairs.ravel()))
    if any(area_key(name) in ids for name in header) and all(area_key(n) in ids or n.isdecimal() for n in header):
        pairs = np.vstack([np.array(header, object), pairs])
    return pairs


def quoted(codes: Collection[str]) -> str:
    return ", ".join(f'"{code}"' for code in codes)


def refuse_strangers(atlas: Atlas, codes: Collection[str], problem: str, advice: str) -> None:
    strangers = [code for code, at in zip(codes, atlas.positions(codes), strict=True) if at < 0]
    if strangers := sorted((code for code in strangers if not is_unknown_county(code)), key=natural_order):
        more = f" and {len(strangers) - 10:,} more" if len(strangers) > 10 else ""
        raise InputError(f"{problem}: {quoted(strangers[:10])}{more}. {advice}")
