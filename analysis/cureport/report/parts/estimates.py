"""The models' parameters: every one, the count families, other priors, and the chains themselves."""

from collections.abc import Sequence
from itertools import batched

import numpy as np

from cureport.models.families import FAMILIES
from cureport.report.exhibits import Figure, Heading, Indented, Table
from cureport.report.numbers import Row, Style, bracketed, capital, fixed, format_estimate, percent, tenths, value
from cureport.report.stratum import Stratum

PARAMETERS = {
    "shape": "Shape, μ",
    "skew": "Skew, Q",
    "fraction": "Cure fraction, π",
    "dispersion": "Dispersion, α",
    "size": "Size, r",
    "sd_iid": "SD of UH",
    "sd_spatial": "SD of CH",
}
TRACES_A_FIGURE, TRACED_DRAWS = 27, 250


def term_label(stratum: Stratum, row: Row) -> str:
    if row["variable"]:
        wave = row["term"][row["term"].rindex(" (") :] if row["part"] == "varying" else ""
        return stratum.label(row["variable"]) + f": {row['level']}" * bool(row["level"]) + wave
    return PARAMETERS.get(row["term"], capital(row["term"]))


def quotable(rows: list[Row]) -> list[Row]:
    """Less a spline's own terms and its time-varying effects, which mean something only as a curve."""
    changing = {row["variable"] for row in rows if row["part"] == "varying"}
    return [row for row in rows if row["part"] != "baseline" and row["variable"] not in changing]


def by_part(stratum: Stratum, columns: Sequence[list[Row]]) -> list[tuple[str, list[Row | None]]]:
    """Several fits' terms, lined up under a heading for each part."""
    found = [{(row["part"], row["variable"], row["term"]): row for row in rows} for rows in columns]
    terms = {key: row for each in found for key, row in each.items()}
    lines: list[tuple[str, list[Row | None]]] = []
    for part in dict.fromkeys(part for part, _, _ in terms):
        lines.append((Heading(f"{capital(part)} part"), []))
        for key, row in terms.items():
            if key[0] == part:
                lines.append((Indented(term_label(stratum, row)), [each.get(key) for each in found]))
    return lines


def parameters(stratum: Stratum) -> Table:
    rows = [
        [label, *(cell for row in found for cell in parameter_cells(row))]
        for label, found in by_part(stratum, [stratum.featured("estimates")])
    ]
    header = ("Parameter", "Mean", "SD", "95% HPD interval", "Bulk ESS", "Tail ESS", "R-hat")
    notes = ["HPD: highest posterior density. Every model’s estimates are in tables/estimates.csv."]
    derived = [row for row in stratum.featured("cure") + stratum.featured("quantities") if row["r_hat"] > 0]
    if derived:
        notes.append(
            f"Over the derived quantities, the largest R-hat is {fixed(max(row['r_hat'] for row in derived), 3)} and "
            f"the least bulk ESS is {fixed(min(row['ess_bulk'] for row in derived))}."
        )
    return Table(f"Every parameter of {stratum.model}.", header, rows, notes, stratum.warning)


def hpd(row: Row | None, style: Style = format_estimate) -> str:
    bounds = dict.fromkeys(value(row, name, style) for name in ("hpd_lower", "hpd_upper"))
    return " to ".join(bounds)


def parameter_cells(row: Row | None) -> list[str]:
    spread = [value(row, name, format_estimate) for name in ("mean", "sd")]
    return [
        *spread,
        hpd(row),
        value(row, "ess_bulk"),
        value(row, "ess_tail"),
        value(row, "r_hat", lambda r: fixed(r, 3)),
    ]


def count_families(stratum: Stratum) -> list[Table]:
    """A table for each set of models that differ only in the distribution of the number of latent causes."""
    sets: dict[object, dict[str, str]] = {}
    for methods in stratum.analysis.methods:
        model = methods.model
        if not FAMILIES[model.family].single_cause:
            sets.setdefault((model.latency, model.survival, model.cure, model.shape, model.priors), {})[
                model.family
            ] = model.name
    return [count_table(stratum, names) for names in sets.values() if len(names) > 1]


def count_table(stratum: Stratum, names: dict[str, str]) -> Table:
    def cell(row: Row | None, style: Style = format_estimate) -> str:
        return "\n".join(dict.fromkeys((bracketed(row, ("mean", "sd"), style), hpd(row, style))))

    fits = [stratum.rows("fit", model=name)[0] for name in names.values()]
    lines = by_part(stratum, [stratum.rows("estimates", model=name) for name in names.values()])
    rows = [[label, *map(cell, found)] for label, found in lines]
    rows += [
        [Heading("Whole model")],
        [Indented("Cure fraction (%)"), *(cell(stratum.row("cure", model=name), percent) for name in names.values())],
        [Indented("DIC (pD)"), *(bracketed(fit, ("dic_survival", "pd_survival"), tenths) for fit in fits)],
        [Indented("elpd (SE)"), *(bracketed(fit, ("elpd_loo", "elpd_loo_se"), tenths) for fit in fits)],
    ]
    adjusted = any(row and row["variable"] for _, found in lines for row in found)
    scales = "; ".join(f"{FAMILIES[family].cure_scale} in the {FAMILIES[family].title} model" for family in names)
    return Table(
        f"Promotion-time models {'with' if adjusted else 'without'} covariates: "
        "posterior mean (SD), over the 95% highest posterior density interval.",
        ["Term", *(fit["model"] + "\n(did not converge)" * (not fit["converged"]) for fit in fits)],
        rows,
        [f"A positive coefficient in the cure part means that fewer are cured. That part acts on {scales}."],
        stratum.cure_warning,
    )


def sensitivity(stratum: Stratum) -> Table | None:
    converged = {row["priors"]: row["converged"] for row in stratum.featured("sensitivity")}
    if not converged:
        return None
    lines = by_part(stratum, [quotable(stratum.featured("sensitivity", priors=name)) for name in converged])
    header = [
        f"“{name}” priors" + "\n(as reported)" * (index == 0) + "\n(did not converge)" * (not good)
        for index, (name, good) in enumerate(converged.items())
    ]
    notes = [
        "The “wide” priors have twice the scale of the “default” ones." * ("wide" in converged),
        "The “narrow” priors have half the scale of the “default” ones." * ("narrow" in converged),
        "The “paper” priors are Onicescu and Lawson’s." * ("paper" in converged),
        "The cure fraction is the mean over patients." * stratum.has_cure,
    ]
    return Table(
        f"{stratum.model} refitted under other priors: posterior means (95% credible intervals).",
        ["Term", *header],
        [[label, *map(bracketed, found)] for label, found in lines],
        notes,
        stratum.cure_warning,
    )


def traces(stratum: Stratum) -> list[Figure]:
    name, published = stratum.analysis.featured, stratum.document.published
    figures = []
    for draws in (each for each in published.draws if (each.stratum, each.model) == (stratum.name, name)):
        labels = [f"{capital(row['part'])}: {term_label(stratum, row)}" for row in draws.terms.to_dict("records")]
        step = -(-draws.values.shape[1] // TRACED_DRAWS)
        for index, chosen in enumerate(batched(range(len(labels)), TRACES_A_FIGURE)):
            values = np.take(draws.values[:, ::step], chosen, axis=2)
            figures.append(
                Figure(
                    f"traces-{index + 1}",
                    f"Trace plots for {stratum.model}, with a colour for each chain."
                    + f" One draw in {step} is shown." * (step > 1),
                    f"Trace plots of {len(chosen)} parameters. " + (stratum.warning or "The chains have converged."),
                    "cureport.report.plots.traces:traces",
                    {"labels": [labels[k] for k in chosen], "values": values},
                    ["Chains that have mixed overlap in a level band. The numbers give its least and greatest values."],
                    stratum.warning,
                )
            )
    return figures
