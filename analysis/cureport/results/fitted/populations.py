"""A model's survival, averaged over the cohort or over a group."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cureport.cohort.patients import Patients
from cureport.compiled.kernels import kernel
from cureport.compiled.likelihood import weighted_survival
from cureport.inference.fitting import Posterior
from cureport.models.halves import Half, columns_of, scaled_log_time
from cureport.models.rows import Floats, Merged, merge
from cureport.results.fitted.brief import Brief
from cureport.results.groups import AGE_STANDARDISED, OVERALL

type Label = tuple[str, str]  # variable, level


@dataclass(frozen=True)
class Populations:
    """Several weightings of the same patients."""

    half: Half
    data: Merged
    weights: dict[Label, Floats]  # one for each patient

    def survival(self, parameters: Floats, effects: Floats, times: Floats) -> Floats:
        """(populations, times, draws), from draws along the first axis. An infinite time gives the cure fraction."""
        by_row = np.array([np.bincount(self.data.row_of_patient, weights) for weights in self.weights.values()])
        sums = weighted_survival(
            kernel(self.half.likelihood).address,
            np.array(self.half.layout, np.int64),
            parameters,
            effects,
            *self.data.rows(),
            scaled_log_time(times, self.half.log_time_scale),
            by_row,
        )
        return np.where(sums < 1e-250, 0, np.minimum(sums, 1)).T  # the kernel's exp stops just short of zero

    def times(self, factors: Floats) -> "Populations":
        return replace(self, weights={label: weights * factors for label, weights in self.weights.items()})


def populations(half: Half, patients: Patients, weights: dict[Label, Floats], cure_only: bool = False) -> Populations:
    """With `cure_only`, patients who differ only in the survival part merge, and only an infinite time is valid."""
    count, columns = len(patients), columns_of(half.designs, patients.covariates)
    by_area = half.layout.cure_effects >= 0 if cure_only else bool(half.effects)
    area = patients.area.codes if by_area and patients.area is not None else np.zeros(count, int)
    if cure_only:
        columns[: half.layout.first_columns] = 0
    data = merge(np.zeros(count, bool), area, np.zeros((3, count)), columns)
    return Populations(half, data, {label: each / each.sum() for label, each in weights.items()})


def everyone(brief: Brief) -> dict[Label, Floats]:
    return {OVERALL: np.ones(len(brief.patients))}


def members(groups: dict[str, pd.Categorical]) -> dict[Label, Floats]:
    return {
        (variable, level): (levels.codes == code).astype(float)
        for variable, levels in groups.items()
        for code, level in enumerate(levels.categories)
    }


def standardised(half: Half, brief: Brief, cure_only: bool = False) -> list[Populations]:
    """The cohort, and each group. Where the model has the group's variable, the whole cohort is put in that group,
    so that groups differ in nothing else. Otherwise a group is its own patients.
    """
    patients = brief.patients
    modelled = {variable for design in half.designs.values() for variable in design.codings}
    settable = {
        variable: levels
        for variable, levels in brief.groups.items()
        if variable in modelled and patients.covariates[variable].nunique() == len(levels.categories)
    }
    weights = everyone(brief) | ({AGE_STANDARDISED: brief.age_weights} if brief.age_weights is not None else {})
    weights |= members({variable: levels for variable, levels in brief.groups.items() if variable not in settable})
    found = [populations(half, patients, weights, cure_only)]
    for (variable, level), member in members(settable).items():
        like_one = patients.covariates[variable].array[np.full(len(patients), member.argmax())]
        as_if = replace(patients, covariates=patients.covariates.assign(**{variable: like_one}))
        found.append(populations(half, as_if, {(variable, level): np.ones(len(patients))}, cure_only))
    return found


def cure_fractions(half: Half, posterior: Posterior, brief: Brief) -> dict[Label, Floats]:
    """Draws shaped (chain, draw), for the cohort and each group."""
    draws = posterior.flat()
    found = {
        label: values.reshape(posterior.diverging.shape)
        for each in standardised(half, brief, cure_only=True)
        for label, values in zip(each.weights, each.survival(*draws, np.array([np.inf])), strict=True)
    }
    return {label: found[label] for label in in_order(found, brief)}


def in_order(labels: Collection[Label], brief: Brief) -> list[Label]:
    by_group = [(variable, level) for variable, levels in brief.groups.items() for level in levels.categories]
    return [label for label in (OVERALL, AGE_STANDARDISED, *by_group) if label in labels]


def by_label(labels: list[Label], table: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(labels, columns=["variable", "level"]).join(table)
