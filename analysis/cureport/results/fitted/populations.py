"""A model's survival, averaged over the cohort or over a group. A model speaks only of the groups that it contains."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from cureport.cohort.patients import Patients
from cureport.inference import prediction
from cureport.inference.fitting import Posterior
from cureport.inference.prediction import SubmodelFit, patient_parameters, predict
from cureport.models.contributions import Survival
from cureport.models.rows import Floats
from cureport.models.submodels import Submodel
from cureport.results.fitted.inputs import StratumInputs
from cureport.results.groups import AGE_STANDARDISED, OVERALL, Groups, Level, determines, members
from cureport.results.timeline import reach

HEAVIEST = 50  # times the lightest weight, so that no one late entrant carries an average
REACH_POINTS = 128  # of a number, between which follow-up is interpolated


type Populations = prediction.Populations[Level]


def populations(
    submodel: Submodel, patients: Patients, weights: dict[Level, Floats], cure_only: bool = False
) -> Populations:
    area = 0 if patients.area is None else patients.area.codes
    return prediction.populations(submodel, patients.covariates, area, weights, cure_only)


def entry_weights(submodel: Submodel, posterior: Posterior, patients: Patients) -> Floats:
    """Late entrants are survivors, so they are a healthier mix than those diagnosed. Each stands for 1 / S(entry) of
    those, where S is all-cause survival at the posterior mean.
    """
    if patients.entries is None or not isinstance(submodel.likelihood, Survival):
        return np.ones(len(patients))
    means = patient_parameters(SubmodelFit.at(submodel, *(draws.mean(axis=0) for draws in posterior.flat())))
    curve = submodel.likelihood.curve({**means, **submodel.constants})
    with np.errstate(all="ignore"):
        hazard = -curve.log_survival(submodel.time_scale.log(patients.entries))
    if patients.expected and patients.background_hazard is not None:
        hazard = hazard + patients.expected.cumulative_hazard(patients.entries)
    return np.exp(np.minimum(hazard, hazard.min() + np.log(HEAVIEST)))


def as_diagnosed(submodel: Submodel, posterior: Posterior, inputs: StratumInputs) -> StratumInputs:
    return replace(inputs, weights=inputs.weights * entry_weights(submodel, posterior, inputs.patients))


def variables_in(submodel: Submodel, cure_only: bool = False) -> list[str]:
    designs = [design for part, design in submodel.designs.items() if part in submodel.parts_of_cure or not cure_only]
    return list(dict.fromkeys(variable for design in designs for variable in design.codings))


def contains(submodel: Submodel, inputs: StratumInputs, levels: pd.Categorical, cure_only: bool = False) -> bool:
    """Whether one of the model's covariates tells these groups apart. If none does, its average over a group would
    reflect only that group's mix of other covariates.
    """
    return any(determines(inputs.patients.covariates[name], levels) for name in variables_in(submodel, cure_only))


def contained_groups(submodel: Submodel, inputs: StratumInputs, cure_only: bool = False) -> Groups:
    return {name: levels for name, levels in inputs.groups.items() if contains(submodel, inputs, levels, cure_only)}


def own_patients(
    submodel: Submodel, inputs: StratumInputs, weights: Floats, cure_only: bool = False
) -> dict[Level, Floats]:
    """Weights for the cohort, crude and standardised for age, and for each group's own patients."""
    found, standard, expected = {OVERALL: weights}, inputs.standard, inputs.patients.expected
    if standard and expected and contains(submodel, inputs, standard.age_groups(expected.age), cure_only):
        by_age = standard.patient_weights(expected.age, weights)
        found |= {} if by_age is None else {AGE_STANDARDISED: by_age}
    return found | {
        label: weights * who for label, who in members(contained_groups(submodel, inputs, cure_only)).items()
    }


def standardised(submodel: Submodel, inputs: StratumInputs, cure_only: bool = False) -> list[Populations]:
    """The cohort, and each group. Where the group's variable is itself a covariate, the whole cohort is put in that
    group, so that groups differ in nothing else. A band of a covariate is its own patients.
    """
    patients, covariates = inputs.patients, variables_in(submodel, cure_only)
    own = {
        k: each
        for k, each in own_patients(submodel, inputs, inputs.weights, cure_only).items()
        if k[0] not in covariates
    }
    found = [populations(submodel, patients, own, cure_only)]
    for (variable, level), who in members({k: each for k, each in inputs.groups.items() if k in covariates}).items():
        like_one = patients.covariates[variable].array[np.full(len(patients), who.argmax())]
        as_if = replace(patients, covariates=patients.covariates.assign(**{variable: like_one}))
        found.append(populations(submodel, as_if, {(variable, level): inputs.weights}, cure_only))
    return found


def reaches(inputs: StratumInputs) -> dict[Level, float]:
    """How long each population was followed. Whatever a model says of it after that is a projection."""
    patients, standard = inputs.patients, inputs.standard
    found = {OVERALL: reach(patients.time, inputs.min_cell)}
    found |= {label: reach(patients.time[who], inputs.min_cell) for label, who in members(inputs.groups).items()}
    if standard and patients.expected:
        by_age = members({"age": standard.age_groups(patients.expected.age)}).values()
        found[AGE_STANDARDISED] = min(found[OVERALL], *(reach(patients.time[who]) for who in by_age))
    return {label: min(time, inputs.follow_up_end) for label, time in found.items()}


def reaches_like(new: pd.DataFrame, submodel: Submodel, inputs: StratumInputs) -> Floats:
    """For each new patient, the shortest follow-up of any covariate's like patients: those of the same level, or those
    whose number is as high, and those whose number is as low. So a recent year of diagnosis has a short one.
    """
    time, found = inputs.patients.time, np.full(len(new), reaches(inputs)[OVERALL])
    for name in variables_in(submodel):
        fitted = inputs.patients.covariates[name]
        if fitted.dtype == "category":
            by_level = {str(level): reach(time[fitted == level]) for level in fitted.cat.categories}
            found = np.minimum(found, new[name].astype(str).map(by_level).to_numpy(float))
            continue
        values = new[name].to_numpy(float)
        grid = np.unique(np.quantile(np.unique(values), np.linspace(0, 1, REACH_POINTS), method="nearest"))
        sides = [min(reach(time[fitted >= value]), reach(time[fitted <= value])) for value in grid]
        found = np.minimum(found, np.interp(values, grid, sides))
    return found


def cure_fractions(submodel: Submodel, posterior: Posterior, inputs: StratumInputs) -> dict[Level, Floats]:
    """Draws shaped (chain, draw), for the cohort and each group."""
    fit = SubmodelFit(submodel, *posterior.flat())
    found = {
        label: values.reshape(posterior.diverging.shape)
        for each in standardised(submodel, inputs, cure_only=True)
        for label, values in zip(each.weights, predict(fit, each, quantity="cure_fraction"), strict=True)
    }
    return {label: found[label] for label in in_order(found, inputs)}


def in_order(labels: Collection[Level], inputs: StratumInputs) -> list[Level]:
    by_group = [(variable, level) for variable, levels in inputs.groups.items() for level in levels.categories]
    return [label for label in (OVERALL, AGE_STANDARDISED, *by_group) if label in labels]


def by_label(labels: list[Level], table: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(labels, columns=["variable", "level"]).join(table)
