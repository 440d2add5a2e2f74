"""Every stratum at once: the annual report's opening table and forest plot, and its appendix's tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cureport.report.exhibits import Figure, Table
from cureport.report.numbers import (
    ABSENT,
    MEAN,
    NOT_ESTIMABLE,
    OBSERVED,
    Row,
    capital,
    in_words,
    marked,
    marks,
    marks_explained,
    value,
)
from cureport.report.parts import hazards
from cureport.report.parts.quantities import percentages
from cureport.report.stratum import Stratum
from cureport.results.groups import AGE_STANDARDISED, OVERALL

CRUDE = "‡"


@dataclass(frozen=True)
class Line:
    """One stratum's headline results."""

    stratum: Stratum
    observed: Row | None
    model: Row | None  # weighted as `observed` is
    cure: Row | None

    @property
    def no_cure(self) -> str:
        """Why there is no cure fraction, if there is none."""
        stratum, analysis = self.stratum, self.stratum.analysis
        reasons = {
            "Too few to model": analysis.status == "too small",
            "Fit failed": analysis.status == "failed",
            "Did not converge": not analysis.converged,
            "No excess deaths": stratum.no_excess,
            "Model misfits": analysis.misfit and analysis.verdict == "model-dependent",
            capital(analysis.verdict): analysis.verdict != "supported",
            "Not modelled": not stratum.has_cure,
        }
        return next((reason for reason, holds in reasons.items() if holds), "")

    @property
    def open_range(self) -> str:
        """For under the reason, where the data bound a cure fraction that they do not establish."""
        stratum = self.stratum
        bounded = stratum.analysis.verdict == "model-dependent" and stratum.analysis.converged and not stratum.no_excess
        return f"\n({stratum.cure_range}){CRUDE * bool(stratum.standard)}" if bounded and stratum.cure_range else ""


def late_cell(stratum: Stratum) -> str:
    if not (late := hazards.late(stratum)):
        return ABSENT
    rate = f"{late['estimate']} ({late['interval']})" if late["estimate"] else "hidden"
    return f"{rate}\nfrom {late['start']}"


class Overview:
    def __init__(self, strata: Sequence[Stratum]) -> None:
        self.first, self.strata = strata[0], strata
        self.time = max(stratum.headline or 0 for stratum in strata)
        self.lines = [self.line(stratum) for stratum in strata]
        self.standardised = any(row and row["standard"] for line in self.lines for row in (line.observed, line.cure))
        when = f" at {self.first.duration(self.time)}" if self.time else ""
        self.measure = f"{'age-standardised ' if self.standardised else ''}{self.first.measure}{when}"

    def line(self, stratum: Stratum) -> Line:
        weighted = stratum.observed(AGE_STANDARDISED, self.time)
        level = AGE_STANDARDISED if weighted and not weighted["remark"] else OVERALL
        model = stratum.result("quantities", level, self.time, quantity="survival")
        cure = (stratum.result("cure", level) or stratum.result("cure")) if stratum.shows_cure else None
        return Line(stratum, stratum.observed(level, self.time), model, cure)

    def is_crude(self, row: Row | None, columns: tuple[str, ...]) -> bool:
        """Whether it is an estimate that, unlike the others, is not standardised."""
        return bool(self.standardised and row and not row["standard"] and in_words(row, columns))

    def cell(self, row: Row | None, columns: tuple[str, ...] = MEAN) -> str:
        return marked(row, columns) + (CRUDE if self.is_crude(row, columns) else "")

    def standards(self) -> str:
        """Which age standard each stratum takes. The commonest needs no list."""
        names: dict[str, list[str]] = {}
        for stratum in self.strata:
            if stratum.standard:
                names.setdefault(stratum.standard, []).append(stratum.name)
        usual, *others = sorted(names, key=lambda standard: -len(names[standard]))
        exceptions = "".join(f"{standard} for {'; '.join(names[standard])}. " for standard in others)
        return f"Age standard: {exceptions}{usual}{' for the rest' if others else ''}."

    def table(self) -> Table:
        rows = [
            [
                line.stratum.name,
                *(value(line.stratum.totals, name) for name in ("patients", "events")),
                self.cell(line.observed, OBSERVED),
                self.cell(line.model) + ("§" if line.model and line.stratum.warning else ""),
                (line.no_cure + line.open_range) or self.cell(line.cure),
            ]
            for line in self.lines
        ]
        cells = " ".join(cell for row in rows for cell in row[1:])
        notes = [
            f"The {self.first.estimator} estimate uses no model.",
            "A cure fraction is given only where follow-up supports one and the model fits.",
            "A range under a reason is what the data leave open." * any(line.open_range for line in self.lines),
            self.standards() if self.standardised else "",
            f"{CRUDE} Not age-standardised: a range, too few patients in an age group, or no age in the cure part."
            if CRUDE in cells
            else "",
            *marks_explained(rows),
        ]
        cure = "Cure fraction" + (",\nage-standardised" if self.standardised else "")
        return Table(
            f"Cases, {self.first.events}, {self.measure}, and cure: % (95% interval).",
            [
                "Group",
                "Cases",
                capital(self.first.events),
                f"Survival:\n{self.first.estimator}",
                "Survival:\nmodel",
                cure,
            ],
            rows,
            notes,
            "§ The model did not converge. Do not rely on it." if "§" in cells else "",
        )

    def forest(self) -> Figure | None:
        """A model's survival is drawn only where the data bear it out."""
        lines = [line for line in self.lines if in_words(line.observed, OBSERVED) or line.stratum.fitted]
        observed = percentages([line.observed for line in lines], OBSERVED)
        models = percentages(
            [line.model if line.model and not (line.stratum.warning or marks(line.model)) else None for line in lines]
        )
        if not np.isfinite([observed, models]).any():
            return None
        survival = [{"label": self.first.estimator, "values": observed}, {"label": "Model", "values": models}]
        absent = [marked(line.observed, OBSERVED) for line in lines]
        panels = [
            {
                "title": f"Survival at {self.first.duration(self.time)}",
                "label": "%",
                "series": survival,
                "limits": (0, np.fmax.reduce(observed, axis=None, initial=100) + 1),
                "remarks": [text if text == NOT_ESTIMABLE else "" for text in absent],
            },
            {
                "title": "Cure fraction",
                "label": "%",
                "series": [{"values": percentages([line.cure for line in lines])}],
                "limits": (0, 101),
                "remarks": [line.no_cure for line in lines],
            },
        ]
        crude = [self.is_crude(line.observed, OBSERVED) or self.is_crude(line.cure, MEAN) for line in lines]
        labels = [line.stratum.name + (CRUDE if each else "") for line, each in zip(lines, crude, strict=True)]
        said = (
            f"{line.stratum.name}, {words['estimate']}"
            for line in lines
            if (words := in_words(line.observed, OBSERVED))
        )
        return Figure(
            "overview",
            f"{capital(self.measure)}, and the cure fraction where follow-up supports one, with 95% intervals.",
            f"Forest plot. The {self.first.estimator} estimates are: {'; '.join(said) or 'not shown'}.",
            "cureport.report.plots.forest:forest",
            {"labels": labels, "panels": panels},
            [
                "The model’s survival is left out where it is extrapolated, misses the data or did not converge.",
                f"{CRUDE} Not all age-standardised: the table says which." if any(crude) else "",
            ],
        )

    def facts(self) -> dict[str, Any]:
        ranked = sorted(
            (line.observed["survival"], line.stratum.name, words)
            for line in self.lines
            if line.observed
            and (words := in_words(line.observed, OBSERVED))
            and not self.is_crude(line.observed, OBSERVED)
        )
        return {
            "measure": self.measure,
            "standardised": self.standardised,
            "ranked": len(ranked),
            "ends": [{"name": name, **words} for _, name, words in ranked[:1] + ranked[1:][-1:]],
            "cured": [{"name": line.stratum.name, **words} for line in self.lines if (words := in_words(line.cure))],
        }

    def verdicts(self) -> Table | None:
        rows = [
            [
                stratum.name,
                stratum.duration(stratum.follow_up_end),
                late_cell(stratum),
                capital(stratum.analysis.verdict),
                " ".join(stratum.analysis.reasons),
            ]
            for stratum in (line.stratum for line in self.lines)
            if stratum.fitted
        ]
        header = ("Group", "Follow-up", "Late hazard, a year", "Verdict", "Reasons")
        notes = ["The late hazard, with its 95% credible interval, is from a spline that does not assume cure."]
        return Table("Whether follow-up can show cure.", header, rows, notes, text_columns=5) if rows else None

    def sizes(self) -> Table:
        rows = []
        for stratum in (line.stratum for line in self.lines):
            totals = [value(stratum.totals, name) for name in ("patients", "analysed", "events")]
            totals.append(value(stratum.totals, "expected_events", stratum.expected_style))
            rows.append([stratum.name, value(stratum.row("cohort"), "remaining"), *totals])
        header = ["Group", "Records", "Eligible", "In the models", "Events", "Expected deaths"]
        if expected := any(row[-1] != ABSENT for row in rows):
            notes = ["Expected deaths are those of people of the same age in the life table, over the same follow-up."]
        else:
            header, rows, notes = header[:-1], [row[:-1] for row in rows], []
        caption = "Each group’s patients" + ", and their deaths against those expected" * expected + "."
        return Table(
            caption,
            header,
            rows,
            ["Events are among the eligible. Each group’s own selection steps are in tables/cohort.csv.", *notes],
        )
