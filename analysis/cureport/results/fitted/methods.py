"""Describes a model from the halves that were really fitted."""

from cureport.cohort.patients import Patients
from cureport.models.contributions import Survival
from cureport.models.design import Term
from cureport.models.halves import Effect, Half
from cureport.models.priors import LARGEST_SD, SMALLEST_SD, Prior
from cureport.results.findings import Methods
from cureport.results.fitted.assessment import ratio_names
from cureport.results.fitted.comparison import Fitted

BESAG = (
    "Besag J, York J, Mollié A (1991). Bayesian image restoration, with two applications in spatial statistics. "
    "Annals of the Institute of Statistical Mathematics 43:1–20."
)
RIEBLER = (
    "Riebler A, Sørbye SH, Simpson D, Rue H (2016). An intuitive Bayesian spatial model for disease mapping that "
    "accounts for scaling. Statistical Methods in Medical Research 25:1145–1165."
)
ONICESCU = (
    "Onicescu G, Lawson AB (2018). Bayesian cure-rate survival model with spatially structured censoring. "
    "Spatial Statistics 28:352–364. doi:10.1016/j.spasta.2018.08.007"
)
GOEL = (
    "Goel K, Varshney MK, Grover G, Pant S (2022). On the estimation of cure rate in the presence of prognostic "
    "factors using various discrete count distributions. Health Science Journal 16(1):910. "
    "doi:10.36648/1791-809X.16.1.910"
)
EFFECTS = {
    "iid": "independent normal area effects (UH)",
    "bym": "independent normal area effects (UH) plus an intrinsic conditional autoregression (CH)",
    "bym2": "area effects that mix an independent and a scaled spatial part (BYM2)",
}


def methods_of(fit: Fitted, patients: Patients) -> Methods:
    survival, halves = fit.halves["survival"], fit.halves.values()
    family, latency = survival.family, survival.latency
    kinds = {effect.kind for half in halves for effect in half.effects}
    censoring = "censoring" in fit.halves
    citations = {
        ONICESCU: censoring or fit.priors == "paper",
        GOEL: not family.single_cause,
        BESAG: "bym" in kinds,
        RIEBLER: "bym2" in kinds,
    }
    codings = [coding for half in halves for design in half.designs.values() for coding in design.codings.values()]
    return Methods(
        model=fit.model,
        summary=f"{latency.title} {family.title} model"
        if family.single_cause
        else f"{family.title} model with {latency.title} latency",
        predictors=tuple(predictors(fit)),
        sentences=tuple(sentences(fit, patients)),
        priors=tuple(dict.fromkeys(row for half in halves for row in priors_of(half))),
        meanings={part: meaning(part, half, patients) for half in halves for part in half.designs},
        ratios={part: name for half in halves for part, name in ratio_names(half, patients).items()},
        references={coding.variable: coding.levels[0] for coding in codings if coding.levels},
        citations=tuple(citation for citation, used in citations.items() if used),
    )


def predictors(fit: Fitted) -> list[str]:
    symbols = {"survival": "η", "cure": fit.halves["survival"].family.cure_scale, "censoring": "ζ"}
    found = []
    for half in fit.halves.values():
        effects = {effect.part: EFFECTS[effect.kind] for effect in half.effects}
        for part, design in half.designs.items():
            held = ["an intercept", *["the covariates"] * bool(design.terms), *[effects.get(part)] * (part in effects)]
            listed = f"{', '.join(map(str, held[:-1]))} and {held[-1]}" if len(held) > 1 else "an intercept only"
            found.append(f"The {part} part's linear predictor, {symbols[part]}, has {listed}.")
    return found


def sentences(fit: Fitted, patients: Patients) -> list[str]:
    found = []
    designs = [design for half in fit.halves.values() for design in half.designs.values()]
    if any(coding.knots for design in designs for coding in design.codings.values()):
        found.append(
            "Splines are natural cubic, with knots at evenly spaced quantiles from the 5th to the 95th percentile. "
            "Each of their coefficients compares one knot with the first."
        )
    if any(effect.spatial for half in fit.halves.values() for effect in half.effects):
        found.append(
            "Spatial effects sum to zero within each connected region, and an island's is an independent normal."
        )
    if patients.time_is == "completed":
        found.append(
            f"Times are whole {patients.time_unit}, rounded down: an event contributes S(t) − S(t + 1), and a censored "
            "patient S(t + ½)."
        )
    if patients.entry:
        found.append(
            "Short times were left out, so each contribution is conditional on survival to the shortest time kept."
        )
    if patients.background_hazard is not None:
        found.append(
            "S is relative survival: the life table's hazard adds to the model's, and cure means no excess deaths."
        )
    if "censoring" in fit.halves:
        found.append(
            "The censoring half is a logistic model of whether an event was observed (ν = 1). It shares no parameter "
            "with the survival half, so it describes where events were seen and does not correct for informative "
            "censoring."
        )
    return found


def meaning(part: str, half: Half, patients: Patients) -> str:
    if part == "censoring":
        direction = "an event is more often observed"
    elif part == "cure":
        direction = "more are cured" if half.family.predicts_cure else "fewer are cured"
    else:
        direction = "events come sooner" if half.latency.proportional_hazards else "events come later"
    ratio = ratio_names(half, patients)[part]
    return f"A positive coefficient means that {direction}. Its exponential is the {ratio}."


def priors_of(half: Half) -> list[tuple[str, str]]:
    rows = [(subject(term, prior, half), density(prior)) for term, prior in zip(half.terms, half.priors, strict=True)]
    return rows + [row for effect in half.effects for row in area_priors(effect)]


def subject(term: Term, prior: Prior, half: Half) -> str:
    part = term.part.capitalize()
    if term.variable:
        return f"{part} coefficients" + ("" if prior.as_reported else ", per SD of a number or between two levels")
    if term.term != "intercept":
        return f"Log {term.term}" + " (μ)" * (term.term == "shape")
    name = f"{part} intercept" + (f" ({half.family.cure_scale})" if term.part == "cure" else "")
    where = ["average covariates"] * bool(half.designs[term.part].terms)
    where += ["time in units of a typical event time"] * (
        term.part == "survival" and isinstance(half.likelihood, Survival)
    )
    return name if prior.as_reported or not where else f"{name}, with {' and '.join(where)}"


def density(prior: Prior) -> str:
    if prior.kind == "uniform-sd":
        return (
            f"Normal(0, s²), each with its own s ~ Uniform({SMALLEST_SD:g}, {LARGEST_SD:g}). Onicescu and Lawson's "
            "lower limit is 0, which puts an infinite spike at zero"
        )
    if prior.kind == "logistic":
        return f"Logistic(0, {prior.scale:g})" + ", so that π is Beta(1, 1)" * (prior.scale == 1)
    return f"Normal(0, {prior.scale:g}²)"


def area_priors(effect: Effect) -> list[tuple[str, str]]:
    prior = effect.prior
    sd = f"Uniform(0, {prior.limit:g})" if prior.limit < prior.scale else f"Half-normal({prior.scale:g})"
    name = f"{effect.part.capitalize()} area effects"
    if effect.kind == "bym2":
        return [(f"{name}: total SD", sd), (f"{name}: spatial share of the variance", "Uniform(0, 1)")]
    return [(f"{name}: {'SD of UH, and conditional SD of CH' if effect.spatial else 'SD'}", sd)]
