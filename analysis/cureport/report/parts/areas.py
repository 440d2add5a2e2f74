"""Area effects: their maps, their table, and which areas stand out."""

import math
import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from cureport.geography.atlas import Atlas
from cureport.report.exhibits import Figure, Table
from cureport.report.numbers import MEAN, Row, bracketed, capital, chance, counted, format_estimate, listed, value
from cureport.report.stratum import Stratum, columns

CLEAR = 0.95  # the posterior probability at which an area is said to differ
MOST_ROWS = 120
DETAIL = 1200  # the finest detail drawn is this fraction of the map, or about a dot at 300 dpi
LIMITS = (1.05, 1.1, 1.15, 1.25, 1.5, 2.0, 3.0, 5.0, 10.0)  # the ratios at which a scale can end


def outlines(atlas: Atlas | None) -> dict[str, Any] | None:
    """The map as plain arrays, with no more detail than a page can show."""
    if atlas is None or atlas.shapes is None:
        return None
    import shapely

    west, south, east, north = shapely.total_bounds(atlas.shapes)
    simple = shapely.simplify(atlas.shapes, max(east - west, north - south) / DETAIL)
    # Holes wind against their outer ring, so that they are left unfilled.
    polygons, area_of = shapely.get_parts(shapely.orient_polygons(simple), return_index=True)
    rings, polygon_of = shapely.get_rings(polygons, return_index=True)
    points, ring_of = shapely.get_coordinates(rings, return_index=True)
    return {
        "points": (points - [west, south]).astype(np.float32),
        "rings": ring_of,
        "owners": area_of[polygon_of[ring_of]],
    }


def parts_of(stratum: Stratum) -> list[str]:
    return list(dict.fromkeys(row["part"] for row in stratum.featured("areas")))


def common_limit(strata: Sequence[Stratum]) -> float:
    """Where the colour scale's last class begins, as a log ratio."""
    effects = [abs(row["mean"]) for stratum in strata for row in stratum.featured("areas", hidden=False)]
    widest = max(effects, default=0) * 5 / 7
    return math.log(next((limit for limit in LIMITS if math.log(limit) >= widest), LIMITS[-1]))


def standing_out(stratum: Stratum, part: str) -> dict[str, Any]:
    """Names are in alphabetical order: ranks of area effects are too uncertain to publish."""
    rows = stratum.featured("areas", part=part, hidden=False, no_patients=False)
    above, below = (
        sorted(row["name"] for row in rows if side(row["exceedance"]) >= CLEAR) for side in (float, lambda p: 1 - p)
    )
    worse, better = (above, below) if stratum.higher_is_worse(part) else (below, above)
    return {"part": part, "shown": len(rows), "worse": worse, "better": better}


def finding(stratum: Stratum, part: str) -> str:
    found = standing_out(stratum, part)
    if not found["worse"] and not found["better"]:
        return f"{capital(part)} part: no area shown differs from the average with probability {CLEAR} or more."
    worse, better = ("more observed events", "fewer") if part == "censoring" else ("a worse outcome", "a better one")
    return (
        f"{capital(part)} part: of {counted(found['shown'], 'area')} shown, {len(found['worse']) or 'none'} had "
        f"{worse} than average and {len(found['better']) or 'none'} had {better}, "
        f"with probability {CLEAR} or more."
    )


def maps(stratum: Stratum, shapes: dict[str, Any] | None, limit: float, name: str = "maps") -> Figure | None:
    atlas, parts = stratum.document.atlas, parts_of(stratum)
    if atlas is None or shapes is None or not parts:
        return None
    rows = []
    for part in parts:
        by_area = {row["area"]: row for row in stratum.featured("areas", part=part)}
        found = columns([by_area[area] for area in atlas.areas], "mean", "exceedance", "hidden", "no_patients")
        rows.append(
            {
                "titles": [
                    f"{capital(part)} part: {stratum.ratio_name(part).lower()}",
                    "Probability that the ratio is above 1",
                ],
                "limit": limit,
                "higher_is_worse": stratum.higher_is_worse(part),
                "effect": found["mean"],
                "exceedance": found["exceedance"],
                "hidden": found["hidden"] > 0,
                "empty": found["no_patients"] > 0,
            }
        )
    divided = stratum.document.study.strata is not None
    subject = f"{stratum.name}: each" if divided else "Each"
    ratios = listed(f"the {stratum.ratio_name(part).lower()}" for part in parts)
    return Figure(
        name,
        f"{subject} area against the average: {ratios}, with the probability that the ratio is above 1.",
        " ".join(["Maps of area effects.", *(finding(stratum, part) for part in parts)]),
        "cureport.report.plots.maps:maps",
        shapes | {"rows": rows, "tallest": 1.5 if divided else 2.2},
        [
            f"Each ratio compares an area with the average, for like patients, under {stratum.model}.",
            *map(partial(colour_key, stratum), parts),
            "Every chapter’s maps use the same scale." * divided,
            f"{atlas.source.rstrip('.')}." * bool(atlas.source),
        ],
        stratum.cure_warning if "cure" in parts else stratum.warning,
    )


def colour_key(stratum: Stratum, part: str) -> str:
    if part == "censoring":
        return "In the censoring part, red is more observed events. That part describes them, and corrects nothing."
    worse, better = ("fewer cured", "more") if part == "cure" else ("worse survival", "better")
    side = "above" if stratum.higher_is_worse(part) else "below"
    return f"In the {part} part, red is {worse} (a ratio {side} 1), and blue is {better}."


def as_ratio(row: Row) -> str:
    return bracketed(row, MEAN, lambda effect: format_estimate(math.exp(min(effect, 700))))


def table(stratum: Stratum) -> Table | None:
    parts = parts_of(stratum)
    by_area: dict[str, list[Row]] = {}
    for row in stratum.featured("areas"):
        by_area.setdefault(row["area"], []).append(row)
    areas, notes = list(by_area.values()), ["Areas are in order of name, and are not ranked."]
    if len(areas) > MOST_ROWS:
        doubt = {id(rows): 0.5 - max(abs(row["exceedance"] - 0.5) for row in rows) for rows in areas}
        clear = [rows for rows in areas if doubt[id(rows)] <= 1 - CLEAR and not rows[0]["no_patients"]]
        areas = sorted(clear, key=lambda rows: doubt[id(rows)])[:MOST_ROWS]
        notes.append(
            f"Of {counted(len(by_area), 'area')}, {len(clear):,} differ from the average with probability {CLEAR} "
            f"or more, and the {len(areas)} most certain are listed. Every area is in tables/areas.csv."
        )
    if not areas:
        return None
    names = [str(rows[0]["name"]) for rows in by_area.values()]
    repeated = len(set(names)) < len(names)
    rows = [
        [
            str(rows[0]["name"]) + f" ({rows[0]['area']})" * repeated + "‡" * bool(rows[0]["no_patients"]),
            *(cell for row in rows for cell in (as_ratio(row), value(row, "exceedance", chance))),
        ]
        for rows in sorted(areas, key=lambda rows: natural_order(str(rows[0]["name"])))
    ]
    if any(rows[0]["no_patients"] for rows in areas):
        notes.append("‡ No patients: the estimate comes from the model and the other areas alone.")
    header = [
        cell for part in parts for cell in (f"{capital(part)} part: {stratum.ratio_name(part).lower()}", "P(ratio > 1)")
    ]
    caption = f"Area effects under {stratum.model}, as ratios to the average area (95% credible interval)."
    return Table(caption, ["Area", *header], rows, notes, stratum.cure_warning if "cure" in parts else stratum.warning)


def natural_order(name: str) -> str:
    """So that area 2 comes before area 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold())
