"""The order of work: fit every distinct half, choose each stratum's model, then ask more of that one."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from cureport.compiled.density import is_compiled
from cureport.errors import InputError
from cureport.execution.cache import Cache, key_of
from cureport.execution.workers import Failure, Workers
from cureport.models.submodels import Submodel, submodels_of
from cureport.progress import Progress
from cureport.results.fitted.agreement import observed_survival
from cureport.results.fitted.comparison import Fitted, choose
from cureport.results.fitted.conclusions import conclude
from cureport.results.fitted.inputs import StratumInputs
from cureport.results.fitted.predictions import curves_of, quantities_of
from cureport.results.fitted.screen import screen
from cureport.results.fitted.summary import FitSummary, fit_and_summarise
from cureport.results.model_results import Analysis, ModelResults
from cureport.study.schema import Priors

# In rows of data: each fit's fixed cost, and the work below which starting processes would take longer than it saves.
OVERHEAD, LIGHT = 2_000, 15_000
FEW_PATIENTS = 2_000  # whose screen, quantities and curves take so little time that Ctrl-C can wait for them


@dataclass
class Batch:
    """Tasks that can run side by side. A half that several models share is fitted once."""

    workers: Workers
    cache: Cache
    progress: Progress
    patients: int  # in all strata
    fits: dict[tuple[str, str], tuple[Submodel, StratumInputs]] = field(default_factory=dict)
    others: dict[Hashable, Callable[[], Any]] = field(default_factory=dict)

    def add_fit(self, submodel: Submodel, inputs: StratumInputs) -> tuple[str, str]:
        key = inputs.stratum, key_of(submodel, inputs.sampler, inputs.seed)
        self.fits[key] = submodel, inputs
        return key

    def run(self, description: str, in_full: bool) -> dict[Any, Any]:
        cost = {
            key: len(submodel.data.event) * (1 + len(submodel.effects)) + OVERHEAD
            for key, (submodel, _) in self.fits.items()
        }
        kept = {key: self.cache.get(key[1]) for key in self.fits}
        here = not self.workers.pool and (len(cost) <= 1 or sum(cost.values()) < LIGHT)
        # Cores that no other fit needs go to a fit's chains.
        cores = 1 if self.workers.client else max(self.workers.jobs // (1 if here else len(cost) or 1), 1)
        longest_first = sorted(cost, key=cost.__getitem__, reverse=True)
        fits = {key: partial(fit_and_summarise, *self.fits[key], kept[key], cores, in_full) for key in longest_first}
        # On first use, one fit with area effects and one without start by compiling their samplers side by side.
        pioneers = {bool(self.fits[key][0].effects): key for key in reversed(longest_first)}
        if compiling := not (self.workers.client or all(map(is_compiled, pioneers))):
            self.progress.say("Compiling the sampler. This happens once, and takes under a minute.")
        tasks: dict[Any, Callable[[], Any]] = {key: fits[key] for key in pioneers.values()} | self.others | fits
        results = {}
        finished = self.workers.run(tasks, here, quick=self.others if self.patients <= FEW_PATIENTS else ())
        for key, result in self.progress.track(finished, len(tasks), description):
            results[key] = result
            if isinstance(result, FitSummary) and not kept[key]:
                self.cache.put(key[1], result.posterior)
        if compiling:
            self.workers.stop_pool()  # a process that has compiled keeps up to 400 MB more
        return results


@dataclass
class Stratum:
    inputs: StratumInputs
    progress: Progress
    submodels: dict[str, dict[str, Submodel]] = field(default_factory=dict)  # by model, then by name
    keys: dict[Hashable, Hashable] = field(default_factory=dict)  # of its tasks in a batch
    fits: list[Fitted] = field(default_factory=list)
    refits: list[Priors] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)  # what failed, and why in words that may be published
    errors: list[BaseException] = field(default_factory=list)

    def fail(self, what: str, failure: Failure) -> None:
        """An unforeseen error's own words could hold a path or a value, so they reach the terminal only."""
        self.errors.append(failure.error)
        foreseen = isinstance(failure.error, InputError)
        self.failures[what] = str(failure.error) if foreseen else f"It stopped with a {type(failure.error).__name__}."
        self.progress.say(f"{'' if self.inputs.alone else self.inputs.stratum + ': '}{what} failed. {failure}")

    def plan_fits(self, batch: Batch) -> None:
        inputs = self.inputs
        for model in inputs.models:
            try:
                self.submodels[model.name] = submodels_of(model, inputs.priors_of(model), inputs.patients, inputs.atlas)
            except InputError as error:
                if inputs.alone:
                    raise
                self.fail(model.name, Failure(error))
                continue
            for name, submodel in self.submodels[model.name].items():
                self.keys[model.name, name] = batch.add_fit(submodel, inputs)
        parts = [part for model in inputs.models for part in (model.survival, model.cure)]
        covariates = dict.fromkeys([*(each for part in parts for each in part.covariates), *inputs.groups])
        batch.others[inputs.stratum, "screening"] = partial(screen, inputs.patients, tuple(covariates))
        batch.others[inputs.stratum, "observed"] = partial(observed_survival, inputs)

    def plan_answers(self, results: dict[Any, Any], batch: Batch) -> None:
        inputs = self.inputs
        for model in inputs.models:
            submodels = self.submodels.get(model.name, {})
            summaries = {name: results[self.keys[model.name, name]] for name in submodels}
            if failed := [each for each in summaries.values() if isinstance(each, Failure)]:
                self.fail(model.name, failed[0])
            elif submodels:
                self.fits.append(Fitted(model, inputs.priors_of(model), submodels, summaries))
        if not self.fits:
            return
        featured, _ = choose(self.fits, inputs.featured)
        arguments = featured.submodels["survival"], featured.summaries["survival"].posterior, inputs
        batch.others[inputs.stratum, "quantities"] = partial(quantities_of, *arguments)
        batch.others[inputs.stratum, "curves"] = partial(curves_of, *arguments)
        self.refits = list(inputs.other_priors(featured.model)) if featured.converged else []
        for priors in self.refits:
            submodel = submodels_of(featured.model.but(censoring=None), priors, inputs.patients, inputs.atlas)[
                "survival"
            ]
            self.keys[priors] = batch.add_fit(submodel, inputs)

    def findings(self, results: dict[Any, Any]) -> ModelResults:
        def usable(what: str, key: Hashable) -> Any:
            if isinstance(results[key], Failure):
                self.fail(what, results[key])
                return None
            return results[key]

        name = self.inputs.stratum
        screening = usable("The check of follow-up", (name, "screening"))
        observed = usable("The comparison with observed survival", (name, "observed"))
        if not self.fits or screening is None or observed is None:
            return ModelResults({}, {name: Analysis("failed", self.failures)}, ())
        answers = (usable("The quantities", (name, "quantities")) or {}) | (
            usable("The curves", (name, "curves")) or {}
        )
        refits = {p: refit for p in self.refits if (refit := usable(f"The refit under {p} priors", self.keys[p]))}
        return conclude(self.inputs, self.fits, screening, observed, answers, refits, self.failures)


def fit_strata(
    strata_inputs: list[StratumInputs], workers: Workers, cache: Cache, progress: Progress
) -> tuple[list[Stratum], dict[Any, Any]]:
    strata = [Stratum(inputs, progress) for inputs in strata_inputs]
    first, second = (
        Batch(workers, cache, progress, sum(len(inputs.patients) for inputs in strata_inputs)) for _ in range(2)
    )
    for stratum in strata:
        stratum.plan_fits(first)
    results = first.run("Fitting", in_full=True)
    for stratum in strata:
        stratum.plan_answers(results, second)
    # A refit under other priors can be one of the study's own halves, which is done already.
    second.fits = {key: fit for key, fit in second.fits.items() if key not in results}
    return strata, results | second.run("Curves and other priors", in_full=False)


def results_of(
    strata_inputs: list[StratumInputs], workers: Workers, cache: Cache, progress: Progress
) -> dict[str, ModelResults]:
    strata, results = fit_strata(strata_inputs, workers, cache, progress)
    return {stratum.inputs.stratum: stratum.findings(results) for stratum in strata}
