"""Strata: who is in each, and the study as each one runs it."""

from collections.abc import Iterator

import pandas as pd

from cureport.cohort.selection import Step
from cureport.cohort.steps import Flow
from cureport.cohort.variables import Variables, as_category, is_category, is_value, refuse_many_levels
from cureport.errors import InputError
from cureport.study.schema import Setting, Strata, Study
from cureport.study.terms import folded

MAX_STRATA = 500


def with_stratum(flow: Flow, strata: Strata, variables: Variables) -> Flow:
    names = " and ".join(variables.study.label(name) for name in strata.by)
    return flow.narrowed(f"{names} known", variables.known(strata.by), "Check the variables in strata.by.")


def applies(setting: Setting, keys: dict[str, str]) -> bool:
    levels = {folded(name): level for name, level in keys.items()}
    return all(
        any(is_value(code, levels[folded(name)], False) for code in codes) for name, codes in setting.where.items()
    )


def split(flow: Flow, strata: Strata, variables: Variables) -> Iterator[tuple[str, dict[str, str], Study, Flow]]:
    """Each stratum's name, levels, study and flow. Later settings override earlier ones."""
    study = variables.study
    frame = pd.DataFrame({name: as_category(variables[name]).iloc[flow.rows] for name in strata.by})
    for name in strata.by:
        refuse_many_levels(name, frame[name])
    for setting in strata.setting:
        for name, codes in setting.where.items():
            variables.refuse_unknown(variables[name], codes, name)
    groups = frame.groupby(list(strata.by), observed=True)
    if groups.ngroups > MAX_STRATA:
        raise InputError(
            f"strata.by makes {groups.ngroups:,} strata, and the limit is {MAX_STRATA}. Merge levels, or use fewer "
            "variables."
        )
    for levels, members in groups:
        keys = dict(zip(strata.by, levels, strict=True))
        name = ", ".join(level if is_category(variables[by]) else f"{by} {level}" for by, level in keys.items())
        own = study
        for setting in (setting for setting in strata.setting if applies(setting, keys)):
            own = own.under(setting)
        rows = members.index.to_numpy()
        yield name, keys, own.but(strata=strata.but(setting=())), Flow(rows, (*flow.steps, Step(name, len(rows))))
