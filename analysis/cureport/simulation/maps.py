"""Maps of true and recovered area effects, on one scale."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from numpy.typing import NDArray

from cureport.report.plots.canvas import GREY, WIDTH, overlay, sheet, wrapped, write
from cureport.report.plots.maps import EFFECT_COLOURS, MANY_AREAS, draw_scale


def maps(points: NDArray[np.float32], rings: NDArray[np.int64], owners: NDArray[np.int64], rows: list[Any]) -> Figure:
    """Outlines are as in the report's own maps. A row is a list of panels, each with a `title` and an `effect`."""
    pitch, extent = WIDTH / max(map(len, rows)), np.ptp(points, axis=0)
    scale = min((pitch - 0.15) / extent[0], min(2.4, 6 / len(rows)) / extent[1])
    outline = (points - [points[:, 0].min(), points[:, 1].max()]) * [scale, -scale]
    height = extent[1] * scale + 0.35
    codes = np.where(np.diff(rings, prepend=-1), Path.MOVETO, Path.LINETO)
    effects = np.array([panel["effect"] for row in rows for panel in row])
    limit = float(f"{np.abs(effects).max() * 5 / 7:.1g}")
    breaks = limit * np.linspace(-1, 1, len(EFFECT_COLOURS) - 1)
    figure = sheet(0.15 + len(rows) * height + 0.35)
    axes, many = overlay(figure), effects.shape[1] > MANY_AREAS
    axes.set_rasterization_zorder(0 if many else None)
    border: Any = {"edgecolor": GREY, "linewidth": 0.06 if many else 0.25, "zorder": -1}
    for down, row in enumerate(rows):
        for across, panel in enumerate(row):
            left, top = across * pitch + 0.05, 0.15 + down * height
            write(figure, left, top + 0.1, wrapped(panel["title"], int(14 * pitch)), weight="bold", size=8)
            classes = np.digitize(panel["effect"], breaks)[owners]
            for level in np.unique(classes):
                path = Path(outline[classes == level] + [left, top + 0.23], codes[classes == level])
                axes.add_artist(PathPatch(path, facecolor=EFFECT_COLOURS[level], **border))
    draw_scale(figure, axes, WIDTH / 2, 0.18 + len(rows) * height, EFFECT_COLOURS, breaks)
    return figure
