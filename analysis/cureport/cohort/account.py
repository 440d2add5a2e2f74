"""How the data were understood, for the terminal alone."""

import numpy as np

from cureport.cohort.selection import Cohort
from cureport.cohort.variables import Variables, is_category, summary
from cureport.geography import Atlas
from cureport.geography.counties import HISTORICAL
from cureport.readers.cases import Cases


def unmapped(cases: Cases, atlas: Atlas | None) -> list[str]:
    if atlas is None or cases.area is None:
        return []
    old = [code for code in cases.area.cat.categories if code in HISTORICAL and atlas.positions([code])[0] < 0]
    return [f'The old county code "{code}" is no one county today, so its patients have no known area.' for code in old]


def standards_of(cohorts: tuple[Cohort, ...]) -> dict[str, str]:
    strata: dict[str, list[str]] = {}
    for cohort in cohorts:
        if cohort.standard:
            strata.setdefault(cohort.standard.name, []).append(cohort.stratum)
    lines = [f"{name}: {'; '.join(each)}" if len(strata) > 1 else name for name, each in strata.items()]
    return {"Age standard": "\n".join(lines)} if lines else {}


def understood(variables: Variables, names: list[str], rows: np.ndarray) -> dict[str, str]:
    cases = variables.cases
    lines = {
        "Follow-up": f"{cases.time_is} {cases.time_unit}: {summary(cases.time.iloc[rows])}",
        "Status": f"{cases.event.iloc[rows].sum():,.0f} events ({variables.study.data.endpoint})",
    }
    for role, label in (("entry", "Entry"), ("right", "End of an event’s interval")):
        if role in cases.recorded:
            lines[label] = summary(cases.recorded[role].iloc[rows])
    if cases.area is not None:
        lines["Area"] = f"{cases.area.iloc[rows].nunique():,} areas with patients"
    for name in names:
        values, source = variables[name].iloc[rows], variables.study.variable(name).source
        line = f"{'category: ' * is_category(values)}{summary(values)}"
        line += f"; {unknown:,} unknown" if (unknown := values.isna().sum()) else ""
        lines[name] = line + f'; from "{source}"' * (source != name)
    return lines
