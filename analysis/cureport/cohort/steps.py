"""Selection steps. A record can leave only through `Flow.keep`, which counts it."""

import math
import operator
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cureport.cohort.selection import Step
from cureport.cohort.variables import Variables, as_number, is_category, is_date, matches, summary
from cureport.errors import InputError
from cureport.study.schema import Select, Study, TimeIs, as_text
from cureport.study.terms import level_key

type Mask = NDArray[np.bool_]

POSSIBLE, TIME_KNOWN, STATUS_KNOWN = "Dates and ages possible", "Follow-up time known", "Status known"
ABOVE_ZERO, COVARIATES_KNOWN = "Follow-up above zero", "Covariates known"
LIMITS = {
    "min": (operator.ge, "at least"),
    "above": (operator.gt, "above"),
    "max": (operator.le, "at most"),
    "below": (operator.lt, "below"),
}


@dataclass(frozen=True)
class Flow:
    rows: NDArray[np.int64]  # of the records that remain
    steps: tuple[Step, ...]
    left: tuple[NDArray[np.int64], ...] = ()  # the records that left at each of the last steps

    @classmethod
    def of(cls, records: int) -> Self:
        return cls(np.arange(records), (Step("Records read", records),))

    def keep(self, label: str, passes: Mask | pd.Series, always_listed: bool = False) -> Self:
        """`passes` has one value for each record read."""
        stay = np.asarray(passes)[self.rows]
        rows = self.rows[stay]
        if len(rows) == len(self.rows) and not always_listed:
            return self
        return type(self)(rows, (*self.steps, Step(label, len(rows))), (*self.left, self.rows[~stay]))

    def narrowed(self, label: str, passes: Mask | pd.Series, why: str) -> Self:
        """An automatic step that must leave somebody."""
        flow = self.keep(label, passes)
        if not len(flow.rows):
            raise InputError(f'The step "{label}" leaves nobody. {why}')
        return flow


def label_of(step: Select, study: Study) -> str:
    name = "Follow-up" if study.is_follow_up(step.variable) else study.label(step.variable)
    conditions = [f"{LIMITS[key][1]} {as_text(bound)}" for key, bound in step.bounds.items()]
    conditions += [" or ".join(step.keep)] * bool(step.keep) + ["not " + " or ".join(step.drop)] * bool(step.drop)
    return step.label or f"{name}: {' and '.join(conditions + ['known'] * step.known)}"


def tested(step: Select, variables: Variables) -> pd.Series:
    return variables.cases.time if variables.study.is_follow_up(step.variable) else variables.as_read(step.variable)


def among(name: str, codes: Iterable[str], variables: Variables) -> Mask:
    """A code is one of the study's own levels, or else one of the file's values."""
    declared, read = variables.study.variable(name), variables.as_read(name)
    recodes = declared.levels or declared.cut or declared.type == "icd-10"
    own = set(map(level_key, variables[name].cat.categories)) if recodes else set()
    others = [code for code in codes if level_key(code) not in own]
    variables.refuse_unknown(read, others, name)
    return matches(read, others) | (matches(variables[name], codes) if own else False)


def within(values: pd.Series, key: str, bound: float | date, name: str) -> Mask:
    compare = LIMITS[key][0]
    if not isinstance(bound, date):
        return compare(values.dt.year if is_date(values) else as_number(values, name), bound).to_numpy()
    if not is_date(values):
        raise InputError(f'A step compares "{name}" with the date {bound}, but it holds {summary(values)}.')
    return compare(values.dt.normalize(), pd.Timestamp(bound)).to_numpy()


def passing(step: Select, variables: Variables) -> Mask:
    values, follow_up = tested(step, variables), variables.study.is_follow_up(step.variable)
    passes = np.ones(len(values), bool)
    for key, bound in step.bounds.items():
        passes &= within(values, key, bound, step.variable)
    if step.keep:
        passes &= among(step.variable, step.keep, variables)
    if step.drop:
        passes &= ~(matches(values, step.drop) if follow_up else among(step.variable, step.drop, variables))
    unknown = values.isna().to_numpy()
    # Unknown follow-up leaves under its own name, later.
    return passes & ~unknown if step.known else passes | (unknown & follow_up)


def after_steps(flow: Flow, steps: Iterable[Select], variables: Variables, may_empty: bool = False) -> Flow:
    for step in steps:
        before, label = flow.rows, label_of(step, variables.study)
        flow = flow.keep(label, passing(step, variables), always_listed=True)
        if not len(flow.rows) and not may_empty:
            held = tested(step, variables).iloc[before]
            raise InputError(
                f'The step "{label}" leaves nobody. In the {len(before):,} records that reach it, "{step.variable}" '
                f"holds {summary(held)}. Change the step's {'values' if is_category(held) else 'limits'} in the study."
            )
    return flow


def entry_time(study: Study, time_is: TimeIs) -> float:
    """The time that patients had to survive to be selected: the point of left truncation."""
    entries = [0.0]
    for step in (step for step in study.select if study.is_follow_up(step.variable)):
        if isinstance(step.min, float):
            entries.append(math.ceil(step.min) if time_is == "completed" else step.min)
        if isinstance(above := 0.0 if step.drop else step.above, float):
            entries.append(math.floor(above) + 1 if time_is == "completed" else above)
    return float(max(entries))
