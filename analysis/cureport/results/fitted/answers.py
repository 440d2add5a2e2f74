"""The featured model's quantities and curves, for the cohort and its groups."""

from functools import partial

import numpy as np
import pandas as pd

from cureport.cohort.patients import UNITS_PER_YEAR
from cureport.inference.fitting import Posterior
from cureport.inference.summaries import intervals, summarise
from cureport.models.halves import Half
from cureport.models.prior_draws import prior_draws
from cureport.models.rows import Floats
from cureport.results.fitted.brief import Brief
from cureport.results.fitted.populations import (
    Label,
    Populations,
    by_label,
    everyone,
    in_order,
    members,
    populations,
    standardised,
)
from cureport.results.fitted.quantities import Quantity, among_uncured, quantity_draws, quantity_table
from cureport.results.groups import OVERALL
from cureport.results.nonparametric import kaplan_meier
from cureport.results.timeline import YEARS

CURVE_DRAWS = 100  # a chain


def milestones(brief: Brief) -> tuple[list[float], float]:
    """The times that survival is given at, and the restricted mean's horizon, which follow-up always reaches."""
    times = [years * UNITS_PER_YEAR[brief.patients.time_unit] for years in YEARS]
    if brief.patients.time_is == "completed":
        times = [float(round(time)) for time in times]
    return times, max((time for time in times if time <= brief.follow_up_end), default=brief.follow_up_end)


def quantities_of(half: Half, posterior: Posterior, brief: Brief) -> dict[str, pd.DataFrame]:
    def survival_at(each: Populations, times: Floats, draws: int) -> Floats:
        return each.survival(*posterior.thinned(draws), times)

    chains, typical_time = len(posterior.diverging), np.exp(half.log_time_scale)
    draws: dict[Label, dict[Quantity, Floats]] = {}
    for each in standardised(half, brief):
        found = quantity_draws(partial(survival_at, each), *milestones(brief), typical_time)
        draws |= {label: {key: values[k] for key, values in found.items()} for k, label in enumerate(each.weights)}
    labels = in_order(draws, brief)
    stacked = {key: np.array([draws[label][key] for label in labels]) for key in found if key[0] != "cure_fraction"}
    table = quantity_table(stacked, chains, brief.follow_up_end)
    quantities = by_label([labels[k] for k in table.index], table.reset_index(drop=True))
    return {"quantities": quantities} | changes_of(draws, brief, chains)


def changes_of(draws: dict[Label, dict[Quantity, Floats]], brief: Brief, chains: int) -> dict[str, pd.DataFrame]:
    differences = {
        (variable, level, levels.categories[0], *key): values - draws[variable, levels.categories[0]][key]
        for variable, levels in brief.groups.items()
        for level in levels.categories[1:]
        for key, values in draws[variable, level].items()
        if key[0] in ("survival", "cure_fraction")
    }
    if not differences:
        return {}
    names = pd.DataFrame(list(differences), columns=["variable", "level", "reference", "quantity", "time"])
    return {"changes": names.join(summarise(np.reshape(list(differences.values()), (len(names), chains, -1))))}


def curve_table(curve: str, labels: list[Label], times: Floats, values: Floats) -> pd.DataFrame:
    """`values` is (populations, times, draws)."""
    table = intervals(values.reshape(-1, 1, values.shape[-1])).drop(columns="sd")
    table.insert(0, "curve", curve)
    table.insert(1, "time", np.tile(times, len(labels)))
    return by_label([label for label in labels for _ in times], table)


def overall_curve(half: Half, posterior: Posterior, brief: Brief) -> pd.DataFrame:
    cohort, times = populations(half, brief.patients, everyone(brief)), brief.curve_times()
    return curve_table("survival", [OVERALL], times, cohort.survival(*posterior.thinned(CURVE_DRAWS), times))


def curves_of(half: Half, posterior: Posterior, brief: Brief) -> dict[str, pd.DataFrame]:
    """Each group is its own patients here, since its curve is drawn over their Kaplan-Meier curve."""
    groups = populations(half, brief.patients, everyone(brief) | members(brief.groups))
    labels, times, draws = list(groups.weights), brief.curve_times(), posterior.thinned(CURVE_DRAWS)
    survival, cure = np.split(groups.survival(*draws, np.r_[times, np.inf]), [-1], axis=1)
    tables = [curve_table("survival", labels, times, survival)]
    if half.family.cure_scale:
        tables.append(curve_table("survival_uncured", labels, times, among_uncured(survival, cure)))
        tables.append(curve_table("cure_given_survival", labels, times, cure / np.maximum(survival, 1e-300)))

    entry = brief.patients.entry
    if brief.patients.background_hazard is not None or entry:
        times = np.r_[entry, times[times > entry]]
        observable = with_background(groups, draws, times, brief)
        tables.append(curve_table("all_cause", labels, times, observable / observable[:, :1]))

    rng = np.random.default_rng(brief.seed)
    followed = times[times <= brief.follow_up_end]
    if not (brief.patients.time % 1).any():  # between whole times the observed curve has not yet stepped
        followed = np.unique(np.ceil(followed).clip(max=np.floor(brief.follow_up_end)))
    replicates = replicated_curves(brief, followed, with_background(groups, draws, followed, brief)[0], rng)
    tables.append(curve_table("replicated", [OVERALL], followed, replicates[None]))
    before_data = groups.survival(*prior_draws(half, 200, rng), times)
    tables.append(curve_table("prior", [OVERALL], times, before_data[:1]))
    return {"curves": pd.concat(tables, ignore_index=True)}


def with_background(groups: Populations, draws: tuple[Floats, Floats], times: Floats, brief: Brief) -> Floats:
    if brief.expected is None or brief.patients.background_hazard is None:
        return groups.survival(*draws, times)
    expected = brief.expected.cumulative_hazard
    return np.hstack([groups.times(np.exp(-expected(time))).survival(*draws, np.array([time])) for time in times])


def replicated_curves(brief: Brief, times: Floats, survival: Floats, rng: np.random.Generator) -> Floats:
    """Life-table curves, (times, draws), of new cohorts as large as this one and censored as it was."""
    patients = brief.patients
    followed = kaplan_meier(patients.time, ~patients.event, patients.time_is, patients.entry).at(times).survival
    at_risk, curves = np.full(survival.shape[1], len(patients)), np.ones_like(survival)
    for step in range(1, len(times)):
        stay = np.sqrt(followed[step] / followed[step - 1]) if followed[step - 1] else 0  # half leave either side
        at_risk = rng.binomial(at_risk, stay)
        alive = rng.binomial(at_risk, np.clip(survival[step] / np.maximum(survival[step - 1], 1e-300), 0, 1))
        curves[step] = curves[step - 1] * np.where(at_risk, alive / np.maximum(at_risk, 1), 1)
        at_risk = rng.binomial(alive, stay)
    return curves
