"""Is follow-up long enough to show cure? docs/validation.md gives the error rates of the rule."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cureport.cohort.patients import Patients
from cureport.errors import InputError
from cureport.inference.maximum import Maximum, maximum
from cureport.models.design import design_of
from cureport.models.halves import Half, halves_of, scaled_log_time
from cureport.models.latencies import LATENCIES
from cureport.models.rows import COVARIATES, WEIGHT
from cureport.results.findings import Verdict
from cureport.study.schema import Model, Part

CLOSE_AIC = 4.0  # models within this of the best fit about as well
LEAST_CURE, PASSING_RATIO = 0.025, 0.05  # RECeUS's own thresholds
DOUBTFUL_RATIO, EXTRAPOLATED_RATIO = 0.1, 0.2
STABLE = 0.05  # the most that a supported cure fraction may move


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    reasons: tuple[str, ...]
    cure_range: tuple[float, float]


def maller_zhou_p(patients: Patients) -> float:
    events = patients.time[patients.event]
    late = (events > 2 * events.max() - patients.time.max()).sum()
    return float((1 - late / len(patients)) ** len(patients))


def usable(covariates: tuple[str, ...], patients: Patients) -> tuple[str, ...]:
    """Leaves out those that repeat others, as covariates gathered from several models can."""
    kept: tuple[str, ...] = ()
    for covariate in covariates:
        try:
            design_of("survival", (*kept, covariate), patients.covariates)
        except InputError:
            continue
        kept += (covariate,)
    return kept


def cure_and_ratio(half: Half, peak: Maximum, longest: float) -> tuple[float, float]:
    """The cohort's cure fraction, and RECeUS's ratio: the survival of the uncured over everyone's, at the end."""
    curve, weights = half.curve(peak.parameters, half.data.table[COVARIATES:]), half.data.table[WEIGHT]
    with np.errstate(all="ignore"):
        at_end = np.exp(curve.log_survival(scaled_log_time(longest, half.log_time_scale)))
        cure, survival = (float((weights * each).sum() / weights.sum()) for each in (curve.cure_fraction(), at_end))
    return cure, max(survival - cure, 0) / max((1 - cure) * survival, 1e-300)


def screen(patients: Patients, covariates: tuple[str, ...]) -> pd.DataFrame:
    """Mixture and no-cure models by maximum likelihood: plain, and then with the covariates in every part."""
    part = Part(covariates=usable(covariates, patients))
    longest = patients.time.max() + (patients.time_is == "completed") / 2
    rows = []
    for family in ("mixture", "none"):
        for latency in LATENCIES:
            model = Model(name="screening", family=family, latency=latency)
            half = halves_of(model, "default", patients, None)["survival"]
            starts = np.zeros((3, half.size))
            starts[:, half.layout.cure_at] = (-2, 0, 2)
            peak = maximum(half, starts if family == "mixture" else starts[1:2])
            cure, ratio = cure_and_ratio(half, peak, longest)
            row = {"family": family, "latency": latency, "aic": peak.aic, "cure_fraction": cure, "receus_ratio": ratio}
            if part.covariates:
                model = model.but(survival=part, cure=part if family == "mixture" else Part())
                adjusted = halves_of(model, "default", patients, None)["survival"]
                start = dict(zip(half.terms, np.clip(peak.parameters, -4, 4), strict=True))
                peak = maximum(adjusted, [np.array([start.get(term, 0.0) for term in adjusted.terms])])
                cure, ratio = cure_and_ratio(adjusted, peak, longest)
            rows.append(
                row | {"adjusted_aic": peak.aic, "adjusted_cure_fraction": cure, "adjusted_receus_ratio": ratio}
            )
    table = pd.DataFrame(rows)
    table.loc[table["family"] == "none", ["receus_ratio", "adjusted_receus_ratio"]] = np.nan
    table.insert(5, "maller_zhou_p", maller_zhou_p(patients))
    return table


def judge(table: pd.DataFrame, patients: Patients, fitted_fractions: list[float]) -> Judgement:
    """`fitted_fractions` are the featured model's, under each set of priors."""
    plain, adjusted = (
        table[table[aic] <= table[aic].min() + CLOSE_AIC].sort_values(aic) for aic in ("aic", "adjusted_aic")
    )
    fractions = [*plain["cure_fraction"], *adjusted["adjusted_cure_fraction"], *fitted_fractions]
    # The best model with covariates has the last word, since a plain one can mistake a slow group for the cured.
    best, best_plain = adjusted.iloc[0], plain.iloc[0]
    ratio = best["adjusted_receus_ratio"]
    # Deaths from other causes go on after cure, which Maller and Zhou's test takes for too short a follow-up.
    events_go_on = patients.background_hazard is None and best["maller_zhou_p"] > 0.05
    # That test has no sentence of its own, which would tell a reader that the late events number one or two.
    extrapolated = ratio > (DOUBTFUL_RATIO if events_go_on else EXTRAPOLATED_RATIO)
    against = {
        "A model in which nobody is cured fits about as well as any with cure.": (adjusted["family"] == "none").any(),
        "Much of the fitted curve's approach to its plateau lies beyond the end of follow-up.": extrapolated,
        "The cure fraction is too small to tell from none.": 0 < best["adjusted_cure_fraction"] <= LEAST_CURE,
    }
    passes = (plain["cure_fraction"] > LEAST_CURE) & (plain["receus_ratio"] < PASSING_RATIO)
    still_falling = not passes.all() or ratio >= PASSING_RATIO
    movement = abs(best["adjusted_cure_fraction"] - best_plain["cure_fraction"])
    doubts = {
        "Not every model that fits well reaches its plateau within follow-up.": still_falling,
        "The cure fraction moves when covariates enter.": movement >= STABLE,
        "The cure fraction depends on the model or on its priors.": np.ptp(fractions) >= STABLE,
    }
    cure_range = (float(min(fractions)), float(max(fractions)))
    if any(against.values()):
        return Judgement("not supported", tuple(reason for reason, holds in against.items() if holds), cure_range)
    if any(doubts.values()):
        return Judgement("model-dependent", tuple(reason for reason, holds in doubts.items() if holds), cure_range)
    reasons = ("Every model that fits well reaches its plateau within follow-up.", "They agree on the cure fraction.")
    return Judgement("supported", reasons, cure_range)
