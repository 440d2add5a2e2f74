"""Each record's place in a life table."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cureport.cohort.expected import LAST_AGE, Expected, Floats, LifeTable
from cureport.cohort.life_tables import key_variables, optional_keys
from cureport.cohort.patients import UNITS_PER_YEAR
from cureport.cohort.variables import Variables, as_category, as_number, is_category, is_date, levels_held
from cureport.errors import InputError
from cureport.readers.codes import OLDEST
from cureport.readers.life_tables import ALL_RACES
from cureport.study.schema import Background
from cureport.study.terms import folded, level_key

SPELLINGS = {
    **dict.fromkeys(("m", "man", "men", "males"), "male"),
    **dict.fromkeys(("f", "woman", "women", "females"), "female"),
    **dict.fromkeys(("caucasian", "non-hispanic white"), "white"),
    **dict.fromkeys(("african american", "black or african american", "non-hispanic black"), "black"),
}
SEX_CODES = {"1": "male", "2": "female"}  # ISO 5218's, which registries follow


@dataclass(frozen=True)
class Places:
    """Each record's place in a life table."""

    table: LifeTable
    group: np.ndarray  # -1 if unknown
    age: Floats  # exact, or where the patient's band begins
    band: np.ndarray  # its width in years; 0 where the age is taken as exact
    year: Floats
    notes: tuple[str, ...]

    @property
    def known(self) -> np.ndarray:
        return (self.group >= 0) & np.isfinite(self.age + self.year)

    def expected(self, rows: np.ndarray, units_per_year: float) -> Expected:
        table, group, band = self.table, self.group[rows], self.band[rows]
        if len(spans := np.unique(band[band > 0])):
            table, group = table.with_bands(spans), group + len(table.hazard) * np.searchsorted(spans, band, "right")
        return Expected(table, group, self.age[rows], self.year[rows], units_per_year)

    def counted(self, rows: np.ndarray, years_followed: Floats) -> dict[str, int]:
        table, age, year = self.table, self.age[rows], self.year[rows]
        outside = {
            f"Followed past age {LAST_AGE}, where net survival stops following them": age + years_followed > LAST_AGE,
            "Followed at an age outside the life table": (age < table.ages[0])
            | (age + years_followed >= table.ages[-1] + 1),
        }
        if len(table.years):
            beyond = (year < table.years[0]) | (year + years_followed > table.years[-1] + 1)
            outside["Followed in a year outside the life table"] = beyond
        return {label: int(patients.sum()) for label, patients in outside.items() if patients.any()}


def places_in(table: LifeTable, background: Background, variables: Variables, rows: np.ndarray) -> Places:
    """Only the records in `rows` are checked."""
    names = key_variables(variables.study, background, table)
    age, band, notes = diagnosis_age(names["age"], background, variables, rows)
    year = np.full(len(age), 2000.5)
    if "year" in names:
        year = diagnosis_year(names["year"], variables)
        refuse_outside(year[rows], 1800, 2200, names["year"], "a date or a four-digit year of diagnosis")
        notes.append(f"The life table covers {table.years[0]:g} to {table.years[-1]:g}; other years take the nearest.")
    group = np.zeros(len(age), np.int64)
    for key, levels in zip(table.keys, table.levels, strict=True):
        codes, more = key_codes(key, names[key], table, background, variables, rows)
        group = np.where((codes < 0) | (group < 0), -1, group * len(levels) + codes)
        notes += more
    return Places(table, group, age, band, year, tuple(notes))


def key_codes(
    key: str, name: str, table: LifeTable, background: Background, variables: Variables, rows: np.ndarray
) -> tuple[np.ndarray, list[str]]:
    """Each record's position among one key's levels, and notes."""
    levels = table.levels[table.keys.index(key)]
    positions = {SPELLINGS.get(level_key(level), level_key(level)): k for k, level in enumerate(levels)}
    rest = levels.index(ALL_RACES) if key in table.optional and ALL_RACES in levels else None
    if key in optional_keys(table, background) and not variables.holds(name):
        whose = levels[0].lower() + "s" if rest is None else "all races"
        note = f"The data give no {key}, so every patient takes the life table for {whose}."
        return np.full(len(variables.cases.time), rest or 0), [note]
    values, codes, notes = variables[name], matched(name, positions, variables), []
    if folded(key) in ("sex", "gender") and (codes < 0).all():
        codes = matched(name, by_sex_code(positions, table, key, variables.as_read(name)), variables)
        notes.append("In matching patients to the life table, sex “1” is male and “2” is female.")
    if rest is not None and is_category(values) and (variables.cases.registry or (codes >= 0).any()):
        own = " or ".join(sorted(set(levels) - {ALL_RACES}, key=lambda level: (level != "White", level)))
        return np.where(codes < 0, rest, codes), [f"Patients not recorded as {own} take the life table for all races."]
    strangers = (codes < 0) & values.notna().to_numpy()
    if held := levels_held(values.iloc[rows[strangers[rows]]]):
        raise InputError(
            f'"{name}" has the value "{held[0]}", which the life table lacks: it has {", ".join(levels[:20])}. '
            f"Under [variables.{name}], recode it with `levels`, or list it in `missing`."
            + " Or add the other sex's file to table under [background]."
            * (len(levels) == 1 and key == "sex")
        )
    return codes, notes


def by_sex_code(positions: dict[str, int], table: LifeTable, key: str, values: pd.Series) -> dict[str, int]:
    """Positions by the words where the table has codes, and the reverse. Empty if the codes are not ISO's."""
    if "0" in levels_held(values):
        return {}
    if not positions.keys() <= SEX_CODES.keys():
        return {code: positions[sex] for code, sex in SEX_CODES.items() if sex in positions}
    hazard = table.hazard.reshape(*map(len, table.levels), -1).swapaxes(0, table.keys.index(key))
    men_die_sooner = len(positions) < 2 or (hazard[positions["1"]] >= hazard[positions["2"]]).mean() > 0.5
    return {SEX_CODES[code]: position for code, position in positions.items() if men_die_sooner}


def diagnosis_age(
    name: str, background: Background, variables: Variables, rows: np.ndarray
) -> tuple[Floats, np.ndarray, list[str]]:
    """Each record's age and band, as in Places, and notes. A completed age is on average half a unit short."""
    given, per_year = as_number(variables.as_read(name), name).to_numpy(), UNITS_PER_YEAR[background.age_unit]
    refuse_outside(
        given[rows] / per_year, 0, OLDEST, name, "an age at diagnosis in years. Set age_unit under [background]"
    )
    span, notes = np.ones(len(given), np.int64), []
    if variables.cases.registry and folded(variables.study.variable(name).source or "") == "age":
        span = variables.as_read("age_span").fillna(1).to_numpy(np.int64)
    banded, whole = span > 1, given % 1 == 0
    mostly_whole = (whole | banded)[rows].sum() > np.isfinite(given[rows]).sum() / 2
    completed = whole & ~banded & (mostly_whole if background.age_is is None else background.age_is == "completed")
    if completed[rows].any() and background.age_unit == "years":
        notes.append("Ages are in completed years, so each is taken to be half a year more in the life table.")
    if banded[rows].any():
        notes.append(
            "A patient whose age is known only to a band takes the life table's mortality for that whole band."
        )
    # The readers give a closed band's midpoint, and an open one's first age.
    first = np.where(given + span > OLDEST, given, given - (span - 1) / 2)
    return (first + completed / 2) / per_year, span * banded, notes


def diagnosis_year(name: str, variables: Variables) -> Floats:
    """With its fraction: the middle of the month or year where no more is known."""
    values = variables.as_read(name)
    year = as_number(values, name).to_numpy()
    if is_date(values) or np.nansum(year % 1):
        return year
    if variables.cases.registry and variables.holds("month"):
        return year + np.nan_to_num((as_number(variables.as_read("month"), "month").to_numpy() - 0.5) / 12, nan=0.5)
    return year + 0.5


def refuse_outside(values: Floats, low: float, high: float, name: str, meaning: str) -> None:
    if len(wrong := values[(values < low) | (values > high)]):
        raise InputError(
            f'"{name}" holds values such as {wrong[0]:g}, but the life table needs {meaning}. If that code means '
            f"unknown, add it to `missing` under [variables.{name}]."
        )


def matched(name: str, positions: dict[str, int], variables: Variables) -> np.ndarray:
    """By each record's recoded value, or else by the file's own. It is -1 where neither has a position."""

    def find(values: pd.Series) -> np.ndarray:
        values = as_category(values)
        keys = map(level_key, values.cat.categories)
        return np.array([positions.get(SPELLINGS.get(key, key), -1) for key in keys] + [-1])[values.cat.codes]

    return np.where((recoded := find(variables[name])) >= 0, recoded, find(variables.as_read(name)))
