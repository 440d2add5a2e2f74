"""The flow of records, from those read to those analysed."""

from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from cureport.report.plots.canvas import GREY, LINE, overlay, sheet, wrapped, write

LEFT, BOX_WIDTH, GAP = 0.6, 3.9, 0.2


def flow(steps: list[tuple[str, str, str]]) -> Figure:
    """Each step is its label, how many remain, and how many it removed."""
    labels = [wrapped(label, 52, 8) for label, _, _ in steps]
    heights = [0.1 + LINE * (1 + label.count("\n")) for label in labels]
    figure = sheet(sum(heights) + GAP * len(steps))
    axes, top = overlay(figure), 0.17
    middle = LEFT + BOX_WIDTH / 2
    for index, (label, height, (_, remaining, removed)) in enumerate(zip(labels, heights, steps, strict=True)):
        fill = "#dfeaf4" if index in (0, len(steps) - 1) else "white"
        axes.add_patch(Rectangle((LEFT, top), BOX_WIDTH, height, facecolor=fill, edgecolor=GREY, linewidth=0.6))
        write(figure, LEFT + 0.08, top + height / 2, label)
        write(figure, LEFT + BOX_WIDTH - 0.08, top + height / 2, remaining, ha="right", weight="bold")
        if index:
            line = {"color": GREY, "linewidth": 0.6, "markersize": 3, "markevery": [1]}
            axes.plot([middle, middle], [top - GAP, top - 0.03], marker="v", **line)  # type: ignore[arg-type]
            if removed:
                axes.plot([middle, LEFT + BOX_WIDTH + 0.2], [top - GAP * 0.6] * 2, marker=">", **line)  # type: ignore[arg-type]
                write(figure, LEFT + BOX_WIDTH + 0.28, top - GAP * 0.6, removed)
        top += height + GAP
    return figure
