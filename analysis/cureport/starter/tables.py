"""A first study of a plain table."""

from pathlib import Path

import pandas as pd

from cureport.cohort.checks.losses import NOTABLE
from cureport.cohort.checks.sentinels import age_codes, measurement_codes
from cureport.cohort.variables import as_category, is_category, is_date, levels_held, site_groups
from cureport.errors import InputError
from cureport.readers import icd
from cureport.readers.areas import are_counties, areas
from cureport.readers.follow_up import age_at
from cureport.readers.headings import AGE, COUNT, ID, KIND, TUMOUR_NUMBER, named, words
from cureport.readers.log import Log
from cureport.readers.plain import evident_id, looks_like_counts
from cureport.readers.sheet import NUMBER, Sheet
from cureport.readers.status import events
from cureport.readers.tables import has_sheets, open_tables
from cureport.readers.variables import check_variable, known, typed
from cureport.starter.covariates import choose_covariates, is_on_county_map, keep_commonest_site
from cureport.starter.draft import Draft, Question, line, listing, toml
from cureport.starter.outcome import BIRTH, START, choose_outcome, event_columns, is_outcome, time_columns
from cureport.study.schema import Data
from cureport.study.terms import factors

DATE = r".*(date|dt\b|\bdob\b|\bdod\b).*"
AREA = r"(?!.*node).*(county|parish|fips|district|region\b|area\b|municipal|kommun).*"
# Columns that describe the record or the tumour's code, and not the patient.
CLERICAL = "|".join(
    [
        r".*\bid\b.*|redcap.*|.* complete|studyid|param.*|avalu|rownames|morph.*|.*coord.*|lat(itude)?|lon(gitude)?",
        *(TUMOUR_NUMBER, KIND, *ID),
    ]
)
MOST_CODES = 5  # whole numbers: a column with no more holds groups


def choose_sheet(draft: Draft, path: Path) -> str | None:
    """Of several, the one that has most of an outcome."""
    if not has_sheets(path):
        return None
    sheets = open_tables(path, Data(), (), Log(path.name))
    if len(sheets) == 1:
        return None
    answer = draft.answer(
        Question("Which table has the patients?", {k: listing(v.header[:8]) for k, v in sheets.items()})
    )
    best = max(sheets, key=lambda name: (min(sum(map(is_outcome, sheets[name].header)), 2), len(sheets[name].header)))
    draft.set("sheet", [*answer, best][0], f"one of {listing(sheets)}")
    return str(draft.data["sheet"])


def draft_table(draft: Draft, sheet: Sheet, log: Log) -> None:
    if sum(bool(NUMBER.fullmatch(heading)) for heading in sheet.header) > 1:
        raise InputError(f"{log.file}: {sheet.advice('')}")
    raw = sheet.columns((), [name for name in sheet.header if name and len(sheet.matches(name)) == 1], log)
    log.stop_on_problems()
    everything, doubtful = typed_columns(raw, sheet)
    choose_outcome(draft, everything)
    columns = one_row_each(draft, with_age(draft, everything), raw)
    ask_about_spelling(draft, {name: raw[name] for name in raw if name in draft.data.values()}, sheet)
    event = None
    if name := draft.data.get("event"):
        data = Data.model_validate({key: draft.data.get(key, ()) for key in ("event_values", "censored_values")})
        event = columns[name].notna().astype(float)
        if not is_date(columns[name]):
            event = events(columns[name], sheet, data, Log(""))
    columns = followed(draft, columns, event)
    places = [name for name in named(AREA, columns) if columns[name].nunique() > 1]
    choose_area(draft, places, raw)
    sites = [name for name in columns if is_category(columns[name]) and holds_sites(columns[name])]
    columns, by = with_site(draft, columns, sites)
    taken = {
        *doubtful,
        *places,
        *sites,
        *named(CLERICAL, columns),
        *(v for v in draft.data.values() if isinstance(v, str)),
    }
    draft.spare = [
        name for name in columns if name not in taken and not is_date(columns[name]) and not is_outcome(name)
    ]
    # While the outcome's columns are not known, any of these could be among them.
    has_time = (
        {"time", "start"} & draft.data.keys()
        or time_columns(columns)
        or sum(map(is_date, (columns[k] for k in columns))) > 1
    )
    if has_time and ("event" in draft.data or event_columns(columns)):
        propose(draft, columns, None if event is None else event[columns.index])
    draft.spare = [name for name in draft.spare if name not in draft.covariates]
    offer_sections(draft, everything, by)


def typed_columns(raw: dict[str, pd.Series], sheet: Sheet) -> tuple[pd.DataFrame, set[str]]:
    """Every column, and those that a study could not use. Numbers under a date's name are tried as dates."""
    columns, doubtful = {}, set()
    for name, column in raw.items():
        log = Log("")
        columns[name] = typed({name: column}, sheet, Data(), log)[name]
        check_variable(name, columns[name], log)
        doubtful |= {name} if log.problems else set()
    dated = [name for name in raw if is_date(columns[name]) or (named(DATE, [name]) and not is_category(columns[name]))]
    for name, dates in typed({name: raw[name] for name in dated}, sheet, Data(), Log(""), dated).items():
        if dates.count() > 0.9 * columns[name].count():
            columns[name] = dates
    return pd.DataFrame(columns), doubtful


def ask_about_spelling(draft: Draft, columns: dict[str, pd.Series], sheet: Sheet) -> None:
    log = Log("")
    typed(columns, sheet, Data(), log)
    for key, question, choices in (
        ("date_order", "In which order are day and month in dates?", ("day-first", "month-first")),
        ("decimal", "Which is the decimal mark?", (".", ",")),
    ):
        if any(f"Set {key} =" in problem for problem in log.problems):
            draft.ask(key, question, dict.fromkeys(choices, ""))


def with_age(draft: Draft, columns: pd.DataFrame) -> pd.DataFrame:
    """From the date of birth, unless the file has ages."""
    dates = [name for name in columns if is_date(columns[name])]
    births, starts = named(BIRTH, dates), [draft.data["start"]] if "start" in draft.data else named(START, dates)
    if len(births) != 1 or len(starts) != 1 or named(AGE, columns):
        return columns
    if "start" not in draft.data:
        draft.set("start", starts[0])
    draft.set("birth", births[0], "gives the variable age")
    return columns.assign(age=age_at(columns[starts[0]], columns[births[0]]))


def one_row_each(draft: Draft, columns: pd.DataFrame, raw: dict[str, pd.Series]) -> pd.DataFrame:
    """Where patients have several rows, they are merged, or one is chosen."""
    found = evident_id(raw[name] for pattern in ID for name in named(pattern, raw))
    if found is None:
        for name in [name for name in named(COUNT, raw) if looks_like_counts(name, columns[name])][:1]:
            draft.set("count", name, "each row stands for this many patients")
            return columns.loc[columns.index.repeat(columns[name].astype(int))].reset_index(drop=True)
        return columns
    draft.set("id", str(found.name), "finds repeated patients, and is never published")
    for name in named(TUMOUR_NUMBER, columns)[:1]:
        if not found.dropna().is_unique and columns[name].dtype.kind == "f" and columns[name].max() > 1:
            draft.step("First tumours", name, max=1)
            columns = columns[columns[name] <= 1]
    patients = columns.groupby(found, observed=True)
    if patients.ngroups == found[columns.index].count():
        return columns
    outcome = [draft.data[key] for key in ("time", "start", "end", "event") if key in draft.data]
    agreeing = patients.nunique().max() <= 1
    if agreeing[outcome or [name for name in columns if is_outcome(name)]].all():
        draft.set("duplicates", "merge", "patients have several rows, which agree")
        return patients.first().loc[:, agreeing].reset_index(drop=True)
    for name in (name for name in named(KIND, columns) if not agreeing[name]):
        return columns[choose_kind(draft, name, as_category(columns[name]))]
    text = f"Rows with one {toml(found.name)} differ. Add a [[select]] step that keeps one, or answer here."
    draft.ask("duplicates", text, {"keep": "they are different people"})
    return columns


def choose_kind(draft: Draft, name: str, kinds: pd.Series) -> pd.Series:
    choices = {kind: f"{count:,} records" for kind, count in kinds.value_counts(sort=False).items()}
    question = Question(f"Patients have a row for each {toml(name)}. Which is to be analysed?", choices)
    if answer := draft.answer(question) or ["OS"] * ("OS" in choices):
        draft.step(f"{name} is {answer[0]}", name, f"One of {listing(choices)}.", keep=answer)
    else:
        draft.sections += ["", "[[select]]", line("variable", name), draft.blank("keep", question.text, choices)]
    return kinds == [*answer, *choices][0]


def followed(draft: Draft, columns: pd.DataFrame, event: pd.Series | None) -> pd.DataFrame:
    """The rows that will have follow-up."""
    data = draft.data
    if "time" in data:
        time = columns[data["time"]]
    elif "start" in data and "end" in data:
        time = (columns[data["end"]] - columns[data["start"]]).dt.days
    else:
        return columns
    if data.get("time_is") == "completed":
        return columns[~(time < 0)]
    if (time == 0).any() and (event is None or event[time == 0].sum() >= NOTABLE * event.sum()):
        why = "Some follow-up ends on the day that it starts, as where a cancer is known only from a death certificate."
        draft.step("Follow-up above zero", "follow_up", why, above=0)
    return columns[~(time <= 0)]


def choose_area(draft: Draft, places: list[str], raw: dict[str, pd.Series]) -> None:
    found = {name: areas(known(raw[name], Data())) for name in named(".*(county|parish|fips).*", places)}
    counties = [name for name, area in found.items() if are_counties(area.cat.categories) and is_on_county_map(area)]
    if len(counties) == 1:
        draft.set("area", counties[0], "US county codes find the bundled map")
        draft.mapped = True
    elif places:
        draft.lines.append("# " + line("area", places[0], "for maps, with [geography] below"))
        draft.offer("Maps, with an area effect in the model:", "geography", boundaries="areas.geojson", id=places[0])


def holds_sites(column: pd.Series) -> bool:
    return bool(pd.Series(levels_held(column)).map(icd.is_topography).mean() > 0.9)


def with_site(draft: Draft, columns: pd.DataFrame, sites: list[str]) -> tuple[pd.DataFrame, list[str]]:
    """The commonest site's rows, and the variable of sites if there are several."""
    for source in named("(?!.*(cause|death|topo|icd ?o)).*", sites)[:1]:
        if (groups := site_groups(columns[source], ())).nunique() > 1:
            name = "site_group" if "site" in map(words, columns) else "site"
            draft.declare(name, "from", source)
            draft.declare(name, "type", "icd-10", "groups the codes by site")
            return columns[keep_commonest_site(draft, name, groups)], [name]
    return columns, []


def propose(draft: Draft, columns: pd.DataFrame, event: pd.Series | None) -> None:
    """Age comes first. Codes for unknown are set aside, and a few whole numbers are groups."""
    names = [name for name in draft.spare if [factor.variable for factor in factors(name)] == [name]]
    candidates = {}
    declared: dict[str, list[tuple[str, object, str]]] = {}
    for name in dict.fromkeys([*named(AGE, names), *names]):
        values, declared[name] = columns[name], []
        if values.dtype.kind == "f":
            if (
                codes := []
                if name == "age" and "birth" in draft.data
                else (age_codes if named(AGE, [name]) else measurement_codes)(values)
            ):
                values = values.mask(values.isin(codes))
                declared[name] += [("missing", [code if code % 1 else int(code) for code in codes], "taken as unknown")]
            if values.nunique() <= MOST_CODES and not (values % 1 > 0).any():
                values = as_category(values)
                declared[name] += [("type", "category", "")]
        candidates[name] = values
    choose_covariates(draft, pd.DataFrame(candidates, columns.index), event)
    for name in draft.covariates:
        for each in declared[name]:
            draft.declare(name, *each)


def offer_sections(draft: Draft, columns: pd.DataFrame, sites: list[str]) -> None:
    starts = named(START, [name for name in columns if is_date(columns[name])])
    sexes = named(r"(\w+ )?(sex|gender)", columns)
    keys: dict[str, object] = {"table": "us", "age": [*named(AGE, columns), "age"][0]}
    keys["year"] = draft.data.get("start") or [*starts, *named(r"(.* )?(year|yydx)( .*)?", columns), "year"][0]
    keys["match"] = {"sex": [*sexes, "sex"][0]}
    draft.offer(
        'Relative survival, if the event is any death. table is "us", your own file, or a list:', "background", **keys
    )
    groups = [
        name for name in draft.covariates if is_category(columns.get(name, pd.Series())) or name in draft.variables
    ]
    draft.offer("A chapter for each group:", "strata", by=[*sites, *sexes[:1]] or groups[:1] or ["COLUMN"])
