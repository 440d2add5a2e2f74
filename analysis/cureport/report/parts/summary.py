"""The facts that a stratum's plain-language summary is written from."""

from typing import Any

import numpy as np

from cureport.report.numbers import MEAN, OBSERVED, Row, in_words, percent, points, tenths, value
from cureport.report.parts import areas, checks, models
from cureport.report.stratum import Stratum, columns
from cureport.results.groups import AGE_STANDARDISED, OVERALL

MOST_CONTRASTS = 4


def facts(stratum: Stratum) -> dict[str, Any]:
    analysis, totals = stratum.analysis, stratum.totals
    low, high = analysis.cure_range or (np.nan, np.nan)
    return {
        "name": stratum.name,
        "status": analysis.status,
        "patients": value(totals, "patients"),
        "events": value(totals, "events"),
        "expected": value(totals, "expected_events", tenths) if totals["expected_events"] > 0 else None,
        "no_excess": stratum.no_excess,
        "endpoint": totals["endpoint"],
        "event": stratum.event,
        "measure": stratum.measure,
        "estimator": stratum.estimator,
        "follow_up": stratum.duration(stratum.follow_up_end),
        "notes": [*stratum.document.notes.get(stratum.name, ())],
        "counted": [(row["label"], value(row, "n")) for row in stratum.rows("counted") if value(row, "n") != "0"],
        "model": stratum.model,
        "model_summary": stratum.methods.summary if stratum.fitted else None,
        "models": len(analysis.methods),
        "converged": analysis.converged,
        "choice": analysis.choice,
        "verdict": analysis.verdict,
        "reasons": analysis.reasons,
        "shows_cure": stratum.shows_cure,
        "cure": in_words(stratum.result("cure")) if stratum.has_cure else None,
        "cure_range": f"{percent(low)}% to {percent(high)}%" if low <= high else None,
        "cure_by_priors": cure_by_priors(stratum),
        "survival": headline(stratum),
        "contrasts": contrasts(stratum),
        "trends": trends(stratum),
        "misfit": checks.misfit(stratum),
        "period": last_period(stratum),
        "areas": [areas.standing_out(stratum, part) for part in areas.parts_of(stratum) if part != "censoring"],
    } | models.problems(stratum)


def headline(stratum: Stratum) -> dict[str, Any] | None:
    """Survival at the last milestone inside follow-up or, if it reaches none, at its end."""
    time = stratum.headline
    if time is None:
        time, rows = stratum.follow_up_end, stratum.featured("curves", curve="survival", variable=OVERALL[0])
        curve = columns(rows, "time", *MEAN)
        row: Row | None = (
            {name: np.interp(time, curve["time"], curve[name]) for name in MEAN} if rows and time else None
        )
    else:
        row = stratum.result("quantities", OVERALL, time, quantity="survival")
    if (words := in_words(row)) is None:
        return None
    return words | {
        "time": stratum.duration(time),
        "observed": None if stratum.entry else in_words(stratum.observed(OVERALL, time), OBSERVED),
        "standardised": in_words(stratum.result("quantities", AGE_STANDARDISED, time, quantity="survival")),
    }


def changes(stratum: Stratum) -> list[Row]:
    return stratum.featured("changes", quantity="survival", time=stratum.headline, hidden=False)


def contrast(stratum: Stratum, row: Row) -> dict[str, Any]:
    sign = 1 if row["mean"] > 0 else -1
    least, most = (points(bound).lstrip("+") for bound in sorted((sign * row["lower"], sign * row["upper"])))
    return {
        "variable": stratum.label(row["variable"]),
        "level": row["level"],
        "reference": row["reference"],
        "size": points(abs(row["mean"])).lstrip("+"),
        "direction": "higher" if sign > 0 else "lower",
        "interval": f"{least} to {most}",
        "distinct": row["lower"] > 0 or row["upper"] < 0,
    }


def period_of(stratum: Stratum) -> str | None:
    strata = stratum.document.study.strata
    return strata.period if strata else None


def contrasts(stratum: Stratum) -> list[dict[str, Any]]:
    """For each variable, its largest difference whose interval excludes zero. The largest come first."""
    rows = sorted(changes(stratum), key=lambda row: abs(row["mean"]), reverse=True)
    largest: dict[str, dict[str, Any]] = {}
    for row in rows:
        if row["variable"] != period_of(stratum) and (found := contrast(stratum, row))["distinct"]:
            largest.setdefault(row["variable"], found)
    return list(largest.values())[:MOST_CONTRASTS]


def trends(stratum: Stratum) -> dict[str, list[str]]:
    """The numeric covariates whose higher values clearly go with a worse outcome, and those with a better."""
    rows = [row for row in stratum.featured("estimates") if row["variable"] and row["part"] != "censoring"]
    crossed = {name for row in rows if ":" in row["variable"] for name in row["variable"].split(":")}
    verdicts: dict[str, set[bool]] = {}
    for row in rows:
        plain = not row["level"] and crossed.isdisjoint(row["variable"].split(":"))
        if plain and (row["lower"] > 0 or row["upper"] < 0):
            worse = (row["mean"] > 0) == stratum.higher_is_worse(row["part"])
            verdicts.setdefault(stratum.label(row["variable"]), set()).add(worse)
    sides = {"worse": {True}, "better": {False}}
    return {side: [label for label, found in verdicts.items() if found == only] for side, only in sides.items()}


def last_period(stratum: Stratum) -> dict[str, Any] | None:
    rows = [row for row in changes(stratum) if row["variable"] == period_of(stratum)]
    return contrast(stratum, rows[-1]) if rows else None


def cure_by_priors(stratum: Stratum) -> str | None:
    means = [row["mean"] for row in stratum.featured("sensitivity", term="fraction", converged=True, hidden=False)]
    return f"{percent(min(means))}% to {percent(max(means))}%" if len(means) > 1 else None
