"""The one way from a fit to a number."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Literal, Self, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cureport.compiled.inputs import leaves, likelihood_data
from cureport.compiled.kernels import prediction_kernel, varying_predictors
from cureport.compiled.likelihood import PER_ROW, linear_predictors, weighted_sums, work_for
from cureport.models.contributions import Survival
from cureport.models.parameters import Named
from cureport.models.rows import Floats, Merged, merge
from cureport.models.simulate import event_times
from cureport.models.submodels import Submodel, columns_of

type Quantity = Literal["survival", "hazard", "cure_fraction"]


@dataclass(frozen=True)
class SubmodelFit:
    """A submodel with values for its parameters: posterior or prior draws, or a single estimate."""

    submodel: Submodel
    parameters: Floats  # (draws, parameters), on the sampler's scale
    effects: Floats  # (draws, parts with area effects, areas)

    @classmethod
    def at(cls, submodel: Submodel, parameters: Floats, effects: Floats | None = None) -> Self:
        return cls(submodel, parameters[None], np.empty((1, 0, 0)) if effects is None else effects[None])


@dataclass(frozen=True)
class Populations[Label: Hashable]:
    """Several weightings of the same patients, who are merged where the model cannot tell them apart."""

    rows: Merged
    weights: dict[Label, Floats]  # one for each patient, adding up to 1

    def times(self, factors: Floats) -> Self:
        return replace(self, weights={label: weights * factors for label, weights in self.weights.items()})


def populations[Label: Hashable](
    submodel: Submodel,
    covariates: pd.DataFrame,
    area: ArrayLike,
    weights: dict[Label, Floats],
    cure_only: bool = False,
) -> Populations[Label]:
    """With `cure_only`, all who have the same cure part merge, and only the cure fraction may be predicted."""
    columns = columns_of(submodel.designs, covariates)
    if cure_only:
        columns[
            [part not in submodel.parts_of_cure for part, design in submodel.designs.items() for _ in design.terms]
        ] = 0
    by_area = submodel.has_effects("cure") if cure_only else bool(submodel.effects)
    return Populations(merge(columns, area if by_area else 0), {k: each / each.sum() for k, each in weights.items()})


def everyone(submodel: Submodel) -> Populations[str]:
    """The patients that it was fitted to."""
    count = len(submodel.data.row_of_patient)
    return Populations(submodel.data, {"all": np.full(count, 1 / count)})


def predict[Label: Hashable](
    fit: SubmodelFit, patients: Populations[Label], times: ArrayLike = (np.inf,), quantity: Quantity = "survival"
) -> Floats:
    """Shaped (populations, times, draws). Times are in the data's unit, and a hazard is per that unit.

    A population's survival is the mean of its patients'. Its hazard is that of this mean curve: Σ w f / Σ w S.
    """
    submodel, rows = fit.submodel, patients.rows
    likelihood, log_times = cast(Survival, submodel.likelihood), submodel.time_scale.log(np.asarray(times, float))
    curve = Survival(likelihood.family_name, likelihood.latency_name, likelihood.shape_varies)
    by_row = np.array([np.bincount(rows.row_of_patient, weights) for weights in patients.weights.values()])

    def mean(of: Literal["survival", "density"]) -> Floats:
        data = likelihood_data(submodel, rows, prediction_kernel(curve, of))
        data.predictors[:, PER_ROW] = varying_predictors(curve, cure_varies=True)
        return weighted_sums(log_times, by_row, fit.parameters, fit.effects, *leaves(data)).T

    if quantity == "hazard":
        return mean("density") / mean("survival") / submodel.time_scale.unit
    if quantity == "cure_fraction" and not submodel.family.cure_scale:
        return np.zeros((len(by_row), 1, len(fit.parameters)))
    survival = mean("survival")
    return np.where(survival < 1e-250, 0, np.minimum(survival, 1))  # the kernel's exp stops just short of zero


def patient_parameters(fit: SubmodelFit) -> Named:
    """By name, each parameter's value for each of the submodel's own patients, in the first draw."""
    submodel, (_, predictors, _, (table, blocks, runs)) = fit.submodel, likelihood_data(fit.submodel)
    predictors[:, PER_ROW] = 1
    work, values = work_for(predictors), np.empty((len(predictors), table.shape[1]))
    for block in blocks:
        linear_predictors(work, fit.parameters[0], fit.effects[0], predictors, table, block, runs)
        values[:, block[0] : block[1]] = work[1 : 2 * len(predictors) : 2, : block[1] - block[0]]
    pairs = zip(submodel.predictors, values[:, submodel.data.row_of_patient], strict=True)
    return {parameter.name: parameter.value(each) for parameter, each in pairs}


def predict_event_times(fit: SubmodelFit, rng: np.random.Generator, after: ArrayLike = 0.0) -> Floats:
    """One for each of the submodel's own patients, in the data's unit: infinity for the cured."""
    submodel, scale = fit.submodel, fit.submodel.time_scale
    values = {**patient_parameters(fit), **submodel.constants}
    return scale.unit * event_times(submodel.family.name, submodel.latency.name, rng, scale.log(after), **values)
