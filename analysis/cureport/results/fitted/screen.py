"""Is follow-up long enough to show cure? docs/validation.md gives the error rates of the rule."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd

from cureport.cohort.patients import Patients
from cureport.errors import InputError
from cureport.inference.mle import BOUND, MLE, highest, maximum
from cureport.models.design import Term, design_of
from cureport.models.rows import COVARIATES, WEIGHT, Floats
from cureport.models.submodels import Submodel, scaled_log_time, submodels_of
from cureport.results.model_results import Verdict
from cureport.study.schema import Model, Part

# Named here, so that a new latency cannot move an old verdict. A model comes after those nested in it.
LATENCIES = ("exponential", "weibull", "lognormal", "loglogistic")
FAMILIES = ("none", "mixture")
NESTED = {"weibull": "exponential"}
CLOSE_AIC = 4.0  # models within this of the best fit about as well
LEAST_CURE, PASSING_RATIO = 0.025, 0.05  # RECeUS's own thresholds
DOUBTFUL_RATIO, EXTRAPOLATED_RATIO = 0.1, 0.2
STABLE = 0.05  # the most that a supported cure fraction may move
PLATEAU = "The best screening models reach their plateau within follow-up."


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    reasons: tuple[str, ...]
    cure_range: tuple[float, float]

    def beside(self, converged: bool, misfit: bool) -> "Judgement":
        """As it stands beside one fitted model, which can only lower it."""
        if self.verdict == "not supported" or (converged and not misfit):
            return self
        flaw = (
            "The featured model misses the observed survival." if converged else "The featured model did not converge."
        )
        reasons = (PLATEAU,) if self.verdict == "supported" else self.reasons
        return replace(self, verdict="model-dependent", reasons=tuple(dict.fromkeys((*reasons, flaw))))


def maller_zhou_p(patients: Patients) -> float:
    """NaN with background deaths, which go on after cure: the test would take them for too short a follow-up."""
    if patients.background_hazard is not None:
        return np.nan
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


def cure_and_ratio(submodel: Submodel, peak: MLE, longest: float) -> tuple[float, float]:
    """The cohort's cure fraction, and RECeUS's ratio: the survival of the uncured over everyone's, at the end."""
    curve, weights = submodel.curve(peak.parameters, submodel.data.table[COVARIATES:]), submodel.data.table[WEIGHT]
    with np.errstate(all="ignore"):
        at_end = np.exp(curve.log_survival(scaled_log_time(longest, submodel.log_time_scale)))
        cure, survival = (float((weights * each).sum() / weights.sum()) for each in (curve.cure_fraction(), at_end))
    return cure, max(survival - cure, 0) / max((1 - cure) * survival, 1e-300)


def plain_starts(submodel: Submodel) -> list[Floats]:
    """With a life table the likelihood is flat where the excess hazard is near zero, and a climb from far too high a
    hazard overshoots onto that flat. So each climb starts from the highest point of a coarse grid.
    """
    layout, slower = submodel.layout, -1 if submodel.latency.proportional_hazards else 1
    starts = []
    for cure in (-2, 0, 2) if layout.cure_at >= 0 else (0,):
        grid = list(product((-2, 0, 1.5, 3, 5, 7), (0, 1) if layout.shape_at >= 0 else (0,)))
        points = np.zeros((len(grid), submodel.size + 1))  # the spare column takes what this model has no place for
        points[:, [0, layout.shape_at]], points[:, layout.cure_at] = slower * np.array(grid), cure
        starts.append(highest(submodel, points[:, :-1]))
    return starts


def embedded(simpler: dict[Term, float], submodel: Submodel) -> Floats:
    """A nested model's parameters as this one's: no cure, a shape of 1 and no effect, where it has no such term."""
    return np.array([simpler.get(term, -BOUND * (term == Term("cure", "intercept"))) for term in submodel.terms])


def screen(patients: Patients, covariates: tuple[str, ...]) -> pd.DataFrame:
    """Mixture and no-cure models by maximum likelihood: plain, and then with the covariates in every part."""
    parts = dict.fromkeys((Part(), Part(covariates=usable(covariates, patients))))
    longest = patients.time.max() + (patients.time_is == "completed") / 2
    found: dict[tuple[str, str, Part], dict[Term, float]] = {}
    rows = []
    for family, latency in product(FAMILIES, LATENCIES):
        results = []
        for part in parts:
            model = Model(name="screening", family=family, latency=latency, survival=part, cure=part)
            submodel = submodels_of(model, "default", patients, None)["survival"]
            simpler = set(product(("none", family), (NESTED.get(latency), latency), (Part(), part)))
            nested = [embedded(parameters, submodel) for key, parameters in found.items() if key in simpler]
            plain = found.get((family, latency, Part()))
            starts = [np.clip(embedded(plain, submodel), -4, 4)] if plain else plain_starts(submodel)
            peak = maximum(submodel, starts, nested)
            found[family, latency, part] = dict(zip(submodel.terms, peak.parameters, strict=True))
            cure, ratio = cure_and_ratio(submodel, peak, longest)
            results.append((peak.aic, cure, ratio if family == "mixture" else np.nan))
        rows.append((family, latency, *results[0], maller_zhou_p(patients), *results[-1]))
    columns = ["aic", "cure_fraction", "receus_ratio"]
    table = pd.DataFrame(
        rows, columns=["family", "latency", *columns, "maller_zhou_p", *(f"adjusted_{c}" for c in columns)]
    )
    return table.sort_values("family", kind="stable", ignore_index=True)


def judge(table: pd.DataFrame, fitted_fractions: list[float]) -> Judgement:
    """`fitted_fractions` are the featured model's, under each set of priors."""
    plain, adjusted = (
        table[table[aic] <= table[aic].min() + CLOSE_AIC].sort_values(aic) for aic in ("aic", "adjusted_aic")
    )
    fractions = [*plain["cure_fraction"], *adjusted["adjusted_cure_fraction"], *fitted_fractions]
    # The best model with covariates has the last word, since a plain one can mistake a slow group for the cured.
    best, best_plain = adjusted.iloc[0], plain.iloc[0]
    ratio = best["adjusted_receus_ratio"]
    events_go_on = best["maller_zhou_p"] > 0.05
    # That test has no sentence of its own, which would tell a reader that the late events number one or two.
    extrapolated = ratio > (DOUBTFUL_RATIO if events_go_on else EXTRAPOLATED_RATIO)
    against = {
        "A screening model in which nobody is cured fits about as well as any with cure, or better.": (
            adjusted["family"] == "none"
        ).any(),
        "Much of the best screening model’s approach to its plateau lies beyond the end of follow-up.": extrapolated,
        "The best screening model cures too few to tell from none.": 0 < best["adjusted_cure_fraction"] <= LEAST_CURE,
    }
    passes = (plain["cure_fraction"] > LEAST_CURE) & (plain["receus_ratio"] < PASSING_RATIO)
    still_falling = not passes.all() or ratio >= PASSING_RATIO
    movement = abs(best["adjusted_cure_fraction"] - best_plain["cure_fraction"])
    doubts = {
        "Not all of the best screening models have come close to their plateau by the end of follow-up.": still_falling,
        "The cure fraction moves when covariates enter.": movement >= STABLE,
        "The cure fraction differs by five percentage points or more between fits.": np.ptp(fractions) >= STABLE,
    }
    cure_range = (float(min(fractions)), float(max(fractions)))
    if any(against.values()):
        return Judgement("not supported", tuple(reason for reason, holds in against.items() if holds), cure_range)
    if any(doubts.values()):
        return Judgement("model-dependent", tuple(reason for reason, holds in doubts.items() if holds), cure_range)
    return Judgement("supported", (PLATEAU, "They agree on the cure fraction."), cure_range)
