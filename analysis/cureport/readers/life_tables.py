"""Life tables as their publishers lay them out, as one long table of yearly hazards."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from cureport.errors import InputError, suggestion
from cureport.readers import files
from cureport.readers.headings import words
from cureport.readers.log import Log
from cureport.readers.sheet import NUMBER, Sheet
from cureport.readers.tables import frame_sheet, open_tables
from cureport.readers.text import as_text, distinct, relabel, spread
from cureport.readers.variables import measured, typed
from cureport.study.schema import Background, Data, RateIs
from cureport.study.terms import folded

DAYS_IN_YEAR = 365.24
ALL_RACES = "All"
SEER_RATE = "expectedrate"  # survivors of a million
# Headings of rates, best first.
RATES: dict[str, RateIs] = {
    "hazardperday": "hazard-per-day",
    "hazardperyear": "hazard-per-year",
    "mx": "hazard-per-year",
    "qx": "probability-of-death",
    "deathprobability": "probability-of-death",
    "px": "probability-of-survival",
    SEER_RATE: "probability-of-survival",
}
AGE, YEAR = r"(exact)?age(x|years|inyears)?", r"years?|calendaryear"
PERIOD = r"\s*\d{4}([-–]\d{4})?\s*"
EXPECTED = ("age", "exact age", "x", "year", "q(x)", "death probability", *RATES)
SEXES = {"Male": r"\b(males?|men)\b", "Female": r"\b(females?|women)\b"}
IN_FILE_NAME = {"Male": r"(?i:^mltper)|_M[_.]", "Female": r"(?i:^fltper)|_F[_.]"}
BY_BIRTH = r"\(cohort|cohort (life table|qx)|year of birth"
# 67, 110+, 1-4, <1, 100 and over, 2020-2022
SPAN = r"(?i)^(?:(?:<|under ) ?1|(\d+)(?: ?(?:[-–]|to) ?(\d+))?)(?: years?)?(?: ?\+| (?:and|or) \w+)?(?: years?)?$"
SEER_RECORD = r"(?P<age>\d{3})(?P<sex>[12])(?P<race>\d\d)(?P<year>\d{4}).{12}(?P<expected_rate>\d{7})"
SEER_CODES = {
    "sex": {"1": "Male", "2": "Female"},
    "race": {"01": "White", "02": "Black", "03": "Other", "09": "Unknown"},
}


@dataclass(frozen=True)
class Rates:
    table: pd.DataFrame  # `hazard` per year, the `age` and any `year` at which it begins, and the file's other columns
    optional: frozenset[str]  # keys that patients may lack: race with a row for all races, and a title's one sex


def read_rates(tables: Sequence[Path] | pd.DataFrame, background: Background) -> Rates:
    pieces = []
    for table in [tables] if isinstance(tables, pd.DataFrame) else tables:
        log = Log(table.name if isinstance(table, Path) else "The life table")
        sheets = sheets_of(table, log) if isinstance(table, Path) else {"": frame_sheet(table, "data frame", log)}
        if len(sheets) == 1 and re.fullmatch(PERIOD, next(iter(sheets))) and len(tables) == 1:
            sheets = {"": next(iter(sheets.values()))}  # one period serves for all years
        pieces += [(log.file, sheet_rates(sheet, name, background, log)) for name, sheet in sheets.items()]
    sexless = [name for name, piece in pieces if "sex" not in map(folded, piece.table)]
    if 0 < len(sexless) < len(pieces):
        raise InputError(
            f'{sexless[0]} does not say which sex it is of. Put "males" or "females" in its title or name.'
        )
    frame = pd.concat([piece.table for _, piece in pieces], ignore_index=True)
    if "year" in frame:
        frame["year"] = first_years(frame["year"], frame.pop("last year"))
    optional = frozenset().union(*(piece.optional for _, piece in pieces))
    return Rates(frame, optional - {"sex"} if "sex" in frame and frame["sex"].nunique() > 1 else optional)


def sheets_of(path: Path, log: Log) -> dict[str, Sheet]:
    """Those that hold period life tables. A publisher's workbook also has its contents and notes."""
    if re.match(SEER_RECORD.encode(), files.opening(path)):
        lines = pd.Series(files.utf8(path, None, log).decode().strip().splitlines())
        frame = lines[lines.str.strip() != ""].str.extract(SEER_RECORD)
        frame = frame.assign(sex=frame.sex.map(SEER_CODES["sex"]), race=frame.race.map(SEER_CODES["race"]))
        return {"": frame_sheet(frame, "SEER", log)}
    sheets = open_tables(path, Data(), EXPECTED, log)
    by_period = {name: each for name, each in sheets.items() if not re.search(BY_BIRTH, caption(each, name), re.I)}
    if not by_period:
        raise InputError(f"{path.name} follows people by year of birth. Give a period life table, by calendar year.")
    dated = {name: each for name, each in by_period.items() if re.fullmatch(PERIOD, name)}
    headed = {name: each for name, each in by_period.items() if columns_named(f"{AGE}|x|{YEAR}", each)}
    return dated or headed or by_period


def caption(sheet: Sheet, name: str) -> str:
    return " ".join([name, *(" ".join(row) for row in sheet.title)])


def plain(heading: str) -> str:
    """Without its sex or punctuation. The actuaries' M(x) is no rate."""
    heading = unicodedata.normalize("NFKC", heading)
    return "?" if heading.lower() == "m(x)" else folded(re.sub("|".join(SEXES.values()), "", words(heading)))


def columns_named(pattern: str, sheet: Sheet) -> list[int]:
    return [i for i, heading in enumerate(sheet.header) if heading and re.fullmatch(pattern, plain(heading))]


def sex_in(text: str) -> str | None:
    sexes = [sex for sex, pattern in SEXES.items() if re.search(pattern, words(text))]
    return sexes[0] if len(sexes) == 1 else None


def sex_of(column: int, sheet: Sheet, name: str, file: str, side_by_side: bool) -> str | None:
    """From the column's heading, a label above it or to the left of that, the title, the sheet's name or the file's."""
    if side_by_side:
        above = [cell for row in reversed(sheet.title) for cell in reversed(row[: column + 1])]
    else:
        above = [name, *(" ".join(row) for row in reversed(sheet.title)), file]
    short = (sex for sex, pattern in IN_FILE_NAME.items() if re.search(pattern, file))
    return next(filter(None, map(sex_in, [sheet.header[column], *above])), None) or next(short, None)


def rate_columns(sheet: Sheet, name: str, background: Background, log: Log) -> tuple[list[int], RateIs]:
    """One column, or one for each sex, age or year; and what they hold."""
    if background.rate:
        found = sheet.matches(background.rate) or columns_named(re.escape(plain(background.rate)), sheet)
    else:
        found = next(filter(None, (columns_named(rate, sheet) for rate in (*RATES, "rate", ""))), [])
        found = found or [i for i, heading in enumerate(sheet.header) if NUMBER.fullmatch(heading.rstrip("+"))]
    if not found:
        wanted = background.rate or "rate"
        raise InputError(
            f'{log.file} has no column "{wanted}". Name its column of rates with `rate` under [background]. '
            f"{suggestion(wanted, filter(None, sheet.header))}"
        )
    heading = sheet.header[found[0]]
    rate_is = background.rate_is or RATES.get(plain(heading))
    if not rate_is and not re.search("[a-z?]", plain(heading)):
        said = f"{caption(sheet, name)} {log.file}"
        rate_is = "hazard-per-year" if re.search(r"(?i)death rates|\bmx", said) else None
        rate_is = "probability-of-death" if re.search(r"(?i)death ?prob|\bqx\b", said) else rate_is
    if not rate_is:
        raise InputError(
            f'Say what "{heading}" in {log.file} holds, with rate_is under [background]: "hazard-per-year", '
            '"hazard-per-day", "probability-of-death" or "probability-of-survival".'
        )
    return found, rate_is


def sheet_rates(sheet: Sheet, name: str, background: Background, log: Log) -> Rates:
    """The sheet's columns of rates, one below another."""
    rates, rate_is = rate_columns(sheet, name, background, log)
    cells = sheet.load(range(len(sheet.header)))
    columns = [cells[i].rename(heading) for i, heading in enumerate(sheet.header)]
    taken = {*rates, *columns_named(f"{AGE}|x|{YEAR}|hazard", sheet)}
    others = {heading: columns[i] for i, heading in enumerate(sheet.header) if {*sheet.matches(heading)} - taken == {i}}
    shared = pd.DataFrame(typed(others, sheet, Data(), Log("")), cells.index)
    is_wide, is_seer = NUMBER.fullmatch(sheet.header[rates[0]]), plain(sheet.header[rates[0]]) == SEER_RATE
    blocks, optional = [], set()
    for i in rates:
        rate, other = measured(columns[i], sheet, Data(), log)
        log.reject(columns[i], other, "Expected a rate. Correct it.")
        block = shared.assign(rate_given=rate)
        for axis, labels in axes_of(i, columns, sheet, name, log).items():
            block[axis], block[f"last {axis}"] = spans(labels, rate.notna(), sheet, log)
        sex = sex_of(i, sheet, name, log.file, side_by_side=len(rates) > 1 and not is_wide)
        if sex and "sex" not in map(folded, others):
            block["sex"], optional = sex, {"sex"}
        blocks.append(block.dropna(subset=block.columns.intersection(["age", "year"])))  # notes below have neither
    log.stop_on_problems()
    frame = pd.concat(blocks, ignore_index=True)
    if is_seer:
        frame, optional = with_seer_races(frame), optional | {"race"}
    if (rate := frame.pop("rate_given")).isna().all():
        raise InputError(f"{log.file} has no rates below its header. Download or export it again.")
    per = 1e6 if is_seer else 1e5 if re.search(r"per 100[, ]?000", caption(sheet, name)) else 1
    hazard = yearly_hazard(rate / (per if rate.max() > 10 else 1), rate_is, log.file)
    banded = frame.pop("last age") > frame["age"]
    if rate_is.startswith("probability"):  # it is of the whole band, where ages are written as bands
        ages = np.sort(frame["age"].unique())
        hazard /= frame["age"].map(pd.Series(np.diff(ages), ages[:-1])).where(banded).fillna(1)
    return Rates(frame.assign(hazard=hazard), frozenset(optional))


def axes_of(rate: int, columns: Sequence[pd.Series], sheet: Sheet, name: str, log: Log) -> dict[str, pd.Series]:
    """A column's ages, and any years: from the nearest such column to its left, its heading or the sheet's name."""
    heading = sheet.header[rate]
    labels = {"year": name} if re.fullmatch(PERIOD, name) else {}
    if NUMBER.fullmatch(heading.rstrip("+")):
        labels["year" if re.fullmatch(PERIOD, heading) else "age"] = heading
    axes = {axis: pd.Series(label, columns[rate].index, name=axis) for axis, label in labels.items()}
    # Actuaries call age x, and so does R its row numbers.
    for axis, pattern in (("age", "x"), ("age", AGE), ("year", YEAR)):
        if found := columns_named(pattern, sheet):
            axes[axis] = columns[max((i for i in found if i < rate), default=found[0])]
    if "age" not in axes:
        raise InputError(f'{log.file} has no column "age". {suggestion("age", filter(None, sheet.header))}')
    return axes


def spans(column: pd.Series, needed: pd.Series, sheet: Sheet, log: Log) -> tuple[pd.Series, pd.Series]:
    """The first and last number of each age or year."""
    text = as_text(column)
    ends = distinct(text).str.extract(SPAN).astype(float)
    ends[0] = ends[0].mask(distinct(text).str.fullmatch(SPAN) & ends[0].isna(), 0)
    first = spread(text, ends[0]).fillna(measured(column, sheet, Data(), Log(""))[0])
    log.reject(column, first.isna() & needed, "Expected a number, a range such as 1-4, or a last age such as 110+.")
    return first, spread(text, ends[1]).fillna(first)


def first_years(first: pd.Series, last: pd.Series) -> pd.Series:
    """Periods that overlap, as the ONS's three years do, each stand for their middle year."""
    periods = pd.DataFrame({"first": first, "last": last}).drop_duplicates().sort_values("first")
    return (first + last) // 2 if (periods["first"].shift(-1) < periods["last"]).any() else first


def with_seer_races(frame: pd.DataFrame) -> pd.DataFrame:
    """SEER's rows for an unknown race hold the rates of all races, as do those for an unspecified one."""
    if not (column := next((name for name in frame if folded(name).startswith("race")), None)):
        return frame
    race = as_text(frame.pop(column))
    names = distinct(race).str.replace(r"^Other \(.*", "Other", regex=True).replace({"Unknown": ALL_RACES})
    return frame.assign(race=relabel(race, names.mask(names.str.startswith("Other unspecified")))).dropna(subset="race")


def yearly_hazard(rates: pd.Series, rate_is: RateIs, name: str) -> pd.Series:
    if rate_is.startswith("hazard"):
        hazard = rates * (DAYS_IN_YEAR if rate_is == "hazard-per-day" else 1)
    else:
        dying = rates if rate_is == "probability-of-death" else 1 - rates
        # A table's last age is often given as certain death, whose hazard would be infinite.
        hazard = (-np.log1p(-dying.clip(upper=0.99))).mask(dying > 1, -1)
    if (hazard < 0).any() or hazard.quantile(0.25) > 0.2 or not hazard.max() >= 0.003:
        raise InputError(
            f'The rates in {name}, from {rates.min():g} to {rates.max():g}, are not human mortality as a "{rate_is}". '
            "Set rate_is under [background], and give rates per person, not per thousand."
        )
    return hazard
