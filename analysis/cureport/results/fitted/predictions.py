"""The featured model's quantities and curves, for the cohort and its groups."""

import numpy as np
import pandas as pd

from cureport.inference.fitting import Posterior
from cureport.inference.prediction import SubmodelFit, predict
from cureport.inference.summaries import intervals, summarise
from cureport.models.prior_draws import prior_draws
from cureport.models.rows import Floats
from cureport.models.submodels import Submodel
from cureport.results.fitted.inputs import StratumInputs
from cureport.results.fitted.populations import (
    Populations,
    as_diagnosed,
    by_label,
    contained_groups,
    in_order,
    own_patients,
    populations,
    reaches,
    standardised,
    variables_in,
)
from cureport.results.fitted.quantities import Quantity, among_uncured, quantity_draws, quantity_table
from cureport.results.groups import AGE_STANDARDISED, OVERALL, Level
from cureport.results.model_free import is_observable
from cureport.results.nonparametric import kaplan_meier
from cureport.results.timeline import milestones

CURVE_DRAWS = 100  # a chain


def times_and_horizon(inputs: StratumInputs) -> tuple[list[float], float]:
    """The times that survival is given at, and the restricted mean's horizon, which follow-up always reaches."""
    times = list(milestones(inputs.patients).values())
    return times, max((time for time in times if time <= inputs.follow_up_end), default=inputs.follow_up_end)


def quantities_of(submodel: Submodel, posterior: Posterior, inputs: StratumInputs) -> dict[str, pd.DataFrame]:
    chains, inputs = len(posterior.diverging), as_diagnosed(submodel, posterior, inputs)
    draws: dict[Level, dict[Quantity, Floats]] = {}
    for each in standardised(submodel, inputs):
        found = quantity_draws(submodel, posterior, each, *times_and_horizon(inputs))
        draws |= {label: {key: values[k] for key, values in found.items()} for k, label in enumerate(each.weights)}
    labels = in_order(draws, inputs)
    stacked = {key: np.array([draws[label][key] for label in labels]) for key in found if key[0] != "cure_fraction"}
    followed = reaches(inputs)
    table = quantity_table(stacked, chains, np.array([followed[label] for label in labels]))
    quantities = by_label([labels[k] for k in table.index], table.reset_index(drop=True))
    return {"quantities": quantities} | changes_of(submodel, draws, inputs, chains)


def changes_of(
    submodel: Submodel, draws: dict[Level, dict[Quantity, Floats]], inputs: StratumInputs, chains: int
) -> dict[str, pd.DataFrame]:
    """A covariate's levels differ in nothing else, so their differences are adjusted. The bands of a covariate are
    their own patients, whose crude difference in survival needs no model: they get that in cure alone.
    """
    covariates, on_cure, followed = (
        variables_in(submodel),
        contained_groups(submodel, inputs, cure_only=True),
        reaches(inputs),
    )
    rows, differences = [], []
    for variable, levels in contained_groups(submodel, inputs).items():
        reference, adjusted = levels.categories[0], variable in covariates
        others = [name for name in covariates if name != variable] + (["area"] if submodel.effects else [])
        kind = ("adjusted", "; ".join(others)) if adjusted else ("crude", "")
        wanted = {"survival": adjusted, "cure_fraction": variable in on_cure}
        for level in levels.categories[1:]:
            for (quantity, time), values in draws[variable, level].items():
                if wanted.get(quantity):
                    within = time <= min(followed[variable, level], followed[variable, reference])
                    rows.append((variable, level, reference, *kind, quantity, time, not within))
                    differences.append(values - draws[variable, reference][quantity, time])
    if not rows:
        return {}
    columns = ["variable", "level", "reference", "comparison", "adjusted_for", "quantity", "time", "extrapolated"]
    names = pd.DataFrame(rows, columns=columns).assign(standard="", remark="")
    return {"changes": names.join(summarise(np.reshape(differences, (len(names), chains, -1))))}


def curve_table(curve: str, labels: list[Level], times: Floats, values: Floats) -> pd.DataFrame:
    """`values` is (populations, times, draws)."""
    table = intervals(values.reshape(-1, 1, values.shape[-1])).drop(columns="sd")
    table.insert(0, "curve", curve)
    table.insert(1, "time", np.tile(times, len(labels)))
    return by_label([label for label in labels for _ in times], table)


def overall_curve(submodel: Submodel, posterior: Posterior, inputs: StratumInputs) -> pd.DataFrame:
    cohort, times = populations(submodel, inputs.patients, {OVERALL: inputs.weights}), inputs.curve_times()
    survival = predict(SubmodelFit(submodel, *posterior.thinned(CURVE_DRAWS)), cohort, times)
    return with_extrapolation(curve_table("survival", [OVERALL], times, survival), inputs)


def with_extrapolation(curves: pd.DataFrame, inputs: StratumInputs) -> pd.DataFrame:
    followed = reaches(inputs)
    return curves.assign(
        extrapolated=curves.time > [followed[k] for k in zip(curves.variable, curves.level, strict=True)]
    )


def from_cure_fraction(curve: pd.DataFrame, cure: Floats) -> pd.DataFrame:
    """The cured among survivors start at the cure fraction, which uses more draws than a curve. Rescaling the share
    not cured takes that Monte Carlo difference out. `cure` is (populations, draws).
    """
    columns = ["mean", "lower", "upper"]
    uncured = 1 - curve[columns].to_numpy().reshape(len(cure), -1, 3)
    start = 1 - intervals(cure[:, None])[columns].to_numpy()[:, None]
    rescaled = 1 - uncured * start / np.maximum(uncured[:, :1], 1e-300)
    return curve.assign(**dict(zip(columns, rescaled.reshape(-1, 3).T, strict=True)))


def curves_of(submodel: Submodel, posterior: Posterior, inputs: StratumInputs) -> dict[str, pd.DataFrame]:
    """Each group is its own patients here, since its curve is drawn over their Kaplan-Meier curve."""
    inputs = as_diagnosed(submodel, posterior, inputs)
    weights = {k: each for k, each in own_patients(submodel, inputs, inputs.weights).items() if k != AGE_STANDARDISED}
    groups = populations(submodel, inputs.patients, weights)
    labels, times, fit = (
        list(groups.weights),
        inputs.curve_times(),
        SubmodelFit(submodel, *posterior.thinned(CURVE_DRAWS)),
    )
    survival, cure = np.split(predict(fit, groups, np.r_[times, np.inf]), [-1], axis=1)
    tables = [curve_table("survival", labels, times, survival)]
    if submodel.family.cure_scale:
        tables.append(curve_table("survival_uncured", labels, times, among_uncured(survival, cure)))
        cured = curve_table("cure_given_survival", labels, times, cure / np.maximum(survival, 1e-300))
        by_cure = populations(submodel, inputs.patients, weights, cure_only=True)
        at_start = predict(SubmodelFit(submodel, *posterior.flat()), by_cure, quantity="cure_fraction")
        tables.append(from_cure_fraction(cured, at_start[:, 0]))

    entry = inputs.patients.entry
    if not is_observable(inputs.patients):
        return {"curves": with_extrapolation(pd.concat(tables, ignore_index=True), inputs)}
    if inputs.patients.background_hazard is not None or entry:
        times = np.r_[entry, times[times > entry]]
        observable = with_background(fit, groups, times, inputs)
        tables.append(curve_table("all_cause", labels, times, observable / observable[:, :1]))

    rng = np.random.default_rng(inputs.seed)
    followed = times[times <= inputs.follow_up_end]
    if not (inputs.patients.time % 1).any():  # between whole times the observed curve has not yet stepped
        followed = np.unique(np.ceil(followed).clip(max=np.floor(inputs.follow_up_end)))
    if inputs.patients.right is None:  # new cohorts' intervals would need the times of visits that never took place
        replicates = replicated_curves(inputs, followed, with_background(fit, groups, followed, inputs)[0], rng)
        tables.append(curve_table("replicated", [OVERALL], followed, replicates[None]))
    before_data = predict(SubmodelFit(submodel, *prior_draws(submodel, 200, rng)), groups, times)
    tables.append(curve_table("prior", [OVERALL], times, before_data[:1]))
    return {"curves": with_extrapolation(pd.concat(tables, ignore_index=True), inputs)}


def with_background(fit: SubmodelFit, groups: Populations, times: Floats, inputs: StratumInputs) -> Floats:
    if inputs.patients.expected is None or inputs.patients.background_hazard is None:
        return predict(fit, groups, times)
    expected = inputs.patients.expected.cumulative_hazard
    return np.hstack([predict(fit, groups.times(np.exp(-expected(time))), [time]) for time in times])


def replicated_curves(inputs: StratumInputs, times: Floats, survival: Floats, rng: np.random.Generator) -> Floats:
    """Life-table curves, (times, draws), of new cohorts as large as this one, and entering and censored as it did."""
    patients = inputs.patients
    censoring = kaplan_meier(patients.time, ~patients.event, patients.time_is, patients.entry, patients.entries)
    entering = np.bincount(np.searchsorted(times, patients.entered), minlength=len(times))
    at_risk, curves = np.full(survival.shape[1], entering[0]), np.ones_like(survival)
    followed = censoring.at(times).survival
    for step in range(1, len(times)):
        stay = np.sqrt(followed[step] / followed[step - 1]) if followed[step - 1] else 0  # half leave either side
        at_risk = rng.binomial(at_risk, stay) + entering[step] // 2
        alive = rng.binomial(at_risk, np.clip(survival[step] / np.maximum(survival[step - 1], 1e-300), 0, 1))
        curves[step] = curves[step - 1] * np.where(at_risk, alive / np.maximum(at_risk, 1), 1)
        at_risk = rng.binomial(alive, stay) + entering[step] - entering[step] // 2
    return curves
