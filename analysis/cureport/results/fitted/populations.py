"""A model's survival, averaged over the cohort or over a group. A model speaks only of the groups that it contains."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cureport.cohort.patients import Patients
from cureport.compiled.kernels import kernel
from cureport.compiled.likelihood import weighted_survival
from cureport.inference.fitting import Posterior
from cureport.models.rows import Floats, Merged, merge
from cureport.models.submodels import Submodel, columns_of, scaled_log_time
from cureport.results.fitted.inputs import StratumInputs
from cureport.results.groups import AGE_STANDARDISED, OVERALL, Groups, Level, determines, members
from cureport.results.timeline import reach

REACH_POINTS = 128  # of a number, between which follow-up is interpolated


@dataclass(frozen=True)
class Populations:
    """Several weightings of the same patients."""

    submodel: Submodel
    data: Merged
    weights: dict[Level, Floats]  # one for each patient

    def survival(self, parameters: Floats, effects: Floats, times: Floats) -> Floats:
        """(populations, times, draws), from draws along the first axis. An infinite time gives the cure fraction."""
        by_row = np.array([np.bincount(self.data.row_of_patient, weights) for weights in self.weights.values()])
        sums = weighted_survival(
            kernel(self.submodel.likelihood).address,
            np.array(self.submodel.layout, np.int64),
            parameters,
            effects,
            *self.data.rows(),
            scaled_log_time(times, self.submodel.log_time_scale),
            by_row,
        )
        return np.where(sums < 1e-250, 0, np.minimum(sums, 1)).T  # the kernel's exp stops just short of zero

    def times(self, factors: Floats) -> "Populations":
        return replace(self, weights={label: weights * factors for label, weights in self.weights.items()})


def populations(
    submodel: Submodel, patients: Patients, weights: dict[Level, Floats], cure_only: bool = False
) -> Populations:
    """With `cure_only`, patients who differ only in the survival part merge, and only an infinite time is valid."""
    count, columns = len(patients), columns_of(submodel.designs, patients.covariates)
    by_area = submodel.layout.cure_effects >= 0 if cure_only else bool(submodel.effects)
    area = patients.area.codes if by_area and patients.area is not None else np.zeros(count, int)
    if cure_only:
        columns[: submodel.layout.first_columns] = 0
    data = merge(np.zeros(count, bool), area, np.zeros((3, count)), columns)
    return Populations(submodel, data, {label: each / each.sum() for label, each in weights.items()})


def variables_in(submodel: Submodel, cure_only: bool = False) -> list[str]:
    designs = [design for part, design in submodel.designs.items() if part == "cure" or not cure_only]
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
    draws = posterior.flat()
    found = {
        label: values.reshape(posterior.diverging.shape)
        for each in standardised(submodel, inputs, cure_only=True)
        for label, values in zip(each.weights, each.survival(*draws, np.array([np.inf])), strict=True)
    }
    return {label: found[label] for label in in_order(found, inputs)}


def in_order(labels: Collection[Level], inputs: StratumInputs) -> list[Level]:
    by_group = [(variable, level) for variable, levels in inputs.groups.items() for level in levels.categories]
    return [label for label in (OVERALL, AGE_STANDARDISED, *by_group) if label in labels]


def by_label(labels: list[Level], table: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(labels, columns=["variable", "level"]).join(table)
