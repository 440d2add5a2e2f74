"""From cohorts to findings: fits the models, and answers the questions that readers ask of them."""

import pandas as pd

from cureport.cohort.selection import Selection
from cureport.importing import heavy_module
from cureport.inference.cache import Cache, key_of
from cureport.inference.workers import Workers
from cureport.progress import Progress
from cureport.results.findings import Analysis, Findings
from cureport.results.fitted.brief import brief_of


def analyse(selection: Selection, workers: Workers, cache: Cache, progress: Progress) -> Findings:
    briefs = [brief_of(cohort, selection) for cohort in selection.cohorts if not cohort.too_small]
    keys = {brief.stratum: key_of(brief) for brief in briefs}
    found: dict[str, Findings] = {stratum: kept for stratum, key in keys.items() if (kept := cache.get(key))}
    if found:
        progress.say(f"Reusing the finished fits{f' of {len(found)} strata' if selection.study.strata else ''}.")
    if fresh := [brief for brief in briefs if brief.stratum not in found]:
        stages = heavy_module("results.fitted.stages", samples=True)  # which a rebuild does not need
        for stratum, findings in stages.findings_of(fresh, workers, cache, progress).items():
            found[stratum] = findings
            if not findings.analyses[stratum].failures:
                cache.put(keys[stratum], findings)
    return joined(
        [
            found.get(cohort.stratum) or Findings({}, {cohort.stratum: Analysis("too small")}, ())
            for cohort in selection.cohorts
        ]
    )


def joined(strata: list[Findings]) -> Findings:
    names = dict.fromkeys(name for findings in strata for name in findings.tables)
    return Findings(
        {
            name: pd.concat([each.tables[name] for each in strata if name in each.tables], ignore_index=True)
            for name in names
        },
        {stratum: analysis for findings in strata for stratum, analysis in findings.analyses.items()},
        tuple(draws for findings in strata for draws in findings.draws),
    )
