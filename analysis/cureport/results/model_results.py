"""What the fitted models found, before disclosure control.

Every table has `stratum` and `endpoint`. Times are in the data's unit. `variable, level` is `overall, all` for the
whole cohort and `age-standardised, all` for ICSS weights. SUMMARY stands for `mean, sd, lower, upper, hpd_lower,
hpd_upper, ess_bulk, ess_tail, r_hat`.

fit          model, family, latency, priors, dic, pd, mean_deviance, dic_survival, pd_survival, dic_censoring,
             pd_censoring, elpd_loo, elpd_loo_se, p_loo, elpd_difference, elpd_difference_se, pareto_k_high,
             max_r_hat, min_ess_bulk, min_ess_tail, divergences, draws, attempts, converged, chosen, remark, misfit,
             time_scale, last_knot
estimates    model, part, term, variable, level, SUMMARY, ratio, ratio_lower, ratio_upper, meaning, remark
sensitivity  model, priors, part, term, variable, level, SUMMARY, converged; `fraction` is the cohort's mean
cure         model, variable, level, SUMMARY, misfit, verdict
areas        model, part, area, name, mean, sd, lower, upper, exceedance
quantities   model, variable, level, quantity, time, SUMMARY, centre, extrapolated, remark, misfit; a quantity is
             `survival`, `cure_given_survival`, `restricted_mean` (each at `time`), `median`, `median_uncured` or
             `time_to_cure`
changes      model, variable, level, reference, comparison, adjusted_for, quantity, time, SUMMARY, extrapolated, misfit;
             the difference from the reference level in `survival` or `cure_fraction`
curves       model, variable, level, curve, time, mean, lower, upper, extrapolated, misfit; a curve is `survival`,
             `survival_uncured`, `cure_given_survival`, `all_cause` (with background deaths, and given survival to
             entry), `replicated` (Kaplan-Meier curves of cohorts drawn from the posterior) or `prior`
follow_up    family, latency, aic, cure_fraction, receus_ratio, maller_zhou_p; and with covariates: adjusted_aic,
             adjusted_cure_fraction, adjusted_receus_ratio
late_hazard  start, mean, lower, upper: the (excess) hazard a year from `start` on, by a spline with no cure
hazard_ratios  model, part, term, variable, level, time, mean, lower, upper, extrapolated; `mean` is geometric

A table with no rows is left out. A model has rows only for the groups that it contains.
Groups in `curves` are their own patients; elsewhere they are standardised over the
cohort. Only the featured model has `quantities`, `changes`, and curves other than overall `survival`.
"""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cureport.study.schema import Model, Part

type Verdict = Literal["supported", "model-dependent", "not supported"]
type Rule = Literal["named", "alone", "simplest", "none converged"]  # by which a model is featured
type Ground = Literal[
    "plateau",
    "deaths go on",
    "no fall",
    "few left",
    "slow deaths",
    "uncertain",
    "late fit unconverged",
    "unconverged",
    "misfit",
    "extrapolates",
    "priors",
]

BY_GROUP = ("cure", "quantities", "changes", "curves")  # the tables whose rows can misfit
NOTABLE_GAP = 0.02  # in survival: a large cohort shows up departures from a model that are too small to matter


@dataclass(frozen=True)
class Methods:
    """One model as it was really fitted, in plain Unicode text."""

    model: Model
    parts: dict[str, Part]  # with each covariate where it acts
    summary: str  # such as "Weibull mixture cure model"
    predictors: tuple[str, ...]  # a sentence for each part
    sentences: tuple[str, ...]  # on splines, area effects and the likelihood
    priors: tuple[tuple[str, str], ...]  # parameter, prior
    meanings: dict[str, str]  # for each part, which way its coefficients point
    ratios: dict[str, str]  # for each part, what its exponentiated coefficients are
    references: dict[str, str]  # for each category, its reference level
    citations: tuple[str, ...]
    intercepts_in: str  # the unit of time


@dataclass(frozen=True)
class Analysis:
    """One stratum's conclusions. None of its text holds a count."""

    status: Literal["fitted", "too small", "failed"]
    failures: dict[str, str] = field(default_factory=dict)  # by model, why it could not be fitted
    featured: str | None = None  # the chosen model or, if none converged, the one shown in its place
    converged: bool = False  # whether the featured model did
    misfit: bool = False  # whether it misses the model-free estimates for any group that it contains
    choice: str = ""  # a sentence on how it was chosen
    verdict: Verdict = "not supported"
    reasons: tuple[str, ...] = ()  # sentences behind the verdict
    cure_range: tuple[float, float] | None = None  # the cure fractions that the data leave open
    methods: tuple[Methods, ...] = ()


@dataclass(frozen=True)
class Draws:
    """One model's posterior, on the reported scale. Arrays are (chain, draw, ...)."""

    stratum: str
    model: str
    terms: pd.DataFrame  # part, term, variable, level: one row for each column of `values`
    values: NDArray[np.float64]
    areas: tuple[str, ...]
    area_effects: dict[str, NDArray[np.float64]]  # by part
    diverging: NDArray[np.bool_]


@dataclass(frozen=True)
class ModelResults:
    tables: dict[str, pd.DataFrame]
    analyses: dict[str, Analysis]  # by stratum
    draws: tuple[Draws, ...]
