"""The order of work: fit every distinct submodel, choose each stratum's model, then ask more of that one."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from cureport.compiled.density import is_compiled, stored_name
from cureport.errors import InputError
from cureport.execution.cache import key_of
from cureport.execution.scheduler import Scheduler, Task
from cureport.execution.workers import Failure
from cureport.models.submodels import Submodel, submodels_of
from cureport.results.fitted.agreement import observed_survival
from cureport.results.fitted.comparison import Fitted, choose
from cureport.results.fitted.conclusions import StratumFits
from cureport.results.fitted.hazard_ratios import hazard_ratios
from cureport.results.fitted.inputs import StratumInputs
from cureport.results.fitted.late_hazard import late_hazard
from cureport.results.fitted.predictions import curves_of, quantities_of
from cureport.results.fitted.screen import screen
from cureport.results.fitted.summary import fit_and_summarise

type Tasks = dict[Hashable, Task]

OVERHEAD = 2_000  # each fit's fixed cost, in rows of data
FEW_PATIENTS = 2_000  # whose screen, quantities and curves take so little time that Ctrl-C can wait for them
SCREEN, LATE, OBSERVED = "The check of follow-up", "The late hazard", "The comparison with observed survival"
PREDICTIONS = {"The quantities": quantities_of, "The curves": curves_of, "The hazard ratios": hazard_ratios}


@dataclass(frozen=True)
class Plan:
    """One stratum's submodels: by model and then by name, or the reason why a model has none."""

    inputs: StratumInputs
    models: dict[str, dict[str, Submodel] | Failure]

    def name_of(self, submodel: Submodel) -> tuple[str, str]:
        """Of its task. A submodel that several models share has one."""
        return self.inputs.stratum, key_of(submodel, self.inputs.sampler, self.inputs.seed)

    def fitting(self, submodel: Submodel, in_full: bool) -> Tasks:
        name, cost = self.name_of(submodel), len(submodel.data.kind) * (1 + len(submodel.effects)) + OVERHEAD
        function = partial(fit_and_summarise, submodel, self.inputs, in_full=in_full)
        return {name: Task(function, name[1], cost, "posterior", threaded=True, compiles=to_compile(submodel.effects))}


def to_compile(effects: object) -> str | None:
    return None if is_compiled(bool(effects)) else stored_name("sampler", bool(effects))


def plan_of(inputs: StratumInputs) -> Plan:
    models: dict[str, dict[str, Submodel] | Failure] = {}
    for model in inputs.models:
        try:
            models[model.name] = submodels_of(model, inputs.priors_of(model), inputs.patients, inputs.atlas)
        except InputError as error:
            if inputs.alone:
                raise
            models[model.name] = Failure(error)
    return Plan(inputs, models)


def first_tasks(plan: Plan, quick: bool) -> Tasks:
    inputs, tasks = plan.inputs, dict[Hashable, Task]()
    terms = [term for model in inputs.models for part in (model.survival, model.cure) for term in part.terms]
    covariates = tuple(dict.fromkeys([*terms, *inputs.groups]))
    late = partial(late_hazard, inputs.patients, inputs.seed)
    tasks[inputs.stratum, LATE] = Task(late, quick=quick and not to_compile(()), compiles=to_compile(()))
    tasks[inputs.stratum, SCREEN] = Task(partial(screen, inputs.patients, covariates), quick=quick)
    tasks[inputs.stratum, OBSERVED] = Task(partial(observed_survival, inputs), quick=quick)
    for submodels in plan.models.values():
        for submodel in () if isinstance(submodels, Failure) else submodels.values():
            tasks |= plan.fitting(submodel, in_full=True)
    return tasks


def gathered(plan: Plan, results: Mapping[Hashable, Any]) -> StratumFits:
    inputs, fits, failures = plan.inputs, [], {}
    for model in inputs.models:
        if isinstance(submodels := plan.models[model.name], Failure):
            failures[model.name] = submodels
            continue
        summaries = {name: results[plan.name_of(submodel)] for name, submodel in submodels.items()}
        if failed := [each for each in summaries.values() if isinstance(each, Failure)]:
            failures[model.name] = failed[0]
        else:
            fits.append(Fitted(model, inputs.priors_of(model), submodels, summaries))
    checks = {what: results[inputs.stratum, what] for what in (SCREEN, LATE, OBSERVED)}
    if failed_checks := failures_among(checks):
        return StratumFits(inputs, (), None, failures | failed_checks)
    return StratumFits(inputs, tuple(fits), (checks[SCREEN], checks[LATE], checks[OBSERVED]), failures)


def failures_among(results: Mapping[str, Any]) -> dict[str, Failure]:
    return {what: result for what, result in results.items() if isinstance(result, Failure)}


def further_tasks(
    plan: Plan, stratum: StratumFits, quick: bool
) -> tuple[Tasks, Callable[[Mapping[Hashable, Any]], StratumFits]]:
    """The featured model's predictions, and its refits under other priors; and what adds their results."""
    if not stratum.fits:
        return {}, lambda _: stratum
    inputs, (featured, _) = plan.inputs, choose(stratum.fits, plan.inputs.featured)
    arguments = featured.submodels["survival"], featured.summaries["survival"].posterior, inputs
    tasks: Tasks = {
        (inputs.stratum, k): Task(partial(each, *arguments), quick=quick) for k, each in PREDICTIONS.items()
    }
    names = {}
    for priors in inputs.other_priors(featured.model) if featured.converged else ():
        submodel = submodels_of(featured.model.but(censoring=None), priors, inputs.patients, inputs.atlas)["survival"]
        tasks |= plan.fitting(submodel, in_full=False)
        names[priors] = plan.name_of(submodel)

    def completed(results: Mapping[Hashable, Any]) -> StratumFits:
        predictions = {what: results[inputs.stratum, what] for what in PREDICTIONS}
        refits = {priors: results[name] for priors, name in names.items()}
        failures = failures_among(predictions | {f"The refit under {k} priors": each for k, each in refits.items()})
        return replace(
            stratum,
            failures=stratum.failures | failures,
            predictions={k: v for what, each in predictions.items() if what not in failures for k, v in each.items()},
            refits={priors: each for priors, each in refits.items() if not isinstance(each, Failure)},
        )

    return tasks, completed


def fit_strata(strata_inputs: list[StratumInputs], scheduler: Scheduler) -> list[StratumFits]:
    plans = [plan_of(inputs) for inputs in strata_inputs]
    quick = sum(len(inputs.patients) for inputs in strata_inputs) <= FEW_PATIENTS
    results = scheduler.run({k: task for plan in plans for k, task in first_tasks(plan, quick).items()}, "Fitting")
    further = [further_tasks(plan, gathered(plan, results), quick) for plan in plans]
    # A refit under other priors can be one of the study's own submodels, which is done already.
    tasks = {name: task for each, _ in further for name, task in each.items() if name not in results}
    results |= scheduler.run(tasks, "Curves and other priors")
    return [completed(results) for _, completed in further]
