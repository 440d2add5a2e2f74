"""Gathers one stratum's fits into its findings."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from cureport.execution.workers import Failure
from cureport.models.rows import Floats
from cureport.models.scales import reported
from cureport.results.descriptive import labelled
from cureport.results.fitted.agreement import compare, with_misfit
from cureport.results.fitted.comparison import Fitted, choose, fit_table
from cureport.results.fitted.inputs import StratumInputs
from cureport.results.fitted.late_hazard import Interval, LateHazard
from cureport.results.fitted.summary import FitSummary
from cureport.results.fitted.verdict import Claim, judge
from cureport.results.model_results import BY_GROUP, Analysis, Draws, ModelResults
from cureport.results.prose.conclusions import reasons, why_chosen, why_it_failed
from cureport.results.prose.methods import methods_of
from cureport.study.schema import Priors

TERM = ["part", "term", "variable", "level"]


@dataclass(frozen=True)
class StratumFits:
    """All that was computed for one stratum."""

    inputs: StratumInputs
    fits: tuple[Fitted, ...]
    checks: tuple[pd.DataFrame, LateHazard, pd.DataFrame] | None  # the screen, the late hazard and observed survival
    failures: dict[str, Failure]  # by what failed
    predictions: dict[str, pd.DataFrame] = field(default_factory=dict)  # the featured model's further tables
    refits: dict[Priors, FitSummary] = field(default_factory=dict)  # its survival submodel, under other priors

    def results(self) -> ModelResults:
        inputs, fits = self.inputs, self.fits
        failures = {what: why_it_failed(failure.error) for what, failure in self.failures.items()}
        if not fits or not self.checks:
            return ModelResults({}, {inputs.stratum: Analysis("failed", failures)}, ())
        (screening, late, observed), (featured, rule) = self.checks, choose(fits, inputs.featured)
        misfits = {fit.model.name: compare(fit.summaries["survival"].survival, observed, inputs) for fit in fits}
        misses = {name: any(each.values()) for name, each in misfits.items()}
        judgements = {
            fit.model.name: judge(late, self.claim(fit, misses[fit.model.name], fit is featured)) for fit in fits
        }

        pieces: dict[str, list[pd.DataFrame]] = {}
        for fit in fits:
            for name, summary in fit.summaries.items():
                further = self.predictions if fit is featured and name == "survival" else {}
                for key, table in (summary.tables | further).items():
                    marked = with_misfit(table, misfits[fit.model.name]) if key in BY_GROUP else table
                    pieces.setdefault(key, []).append(labelled(marked, model=fit.model.name))
        tables = {"fit": fit_table(fits, featured).assign(misfit=list(misses.values()))}
        tables |= {"follow_up": screening, "late_hazard": late.table()}
        tables |= {name: pd.concat(each, ignore_index=True) for name, each in pieces.items()}
        tables["cure"]["verdict"] = [judgements[name].verdict for name in tables["cure"]["model"]]
        if self.refits:
            by_priors = {featured.priors: featured.summaries["survival"]} | self.refits
            tables["sensitivity"] = labelled(sensitivity_table(by_priors), model=featured.model.name)

        judgement = judgements[featured.model.name]
        analysis = Analysis(
            status="fitted",
            failures=failures,
            featured=featured.model.name,
            converged=featured.converged,
            misfit=misses[featured.model.name],
            choice=why_chosen(rule, inputs.featured),
            verdict=judgement.verdict,
            reasons=reasons(judgement.grounds, inputs.patients.endpoint),
            cure_range=judgement.cure_range,
            methods=tuple(methods_of(fit.model, fit.priors, fit.submodels, inputs.patients) for fit in fits),
        )
        whose = {"stratum": inputs.stratum, "endpoint": inputs.patients.endpoint}
        return ModelResults(
            {name: labelled(table, **whose) for name, table in tables.items()},
            {inputs.stratum: analysis},
            tuple(draws_of(fit, inputs) for fit in fits),
        )

    def claim(self, fit: Fitted, misfit: bool, featured: bool) -> Claim:
        summary, has_cure = fit.summaries["survival"], fit.submodels["survival"].family.cure_scale
        refits = [each for each in self.refits.values() if featured and each.posterior.convergence.converged]
        cure = [Interval(*each.tables["cure"].loc[0, list(Interval._fields)]) for each in (summary, *refits)]
        curve = summary.tables["curves"]
        at_end = Interval(*(np.interp(self.inputs.follow_up_end, curve.time, curve[k]) for k in Interval._fields))
        return Claim(fit.converged, misfit, at_end, tuple(cure) if has_cure else ())


def sensitivity_table(by_priors: dict[Priors, FitSummary]) -> pd.DataFrame:
    tables = []
    for priors, summary in by_priors.items():
        terms = summary.posterior.summary
        fraction = summary.tables["cure"][:1].assign(part="cure", term="fraction", variable="", level="")
        table = pd.concat([terms[terms["term"] != "fraction"], fraction[fraction["mean"] > 0]])
        tables.append(labelled(table, priors=priors).assign(converged=summary.posterior.convergence.converged))
    return pd.concat(tables, ignore_index=True)


def draws_of(fit: Fitted, inputs: StratumInputs) -> Draws:
    """A submodel that was retried has more draws than the other, and is thinned to match it."""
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
