"""Which of a table's rows a first study analyses."""

import pandas as pd

from cureport.cohort.checks.losses import NOTABLE
from cureport.cohort.variables import as_category
from cureport.readers.headings import COUNT, ID, KIND, TUMOUR_NUMBER, named
from cureport.readers.identity import evident_id, looks_like_counts
from cureport.starter.draft import Draft, Question, line, listing, toml
from cureport.starter.outcome import is_outcome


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
