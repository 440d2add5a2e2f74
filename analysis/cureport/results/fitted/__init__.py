"""From cohorts to findings: fits the models, and answers the questions that readers ask of them."""

import pandas as pd

from cureport.cohort.selection import Selection
from cureport.execution.cache import Cache, key_of
from cureport.execution.scheduler import Scheduler
from cureport.execution.workers import Workers
from cureport.importing import heavy_module
from cureport.progress import Progress
from cureport.results.fitted.inputs import inputs_for
from cureport.results.model_results import Analysis, ModelResults


def analyse(selection: Selection, workers: Workers, cache: Cache, progress: Progress) -> ModelResults:
    strata_inputs = [inputs_for(cohort, selection) for cohort in selection.cohorts if not cohort.too_small]
    keys = {inputs.stratum: key_of(inputs) for inputs in strata_inputs}
    found: dict[str, ModelResults] = {stratum: kept for stratum, key in keys.items() if (kept := cache.get(key))}
    if found:
        progress.say(f"Reusing the finished fits{f' of {len(found)} strata' if selection.study.strata else ''}.")
    if fresh := [inputs for inputs in strata_inputs if inputs.stratum not in found]:
        scheduling = heavy_module("results.fitted.scheduling", samples=True)  # which a rebuild does not need
        for fits in scheduling.fit_strata(fresh, Scheduler(workers, cache, progress)):
            stratum = fits.inputs.stratum
            found[stratum] = fits.results()
            for what, failure in fits.failures.items():
                progress.say(f"{'' if fits.inputs.alone else stratum + ': '}{what} failed. {failure}")
            if not fits.failures:
                cache.put(keys[stratum], found[stratum])
    return joined(
        [
            found.get(cohort.stratum) or ModelResults({}, {cohort.stratum: Analysis("too small")}, ())
            for cohort in selection.cohorts
        ]
    )


def joined(strata: list[ModelResults]) -> ModelResults:
    names = dict.fromkeys(name for findings in strata for name in findings.tables)
    return ModelResults(
        {
            name: pd.concat([each.tables[name] for each in strata if name in each.tables], ignore_index=True)
            for name in names
        },
        {stratum: analysis for findings in strata for stratum, analysis in findings.analyses.items()},
        tuple(draws for findings in strata for draws in findings.draws),
    )
