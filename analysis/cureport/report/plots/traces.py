"""Each chain's draws, in order."""

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from cureport.report.plots.canvas import COLOURS, GREY, WIDTH, overlay, sheet, wrapped, write

COLUMNS, PITCH, HEIGHT = 3, 0.78, 0.42


def traces(labels: list[str], values: NDArray[np.float64]) -> Figure:
    """`values` is (chain, draw, parameter). All are drawn on one pair of axes, which is several times faster."""
    chains, draws, _ = values.shape
    figure = sheet(0.2 + PITCH * -(-len(labels) // COLUMNS))
    axes = overlay(figure)
    rows, columns = np.divmod(np.arange(len(labels)), COLUMNS)
    lefts, tops = 0.42 + columns * WIDTH / COLUMNS, 0.47 + rows * PITCH
    low, high = values.min(axis=(0, 1)), values.max(axis=(0, 1))
    across = lefts + np.linspace(0, WIDTH / COLUMNS - 0.5, draws)[:, None]
    down = tops + HEIGHT * (high - values) / np.where(high > low, high - low, 1)
    gap = np.full((1, len(labels)), np.nan)
    for chain in range(chains):
        line = (np.vstack([part, gap]).T.ravel() for part in (across, down[chain]))
        axes.plot(*line, color=COLOURS[chain % len(COLOURS)], linewidth=0.35, alpha=0.75)
    for label, left, top, least, most in zip(labels, lefts, tops, low, high, strict=True):
        write(figure, left, top - 0.04, wrapped(label, 34, 2), size=6.5, va="bottom")
        write(figure, left - 0.03, top + 0.04, f"{most:.3g}", size=5.5, ha="right", color=GREY)
        write(figure, left - 0.03, top + HEIGHT - 0.04, f"{least:.3g}", size=5.5, ha="right", color=GREY)
    return figure
