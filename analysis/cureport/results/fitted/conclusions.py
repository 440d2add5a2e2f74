"""Gathers one stratum's fits into its findings."""

import numpy as np
import pandas as pd

from cureport.models.rows import Floats
from cureport.models.scales import reported
from cureport.results.descriptive import labelled
from cureport.results.fitted.agreement import compare, with_misfit
from cureport.results.fitted.comparison import Fitted, choose, fit_table
from cureport.results.fitted.inputs import StratumInputs
from cureport.results.fitted.screen import judge
from cureport.results.fitted.summary import FitSummary
from cureport.results.model_results import Analysis, Draws, ModelResults
from cureport.results.prose.methods import methods_of
from cureport.study.schema import Priors

TERM = ["part", "term", "variable", "level"]
BY_GROUP = ("cure", "quantities", "changes", "curves")


def conclude(
    inputs: StratumInputs,
    fits: list[Fitted],
    screening: pd.DataFrame,
    observed: pd.DataFrame,
    answers: dict[str, pd.DataFrame],
    refits: dict[Priors, FitSummary],
    failures: dict[str, str],
) -> ModelResults:
    """`answers` are the featured model's further tables, and `refits` its survival half under other priors."""
    featured, choice = choose(fits, inputs.featured)
    by_priors = {featured.priors: featured.summaries["survival"]} | refits
    fractions = [each.tables["cure"]["mean"][0] for each in by_priors.values() if each.posterior.convergence.converged]
    judgement = judge(screening, fractions if featured.submodels["survival"].family.cure_scale else [])
    misfits = {fit.model.name: compare(fit.summaries["survival"].survival, observed, inputs) for fit in fits}
    misses = {name: any(each.values()) for name, each in misfits.items()}
    judgement = judgement.beside(featured.converged, misses[featured.model.name])

    pieces: dict[str, list[pd.DataFrame]] = {}
    for fit in fits:
        for submodel, summary in fit.summaries.items():
            for name, table in (
                summary.tables | (answers if fit is featured and submodel == "survival" else {})
            ).items():
                marked = with_misfit(table, misfits[fit.model.name]) if name in BY_GROUP else table
                pieces.setdefault(name, []).append(labelled(marked, model=fit.model.name))
    tables = {"fit": fit_table(fits, featured).assign(misfit=list(misses.values())), "follow_up": screening}
    tables |= {name: pd.concat(each, ignore_index=True) for name, each in pieces.items()}
    verdicts = {fit.model.name: judgement.beside(fit.converged, misses[fit.model.name]).verdict for fit in fits}
    tables["cure"]["verdict"] = tables["cure"]["model"].map(verdicts)
    if refits:
        tables["sensitivity"] = labelled(sensitivity_table(by_priors), model=featured.model.name)

    analysis = Analysis(
        status="fitted",
        failures=failures,
        featured=featured.model.name,
        converged=featured.converged,
        misfit=misses[featured.model.name],
        choice=choice,
        verdict=judgement.verdict,
        reasons=judgement.reasons,
        cure_range=judgement.cure_range,
        methods=tuple(methods_of(fit, inputs.patients) for fit in fits),
    )
    whose = {"stratum": inputs.stratum, "endpoint": inputs.patients.endpoint}
    return ModelResults(
        {name: labelled(table, **whose) for name, table in tables.items()},
        {inputs.stratum: analysis},
        tuple(draws_of(fit, inputs) for fit in fits),
    )


def sensitivity_table(by_priors: dict[Priors, FitSummary]) -> pd.DataFrame:
    tables = []
    for priors, summary in by_priors.items():
        terms = summary.posterior.summary
        fraction = summary.tables["cure"][:1].assign(part="cure", term="fraction", variable="", level="")
        table = pd.concat([terms[terms["term"] != "fraction"], fraction[fraction["mean"] > 0]])
        tables.append(labelled(table, priors=priors).assign(converged=summary.posterior.convergence.converged))
    return pd.concat(tables, ignore_index=True)


def draws_of(fit: Fitted, inputs: StratumInputs) -> Draws:
    """A half that was retried has more draws than the other, and is thinned to match it."""
    posteriors = {name: each.posterior for name, each in fit.summaries.items()}
    length = min(posterior.diverging.shape[1] for posterior in posteriors.values())
    values, effects, diverging = list[Floats](), dict[str, Floats](), []
    for name, posterior in posteriors.items():
        submodel, step = fit.submodels[name], posterior.diverging.shape[1] // length
        values += reported(submodel, posterior.parameters[:, ::step]).values()
        effects |= {effect.part: posterior.effects[:, ::step, row] for row, effect in enumerate(submodel.effects)}
        diverging.append(posterior.diverging.reshape(-1, length, step).any(axis=2))
    return Draws(
        inputs.stratum,
        fit.model.name,
        pd.concat([posterior.summary[TERM] for posterior in posteriors.values()], ignore_index=True),
        np.stack(values, axis=-1),
        tuple(inputs.patients.area.categories) if effects and inputs.patients.area is not None else (),
        effects,
        np.any(diverging, axis=0),
    )
