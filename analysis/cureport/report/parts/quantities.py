"""Survival and cure, for all patients and by group."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from cureport.report.exhibits import Figure, Heading, Indented, Table
from cureport.report.numbers import (
    ABSENT,
    HIDDEN,
    MEAN,
    OBSERVED,
    Row,
    bracketed,
    capital,
    in_words,
    listed,
    percent,
    points,
    precise,
    tenths,
    value,
)
from cureport.report.stratum import Level, Stratum, columns
from cureport.results.groups import OVERALL
from cureport.study.schema import Part

type Columns = dict[str, Callable[[Level], str]]  # by heading

STANDARDISED = (
    "For a covariate of the model, the model’s figures are standardised: all patients are given that level, so that "
    "groups differ in nothing else."
)
EXTRAPOLATED = "† Extrapolated beyond follow-up."


def levels(stratum: Stratum) -> list[tuple[str, Level | None]]:
    """The label of each row, and its level. A heading has none."""
    found: list[tuple[str, Level | None]] = [(label, level) for level, label in stratum.whole.items()]
    for variable, its in stratum.groups.items():
        found += [(Heading(stratum.label(variable)), None), *((Indented(level), (variable, level)) for level in its)]
    return found


def by_group(stratum: Stratum, caption: str, cells: Columns, notes: list[str], warning: str) -> Table:
    rows = [[label, *(cell(level) for cell in cells.values() if level)] for label, level in levels(stratum)]
    daggers = any("†" in text for row in (cells, *(row[1:] for row in rows)) for text in row)
    notes = [*notes, STANDARDISED * bool(stratum.groups), EXTRAPOLATED * daggers]
    return Table(caption, ["Group", *cells], rows, notes, warning)


def when(stratum: Stratum, time: float) -> str:
    return stratum.duration(time) + "†" * (time > stratum.follow_up_end)


def share(stratum: Stratum, quantity: str, time: float) -> Callable[[Level], str]:
    return lambda level: bracketed(stratum.result("quantities", level, time, quantity=quantity), style=percent)


def cure_fraction(stratum: Stratum) -> Callable[[Level], str]:
    return lambda level: bracketed(stratum.result("cure", level), style=percent)


def observed(stratum: Stratum, time: float) -> Callable[[Level], str]:
    return lambda level: bracketed(stratum.observed(level, time), OBSERVED, percent)


def difference(stratum: Stratum, quantity: str, time: float | None = None) -> Callable[[Level], str]:
    def cell(level: Level) -> str:
        if level in stratum.whole:
            return ""
        row = stratum.result("changes", level, time, quantity=quantity)
        if row is None:
            return "Reference"
        # A variable that is not in this part of the model makes no difference by assumption, which is no finding.
        return "Assumed none" if row["upper"] - row["lower"] < 1e-9 else bracketed(row, style=points)

    return cell


def cure_varies(stratum: Stratum) -> bool:
    return stratum.has_cure and stratum.methods.model.cure != Part()


def observed_note(stratum: Stratum) -> str:
    given = f", given survival to {stratum.duration(stratum.entry)}" if stratum.entry else ""
    return f"{stratum.estimator} estimates are of each group’s own patients{given}, with confidence intervals."


def survival(stratum: Stratum) -> Table | None:
    if not stratum.milestones:
        return None
    cells: Columns = {f"At {when(stratum, t)}": share(stratum, "survival", t) for t in stratum.milestones}
    notes = []
    if (time := stratum.headline) is not None:
        cells[f"{stratum.estimator}\nat {stratum.duration(time)}"] = observed(stratum, time)
        notes.append(observed_note(stratum))
    caption = f"{capital(stratum.measure)} under {stratum.model}: % (95% credible interval)."
    return by_group(stratum, caption, cells, notes, stratum.warning)


def differences(stratum: Stratum) -> Table | None:
    cells: Columns = {}
    if (time := stratum.headline) is not None:
        cells[f"Survival at {stratum.duration(time)}"] = difference(stratum, "survival", time)
    if cure_varies(stratum):
        cells["Cure fraction"] = difference(stratum, "cure_fraction")
    if not cells or not stratum.featured("changes"):
        return None
    caption = f"Differences in {stratum.measure} between groups: percentage points (95% credible interval)."
    warning = stratum.cure_warning if cure_varies(stratum) else stratum.warning
    table = by_group(stratum, caption, cells, [], warning)
    return replace(table, rows=table.rows[len(stratum.whole) :])


def cure(stratum: Stratum) -> Table | None:
    if not stratum.has_cure:
        return None
    cells: Columns = {"Cure fraction": cure_fraction(stratum)}
    for time in stratum.milestones:
        cells[f"Cured, of survivors to {when(stratum, time)}"] = share(stratum, "cure_given_survival", time)
    caption = f"Cure under {stratum.model}, in terms of {stratum.measure}: % (95% credible interval)."
    assumption = "The model assumes one cure fraction for all patients." * (not cure_varies(stratum))
    return by_group(stratum, caption, cells, [assumption], stratum.cure_warning)


def times(stratum: Stratum) -> Table | None:
    restricted = stratum.result("quantities", quantity="restricted_mean")
    if restricted is None:
        return None

    def length(time: float) -> str:
        shown = stratum.shown(time)
        return ">999" if stratum.unit == "years" and shown > 999 else tenths(shown) if shown >= 10 else precise(shown)

    def column(quantity: str) -> Callable[[Level], str]:
        def cell(level: Level) -> str:
            row = stratum.result("quantities", level, quantity=quantity)
            centre, lower, upper = (value(row, name, length) for name in ("centre", "lower", "upper"))
            if row is None or centre == HIDDEN:
                return centre
            if centre == ABSENT:
                return "not reached"
            return f"{centre}{'†' * bool(row['extrapolated'])} ({lower}, {'∞' if upper == ABSENT else upper})"

        return cell

    names = {
        f"Mean survival within {stratum.duration(restricted['time'])}": "restricted_mean",
        "Median survival": "median",
    }
    if stratum.has_cure:
        names |= {"Median survival of the uncured": "median_uncured", "Time to cure": "time_to_cure"}
    notes = [
        "The restricted mean is a posterior mean, and the other times are posterior medians.",
        "Time to cure is when 95% of survivors are cured. The median is not reached where half or more are cured."
        * stratum.has_cure,
    ]
    caption = f"Times under {stratum.model}, in terms of {stratum.measure}: {stratum.unit} (95% interval)."
    return by_group(
        stratum, caption, {title: column(name) for title, name in names.items()}, notes, stratum.cure_warning
    )


def chapter_table(stratum: Stratum) -> Table | None:
    """A stratum's one table in the annual report, which gives a cure fraction only where follow-up supports one."""
    if (time := stratum.headline) is None:
        return None
    cells: Columns = {"Model": share(stratum, "survival", time), stratum.estimator: observed(stratum, time)}
    if stratum.groups:
        cells["Model’s difference"] = difference(stratum, "survival", time)
    if stratum.shows_cure:
        cells["Cure fraction"] = cure_fraction(stratum)
    caption = f"{stratum.name}: {stratum.measure} at {stratum.duration(time)}, % or points (95% interval)."
    return by_group(stratum, caption, cells, [observed_note(stratum)], stratum.warning)


def percentages(rows: list[Row | None], names: tuple[str, ...] = MEAN) -> np.ndarray:
    """Rows of estimate, lower and upper, for a forest plot."""
    found = columns([row or dict.fromkeys(names, np.nan) for row in rows], *names)
    return 100 * np.column_stack(list(found.values()))


def forest(stratum: Stratum) -> Figure | None:
    rows, results = levels(stratum), {}
    if (time := stratum.headline) is not None:
        found = [level and stratum.result("quantities", level, time, quantity="survival") for _, level in rows]
        results[f"Survival at {stratum.duration(time)}"] = found
    if cure_varies(stratum):
        title = "Cure fraction" + " (extrapolated)" * (stratum.analysis.verdict == "not supported")
        results[title] = [level and stratum.result("cure", level) for _, level in rows]
    if not results or not stratum.groups:
        return None
    panels = [
        {
            "title": title,
            "label": "%",
            "series": [{"values": percentages(found)}],
            "guide": float(percentages(found)[0, 0]),
            "remarks": [HIDDEN if row and row["hidden"] else "" for row in found],
        }
        for title, found in results.items()
    ]
    overall = [f"{title} is {words['estimate']} overall." for title, f in results.items() if (words := in_words(f[0]))]
    return Figure(
        "groups",
        f"{capital(listed(title.lower() for title in results))} by group, in terms of {stratum.measure}, with 95% "
        "credible intervals. The vertical line is for all patients.",
        " ".join(["Forest plot by group.", *overall, "The tables of this section give every value."]),
        "cureport.report.plots.forest:forest",
        {
            "labels": [str(label) for label, _ in rows],
            "panels": panels,
            "headings": [
                index for index, (_, level) in enumerate(rows) if level in (None, OVERALL) or level in stratum.whole
            ],
        },
        [STANDARDISED],
        stratum.cure_warning if cure_varies(stratum) else stratum.warning,
    )
