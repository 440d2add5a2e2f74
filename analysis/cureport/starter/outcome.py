"""Which of a table's columns hold follow-up and status. Where names and values leave it open, the user is asked."""

import re
from collections.abc import Iterable
from datetime import date

import pandas as pd

from cureport.cohort.checks.dates import placeholders, tomorrow
from cureport.cohort.checks.outcome import EITHER_WAY, ONE_IS_CENSORED, time_codes
from cureport.cohort.variables import as_category, is_date, summary
from cureport.readers.headings import UNITS, named, unit_named, words
from cureport.readers.status import CENSORED, DEATH, NUMBERED
from cureport.starter.draft import Draft, Question, line, toml
from cureport.study.blanks import MARK

TIME = re.compile(r"time|surv|follow|duration|\b(fu|os|t|aval)\b|\bfu(day|month|year)|(days|months|years|yrs)\b")
NOT_TIME = re.compile(r"\bage|birth|smok|pack|school|educ")
EVENT = re.compile(r"stat(us|\b)|event|cens|cnsr|died|dead|death|deceased|vital|outcome|relapse|recur|fail|delta|alive")
NOT_EVENT = re.compile(
    r"marital|smok|meno|node|nodal|receptor|\b(er|pr|her2)\b|perform|insur|socio|census|cause|redcap|date"
)
HAD_EVENT = re.compile(r"(dead|died|death|deceased|event|relapse|recurrence)\b.*", re.IGNORECASE)
BIRTH = r".*(birth|born|brth|\bdob\b).*"
START = r".*(diag|dx|start|entry|random|enrol).*"
END = r".*(last|end\b|exit|follow|\bfu\b|contact|stop|status|seen|cens).*"
DIED = r".*(death|died|dead|dth|\bdod\b).*"


def is_outcome(name: str) -> bool:
    text = words(name)
    return bool(
        (TIME.search(text) and not NOT_TIME.search(text))
        or (EVENT.search(text) and not NOT_EVENT.search(text))
        or re.search(r"cause|evnt|cnsd|\b(dfs|pfs|dss|rfs|ady|exit|stop)\b", text)
    )


def time_columns(columns: pd.DataFrame) -> list[str]:
    names = [name for name in columns if TIME.search(words(name)) and not NOT_TIME.search(words(name))]
    return [name for name in names if columns[name].dtype.kind == "f" and columns[name].nunique() > 2]


def event_columns(columns: pd.DataFrame) -> list[str]:
    names = [name for name in columns if EVENT.search(words(name)) and not NOT_EVENT.search(words(name))]
    return [name for name in names if not is_date(columns[name]) and 0 < columns[name].nunique() <= 5]


def shown(names: Iterable[str], columns: pd.DataFrame) -> dict[str, str]:
    return {name: summary(columns[name]) for name in names}


def choose_outcome(draft: Draft, columns: pd.DataFrame) -> None:
    """CDISC, cBioPortal and the Genomic Data Commons each have names of their own."""
    times, events = time_columns(columns), event_columns(columns)
    for time, event in (
        ("aval", "cnsr"),
        ("os months", "os status"),
        (r"(\w+ )?days to last follow ?up", r"(\w+ )?vital status"),
    ):
        if named(time, columns) and named(event, columns):
            times, events = named(time, columns)[:1], named(event, columns)[:1]
            choose_time(draft, times, columns)
            break
    else:
        if (len(times) == 1 and unit_named(times[0])) or not choose_dates(draft, columns, asking=not times):
            choose_time(draft, times, columns)
    died = named(DIED, [name for name in columns if is_date(columns[name])]) if "start" in draft.data else []
    if not events and len(died) == 1:
        draft.set("event", died[0], "the event is having this date")
    else:
        choose_event(draft, events, columns)
    name_event(draft)
    if len(died) == 1 and (not events or draft.data.get("event_label") == "death"):
        draft.set("event_time", died[0], "in place of end, for those who died")
    choose_closing(draft, columns, only_deaths=[draft.data.get("end")] == died)


def choose_dates(draft: Draft, columns: pd.DataFrame, asking: bool) -> bool:
    """Whether follow-up is to come from two dates."""
    dates = [name for name in columns if is_date(columns[name]) and not named(BIRTH, [name])]
    starts = [name for name in named(START, dates) if not named(DIED, [name])]
    ends = [name for name in named(END, dates) if name not in starts] or named(DIED, dates)
    if len(dates) < 2 or not (asking or len(starts) == len(ends) == 1):
        return False
    for key, names, text in (("start", starts, "diagnosis, or entry"), ("end", ends, "the event or last contact")):
        if len(names) == 1:
            draft.set(key, names[0])
        else:
            others = [name for name in dates if name != draft.data.get("start")]
            draft.ask(key, f"Which column has the date of {text}?", shown(others, columns))
    draft.set("time_unit", "years", "the unit to report in: days, months or years")
    return True


def choose_time(draft: Draft, times: list[str], columns: pd.DataFrame) -> None:
    if len(times) == 1:
        draft.set("time", times[0])
    else:
        times = times or [name for name in columns if columns[name].dtype.kind == "f"]
        draft.ask("time", "Which column has the length of follow-up?", shown(times, columns))
    times = [draft.data["time"]] if "time" in draft.data else times
    units = {unit_named(name) for name in times}
    for name in named("avalu", columns):
        units = {unit_named(str(unit)) for unit in columns[name].dropna().unique()}
    if len(units) == 1 and None not in units:
        draft.set("time_unit", units.pop())
    else:
        held = f" It holds {summary(columns[times[0]])}." if len(times) == 1 and draft.asker else ""
        draft.ask("time_unit", f"What is the unit of follow-up?{held}", dict.fromkeys(UNITS, ""))
    values = pd.concat([pd.Series(dtype=float), *(columns[name] for name in times)]).dropna()
    if (values == 0).any() and not (values % 1).any():
        draft.set("time_is", "completed", "times are whole and some are 0, so they seem to be rounded down")
    elif named("survival months", times) and not (values % 1).any():
        draft.set("time_is", "completed", "SEER's survival months are rounded down")
    else:
        draft.set("time_is", "exact", 'or "completed", for whole units that were rounded down')
    if "time" in draft.data and (codes := time_codes(values)):
        draft.set(
            "missing", list(map(int, codes)), "these times look like codes for unknown; it applies to every column"
        )
    if "time" in draft.data and (values < 0).any():
        draft.step("Follow-up not negative", "follow_up", min=0)


def choose_event(draft: Draft, events: list[str], columns: pd.DataFrame) -> None:
    if len(events) != 1:
        events = events or [name for name in columns if 1 < columns[name].nunique() <= 5]
        question = Question("Which column says who had the event?", shown(events, columns))
        if not (answer := draft.answer(question)):
            draft.lines.append(draft.blank("event", question.text, events))
            if all(event_values(name, columns[name]) == [] for name in events):
                return
            draft.lines.append(draft.blank("event_values", "Which of its values mean the event?", several=True))
            draft.lines.append('# censored_values = ["Alive"]  # those that mean censored, if there are several')
            return
        events = answer
    name, counts = events[0], as_category(columns[events[0]]).value_counts(sort=False)
    choices = {value: f"{count:,} records" for value, count in counts.items() if count}
    if (values := event_values(name, columns[name])) is None:
        question = Question(f"Which values of {toml(name)} mean the event?", choices, several=True)
        if not (values := draft.answer(question)):
            # The event's line is left out too, or 1 would count as the event without anyone having said so.
            draft.lines.append("# " + line("event", name, f"{MARK}: Uncomment this with the next line."))
            draft.lines.append(draft.blank("event_values", question.text, choices, several=True))
            if len(choices) > 2:
                draft.lines.append(draft.blank("censored_values", "And which mean censored?", choices, several=True))
            return
    draft.set("event", name, "" if values else "0 is the event" if words(name) == "cnsr" else "1 or true is the event")
    if values:
        draft.set("event_values", values)
    others = {value: held for value, held in choices.items() if value not in values}
    if values and len(others) > 1 and not all(map(CENSORED.fullmatch, others)):
        draft.ask("censored_values", "Which values mean censored?", others, several=True)


def event_values(name: str, column: pd.Series) -> list[str] | None:
    """Empty where they need no naming, and None where only the user knows."""
    values = list(as_category(column).cat.remove_unused_categories().cat.categories)
    lowered, dead = {value.lower() for value in values}, [value for value in values if HAD_EVENT.fullmatch(value)]
    if words(name) == "cnsr" or all(re.match(NUMBERED, value) and value[0] in "01" for value in values):
        return []
    if dead and all(CENSORED.fullmatch(v) or v.lower() in ("unknown", "not reported") for v in values if v not in dead):
        return dead if len(dead) == 1 or all(map(DEATH.fullmatch, dead)) else None
    if lowered == {"yes", "no"} and HAD_EVENT.search(words(name)):
        return [value for value in values if value.lower() == "yes"]
    is_unclear = re.fullmatch(f"{ONE_IS_CENSORED}|{EITHER_WAY}|.*(alive|free|outcome|surviv).*", words(name))
    return [] if lowered <= {"0", "1", "true", "false"} and not is_unclear else None


def name_event(draft: Draft) -> None:
    name, values = words(draft.data.get("event", "")), draft.data.get("event_values")
    if all(map(DEATH.fullmatch, values or [""])) or re.fullmatch(
        rf"(date (of )?)?({DEATH.pattern})( date| dt)?|dod|os status", name
    ):
        draft.set("event_label", "death")
    elif answer := draft.answer(Question('What is the event, as the report should name it ("death", "relapse")?', {})):
        draft.set("event_label", answer[0])
    else:
        draft.lines.append('# event_label = "relapse"  # What is the event? The report will call it this')
        draft.questions.append("What is the event? Name it as event_label, for the report.")


def choose_closing(draft: Draft, columns: pd.DataFrame, only_deaths: bool) -> None:
    if "end" not in draft.data:
        return
    if only_deaths:
        draft.set("presumed_alive", True, "the living have no date, so they are followed to the cutoff")
    if not (only_deaths or any(each >= tomorrow() for each in placeholders(columns[draft.data["end"]]))):
        draft.lines.append("# cutoff = 2020-12-31  # the day on which follow-up closed, if later events are incomplete")
        return
    text = "The living have no real last date. On what day did follow-up close, written as 2020-12-31?"
    try:
        draft.set("cutoff", date.fromisoformat("".join(draft.answer(Question(text, {})))))
    except ValueError:
        draft.lines.append(draft.blank("cutoff", text))
