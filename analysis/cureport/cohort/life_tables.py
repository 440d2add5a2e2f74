"""A study's life table, bundled or its own, and the variables that it needs."""

import math
from pathlib import Path

import numpy as np
import pandas as pd

from cureport.cohort.expected import LifeTable
from cureport.cohort.variables import as_category
from cureport.errors import InputError, suggestion
from cureport.places import BUNDLED
from cureport.readers.life_tables import DAYS_IN_YEAR, Rates, read_rates
from cureport.study.schema import Background, Study
from cureport.study.terms import folded

US_SOURCE = "United States life tables by age, sex, race and year (National Center for Health Statistics)"
SPARSE_FROM = 90  # the age from which a small population's table can have gaps


def read_life_table(background: Background, frame: pd.DataFrame | None = None) -> LifeTable:
    """A `frame` takes the place of the study's files."""
    if frame is not None:
        return life_table(read_rates(frame, background), background, "The life table", "the life table given")
    if isinstance(background.table, str):
        frame = pd.read_csv(BUNDLED / "data" / "us_life_table.csv.gz", dtype={"sex": "category", "race": "category"})
        rates = Rates(frame.assign(hazard=frame.pop("hazard_per_day") * DAYS_IN_YEAR), frozenset(["race"]))
        return life_table(rates, Background(table="us"), "The US life table", US_SOURCE)
    paths = [background.table] if isinstance(background.table, Path) else background.table
    source = f"the life table{'s' * (len(paths) > 1)} " + " and ".join(f"“{path.name}”" for path in paths)
    return life_table(read_rates(paths, background), background, " with ".join(path.name for path in paths), source)


def life_table(rates: Rates, background: Background, name: str, source: str) -> LifeTable:
    frame = rates.table
    for needed in background.match:
        if folded(needed) not in map(folded, frame):
            raise InputError(f'{name} has no column "{needed}". {suggestion(needed, frame.columns)}')
    times = [axis for axis in ("age", "year") if axis in frame]
    keys = keys_of(frame, times, background)
    axes = [*keys, *times]
    if blank := [axis for axis in axes if frame[axis].isna().any()]:
        raise InputError(f'{name} has empty cells under "{blank[0]}". Fill them in, or remove those rows.')
    codes, levels = zip(*(pd.factorize(frame[axis], sort=True) for axis in axes), strict=True)
    shape = tuple(map(len, levels))
    if math.prod(shape) != len(frame) or frame.duplicated(axes).any():
        raise InputError(
            f"{name} must have one row for each combination of {', '.join(axes)}. That makes {math.prod(shape):,}, but "
            f"it has {len(frame.drop_duplicates(axes)):,} different ones in {len(frame):,} rows. Add the missing rows, "
            "or remove repeated ones. If each sex has its own file, say which in its title or name."
        )
    hazard = np.empty(shape)
    hazard[codes] = frame["hazard"]
    ages, *years = (np.asarray(level, float) for level in levels[len(keys) :])
    hazard = hazard.reshape(math.prod(shape[: len(keys)]), len(ages), -1)
    for row in np.flatnonzero(ages >= SPARSE_FROM).tolist():
        hazard[:, row] = np.where(np.isnan(hazard[:, row]), hazard[:, max(row - 1, 0)], hazard[:, row])
    if (gaps := np.isnan(hazard).any(axis=(0, 2))).any():
        raise InputError(f"{name} has empty cells among its rates, first at age {ages[gaps][0]:g}. Fill them in.")
    names = tuple(tuple(as_category(pd.Series(level))) for level in levels[: len(keys)])
    calendar = years[0] if years else np.empty(0)
    return LifeTable(tuple(keys), names, ages, calendar, hazard, background.source or source, rates.optional)


def keys_of(frame: pd.DataFrame, times: list[str], background: Background) -> list[str]:
    """The columns to match patients on. A key's values each run through the ages, as those of lx and ex do not, and it
    tells rows apart, as a caption does not. But a table of one sex is not for the other.
    """
    asked = {"sex", *map(folded, background.match)}
    columns = [column for column in frame if column not in (*times, "hazard")]
    keys = [column for column in columns if folded(column) in asked]
    for column in (column for column in columns if column not in keys):
        if frame.groupby(column, observed=True)["age"].nunique().min() > frame["age"].nunique() / 2:
            repeated = frame.duplicated([*times, *keys]).sum()
            keys += [column] * bool(frame.duplicated([*times, *keys, column]).sum() < repeated)
    return [column for column in columns if column in keys]


def key_variables(study: Study, background: Background, table: LifeTable) -> dict[str, str]:
    """For age, year and each of the table's keys, the variable that holds it."""
    named = {folded(key): variable for key, variable in background.match.items()}
    year = {"year": background.year or study.data.start or "year"} if len(table.years) else {}
    usual = {"age": background.age, **year, **{key: key for key in table.keys}}
    return {key: named.get(folded(key), variable) for key, variable in usual.items()}


def optional_keys(table: LifeTable, background: Background) -> list[str]:
    return [key for key in table.keys if key in table.optional and key not in map(folded, background.match)]
