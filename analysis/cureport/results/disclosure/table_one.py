"""Table 1, protected against its own totals, the flow, and the difference between its two populations."""

import numpy as np
import pandas as pd

from cureport.cohort.selection import Cohort
from cureport.results.demographics import COLUMNS, PATIENTS, QUANTILES, populations
from cureport.results.descriptive import Level
from cureport.results.disclosure.ledger import Ledger, disclose, is_small
from cureport.results.groups import MAX_VALUES, value_levels

MOMENTS = {"analysed": 1, "eligible": 2}  # in the order in which they are served


def protect_demographics(
    cohort: Cohort, exact: pd.DataFrame, flow: pd.DataFrame, min_cell: int
) -> tuple[pd.DataFrame, set[Level]]:
    """The table, and the levels whose number of patients analysed must appear nowhere."""
    frames = populations(cohort)
    sized = {name for name, frame in frames.items() if len(frame) in set(flow.remaining.dropna())}
    totals = np.array([True, *(population in sized for population in MOMENTS)])
    withheld = pd.DataFrame(False, exact.index, list(COLUMNS[3:]))
    withheld.loc[~exact.population.isin(sized)] = True
    where = exact.groupby(["population", "variable"], sort=False).indices
    cells, column = withheld.to_numpy(copy=True), withheld.columns.get_loc
    hidden_levels: set[Level] = set()

    for variable in map(str, cohort.eligible.columns):
        labels, counts = level_counts(cohort.eligible[variable], cohort.analysed[variable])
        ledger = Ledger.opened(counts, totals, min_cell)
        (ledger,) = disclose([ledger], MOMENTS.values(), np.broadcast_to(totals, counts.shape))
        for population, moment in MOMENTS.items():
            known = ledger.known[:, moment] & totals[moment]
            if population == "analysed":
                hidden_levels |= {(variable, label) for label, shown in zip(labels, known, strict=False) if not shown}
            values, rows = frames[population][variable], where.get((population, variable), np.empty(0, int))
            rows = rows[1:] if variable == PATIENTS else rows
            if counts[-1, moment] > 0:
                cells[rows[-1]] |= ~known[-1]
                rows = rows[:-1]
            if values.dtype == "category":
                cells[rows] |= ~known[:-1, None]
                cells[rows, column("percent")] |= ~known[-1]  # it would give away how many are missing
                continue
            cells[rows, column("n")] |= ~known[-1]
            cells[rows, column("mean") :] |= ~known.all()
            numbers = values.to_numpy(float)
            for name in QUANTILES:
                point = exact[name].iloc[rows[0]]
                cells[rows, column(name)] |= is_small(
                    [(numbers <= point).sum(), (numbers >= point).sum()], min_cell
                ).any()

    withheld = pd.DataFrame(cells, exact.index, withheld.columns) & exact[withheld.columns].notna()
    table = exact.assign(
        **{str(name): exact[name].mask(rows) for name, rows in withheld.items()}, hidden=withheld.any(axis=1)
    )
    return table, hidden_levels


def level_counts(eligible: pd.Series, analysed: pd.Series) -> tuple[list[str], np.ndarray]:
    """Each level's count among nobody, the analysed and the eligible. The last level is for missing values.

    A mean and an SD give away the counts of a number with few values, or with nearly all the same. So its values are
    levels too.
    """
    if eligible.dtype != "category":
        frequency = analysed.value_counts()
        telling = frequency.index[(frequency > frequency.sum() / 2) | (len(frequency) <= MAX_VALUES)]
        eligible, analysed = (each.where(each.isin(telling) | each.isna(), np.inf) for each in (eligible, analysed))
    whole, part = value_levels(eligible), value_levels(analysed)
    labels = list(whole.categories)
    counts = [[*each.value_counts().reindex(labels, fill_value=0), each.isna().sum()] for each in (part, whole)]
    return labels, np.array([[0] * (len(labels) + 1), *counts], np.int64).T
