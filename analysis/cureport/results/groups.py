"""The groups of patients that results are given by."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from cureport.cohort.selection import Cohort

OVERALL = ("overall", "all")
AGE_STANDARDISED = ("age-standardised", "all")
MAX_VALUES = 6  # a number with more values than this is cut into thirds


def groups(cohort: Cohort) -> dict[str, pd.Categorical]:
    """Each patient's level of the study's groups, or else of its categories, and of the period of diagnosis."""
    covariates = cohort.patients.covariates
    names = cohort.study.report.groups
    if names is None:
        names = tuple(covariates.select_dtypes("category"))
    found = {
        name: levels_of(covariates[name] if covariates[name].dtype == "category" else cohort.analysed[name])
        for name in (*names, cohort.period)
        if name is not None and name in covariates
    }
    return {name: levels for name, levels in found.items() if len(levels.categories) > 1}


def value_levels(values: pd.Series) -> pd.Categorical:
    """A level, named in text, for each value that someone has."""
    levels = pd.Categorical(values).remove_unused_categories()
    return levels.rename_categories(
        lambda value: str(value).removesuffix(".0") if isinstance(value, float) else str(value)
    )


def levels_of(values: pd.Series) -> pd.Categorical:
    if values.dtype == "category" or values.nunique() <= MAX_VALUES:
        return value_levels(values)
    # Rounded, so that a label is no patient's own value.
    digits = 1 - int(np.floor(np.log10(values.std())))
    cuts = np.unique(values.quantile([1 / 3, 2 / 3]).round(digits))
    labels = [
        f"up to {cuts[0]:.12g}",
        *(f"over {a:.12g} to {b:.12g}" for a, b in pairwise(cuts)),
        f"over {cuts[-1]:.12g}",
    ]
    return pd.Categorical(pd.cut(values, [-np.inf, *cuts, np.inf], labels=labels)).remove_unused_categories()


def with_overall(cohort: Cohort) -> dict[str, pd.Categorical]:
    """The groups, after one that holds everyone."""
    everyone = pd.Categorical.from_codes(np.zeros(len(cohort.patients), np.int8), [OVERALL[1]])
    return {OVERALL[0]: everyone} | groups(cohort)
