"""One column of a stand-in. The study's own recoding and steps are run on values that it might hold, which shows the
values that each stratum can have, and how much weight to give them to match Table 1.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri

from cureport.cohort.adapting import named_variables
from cureport.cohort.life_tables import key_variables, optional_keys, read_life_table
from cureport.cohort.patients import UNITS_PER_YEAR
from cureport.cohort.steps import passing
from cureport.cohort.variables import Variables, as_category
from cureport.readers import icd
from cureport.readers.cases import Cases
from cureport.results.demographics import MISSING
from cureport.study.schema import BundledStudy, Select, Study, as_text
from cureport.study.terms import folded, level_key

type Floats = NDArray[np.float64]
type Texts = NDArray[np.object_]  # cells as they will be written; "" is unknown

RARELY = 1e-9  # the weight of a value that is drawn only if Table 1 asks for it, or if the steps allow no other
FEWEST = 10  # of any level, hidden or not, so that it can be fitted
POINTS = 500
KNOTS = {"min": -3.1, "q1": -0.6745, "median": 0.0, "q3": 0.6745, "max": 3.1}  # as normal scores
USUAL_AGES, USUAL_YEARS = (40, 85), (2005, 2014)


def life_table_keys(study: Study) -> dict[str, str]:
    """Each key's variable. One is left out where the study would run without it."""
    if not (background := study.background):
        return {}
    table = read_life_table(background)
    spare = set(optional_keys(table, background)) - set(map(folded, named_variables(study)))
    return {key: name for key, name in key_variables(study, background, table).items() if key not in spare}


def sources(study: Study) -> dict[str, list[str]]:
    """The columns that a study's variables come from, each with its variables."""
    columns: dict[str, list[str]] = {}
    for name in dict.fromkeys([*named_variables(study), *life_table_keys(study).values()]):
        columns.setdefault(spelt(study.variable(name).source or name, columns), []).append(name)
    return columns


def spelt(column: str, columns: Iterable[str]) -> str:
    return next((each for each in columns if folded(each) == folded(column)), column)


def are_numbers(texts: Iterable[str]) -> bool:
    return bool(pd.to_numeric(pd.Series(list(texts), dtype=object), errors="coerce").notna().all())


def as_year(bound: float | date) -> float:
    return bound.year + (bound.timetuple().tm_yday - 1) / 366 if isinstance(bound, date) else bound


@dataclass(frozen=True)
class Column:
    study: Study
    name: str
    variables: tuple[str, ...]
    table_one: pd.DataFrame  # every stratum's rows for those variables
    given: tuple[str, ...]  # strata's levels and areas, which it must be able to hold
    life_table_key: str | None

    def steps(self, study: Study) -> list[Select]:
        return [step for step in study.select if step.variable in self.variables]

    @cached_property
    def bounds(self) -> list[float | date]:
        return [bound for each in self.study.variants for step in self.steps(each) for bound in step.bounds.values()]

    @cached_property
    def is_date(self) -> bool:
        return folded(self.name) == folded(self.study.data.start or "") or any(isinstance(b, date) for b in self.bounds)

    @cached_property
    def codes(self) -> list[str]:
        """The file's own values that the study or its tables name, as distinct from the levels that it makes."""
        declared = [self.study.variable(name) for name in self.variables]
        steps = [step for each in self.study.variants for step in self.steps(each)]
        named = [*(code for step in steps for code in (*step.keep, *step.drop)), *self.given, *self.table_one.level]
        made = {"", MISSING, *(level for each in declared for level in (*each.levels, *each.bands, each.unknown or ""))}
        codes = [code for each in declared for codes in each.levels.values() for code in codes]
        codes += [code for code in named if level_key(code) not in set(map(level_key, made))]
        if any(each.type == "icd-10" for each in declared):
            codes = [icd.first_code(code) for code in codes]
        codes = [limits[0] if (limits := icd.limits_of(code)) and limits[0] != limits[1] else code for code in codes]
        if any(each.cut for each in declared):
            codes = [code for code in codes if are_numbers([code])]
        return [] if self.is_date else list({level_key(code): code for code in codes}.values())

    @cached_property
    def edges(self) -> Floats:
        cuts = [edge for name in self.variables for edge in self.study.variable(name).cut]
        return np.unique([*cuts, *map(as_year, self.bounds)])

    @cached_property
    def is_measured(self) -> bool:
        """Whether it holds numbers or dates besides its codes."""
        return bool(
            len(self.edges)
            or self.is_date
            or self.life_table_key in ("age", "year")
            or (self.table_one.level == "").any()
            or any(self.study.variable(name).is_number for name in self.variables)
        )

    def candidates(self, own: pd.DataFrame) -> tuple[Texts, Floats]:
        """Values and their first weights, given one stratum's rows of Table 1."""
        if not self.is_measured:
            usual, spare = self.codes, self.other_codes()
        else:
            near = [self.edges + step for step in (-1, 0, 1)]
            usual, spare = self.written(self.numbers(own)), [*self.written(np.concatenate(near)), *self.codes]
            if (
                self.codes
                and not (self.table_one.level == "").any()
                and not len(self.edges)
                and self.life_table_key is None
            ):
                usual, spare = self.codes, []
        weights = np.r_[np.ones(len(usual)), np.full(len(spare), RARELY), RARELY**2]
        return np.array([*usual, *spare, ""], object), weights

    def other_codes(self) -> list[str]:
        """Something for a step that only drops values to keep, and for one that only keeps values to drop."""
        if self.study.background and self.life_table_key:
            table = read_life_table(self.study.background)
            return list(table.levels[table.keys.index(self.life_table_key)])
        if self.codes and are_numbers(self.codes):
            return [as_text(max(map(float, self.codes)) + 1)]
        opposites = {"yes": "No", "no": "Yes", "true": "false", "false": "true", "other": "Another"}
        return [next((opposites[key] for key in map(level_key, self.codes) if key in opposites), "Other")]

    def numbers(self, own: pd.DataFrame) -> Floats:
        for rows in (own, self.table_one):
            if len(shown := rows[rows.level == ""].dropna(subset=["mean", "median"], how="all")):
                return like(shown.iloc[0])
        edges = self.edges
        if self.life_table_key == "age" and (background := self.study.background):
            low, high = (age * UNITS_PER_YEAR[background.age_unit] for age in USUAL_AGES)
        elif len(edges):
            margin = np.ptp(edges) / (len(edges) - 1) if len(edges) > 1 else min(abs(edges[0]) / 2 or 1, 5)
            low, high = max(edges[0] - margin, 0 if edges[0] >= 0 else -np.inf), edges[-1] + margin
        else:
            low, high = USUAL_YEARS if self.is_date or self.life_table_key == "year" else (0, 10)
        numbers = np.linspace(low, high, POINTS)
        return numbers.round() if high - low > 3 and not (edges % 1).any() and not self.is_date else numbers

    def written(self, numbers: Floats) -> list[str]:
        if self.is_date:
            return [str(date(int(year), 1, 1) + timedelta(int(year % 1 * 365))) for year in numbers.clip(1, 9999)]
        return [f"{number + 0:.8g}" for number in numbers]

    def typed(self, texts: Texts) -> pd.Series:
        """As a reader would give them."""
        values = pd.Series(texts, dtype="str").mask(texts == "")
        if self.is_date:
            return pd.to_datetime(values)
        if are_numbers(values.dropna().unique()):
            return pd.to_numeric(values).astype(float)
        return values.astype("category")

    def draw(self, study: Study, keys: Mapping[str, str], own: pd.DataFrame, count: int) -> Texts:
        """Values, in no random order, for a stratum with this study, these levels and these rows of Table 1."""
        texts, weights = self.candidates(own)
        variables = variables_of(study, {self.name: self.typed(texts)})
        for step in self.steps(study):
            weights = weights * passing(step, variables)
        for name in keys.keys() & set(self.variables):
            levels = as_category(variables[name]).astype(object).fillna("")
            weights = weights * (levels.map(level_key) == level_key(keys[name])).to_numpy()
        for name, rows in list(own[~own.level.isin(["", MISSING])].groupby("variable")) * 3:
            weights = raked(weights, as_category(variables[str(name)]), rows, count)
        # Evenly spaced, so that no level is lost by chance.
        places = (np.arange(count) + 0.5) / count * weights.sum()
        return texts[np.searchsorted(np.cumsum(weights), places)] if weights.any() else np.full(count, "", object)

    def failing(self, step: Select) -> Texts:
        texts = pd.unique(self.candidates(self.table_one)[0])
        return texts[~passing(step, variables_of(self.study, {self.name: self.typed(texts)}))]


def like(row: pd.Series) -> Floats:
    """Numbers with the quartiles and range of a row of Table 1. A normal distribution fills in what is hidden."""
    shown = row[list(KNOTS)].astype(float)
    scores, known = np.array(list(KNOTS.values())), shown.dropna()
    centre = row["median"] if pd.notna(row["median"]) else row["mean"]
    spread = next(each for each in (row["sd"], (row["q3"] - row["q1"]) / 1.35, 1.0) if each > 0)
    guesses = np.maximum(centre + spread * scores, 0 if min(centre, *known, 0) >= 0 else -np.inf)
    knots = np.sort(np.where(shown.isna(), guesses, shown))
    numbers = np.interp(ndtri((np.arange(POINTS) + 0.5) / POINTS), scores, knots)
    whole = len(known) and not (known % 1).any() and np.ptp(knots) >= 2
    return numbers.round(0 if whole else max(0, 2 - int(np.floor(np.log10(spread)))))


def raked(weights: Floats, levels: pd.Series, rows: pd.DataFrame, count: int) -> Floats:
    """Scaled so that the levels have their published counts. Hidden levels share what is left equally."""
    share = (count - rows.n.sum()) / max(rows.n.isna().sum(), 1)
    wanted = {level_key(level): n for level, n in zip(rows.level, rows.n.fillna(max(share, 1)), strict=True)}
    targets = np.array([wanted.get(level_key(level), 0) for level in levels.cat.categories] + [0])
    targets = np.where(targets > 0, np.maximum(targets, FEWEST), 0)
    codes = levels.cat.codes.to_numpy(np.int64) % len(targets)
    totals = np.bincount(codes, weights, len(targets))
    scaled = weights * np.divide(targets, totals, out=np.zeros(len(targets)), where=totals > 0)[codes]
    return scaled if scaled.any() else weights


def variables_of(study: Study, columns: Mapping[str, Any]) -> Variables:
    """As for a bundled study, which is content with values that lack some of the codes that it names."""
    frame = pd.DataFrame(columns)
    nothing = pd.Series(np.nan, frame.index)
    cases = Cases(nothing, nothing, None, frame, "days", "exact", "stand-in", registry=False)
    return Variables(BundledStudy.model_construct(**dict(study)), cases)
