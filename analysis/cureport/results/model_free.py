"""Survival with no model, for each group: crude, and standardised for age."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cureport.cohort.icss import MIN_PATIENTS, AgeStandard
from cureport.cohort.patients import Patients
from cureport.results.groups import Groups, Level, members
from cureport.results.net_survival import net_interval, pohar_perme, standardised
from cureport.results.nonparametric import Floats, Steps, kaplan_meier
from cureport.results.timeline import milestones, reach

KAPLAN_MEIER, POHAR_PERME = "Kaplan–Meier", "Pohar Perme"
NOT_FOLLOWED = "Too few were followed this long."
NO_TABLE = "Net survival needs a life table."
SPARSE = "An age group has too few patients."
SPARSE_BY_THEN = "Too few in an age group were followed this long."
COLUMNS = ("variable", "level", "standard", "estimator", "years", "time", "survival", "lower", "upper", "remark")


@dataclass(frozen=True)
class Estimate:
    curve: Steps
    reach: float  # after this it rests on too few patients. It is a patient's own time, and never published


@dataclass(frozen=True)
class Estimates:
    estimator: str
    crude: dict[Level, Estimate]
    standardised: dict[Level, Estimate]  # for the levels with enough patients in every age group

    def interval(self, curve: Steps) -> tuple[Floats, Floats]:
        return net_interval(curve) if self.estimator == POHAR_PERME else curve.interval()


def estimator_of(patients: Patients) -> str:
    """The one that estimates what the models do."""
    return POHAR_PERME if patients.endpoint == "relative" else KAPLAN_MEIER


def is_observable(patients: Patients) -> bool:
    """Whether what the models estimate can be set against the data. A column of background hazards is too little."""
    return patients.endpoint != "relative" or patients.expected is not None


def estimate(
    estimator: str, patients: Patients, groups: Groups, standard: AgeStandard | None, times: Floats, min_cell: int
) -> Estimates:
    """At `times`, which start at entry."""
    cells: dict[str, pd.Categorical] = {}  # each level's age groups, one level after another
    if standard and patients.expected:
        ages, count = standard.age_groups(patients.expected.age).codes, len(standard.weights)
        for variable, levels in groups.items():
            codes = np.where(ages < 0, -1, levels.codes.astype(np.int64) * count + ages)
            cells[variable] = pd.Categorical.from_codes(codes, range(len(levels.categories) * count))
    curves = iter(curves_of(estimator, patients, [*groups.values(), *cells.values()], times))
    whole = [curve for _ in groups for curve in next(curves)]
    crude = {
        level: Estimate(curve, reach(patients.time[who], min_cell))
        for (level, who), curve in zip(members(groups).items(), whole, strict=True)
    }
    weighted = {}
    for (variable, cell), parts in zip(cells.items(), curves, strict=True):
        assert standard
        for code, level in enumerate(groups[variable].categories):
            own = slice(code * count, (code + 1) * count)
            followed = [patients.time[cell.codes == k] for k in range(own.start, own.stop)]
            if min(map(len, followed)) >= MIN_PATIENTS:
                shortest = min(crude[variable, level].reach, *map(reach, followed))
                weighted[variable, level] = Estimate(standardised(parts[own], standard.weights), shortest)
    return Estimates(estimator, crude, weighted)


def curves_of(estimator: str, patients: Patients, groupings: list[pd.Categorical], times: Floats) -> list[list[Steps]]:
    if estimator == POHAR_PERME:
        if patients.expected is None:  # a hazard at exit gives no expected survival to weight by
            nothing = Steps(times, *np.full((2, len(times)), np.nan))
            return [[nothing] * len(levels.categories) for levels in groupings]
        return pohar_perme(patients, patients.expected, times, groupings)
    return [
        [
            kaplan_meier(patients.time[who], patients.event[who], patients.time_is, patients.entry).at(times)
            for who in (levels.codes == code for code in range(len(levels.categories)))
        ]
        for levels in groupings
    ]


def milestone_table(found: Estimates, patients: Patients, standard: AgeStandard | None) -> pd.DataFrame:
    """At 1, 3 and 5 years. A row that cannot be estimated is empty, and its remark says why."""
    rows = []
    for level, crude in found.crude.items():
        weightings = {"": crude} | ({standard.name: found.standardised.get(level)} if standard else {})
        for name, own in weightings.items():
            for years, time in milestones(patients).items():
                if time <= patients.entry:
                    continue
                values, remark = (np.nan,) * 3, NOT_FOLLOWED if is_observable(patients) else NO_TABLE
                if own and time <= own.reach and np.isfinite((point := own.curve.at([time])).survival[0]):
                    # Before the first event the variance is zero, which is no interval.
                    limits = np.ravel(found.interval(point)) if point.variance[0] > 0 else (np.nan, np.nan)
                    values, remark = (point.survival[0], *limits), ""
                elif name and time <= crude.reach:
                    remark = SPARSE_BY_THEN if own else SPARSE
                rows.append((*level, name, found.estimator, years, time, *values, remark))
    return pd.DataFrame(rows, columns=list(COLUMNS)).astype(dict.fromkeys(COLUMNS[4:9], float))
