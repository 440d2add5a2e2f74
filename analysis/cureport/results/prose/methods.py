"""Describes a model from the halves that were really fitted."""

from cureport.cohort.patients import Patients
from cureport.models.contributions import Survival
from cureport.models.design import Term
from cureport.models.priors import LARGEST_SD, SMALLEST_SD, Prior
from cureport.models.submodels import Effect, Submodel
from cureport.results.fitted.comparison import Fitted
from cureport.results.fitted.summary import ratio_names
from cureport.results.model_results import Methods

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
    survival, submodels = fit.submodels["survival"], fit.submodels.values()
    family, latency = survival.family, survival.latency
    kinds = {effect.kind for submodel in submodels for effect in submodel.effects}
    censoring = "censoring" in fit.submodels
    citations = {
        ONICESCU: censoring or fit.priors == "paper",
        GOEL: not family.single_cause,
        BESAG: "bym" in kinds,
        RIEBLER: "bym2" in kinds,
    }
    codings = [
        coding for submodel in submodels for design in submodel.designs.values() for coding in design.codings.values()
    ]
    return Methods(
        model=fit.model,
        summary=f"{latency.title} {family.title} model"
        if family.single_cause
        else f"{family.title} model with {latency.title} latency",
        predictors=tuple(predictors(fit)),
        sentences=tuple(sentences(fit, patients)),
        priors=tuple(dict.fromkeys(row for submodel in submodels for row in priors_of(submodel))),
        meanings={part: meaning(part, submodel, patients) for submodel in submodels for part in submodel.designs},
        ratios={part: name for submodel in submodels for part, name in ratio_names(submodel, patients).items()},
        references={coding.variable: coding.levels[0] for coding in codings if coding.levels},
        citations=tuple(citation for citation, used in citations.items() if used),
    )


def predictors(fit: Fitted) -> list[str]:
    symbols = {"survival": "η", "cure": fit.submodels["survival"].family.cure_scale, "censoring": "ζ"}
    found = []
    for submodel in fit.submodels.values():
        effects = {effect.part: EFFECTS[effect.kind] for effect in submodel.effects}
        for part, design in submodel.designs.items():
            held = ["an intercept", *["the covariates"] * bool(design.terms), *[effects.get(part)] * (part in effects)]
            listed = f"{', '.join(map(str, held[:-1]))} and {held[-1]}" if len(held) > 1 else "an intercept only"
            found.append(f"The {part} part's linear predictor, {symbols[part]}, has {listed}.")
    return found


def sentences(fit: Fitted, patients: Patients) -> list[str]:
    found = []
    designs = [design for submodel in fit.submodels.values() for design in submodel.designs.values()]
    if any(coding.knots for design in designs for coding in design.codings.values()):
        found.append(
            "Splines are natural cubic, with knots at evenly spaced quantiles from the 5th to the 95th percentile. "
            "Each of their coefficients compares one knot with the first."
        )
    if any(effect.spatial for submodel in fit.submodels.values() for effect in submodel.effects):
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
    if "censoring" in fit.submodels:
        found.append(
            "The censoring half is a logistic model of whether an event was observed (ν = 1). It shares no parameter "
            "with the survival half, so it describes where events were seen and does not correct for informative "
            "censoring."
        )
    return found


def meaning(part: str, submodel: Submodel, patients: Patients) -> str:
    if part == "censoring":
        direction = "an event is more often observed"
    elif part == "cure":
        direction = "more are cured" if submodel.family.predicts_cure else "fewer are cured"
    else:
        direction = "events come sooner" if submodel.latency.proportional_hazards else "events come later"
    ratio = ratio_names(submodel, patients)[part]
    return f"A positive coefficient means that {direction}. Its exponential is the {ratio}."


def priors_of(submodel: Submodel) -> list[tuple[str, str]]:
    rows = [
        (subject(term, prior, submodel), density(prior))
        for term, prior in zip(submodel.terms, submodel.priors, strict=True)
    ]
    return rows + [row for effect in submodel.effects for row in area_priors(effect)]


def subject(term: Term, prior: Prior, submodel: Submodel) -> str:
    part = term.part.capitalize()
    if term.variable:
        return f"{part} coefficients" + ("" if prior.as_reported else ", per SD of a number or between two levels")
    if term.term != "intercept":
        return f"Log {term.term}" + " (μ)" * (term.term == "shape")
    name = f"{part} intercept" + (f" ({submodel.family.cure_scale})" if term.part == "cure" else "")
    where = ["average covariates"] * bool(submodel.designs[term.part].terms)
    where += ["time in units of a typical event time"] * (
        term.part == "survival" and isinstance(submodel.likelihood, Survival)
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
