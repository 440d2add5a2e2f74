"""What the data show with no model, exactly. Only the terminal may see it before `protect` has."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cureport.cohort import icss
from cureport.cohort.selection import Cohort, Selection, Step
from cureport.results.demographics import demographics
from cureport.results.groups import AGE_STANDARDISED, with_overall
from cureport.results.net_survival import net_interval, pohar_perme, standardised
from cureport.results.nonparametric import Floats, Steps, kaplan_meier
from cureport.results.timeline import Tally, Timeline, exits, tally, timeline

type Tables = dict[str, pd.DataFrame]
type Level = tuple[str, str]  # variable and level

MAX_STEPS = 2000  # of an unprotected curve: more than a page can show
WITH_ENDPOINT = ("kaplan_meier", "at_risk", "net_survival", "strata")


@dataclass(frozen=True)
class Observed:
    """One stratum."""

    cohort: Cohort
    flow: tuple[Step, ...]  # after the steps that strata share
    tables: Tables
    timeline: Timeline
    groups: dict[str, pd.Categorical]  # overall first
    tallies: dict[str, Tally]  # by variable
    curves: dict[Level, Steps]


@dataclass(frozen=True)
class Description:
    min_cell: int
    flow: tuple[Step, ...]  # the steps that strata share; empty if there are no strata
    strata: tuple[Observed, ...]

    @property
    def tables(self) -> Tables:
        return stacked(flow_table(self.flow), [(each.cohort, each.tables) for each in self.strata])


def describe(selection: Selection) -> Description:
    shared = selection.flow if any(cohort.keys for cohort in selection.cohorts) else ()
    strata = (observe(cohort, cohort.flow[len(shared) :], selection.min_cell) for cohort in selection.cohorts)
    return Description(selection.min_cell, shared, tuple(strata))


def observe(cohort: Cohort, flow: tuple[Step, ...], min_cell: int) -> Observed:
    patients, line, groups = cohort.patients, timeline(cohort.patients, min_cell), with_overall(cohort)
    tallies = {variable: tally(patients, levels, line.times) for variable, levels in groups.items()}
    curves, drawn, at_risk = {}, {}, {}
    for variable, levels in groups.items():
        for code, level in enumerate(levels.categories):
            time, event = patients.time[levels.codes == code], patients.event[levels.codes == code]
            curve = curves[variable, level] = kaplan_meier(time, event, patients.time_is, patients.entry)
            drawn[variable, level] = curve_columns(curve.at(times_to_draw(curve, time, line)))
            numbers = tallies[variable].at_risk[code, line.ticks]
            at_risk[variable, level] = {"time": line.times[line.ticks], "at_risk": numbers}
    tables = {
        "cohort": flow_table(flow),
        "demographics": demographics(cohort),
        "kaplan_meier": by_level(drawn),
        "at_risk": by_level(at_risk).astype({"at_risk": "Int64"}),
        "net_survival": net_survival(cohort, line, groups),
        "strata": totals(cohort, line),
        "counted": pd.DataFrame(list(cohort.counted.items()), columns=["label", "n"]).astype({"n": "Int64"}),
    }
    tables = {name: table.assign(hidden=False) for name, table in tables.items()}
    return Observed(cohort, flow, tables, line, groups, tallies, curves)


def times_to_draw(curve: Steps, followed: Floats, line: Timeline) -> Floats:
    """Its steps, the end of its follow-up, and 1, 3 and 5 years."""
    end, years = followed.max(initial=curve.time[-1]), line.times[list(line.years.values())]
    return np.unique(np.r_[curve.time[:: -(-len(curve.time) // MAX_STEPS)], curve.time[-1], end, years[years <= end]])


def flow_table(flow: Iterable[Step]) -> pd.DataFrame:
    rows = [(step.label, step.remaining, False) for step in flow]
    return pd.DataFrame(rows, columns=["step", "remaining", "hidden"]).astype({"remaining": "Int64", "hidden": bool})


def curve_columns(curve: Steps, interval: tuple[Floats, Floats] | None = None) -> dict[str, Floats]:
    lower, upper = interval or curve.interval()
    return {"time": curve.time, "survival": curve.survival, "lower": lower, "upper": upper}


def by_level(columns: Mapping[Level, Mapping[str, ArrayLike]]) -> pd.DataFrame:
    """One long table from each level's columns."""
    lengths = [np.size(each["time"]) for each in columns.values()]
    variables, levels = (pd.array(labels, dtype="str").repeat(lengths) for labels in zip(*columns, strict=True))
    values = {name: np.concatenate([each[name] for each in columns.values()]) for name in next(iter(columns.values()))}
    return pd.DataFrame({"variable": variables, "level": levels, **values})


def has_background(cohort: Cohort) -> bool:
    """A life table counts deaths from any cause, so it says nothing of a cause-specific endpoint."""
    return cohort.expected is not None and cohort.patients.endpoint != "cause-specific" and len(cohort.patients) > 0


def net_survival(cohort: Cohort, line: Timeline, groups: dict[str, pd.Categorical]) -> pd.DataFrame:
    if cohort.expected is None or not has_background(cohort):
        return by_level({("", ""): dict.fromkeys(("time", "survival", "lower", "upper", "years"), np.empty(0))})
    groupings, weights = list(groups.values()), None
    if cohort.age is not None and cohort.icss and icss.patient_weights(cohort.age, cohort.icss) is not None:
        groupings.append(pd.Categorical.from_codes(icss.age_group(cohort.age), icss.AGE_GROUPS))
        weights = icss.WEIGHTS[cohort.icss]
    found = pohar_perme(cohort.patients, cohort.expected.cumulative_hazard, line.times, groupings)
    curves = {
        (variable, level): curve
        for (variable, levels), estimates in zip(groups.items(), found, strict=False)
        for level, curve in zip(levels.categories, estimates, strict=True)
    }
    if weights:
        curves[AGE_STANDARDISED] = standardised(found[-1], weights)
    years = np.full(len(line.times), np.nan)
    years[list(line.years.values())] = list(line.years)
    table = by_level({key: curve_columns(each, net_interval(each)) | {"years": years} for key, each in curves.items()})
    return table[table.survival.notna()].reset_index(drop=True)


def totals(cohort: Cohort, line: Timeline) -> pd.DataFrame:
    patients, expected = cohort.patients, np.nan
    events = int(patients.event.sum())
    if cohort.expected is not None and has_background(cohort):
        hazard = cohort.expected.cumulative_hazard
        expected = float((hazard(exits(patients)) - hazard(patients.entry)).sum())
    # The root of a Poisson count has an SD of one half; the test is one-sided, at 5%.
    excess = not np.sqrt(events) - np.sqrt(expected) <= 1.645 / 2
    row = {"patients": len(patients), "events": events, "expected_events": expected, "excess": excess}
    table = pd.DataFrame([row | {"follow_up_end": line.end, "too_small": cohort.too_small}])
    return table.astype({"patients": "Int64", "events": "Int64"})


def stacked(shared_flow: pd.DataFrame, strata: list[tuple[Cohort, Tables]]) -> Tables:
    """All strata's tables as one each, with the shared steps first under the stratum "all"."""
    pieces: dict[str, list[pd.DataFrame]] = {"cohort": [labelled(shared_flow, stratum="all")]}
    for cohort, tables in strata:
        for name, table in tables.items():
            endpoint = {"endpoint": cohort.patients.endpoint} if name in WITH_ENDPOINT else {}
            pieces.setdefault(name, []).append(labelled(table, stratum=cohort.stratum, **endpoint))
    return {
        name: pd.concat([each for each in found if len(each)] or found[:1], ignore_index=True)
        for name, found in pieces.items()
    }


def labelled(table: pd.DataFrame, **labels: str) -> pd.DataFrame:
    return table.assign(**labels)[[*labels, *table.columns]]
