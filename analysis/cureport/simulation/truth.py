"""A scenario's true values, in the terms that a fit reports."""

import numpy as np
from scipy.optimize import brentq

from cureport.models.contributions import Survival
from cureport.models.families import FAMILIES
from cureport.models.latencies import LATENCIES
from cureport.simulation.design import Design, Scenario
from cureport.study.schema import Model, Part

FRACTION = ("cure", "fraction")  # the mean over a cohort's patients, in every family


def intercept_of(scenario: Scenario, part: str) -> float:
    if (given := scenario.parts[part].intercept) is not None:
        return given
    if part == "cure" and scenario.cure:
        family, fraction = FAMILIES[scenario.family], scenario.cure.fraction
        return float(
            brentq(lambda cure: family.cure_fraction({"cure": cure, **scenario.constants}) - fraction, -700, 700)
        )
    latency, log_median = LATENCIES[scenario.latency], np.log(scenario.survival.median or 1)

    def above_half(predictor: float) -> float:
        with np.errstate(all="ignore"):
            return np.exp(latency.log_survival({"survival": predictor, **scenario.constants}, log_median)) - 0.5

    return float(brentq(above_half, -1e4, 1e4))


def models_for(design: Design, scenario: Scenario) -> tuple[Model, ...]:
    """The design's; or else the one that the scenario's data come from, with `bym2` standing in for the field."""
    parts = {
        name: Part(covariates=tuple(truth.coefficients), area="bym2" if truth.field else "none")
        for name, truth in scenario.parts.items()
    }
    return design.model or (Model(name="True model", family=scenario.family, latency=scenario.latency).but(**parts),)


def comparable_parts(scenario: Scenario, model: Model) -> list[str]:
    """The parts whose coefficients mean the same in the model as in the scenario."""
    families, latencies = (scenario.family, model.family), (scenario.latency, model.latency)
    same_family = len(set(families)) == 1
    same_latency = len(set(latencies)) == 1 or set(latencies) == {"exponential", "weibull"}
    comparable = {
        "survival": same_latency
        and not model.time_varying
        and (same_family or all(FAMILIES[name].single_cause for name in families)),
        "cure": same_family,
        "censoring": model.censoring is not None,
    }
    return [part for part in scenario.parts if comparable[part]]


def true_values(scenario: Scenario, model: Model) -> dict[tuple[str, str], float]:
    """By part and term, for the terms that have one. The cure fraction's is NaN here, since each cohort has its own."""
    family, values = FAMILIES[model.family], {}
    for part in comparable_parts(scenario, model):
        fitted = model.parts[part]
        if not (part == "cure" and family.predicts_cure and fitted == Part()):  # which reports a fraction instead
            values[part, "intercept"] = intercept_of(scenario, part)
        values |= {(part, name): scenario.parts[part].coefficients.get(name, 0.0) for name in fitted.covariates}
        constants = {"shape": 1.0} | scenario.constants  # an exponential is a Weibull of shape 1
        for parameter in Survival(model.family, model.latency).parameters:
            if parameter.part == part and parameter.name in constants:
                values[part, parameter.name] = constants[parameter.name]
    return values | ({FRACTION: np.nan} if family.cure_scale else {})
