"""Every stratum at once: the annual report's opening table and forest plot, and its appendix's tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cureport.report.exhibits import Figure, Table
from cureport.report.numbers import ABSENT, MEAN, OBSERVED, Row, bracketed, capital, in_words, percent, tenths, value
from cureport.report.parts.quantities import EXTRAPOLATED, percentages
from cureport.report.stratum import Stratum
from cureport.results.groups import AGE_STANDARDISED, OVERALL


@dataclass(frozen=True)
class Line:
    """One stratum's headline results."""

    stratum: Stratum
    model: Row | None
    observed: Row | None
    cure: Row | None
    standardised: bool

    @property
    def no_cure(self) -> str:
        """Why there is no cure fraction, if there is none."""
        stratum = self.stratum
        reasons = {
            "Too few to model": stratum.analysis.status == "too small",
            "Fit failed": stratum.analysis.status == "failed",
            "Did not converge": not stratum.analysis.converged,
            "No excess deaths": stratum.no_excess,
            capital(stratum.analysis.verdict): stratum.analysis.verdict != "supported",
            "Not modelled": not stratum.has_cure,
        }
        return next((reason for reason, holds in reasons.items() if holds), "")


class Overview:
    def __init__(self, strata: Sequence[Stratum]) -> None:
        self.first = strata[0]
        self.time = max((stratum.headline or 0 for stratum in strata), default=0) or None
        self.standardised = any(AGE_STANDARDISED in stratum.whole for stratum in strata)
        self.lines = [self.line(stratum) for stratum in strata]
        when = f" at {self.first.duration(self.time)}" if self.time else ""
        self.measure = f"{'age-standardised ' * self.standardised}{self.first.measure}{when}"

    def line(self, stratum: Stratum) -> Line:
        level = AGE_STANDARDISED if AGE_STANDARDISED in stratum.whole else OVERALL
        model = stratum.result("quantities", level, self.time, quantity="survival") if self.time else None
        observed = stratum.observed(level, self.time) if self.time else None
        cure = stratum.result("cure", level) if stratum.shows_cure else None
        return Line(stratum, model, observed, cure, level == AGE_STANDARDISED)

    def table(self) -> Table:
        rows, marks = [], set()
        for line in self.lines:
            stratum, model = line.stratum, bracketed(line.model, MEAN, percent)
            crude = "‡" * (self.standardised and not line.standardised and bool(line.model or line.observed))
            flags = "†" * bool(line.model and line.model["extrapolated"]) + "§" * bool(stratum.warning)
            marks |= set(crude + flags)
            counts = (value(stratum.totals, name) for name in ("patients", "events"))
            cure = line.no_cure or bracketed(line.cure, MEAN, percent)
            rows.append(
                [stratum.name + crude, *counts, model + flags, bracketed(line.observed, OBSERVED, percent), cure]
            )
        events = "Events" if self.first.document.study.data.event_label else "Deaths"
        notes = [
            f"The {self.first.estimator} estimate uses no model.",
            "A cure fraction is given only where follow-up supports one.",
            "Survival and cure use the International Cancer Survival Standard’s age weights." * self.standardised,
            EXTRAPOLATED * ("†" in marks),
            "‡ Not age-standardised." * ("‡" in marks),
        ]
        return Table(
            f"Cases, {events.lower()}, {self.measure}, and cure: % (95% interval).",
            ["Group", "Cases", events, "Survival:\nmodel", f"Survival:\n{self.first.estimator}", "Cure fraction"],
            rows,
            notes,
            "§ The model did not converge. Do not rely on it." * ("§" in marks),
        )

    def forest(self) -> Figure | None:
        lines = [line for line in self.lines if line.model or line.observed]
        if not lines:
            return None
        models = percentages([None if line.stratum.warning else line.model for line in lines])
        observed = percentages([line.observed for line in lines], OBSERVED)
        top = max(100.0, *observed[observed > 0])
        survival = [{"label": "Model", "values": models}, {"label": self.first.estimator, "values": observed}]
        cure = [{"values": percentages([line.cure for line in lines])}]
        panels = [
            {
                "title": f"Survival at {self.first.duration(self.time or 0)}",
                "label": "%",
                "series": survival,
                "limits": (0, top + 1),
            },
            {
                "title": "Cure fraction",
                "label": "%",
                "series": cure,
                "limits": (0, 101),
                "remarks": [line.no_cure for line in lines],
            },
        ]
        said = (
            f"{line.stratum.name}, {words['estimate']}"
            for line in lines
            if not line.stratum.warning and (words := in_words(line.model))
        )
        return Figure(
            "overview",
            f"{capital(self.measure)}, and the cure fraction where follow-up supports one, with 95% intervals.",
            f"Forest plot. The model’s survival is: {'; '.join(said) or 'not shown'}.",
            "cureport.report.plots.forest:forest",
            {"labels": [line.stratum.name for line in lines], "panels": panels},
        )

    def facts(self) -> dict[str, Any]:
        sound = [line for line in self.lines if line.stratum.analysis.converged]
        ranked = sorted(
            (line for line in sound if in_words(line.model) and line.model and not line.model["extrapolated"]),
            key=lambda line: (line.model or {})["mean"],
        )
        ends = [{"name": line.stratum.name, **(in_words(line.model) or {})} for line in ranked[:1] + ranked[1:][-1:]]
        cured = [{"name": line.stratum.name, **words} for line in sound if (words := in_words(line.cure))]
        return {"measure": self.measure, "standardised": self.standardised, "ends": ends, "cured": cured}

    def verdicts(self) -> Table | None:
        rows = [
            [
                stratum.name,
                stratum.duration(stratum.follow_up_end),
                capital(stratum.analysis.verdict),
                " ".join(stratum.analysis.reasons),
            ]
            for stratum in (line.stratum for line in self.lines)
            if stratum.fitted
        ]
        header = ("Group", "Follow-up", "Verdict", "Reasons")
        notes = ["The screening fits behind each verdict are in tables/follow_up.csv."]
        return Table("Whether follow-up can show cure.", header, rows, notes, text_columns=4) if rows else None

    def sizes(self) -> Table:
        rows = []
        for stratum in (line.stratum for line in self.lines):
            totals = [value(stratum.totals, name) for name in ("patients", "events")]
            totals.append(value(stratum.totals, "expected_events", tenths))
            rows.append([stratum.name, value(stratum.row("cohort"), "remaining"), *totals])
        header = ["Group", "Records", "Analysed", "Events", "Expected deaths"]
        if expected := any(row[-1] != ABSENT for row in rows):
            notes = ["Expected deaths are those of people of the same age in the life table, over the same follow-up."]
        else:
            header, rows, notes = header[:-1], [row[:-1] for row in rows], []
        caption = "Each group’s patients" + ", and their deaths against those expected" * expected + "."
        return Table(caption, header, rows, ["Each group’s own selection steps are in tables/cohort.csv.", *notes])
