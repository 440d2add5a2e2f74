"""Covariates that a model can take together, and a map that it can use."""

import pandas as pd

from cureport.cohort.checks.losses import lopsided
from cureport.cohort.variables import as_category, is_category, levels_held
from cureport.errors import InputError
from cureport.geography import load_atlas
from cureport.models.design import design_of
from cureport.results.groups import determines
from cureport.starter.draft import Draft
from cureport.study.schema import Boundaries

MOST_LEVELS, MOST_COVARIATES = 12, 8
EVENTS_EACH, FEWEST_COEFFICIENTS = 10, 4  # for each coefficient of a part; and how many any study may have
COMPLETE = 0.75  # of the patients must have every covariate
SAME = 0.95  # a rank correlation


def choose_covariates(draft: Draft, columns: pd.DataFrame, event: pd.Series | None) -> None:
    """In the order given, but a measurement is preferred to its own bands."""
    events = len(columns) / 3 if event is None else (event == 1).sum()
    room = max(events / EVENTS_EACH, FEWEST_COEFFICIENTS)
    usable = [name for name in columns if is_usable(columns[name], event)]
    numbers = [name for name in usable if not is_category(columns[name])]
    for name in usable:
        rivals = [*draft.covariates, *(numbers if is_category(columns[name]) else [])]
        if len(draft.covariates) == MOST_COVARIATES or any(repeats(columns[name], columns[each]) for each in rivals):
            continue
        names = (*draft.covariates, name)
        complete = columns[list(names)].dropna()
        try:
            coefficients = len(design_of("cure", names, complete).terms)
        except InputError:  # it is constant, or collinear with the others
            continue
        if coefficients <= room and len(complete) >= COMPLETE * len(columns):
            draft.covariates.append(name)


def is_usable(column: pd.Series, event: pd.Series | None) -> bool:
    """Whether a model can take the column as it is, and it neither is the outcome nor is recorded according to it."""
    if not 1 < column.nunique() <= (MOST_LEVELS if is_category(column) else len(column)) or column.count() < 0.8 * len(
        column
    ):
        return False
    if event is None:
        return True
    known, outcomes = column.notna().to_numpy(), (event.to_numpy() == 1, event.to_numpy() == 0)
    return not (
        repeats(as_category(event), column) or any((lopsided(o[~known], o[known]) or 0) > 0.5 for o in outcomes)
    )


def repeats(first: pd.Series, second: pd.Series) -> bool:
    """Whether either follows from the other, as an age group does from age."""
    both = first.notna() & second.notna()
    first, second = first[both], second[both]
    if min(first.nunique(), second.nunique()) < 2:
        return False
    if not is_category(first) and not is_category(second):
        return bool(abs(first.rank().corr(second.rank())) > SAME)
    return any(is_category(b) and determines(a, b.array) for a, b in ((first, second), (second, first)))


def keep_commonest_site(draft: Draft, name: str, sites: pd.Series) -> pd.Series:
    commonest = sites.value_counts().index[0]
    why = "The file has several sites. This keeps the commonest: for them all, replace it with [strata] below."
    draft.step(commonest, name, why, keep=[commonest])
    return sites == commonest


def is_on_county_map(area: pd.Series) -> bool:
    try:
        atlas = load_atlas(Boundaries(counties=True), held := levels_held(area))
    except InputError:
        return False
    return bool((atlas.positions(held) >= 0).sum() > 1 and len(atlas.pairs))
