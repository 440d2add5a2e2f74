"""Synthetic data in place of the patients'. It is given the study and the published tables, and never the data."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
import tomli_w

from cureport.archive.columns import FEWEST, Column, are_numbers, life_table_keys, sources, spelt, variables_of
from cureport.archive.outcomes import follow_up
from cureport.archive.tables import rows_of
from cureport.cohort.rare import RARE_LEVEL
from cureport.cohort.strata import applies
from cureport.errors import InputError
from cureport.examples.catalogue import SOURCES, STAND_IN
from cureport.examples.records import mark
from cureport.pipeline import check
from cureport.readers.cases import DAYS
from cureport.results.demographics import MISSING, PATIENTS
from cureport.results.descriptive import Tables
from cureport.results.export import is_formula
from cureport.study import portable, study_from
from cureport.study.schema import Data, Study
from cureport.study.terms import folded, level_key

type Strata = Mapping[str, Mapping[str, str]]  # each one's levels

FOLDER = "synthetic"
LEAVING = 20  # records that fail each step


def write_stand_in(study: Study, strata: Strata, tables: Tables, path: Path) -> None:
    """Writes the stand-in's study at `path`, and its table nearby, if it passes `cureport check`."""
    study = study.but(disclosure=study.disclosure.but(previous=()))  # its patients are in no edition
    strata = {name: keys for name, keys in strata.items() if RARE_LEVEL not in keys.values()}
    plain = as_plain(study, tables)
    frame = draw(plain, strata, tables, np.random.default_rng(study.seed))
    frame.insert(0, unused("synthetic", frame.columns.tolist()), mark(STAND_IN).decode())
    # A spreadsheet would run a level such as "+ve" as a formula, and an apostrophe would make it another level.
    risky = any(is_formula(text) for name, values in frame.items() for text in (name, *values.unique()))
    name = f"{FOLDER}/{STAND_IN}.{'parquet' if risky else 'csv'}"
    (table := path.parent / name).parent.mkdir(exist_ok=True)
    if risky:
        frame.to_parquet(table, index=False)
    else:
        frame.to_csv(table, index=False, encoding="utf-8", lineterminator="\r\n")
    mapping = portable(study.but(**{key: getattr(plain, key) for key in ("title", "geography", "variables")}))
    mapping["data"] = {"path": name, **plain.data.model_dump(exclude_defaults=True)}
    try:
        check(study_from(mapping, path.parent))
    except InputError:
        table.unlink()
        raise
    path.write_text(tomli_w.dumps(mapping), encoding="utf-8", newline="\n")


def table_one(tables: Tables) -> pd.DataFrame:
    """The analysed patients' rows. Where only the eligible patients' are shown, those stand in, scaled to size."""
    analysed, eligible = (
        rows_of(tables, "demographics", population=name).set_index(["stratum", "variable", "level"])
        for name in ("analysed", "eligible")
    )
    sizes = [each.n.xs((PATIENTS, ""), level=["variable", "level"]) for each in (analysed, eligible)]
    scaled = eligible.assign(n=eligible.n.mul(sizes[0] / sizes[1], level="stratum").round())
    return analysed.fillna(scaled).reset_index()


def unused(name: str, taken: list[str]) -> str:
    return unused(f"{name}_2", taken) if folded(name) in map(folded, taken) else name


def as_plain(study: Study, tables: Tables) -> Study:
    """The same study of a plain table. A registry's codes are written out as the variables that they stand for."""
    old, is_registry, taken = study.data, not study.data.is_plain, list(sources(study))
    data = Data(
        source=SOURCES[STAND_IN],
        synthetic=True,
        time=None if old.start else old.time_column or unused("survival_months", taken),
        start=old.start,
        end=old.start and unused(old.end or "last_seen", taken),
        time_unit="months" if is_registry else old.time_unit or "days",
        time_is=old.time_is or ("completed" if is_registry else "exact"),
        event=unused(old.event or "died", taken),
        event_values=("1",),
        censor_at=old.censor_at,
        endpoint=old.endpoint,
        event_label=old.event_label,
        area=(old.area or "county") if any(variant.area_effects for variant in study.variants) else None,
    )
    geography = study.geography
    if is_registry and geography.counties is None:
        geography = geography.but(counties=True)
    # A plain table's levels are in alphabetical order, where the real file's may not have been.
    variables, described = dict(study.variables), table_one(tables)
    for name, rows in described[~described.level.isin(["", MISSING]) & (described.n != 0)].groupby("variable"):
        declared = study.variable(str(name))
        ordered = declared.reference or declared.levels or declared.cut or declared.is_number
        if any(name in each.covariates for each in study.variants) and not ordered and not are_numbers(rows.level):
            variables[spelt(str(name), variables)] = declared.but(reference=rows.level.iloc[0])
    return study.but(title=f"Synthetic stand-in: {study.title}", data=data, geography=geography, variables=variables)


def columns_of(study: Study, strata: Strata, tables: Tables) -> dict[str, Column]:
    names, keys = sources(study), {variable: key for key, variable in life_table_keys(study).items()}
    areas = occupied(tables)
    if study.data.area and not areas:
        raise InputError("No model with an area effect was fitted, so the tables name no areas.")
    for column in filter(None, (study.data.start, study.data.area)):
        names.setdefault(spelt(column, names), [])
    described, columns = table_one(tables), {}
    for column, variables in names.items():
        given = [level for levels in strata.values() for name, level in levels.items() if name in variables]
        given += [
            code for each in study.settings for name in each.where if name in variables for code in each.where[name]
        ]
        given += areas if folded(column) == folded(study.data.area or "") else []
        key = next((keys[name] for name in variables if name in keys), None)
        own = described[described.variable.isin(variables)]
        columns[column] = Column(study, column, tuple(variables), own, tuple(dict.fromkeys(given)), key)
    return columns


def occupied(tables: Tables) -> list[str]:
    return list(rows_of(tables, "areas", no_patients=False).area.unique())


def draw(study: Study, strata: Strata, tables: Tables, rng: np.random.Generator) -> pd.DataFrame:
    """Every cell is text."""
    columns, pieces = columns_of(study, strata, tables), []
    for stratum, keys in strata.items():
        own = {name: rows for name in tables if len(rows := rows_of(tables, name, stratum=stratum))}
        variant = study
        for setting in (setting for setting in study.settings if applies(setting, dict(keys))):
            variant = variant.under(setting)
        pieces.append(analysed(variant, keys, columns, own, rng))
    frame = pd.concat(pieces, ignore_index=True)
    frame = pd.concat([frame, *leaving(frame, study, columns, tables, rng)], ignore_index=True)
    return frame.sample(frac=1, random_state=rng, ignore_index=True)


def analysed(
    study: Study, keys: Mapping[str, str], columns: Mapping[str, Column], tables: Tables, rng: np.random.Generator
) -> pd.DataFrame:
    """One stratum's patients, as many as were published. Their variables are drawn apart from one another."""
    data, described = study.data, table_one(tables)
    count = max(int(described.n[described.variable == PATIENTS].fillna(0).max()), FEWEST)
    texts = {
        name: rng.permutation(column.draw(study, keys, described[described.variable.isin(column.variables)], count))
        for name, column in columns.items()
    }
    areas = texts[spelt(data.area, texts)] if data.area else np.full(count, "", object)
    typed = {name: columns[name].typed(values) for name, values in texts.items()}
    assert data.time_unit and data.event
    variables = variables_of(study, typed or {"": np.zeros(count)})
    time, event = follow_up(variables, areas, tables, data.time_unit, rng)
    frame = pd.DataFrame(texts, index=range(count))
    if data.start:
        days = pd.to_timedelta(np.maximum(np.ceil(time * DAYS[data.time_unit]), 1), unit="D")
        frame[data.end] = (typed[spelt(data.start, typed)] + days).dt.strftime("%Y-%m-%d")
    else:
        frame[data.time] = np.char.mod("%.6g", np.floor(time) if data.time_is == "completed" else time)
    return frame.assign(**{data.event: np.where(event, "1", "0")})


def leaving(
    frame: pd.DataFrame, study: Study, columns: Mapping[str, Column], tables: Tables, rng: np.random.Generator
) -> list[pd.DataFrame]:
    """Records that fail a step or lack a value, so that selection has work to do."""

    def changed(column: str, values: object, count: int = LEAVING) -> pd.DataFrame:
        rows = frame.sample(count, replace=True, random_state=rng)
        return rows.assign(**{column: np.resize(np.array(values, object), count)})

    data, pieces = study.data, []
    exit_column = data.end or data.time or ""
    for step in study.select:
        if study.is_follow_up(step.variable):
            rows = changed(exit_column, "0")
            pieces.append(rows.assign(**{exit_column: rows[spelt(data.start, columns)]}) if data.start else rows)
    incomplete = set(rows_of(tables, "demographics", level=MISSING).variable)
    for name, column in columns.items():
        pieces += [changed(name, values) for step in column.steps(study) if len(values := column.failing(step))]
        pieces += [changed(name, "")] if incomplete & set(column.variables) else []
        # A study may not name a value that its file never holds. These records have no follow-up, so they leave.
        held = set(map(level_key, pd.concat([frame, *pieces])[name].unique()))
        if absent := [code for code in column.codes if level_key(code) not in held]:
            pieces.append(changed(name, absent, len(absent)).assign(**{exit_column: ""}))
    return pieces
