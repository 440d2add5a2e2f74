"""Maps of area effects, each beside the probability that the effect is above the average."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch, Rectangle
from matplotlib.path import Path
from numpy.typing import NDArray

from cureport.report.plots.canvas import GREY, WIDTH, overlay, sheet, wrapped, write

# ColorBrewer's red-yellow-blue, which is safe for colour-blind readers. Blue is always the better outcome.
EFFECT_COLOURS = ("#4575b4", "#91bfdb", "#e0f3f8", "#ffffdf", "#fee090", "#fc8d59", "#d73027")
CHANCE_COLOURS = ("#4575b4", "#abd9e9", "#ffffdf", "#fdae61", "#d73027")
CHANCE_BREAKS = (0.05, 0.2, 0.8, 0.95)
MARKS: dict[str, Any] = {
    "Hidden": {"facecolor": "#bdbdbd"},
    "No patients": {"facecolor": "white", "hatch": "//////", "hatch_linewidth": 0.35},
}
MAP_WIDTH = 3.05
MANY_AREAS = 500  # more than this are drawn as pixels even in the vector file, to keep it small


def maps(
    points: NDArray[np.float32], rings: NDArray[np.int64], owners: NDArray[np.int64], rows: list[Any], tallest: float
) -> Figure:
    """`points` are the outlines, `rings` says which ring each is on, and `owners` which area.

    A row has `titles`, the scale's `limit`, whether `higher_is_worse`, and for each area its `effect` (a log ratio),
    `exceedance`, and whether it is `hidden` or `empty`.
    """
    extent = np.ptp(points, axis=0)
    scale = min(MAP_WIDTH / extent[0], tallest / extent[1])
    outline = (points - [points[:, 0].min(), points[:, 1].max()]) * [scale, -scale]
    width, height = extent * scale
    codes = np.where(np.diff(rings, prepend=-1), Path.MOVETO, Path.LINETO)
    marked = [name for name, key in zip(MARKS, ("hidden", "empty"), strict=True) if any(row[key].any() for row in rows)]
    figure = sheet(0.15 + len(rows) * (height + 0.8) + 0.2 * bool(marked))
    axes = overlay(figure)
    many = len(rows[0]["effect"]) > MANY_AREAS
    axes.set_rasterization_zorder(0 if many else None)
    border: Any = {"edgecolor": GREY, "linewidth": 0.06 if many else 0.25, "zorder": -1}
    for index, row in enumerate(rows):
        top = 0.15 + index * (height + 0.8)
        breaks = row["limit"] * np.linspace(-1, 1, len(EFFECT_COLOURS) - 1)
        scales = (
            (row["effect"], breaks, np.exp(breaks), EFFECT_COLOURS),
            (row["exceedance"], CHANCE_BREAKS, CHANCE_BREAKS, CHANCE_COLOURS),
        )
        for column, (values, cuts, shown, palette) in enumerate(scales):
            middle = (column + 0.5) * WIDTH / 2
            colours = palette if row["higher_is_worse"] else palette[::-1]
            classes = np.where(np.isnan(values) | row["empty"], -1, np.digitize(values, cuts))
            fills = [(classes == level, {"facecolor": colour}) for level, colour in enumerate(colours)]
            fills += [(row["hidden"], MARKS["Hidden"]), (row["empty"], MARKS["No patients"])]
            for areas, fill in fills:
                if (drawn := areas[owners]).any():
                    path = Path(outline[drawn] + [middle - width / 2, top + 0.36], codes[drawn])
                    axes.add_artist(PathPatch(path, **border, **fill))
            title = wrapped(row["titles"][column], 46, 2)
            write(figure, column * WIDTH / 2 + 0.05, top + 0.03, title, weight="bold", size=8, va="top")
            draw_scale(figure, axes, middle, top + height + 0.45, colours, shown)
    for index, name in enumerate(marked):
        left, top = 0.3 + index * 0.9, figure.get_figheight() - 0.18
        axes.add_artist(Rectangle((left, top), 0.2, 0.11, edgecolor=GREY, linewidth=0.3, **MARKS[name]))
        write(figure, left + 0.25, top + 0.06, name, size=7)
    return figure


def draw_scale(figure: Figure, axes: Axes, middle: float, top: float, colours: tuple[str, ...], breaks: Any) -> None:
    step = 2.6 / len(colours)
    for index, colour in enumerate(colours):
        left = middle - 1.3 + index * step
        axes.add_artist(Rectangle((left, top), step, 0.1, facecolor=colour, edgecolor=GREY, linewidth=0.3))
        if index:
            write(figure, left, top + 0.19, f"{breaks[index - 1]:.2f}", ha="center", size=6.5)
