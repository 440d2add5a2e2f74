"""A package's tables against those of a refit."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from cureport.archive.tables import rows_of
from cureport.archive.tolerances import Errors, combined, fit_errors, late_hazard_errors, sample_sizes, summary_errors
from cureport.results.descriptive import Tables
from cureport.results.disclosure.declared import DIAGNOSTICS, TABLES
from cureport.results.probability_plot import probability_plot
from cureport.results.stored import KEYS

ERRORS = 5
ROUNDING = 1e-9  # relative
RATIOS = {"ratio": "mean", "ratio_lower": "lower", "ratio_upper": "upper"}
VERDICTS = {"supported": 0, "model-dependent": 1, "not supported": 2}
FIRST = ("cohort", "strata", "demographics", "cure", "estimates", "fit")  # their differences say the most


@dataclass
class Comparison:
    differences: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    largest: float = 0.0  # difference, in standard errors


def compare(
    theirs: Tables, ours: Tables, named: Mapping[str, str | None], same_software: bool = False, rounded: bool = False
) -> Comparison:
    """`named` is the model that the study features in each stratum, if it names one. Protected tables are `rounded`."""
    if misshapen := list(misshapen_tables(theirs, ours)):
        return Comparison(misshapen)
    # The very same draws leave no room for Monte Carlo error.
    repeated = same_software and all(has_same_diagnostics(theirs, ours, name) for name in ("estimates", "sensitivity"))
    found = Comparison(list(wrong_choices(theirs, named)), [] if repeated else list(chance_changes(theirs, ours)))
    unsettled = set() if repeated else {stratum for stratum, _ in chosen(theirs) ^ chosen(ours)}
    if "curves" in theirs and "kaplan_meier" in theirs:  # its points follow exactly from the package's other tables
        ours = ours | {"probability_plot": probability_plot(theirs["kaplan_meier"], theirs["curves"])}
    both = ours | theirs
    for name in dict.fromkeys([*(name for name in FIRST if name in both), *sorted(both)]):
        shape = both[name].iloc[:0]
        left, right = (keyed(tables.get(name, shape)) for tables in (theirs, ours))
        for side, other, where in ((left, right, "the package"), (right, left, "the refit")):
            alone = side[~side.index.isin(other.index) & ~(side.stratum.isin(unsettled) & TABLES[name].featured)]
            found.differences += [f"{name}.csv, {label(row)}: only {where} has this row." for row in records(alone)]
        shared = left.index.intersection(right.index)
        left, right = (side.loc[shared].reset_index(drop=True) for side in (left, right))
        errors = sampling_errors(name, left, right, theirs, ours) if TABLES[name].sampled and not repeated else None
        compare_cells(name, left, right, errors, rounded and not repeated, found)
    if "estimates" in ours and not found.differences:
        largest = f"The largest difference was {found.largest:.1f} Monte Carlo standard errors."
        found.notes.append(
            "The refit repeated the very same draws, so nothing was allowed to differ." if repeated else largest
        )
    return found


def misshapen_tables(theirs: Tables, ours: Tables) -> Iterator[str]:
    for name in sorted(theirs.keys() | ours.keys()):
        if name in theirs and name in ours:
            kinds = theirs[name].dtypes.to_dict(), ours[name].dtypes.to_dict()
            if changed := [c for c in kinds[0] | kinds[1] if str(kinds[0].get(c)) != str(kinds[1].get(c))]:
                yield f'{name}.csv: the column "{changed[0]}" is missing, added, or holds other kinds of value.'
        elif name != "sensitivity" or "stratum" not in (theirs | ours)[name]:  # which needs a converged model
            yield f"{name}.csv: only {'the package' if name in theirs else 'the refit'} has this table."


def has_same_diagnostics(theirs: Tables, ours: Tables, name: str) -> bool:
    left, right = (rows_of(each, name).reindex(columns=list(DIAGNOSTICS)).to_numpy(float) for each in (theirs, ours))
    return left.shape == right.shape and np.allclose(left, right, rtol=ROUNDING, atol=0, equal_nan=True)


def chosen(tables: Tables) -> set[tuple[str, str]]:
    rows = rows_of(tables, "fit", chosen=True)
    return set(zip(rows.stratum, rows.model, strict=True))


def wrong_choices(theirs: Tables, named: Mapping[str, str | None]) -> Iterator[str]:
    """The refit features the package's model, so the choice is held against the package's own Table 2."""
    for stratum, fits in rows_of(theirs, "fit").groupby("stratum", sort=False):
        if fits.elpd_difference.isna().all() and fits.hidden.all():
            continue  # and the refit must hide them too
        converged = fits[fits.converged]
        allowed = converged[converged.model == named.get(str(stratum))]
        if allowed.empty:
            allowed = converged[converged.elpd_difference + converged.elpd_difference_se >= 0]
        picked = fits.model[fits.chosen]
        if len(picked) != min(len(converged), 1) or not picked.isin(allowed.model).all():
            yield f"fit.csv, {label({'stratum': stratum})}: the chosen model is not one that the study's rule allows."


def chance_changes(theirs: Tables, ours: Tables) -> Iterator[str]:
    for name, column, keys in (("fit", "converged", ["stratum", "model"]), ("cure", "verdict", ["stratum", "model"])):
        if column in ours.get(name, ()):
            left, right = (tables[name][[*keys, column]].drop_duplicates() for tables in (theirs, ours))
            for row in records(left.merge(right, on=keys).query(f"{column}_x != {column}_y")):
                then, now = row[f"{column}_x"], row[f"{column}_y"]
                yield f"{name}.csv, {label(row)}: {column} is {then} in the package, and {now} in the refit."


def keyed(table: pd.DataFrame) -> pd.DataFrame:
    """Indexed by what each row is about. The points of a curve are told apart by their order."""
    keys = [column for column in KEYS if column in table]
    return table.set_axis(pd.MultiIndex.from_frame(table[keys].assign(place=table.groupby(keys).cumcount())))


def records(table: pd.DataFrame) -> list[dict]:
    return table.to_dict("records")


def label(row: Mapping) -> str:
    keys = (key for key in KEYS if not ("term" in row and key in ("variable", "level")))
    words = [str(row[key]) for key in keys if row.get(key) not in (None, "", "all")]
    return ", ".join(words + ([f"time {row['time']:g}"] if pd.notna(row.get("time")) else [])) or "all patients"


def sampling_errors(name: str, left: pd.DataFrame, right: pd.DataFrame, theirs: Tables, ours: Tables) -> Errors:
    if left.empty:
        return {}
    if name == "late_hazard":
        return late_hazard_errors(left, right)
    settled = rows_of(theirs, "fit", converged=True)[["stratum", "model"]]
    converged = pd.MultiIndex.from_frame(left[["stratum", "model"]]).isin(pd.MultiIndex.from_frame(settled))
    claims = left.get("converged", pd.Series(converged))
    error = combined(sample_sizes(left, theirs["fit"]), sample_sizes(right, ours["fit"]), claims)
    errors = fit_errors(right, error) if name == "fit" else summary_errors(left, right, error)
    if name == "fit":  # they are measured from the best converged model, which may now be another
        moved = (left.converged != right.converged) | (
            (left.elpd_difference_se == 0) != (right.elpd_difference_se == 0)
        )
        moved = moved.groupby(left.stratum).transform("any")
        errors["elpd_difference_se"] = errors["elpd_difference_se"].mask(moved, np.inf)
        unsettled = (left.converged != right.converged).groupby(left.stratum).transform("any")
        errors["elpd_difference"] = errors["elpd_difference"].mask(unsettled, np.inf)
    errors |= dict.fromkeys(TABLES[name].of_the_run, pd.Series(np.inf, left.index))
    if "verdict" in left:  # chance can move it by one step
        apart = (left.verdict.map(VERDICTS) - right.verdict.map(VERDICTS)).abs()
        errors["verdict"] = pd.Series(np.where(apart <= 1, np.inf, 0))
    return {column: each.mask(left.model == "", 0) for column, each in errors.items()}  # no model, so no draws


def compare_cells(
    name: str, left: pd.DataFrame, right: pd.DataFrame, errors: Errors | None, rounded: bool, found: Comparison
) -> None:
    """A difference in a row is reported once, with each cell that differs."""
    cells: dict[int, list[str]] = {}
    for column in (column for column in left if column not in KEYS):
        then, now = left[column].to_numpy(), right[column].to_numpy()
        error = np.nan_to_num((errors or {}).get(RATIOS.get(column, column), np.zeros(len(left))), posinf=np.inf)
        distance = np.full(len(left), np.nan)
        if then.dtype.kind == "f":
            declared, slack = TABLES[name], np.full(len(left), TABLES[name].slack.get(column, 1e-12))
            if rounded and (rule := declared.numbers.get(column)) and (errors or column in declared.slack):
                # Numbers that agree can round to neighbours. The step is the refit's, and none where nothing varies.
                slack += np.where(error > 0 if errors else True, 10 ** -rule(right, column), 0)
            with np.errstate(all="ignore"):
                same = np.isclose(then, now, rtol=ROUNDING, atol=slack, equal_nan=True)
                gap = np.abs(np.log(then / now)) - slack / now if column in RATIOS else np.abs(then - now) - slack
                distance = gap / error
        else:
            same = then == now
        agrees = same | np.isinf(error) | (distance <= ERRORS)
        found.largest = max(found.largest, np.nan_to_num(distance[agrees & ~same]).max(initial=0))
        for row in np.flatnonzero(~agrees).tolist():
            apart = f" ({distance[row]:,.1f} standard errors)" if np.isfinite(distance[row]) else ""
            text = f"{column} is {shown(then[row])} in the package, and {shown(now[row])} in the refit{apart}"
            cells.setdefault(row, []).append(text)
    rows = sorted(cells)
    for row, record in zip(rows, records(left.iloc[rows]), strict=True):
        more = f"; {len(cells[row]) - 2} more of its cells differ" * (len(cells[row]) > 2)
        found.differences.append(f"{name}.csv, {label(record)}: {'; '.join(cells[row][:2])}{more}.")


def shown(value: object) -> str:
    return "empty" if value != value else f"{value:.10g}" if isinstance(value, float) else f'"{value}"'
