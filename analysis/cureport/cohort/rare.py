"""The names of rare levels and strata. A name can single out a patient, so it is replaced before any result has it."""

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from cureport.cohort.selection import Cohort
from cureport.study.schema import Variable
from cureport.study.terms import level_key

RARE_LEVEL, SMALL_GROUP = "Rare level", "Small group"
UNTELLING = ("0", "1")


def numbered(name: str, labels: Iterable[str]) -> dict[str, str]:
    labels = list(labels)
    return {label: f"{name} {k}" if labels[1:] else name for k, label in enumerate(labels, 1)}


def rare_levels(values: pd.Series, declared: Variable, min_cell: int) -> dict[str, str]:
    """New names. Those that the study file gives are published with it, and stay."""
    if values.dtype != "category" or declared.cut:
        return {}
    public = set(map(level_key, [*declared.levels, declared.unknown or "", declared.reference or "", *UNTELLING]))
    sizes = values.value_counts(sort=False)
    rare = (level for level in sizes.index[(sizes > 0) & (sizes < min_cell)] if level_key(level) not in public)
    return numbered(
        RARE_LEVEL if not sizes.index.str.startswith(RARE_LEVEL).any() else f"Other {RARE_LEVEL.lower()}", rare
    )


def without_rare_levels(cohort: Cohort, variables: Iterable[str], min_cell: int) -> Cohort:
    """`variables` are Table 1's, in its order."""
    columns = dict(zip(variables, cohort.eligible, strict=False))
    found = {
        name: rare_levels(cohort.eligible[column], cohort.study.variable(name), min_cell)
        for name, column in columns.items()
    }
    if not (found := {name: names for name, names in found.items() if names}):
        return cohort

    def renamed(frame: pd.DataFrame, headings: dict[str, str]) -> pd.DataFrame:
        own = {headings.get(name, name): names for name, names in found.items()}
        categories = frame.select_dtypes("category").columns.intersection(list(own))
        return frame.assign(**{column: frame[column].cat.rename_categories(own[column]) for column in categories})

    where = f"{cohort.stratum}: " if cohort.keys else ""
    remarks = [
        f'{where}"{level}" of {name} has under {min_cell} patients, so the outputs call it "{new}". Merge it with '
        f"`levels` under [variables.{name}] to hide less."
        for name, names in found.items()
        for level, new in names.items()
    ]
    return replace(
        cohort,
        patients=replace(cohort.patients, covariates=renamed(cohort.patients.covariates, {})),
        eligible_patients=replace(
            cohort.eligible_patients, covariates=renamed(cohort.eligible_patients.covariates, {})
        ),
        eligible=renamed(cohort.eligible, columns),
        analysed=renamed(cohort.analysed, columns),
        remarks=(*cohort.remarks, *(remarks if len(cohort.eligible) >= min_cell else ())),
    )


def without_small_strata(cohorts: Iterable[Cohort], shared_steps: int, min_cell: int) -> tuple[Cohort, ...]:
    """They come last, since a place in the alphabet would hint at a name. So would an age standard."""
    cohorts = list(cohorts)
    small = [cohort for cohort in cohorts if cohort.keys and cohort.flow[shared_steps].remaining < min_cell]
    names = numbered(SMALL_GROUP, (cohort.stratum for cohort in small))
    unnamed = (
        replace(
            cohort,
            stratum=names[cohort.stratum],
            keys=dict.fromkeys(cohort.keys, RARE_LEVEL),
            flow=tuple(replace(step, label=names.get(step.label, step.label)) for step in cohort.flow),
            standard=None,
            remarks=(
                f'{cohort.stratum} has under {min_cell} patients, so the outputs call it "{names[cohort.stratum]}".',
            ),
        )
        for cohort in small
    )
    return (*(cohort for cohort in cohorts if cohort.stratum not in names), *unnamed)
