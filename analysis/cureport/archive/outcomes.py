"""A stand-in's follow-up, drawn from one stratum's published estimates."""

from contextlib import suppress

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import logit

from cureport.archive.columns import Floats, Texts
from cureport.archive.tables import rows_of
from cureport.cohort.building import as_modelled
from cureport.cohort.life_tables import read_life_table
from cureport.cohort.matching import places_in
from cureport.cohort.patients import UNITS_PER_YEAR
from cureport.cohort.steps import entry_time
from cureport.cohort.variables import Variables
from cureport.errors import InputError
from cureport.models.curve import time_when
from cureport.models.design import design_of, raw_columns
from cureport.models.families import FAMILIES
from cureport.models.simulate import event_times
from cureport.results.descriptive import Tables
from cureport.study.schema import Part, TimeUnit

USUAL_YEARS = 10  # of follow-up, where none is published
REDRAWS = 8


def follow_up(
    variables: Variables, areas: Texts, tables: Tables, unit: TimeUnit, rng: np.random.Generator
) -> tuple[Floats, NDArray[np.bool_]]:
    """Times and events. `tables` are the stratum's own."""
    totals, count, study = tables["strata"].iloc[0], len(areas), variables.study
    entry = entry_time(study, study.data.time_is or "exact")
    span = max(totals.follow_up_end - entry, 0) or USUAL_YEARS * UNITS_PER_YEAR[unit]
    times = np.zeros(count)
    for _ in range(REDRAWS):  # those who would not have lived to be selected are drawn again
        if (early := times <= entry).any():
            modelled = modelled_times(variables, areas, tables, rng)
            if modelled is None:  # the stratum was too small to fit, or its intercepts are hidden
                modelled = np.where(rng.random(count) < 0.5, np.inf, entry + rng.exponential(span / 4, count))
            times[early] = np.minimum(modelled, other_deaths(variables, unit, rng))[early]
    # Censoring comes as early or as late as gives the published number of events.
    chance = 1 - rng.random(count)
    options = [entry + 1.05 * span * chance**power for power in np.geomspace(0.05, 3, 40)]
    wanted = count * totals.events / totals.patients if pd.notna(totals.events) else count / 2
    censored = min(options, key=lambda option: abs((times <= option).sum() - wanted))
    return np.minimum(times, censored), times <= censored


def other_deaths(variables: Variables, unit: TimeUnit, rng: np.random.Generator) -> Floats | float:
    """By the life table. Only a model of relative survival leaves them out."""
    study, rows = variables.study, np.arange(len(variables.cases.time))
    if not study.background or study.data.endpoint != "relative":
        return np.inf
    places = places_in(read_life_table(study.background), study.background, variables, rows)
    hazard = places.expected(rows, UNITS_PER_YEAR[unit]).cumulative_hazard
    return time_when(lambda log_time: -hazard(np.exp(log_time)), -rng.exponential(size=len(rows)))


def modelled_times(variables: Variables, areas: Texts, tables: Tables, rng: np.random.Generator) -> Floats | None:
    if "fit" not in tables:
        return None
    fit = tables["fit"].sort_values("chosen", ascending=False, kind="stable").iloc[0]
    model = next(model for model in variables.study.model if model.name == fit.model)
    estimates = rows_of(tables, "estimates", model=model.name).query("part != 'censoring'")
    own = estimates[estimates.variable == ""].set_index(["part", "term"])
    if own["mean"].isna().any():
        return None
    covariates = as_modelled(variables.study, variables, np.arange(len(areas)))[0]

    def predictor(name: str, part: Part) -> Floats:
        means = own["mean"]
        intercept = means.get((name, "intercept"), logit(means.get((name, "fraction"), 0.5)))
        total = intercept + linear(part, covariates, estimates[estimates.part == name])
        if len(effects := rows_of(tables, "areas", model=model.name, part=name)):
            total += pd.Series(areas).map(effects.set_index("area")["mean"]).fillna(0).to_numpy()
        return total

    def positive(term: str | None) -> float:
        """The middle of its interval on the log scale, since a long tail can carry its mean far away."""
        rows = own[own.index.get_level_values("term") == term]
        return float(np.sqrt(rows.lower * rows.upper).iloc[0]) if len(rows) else 1.0

    survival, cure = predictor("survival", model.survival), predictor("cure", model.cure)
    extra = positive(FAMILIES[model.family].extra)
    return event_times(model.family, model.latency, survival, cure, positive("shape"), extra, rng)


def linear(part: Part, covariates: pd.DataFrame, estimates: pd.DataFrame) -> Floats:
    """A coefficient that is hidden counts as zero."""
    known = estimates[estimates.variable != ""].set_index("term")["mean"].dropna()
    total = np.zeros(len(covariates))
    for covariate in part.covariates:
        with suppress(InputError):  # it does not vary in this stratum, so the fit left it out too
            design = design_of("", (covariate,), covariates)
            total += [known.get(term.term, 0) for term in design.terms] @ raw_columns(design.covariates, covariates)
    return total
