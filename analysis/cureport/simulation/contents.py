"""The simulation's report: its tables and figures, and the values that its template reads."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cureport.geography.atlas import Atlas
from cureport.models.families import FAMILIES
from cureport.models.latencies import LATENCIES
from cureport.output import software
from cureport.report import manuscript, project
from cureport.report.drawing import Run
from cureport.report.exhibits import Figure, Heading, Indented, Table
from cureport.report.numbers import (
    ABSENT,
    Row,
    bracketed,
    counted,
    fixed,
    format_estimate,
    listed,
    percent,
    tenths,
    value,
)
from cureport.report.parts.areas import outlines
from cureport.report.references import References
from cureport.results.prose.methods import BESAG, EFFECTS, ONICESCU, RIEBLER
from cureport.simulation.design import Covariate, Design, Scenario
from cureport.simulation.performance import VERDICTS, Series, recovered
from cureport.simulation.truth import FRACTION, intercept_of
from cureport.study.schema import Model

MORRIS = (
    "Morris TP, White IR, Crowther MJ (2019). Using simulation studies to evaluate statistical methods. "
    "Statistics in Medicine 38:2074–2102."
)
# A cure fraction is recovered within these. A prior can land near the truth by luck, so the interval counts too.
LARGEST_ERROR, WIDEST_INTERVAL = 0.05, 0.2
MOST_MAP_ROWS = 4

type Tables = dict[str, pd.DataFrame]


def render(
    design: Design,
    atlas: Atlas | None,
    every: Sequence[Series],
    tables: Tables,
    folder: Path,
    formats: Collection[str],
    run: Run,
) -> None:
    references, terms = References(), tables.get("simulation", pd.DataFrame(columns=["part", "term", "coverage"]))
    fractions = terms[(terms["part"] == FRACTION[0]) & (terms["term"] == FRACTION[1])]
    kinds = {part.area for series in every for part in series.model.parts.values()}
    values = {
        "design": design.model_dump(exclude={"geography"}),
        "fits": {key: sum(series.counts[key] for series in every) for key in every[0].counts},
        "headlines": list(headlines(design, terms)),
        "cure_findings": list(cure_findings(design, fractions)),
        "limits": {"error": fixed(100 * LARGEST_ERROR), "width": fixed(100 * WIDEST_INTERVAL)},
        "labelled": any(scenario.censoring for scenario in design.scenario),
        "followed": any(scenario.follow_up for scenario in design.scenario),
        "covariates": listed(map(distribution, design.covariate)),
        "map": atlas and design.geography and {"areas": fixed(len(atlas.areas)), "range": design.geography.range},
        "scenarios": scenario_table(design, tables["scenarios"]),
        "models": model_table(design, every),
        "performance": performance_table(terms) if len(terms) else None,
        "verdicts": verdict_table(tables["scenarios"]),
        "recovery": recovery_table(tables["field"]) if "field" in tables else None,
        "maps": maps(atlas, every),
        "sources": [source for kind, source in (("bym", BESAG), ("bym2", RIEBLER)) if kind in kinds],
        "works": {"paper": ONICESCU, "measures": MORRIS},
        "software": ", ".join(f"{name} {version}" for name, version in software().items()),
        "ref": references.cite,
        "references": references.cited,
    }
    front = project.Front(design.title, f"{counted(design.replicates, 'replicate')} of each scenario", synthetic=True)
    project.publish(front, manuscript.compose("simulation", values), folder, formats, run)


def rows_of(table: pd.DataFrame) -> list[Row]:
    return list(table.to_dict("records"))


def spread(values: pd.Series) -> str:
    return " to ".join(dict.fromkeys(map(format_estimate, (values.min(), values.max()))))


def headlines(design: Design, terms: pd.DataFrame) -> Iterator[str]:
    estimated = terms.dropna(subset="coverage")
    slopes = estimated[estimated["term"].isin([covariate.name for covariate in design.covariate])]
    for part, rows in slopes.groupby("part", sort=False):
        worst = rows_of(rows)[int(rows["bias"].abs().argmax())]
        error = f" (Monte Carlo error {format_estimate(worst['bias_mcse'])})" * (worst["bias_mcse"] > 0)
        yield (
            f"The {part} slopes averaged {spread(rows['mean'])}, for a truth of {spread(rows['truth'])}. The largest "
            f"bias was {format_estimate(worst['bias'])}{error}, and {percent(rows['coverage'].mean())}% of their 95% "
            "intervals held the truth."
        )
    if len(estimated):
        yield f"Over all terms, {percent(estimated['coverage'].mean())}% of the 95% intervals held the truth."


def cure_findings(design: Design, fractions: pd.DataFrame) -> Iterator[dict[str, Any]]:
    followed = {scenario.name for scenario in design.scenario if scenario.follow_up}
    for row in rows_of(fractions):
        if row["scenario"] in followed and pd.notna(row["mean"]):
            shown = {key: percent(row[key]) for key in ("truth", "mean", "interval_width")}
            error = np.sqrt(row["mse"])
            close = error < LARGEST_ERROR and row["interval_width"] < WIDEST_INTERVAL
            yield {**row, **shown, "error": percent(error), "recovered": close}


def distribution(covariate: Covariate) -> str:
    if covariate.share:
        return f"{covariate.name} is 1 with probability {covariate.share:g} (otherwise 0)"
    return f"{covariate.name} is normal with mean {covariate.mean:g} and SD {covariate.sd:g}"


def predictor(scenario: Scenario, name: str) -> str:
    part = scenario.parts[name]
    slopes = [*part.coefficients.items(), *[("field", part.field)] * bool(part.field)]
    terms = [f"{intercept_of(scenario, name):z.3g}", *(f"{slope:g} × {term}" for term, slope in slopes)]
    return f"{name}: " + " + ".join(terms).replace("+ -", "− ").replace("-", "−")


def distribution_of(model: Model | Scenario) -> str:
    return f"{FAMILIES[model.family].title}, {LATENCIES[model.latency].title}"


def scenario_table(design: Design, observed: pd.DataFrame) -> Table:
    rows = []
    for scenario, row in zip(design.scenario, rows_of(observed), strict=True):
        own = {"shape": scenario.shape, "skew": scenario.skew, "dispersion": scenario.dispersion, "size": scenario.size}
        own["cure fraction"] = scenario.cure.fraction if scenario.cure else None
        truth = ", ".join([distribution_of(scenario), *(f"{key} {each:g}" for key, each in own.items() if each)])
        ending = "Events labelled at random"
        if follow_up := scenario.follow_up:
            limits = " to ".join(dict.fromkeys(f"{each:g}" for each in (follow_up.shortest, follow_up.longest)))
            lost = f"; {100 * follow_up.dropout:g}% lost a {design.time_unit[:-1]}" * bool(follow_up.dropout)
            ending = f"{limits} {design.time_unit}{lost}"
        predictors = "\n".join(predictor(scenario, name) for name in scenario.parts)
        rows.append([scenario.name, truth, predictors, ending, value(row, "patients"), value(row, "events")])
    header = ["Scenario", "Family and latency", "Linear predictors", "Follow-up", "Patients", "Mean events"]
    notes = [
        "A cure fraction here is that of a patient whose covariates are all 0." * any(s.cure for s in design.scenario)
    ]
    return Table("The truth in each scenario.", header, rows, notes, text_columns=4)


def model_table(design: Design, every: Sequence[Series]) -> Table:
    rows = []
    for series in every:
        model, parts = series.model, []
        for name, part in model.parts.items():
            if name != "cure" or FAMILIES[model.family].cure_scale:
                parts.append(f"{name}: {', '.join(['intercept', *part.terms, *{part.area} - {'none'}])}")
        described = [distribution_of(model), "\n".join(parts), model.priors or design.priors]
        rows.append([*series.names.values(), *described, *map(fixed, series.counts.values())])
    kinds = {part.area for series in every for part in series.model.parts.values()}
    return Table(
        "The models, and what became of their fits.",
        ["Scenario", "Model", "Family and latency", "Terms", "Priors", "Fits", "Failed", "Not converged"],
        rows,
        [f"{kind}: {meaning}." for kind, meaning in EFFECTS.items() if kind in kinds],
        text_columns=5,
    )


def performance_table(terms: pd.DataFrame) -> Table:
    def thousandths(number: float) -> str:
        return fixed(number, 3) if abs(number) < 1000 else format_estimate(number)

    rows: list[list[str]] = []
    for _, group in terms.groupby(["scenario", "model"], sort=False):
        first = rows_of(group)[0]
        title = f"Scenario {first['scenario']}, {first['model']}"
        rows.append([Heading(title), *[""] * 6, value(first, "dic", tenths), value(first, "pd", tenths)])
        rows += [
            [
                Indented(f"{row['part']} {row['term']}"),
                value(row, "truth", lambda truth: f"{truth:z.3g}".replace("-", "−")),
                *(value(row, column, thousandths) for column in ("mean", "sd")),
                bracketed(row, ("bias", "bias_mcse"), thousandths),
                value(row, "mse", lambda mse: fixed(mse, 4) if mse < 1000 else format_estimate(mse)),
                bracketed(row, ("coverage", "coverage_mcse"), lambda share: fixed(100 * share)),
            ]
            for row in rows_of(group)
        ]
    return Table(
        "Posterior means against the truth, over the replicates.",
        ["Term", "Truth", "Mean", "SD", "Bias (MCSE)", "MSE", "Coverage, % (MCSE)", "DIC", "pD"],
        rows,
        [
            "SD is that of the posterior means. MSE: mean squared error. MCSE: Monte Carlo standard error. Coverage is "
            "of equal-tailed 95% credible intervals. DIC and pD are means, and add up a model’s halves, so compare "
            "them only between models with the same halves. The cure fraction is the mean over a cohort.",
            f"{ABSENT} marks what cannot be estimated, such as coverage of a cure fraction of 0.",
        ],
    )


def verdict_table(scenarios: pd.DataFrame) -> Table | None:
    rows = [
        [row["scenario"], *(fixed(100 * row[verdict]) for verdict in VERDICTS), value(row, "failed")]
        for row in rows_of(scenarios.dropna(subset=list(VERDICTS)))
    ]
    header = ["Scenario", *(f"{verdict.capitalize()}, %" for verdict in VERDICTS), "Checks that failed"]
    return Table("Verdicts on whether a cohort’s follow-up can show cure.", header, rows) if rows else None


def recovery_table(field: pd.DataFrame) -> Table:
    styles = {"correlation": format_estimate, "rmse": format_estimate, "coverage": percent}
    rows = [
        [*(row[key] for key in ("scenario", "model", "part")), *(value(row, *each) for each in styles.items())]
        for row in rows_of(field)
    ]
    return Table(
        "Area effects against the true field, over the areas and replicates.",
        ["Scenario", "Model", "Part", "Correlation", "Root MSE", "Coverage, %"],
        rows,
        ["Effects are measured from their average."],
        text_columns=3,
    )


def maps(atlas: Atlas | None, every: Sequence[Series]) -> Figure | None:
    """Of the first scenario with a field to recover: a row for each part, with the truth and then each model."""
    found = [(series, *each) for series in every for each in recovered(series) if each[1].any()]
    shapes = outlines(atlas) if found else None
    if atlas is None or shapes is None:
        return None
    scenario = found[0][0].population.scenario
    panels: dict[str, list[dict[str, Any]]] = {}
    for series, part, truth, effects in found:
        if series.population.scenario == scenario:
            row = panels.setdefault(part, [{"title": f"{part.capitalize()} part: truth", "effect": truth}])
            row.append({"title": f"{part.capitalize()} part: {series.model.name}", "effect": effects[0]})
    rows = [row[start : start + 3] for row in panels.values() for start in range(0, len(row), 3)]
    return Figure(
        "maps",
        f"True and recovered area effects in scenario {scenario.name}, on the scale of the linear predictor.",
        f"Maps of the true field and of its estimates, for the {listed(panels)} part{'s' * (len(panels) > 1)}.",
        "cureport.simulation.maps:maps",
        shapes | {"rows": rows[:MOST_MAP_ROWS]},
        [
            "Estimates are posterior means from the first replicate fitted, so they show what one study would see.",
            "Every model and area is in tables/areas.csv.",
            f"{atlas.source.rstrip('.')}." * bool(atlas.source),
        ],
    )
