"""What every figure shares. Figures are laid out by hand, in inches: a layout engine would double the time."""

import textwrap
import warnings
from collections.abc import Callable
from io import BytesIO
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from cureport.report.markup import one_line

WIDTH = 6.5  # the width of the page's text
LINE = 0.145  # the height of a line of type
INK, GREY, ALARM = "#1a1a1a", "#666c75", "#9a3412"
# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
MARKERS = "os^Dv<>P"
STYLE: Any = {
    "font.size": 7.5,
    "text.parse_math": False,
    "text.hinting": "no_hinting",
    "svg.hashsalt": "cureport",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "lines.linewidth": 1.2,
}


def files(plot: Callable[[], Figure], synthetic: bool) -> dict[str, bytes]:
    """A figure as SVG and as PNG at 300 dpi. The user's own matplotlib settings play no part."""
    with mpl.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        mpl.rcdefaults()
        mpl.rcParams.update(STYLE)
        figure = plot()
        if synthetic:
            write(figure, WIDTH - 0.02, 0.07, "Synthetic data", color=ALARM, ha="right", weight="bold", size=7)
        vector, pixels = BytesIO(), BytesIO()
        figure.set_dpi(300)
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
        picture = Image.frombuffer("RGBA", canvas.get_width_height(), canvas.buffer_rgba()).convert("RGB")
        picture.save(pixels, "PNG", dpi=(300, 300), compress_level=2)
        figure.set_dpi(72)
        figure.savefig(vector, format="svg", dpi=200, metadata={"Date": None, "Creator": None})
    return {"svg": vector.getvalue(), "png": pixels.getvalue()}


def sheet(height: float) -> Figure:
    """A figure whose top 0.15 inches are kept for the label of synthetic data."""
    return Figure((WIDTH, height))


def place(figure: Figure, left: float, top: float, width: float, height: float) -> Axes:
    tall = figure.get_figheight()
    axes = figure.add_axes((left / WIDTH, 1 - (top + height) / tall, width / WIDTH, height / tall))
    # Fixed positions spare matplotlib from measuring every tick to place a label or a title.
    axes.set_title("", y=1)
    axes.xaxis.set_label_coords(0.5, -0.24 / height)
    axes.yaxis.set_label_coords(-0.36 / width, 0.5)
    return axes


def overlay(figure: Figure) -> Axes:
    """Bare axes over the whole figure, in inches from its top left."""
    height = figure.get_figheight()
    axes = place(figure, 0, 0, WIDTH, height)
    axes.set_axis_off()
    axes.set(xlim=(0, WIDTH), ylim=(height, 0))
    return axes


def write(figure: Figure, left: float, top: float, text: str, va: str = "center", **style: Any) -> None:
    figure.text(left / WIDTH, 1 - top / figure.get_figheight(), text, va=va, **style)


def wrapped(text: str, letters: int, lines: int = 1) -> str:
    """Text within a box. The tables always give a label in full."""
    pieces = textwrap.wrap(one_line(text), letters)
    return "\n".join(pieces[:lines]) + ("…" if len(pieces) > lines else "")
