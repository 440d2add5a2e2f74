"""What the command line prints. Only here may counts be exact."""

from collections.abc import Iterable, Iterator
from string import ascii_lowercase
from typing import TYPE_CHECKING

import click
from rich import box
from rich import progress as bars
from rich.console import Console
from rich.table import Table
from rich.text import Text

from cureport.progress import Progress

if TYPE_CHECKING:
    import pandas as pd

    from cureport.pipeline import Check
    from cureport.starter import Question


class Terminal(Progress):
    def __init__(self) -> None:
        self.console = Console(stderr=True, markup=False, highlight=False, emoji=False)

    def say(self, text: str) -> None:
        self.console.print(text, soft_wrap=True)

    def track[Item](self, items: Iterable[Item], total: int, description: str) -> Iterator[Item]:
        if self.console.is_terminal:
            columns = (
                bars.TextColumn(description),
                bars.BarColumn(),
                bars.MofNCompleteColumn(),
                bars.TimeElapsedColumn(),
            )
            with bars.Progress(*columns, console=self.console, refresh_per_second=2) as bar:
                yield from bar.track(items, total)
            return
        self.say(f"{description}: {total} tasks.")
        for done, item in enumerate(items, 1):
            yield item
            if done * 5 // total > (done - 1) * 5 // total and total > 5:  # a log needs only a few lines
                self.say(f"{description}: {done} of {total} done.")


def ask(question: "Question") -> list[str]:
    """A choice is made by its letter, since values can be numbers themselves, or by its own text."""
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(f"\n{question.text}", soft_wrap=True)
    named = {choice.casefold(): choice for choice in question.choices}
    letters = dict(zip(question.choices, (letter for letter in ascii_lowercase if letter not in named), strict=False))
    for choice, held in question.choices.items():
        console.print(f"  {letters.get(choice, ' ')}) {choice}" + f": {held}" * bool(held), soft_wrap=True)
    lettered = {letter: choice for choice, letter in letters.items()} | named
    how = "Your answer" if not named else "Letters, with commas between" if question.several else "Letter"
    while typed := click.prompt(f"{how}, or Enter to leave it for later", "", show_default=False).strip():
        if not named:
            return [typed]
        parts = [part.strip() for part in typed.casefold().split(",")] if question.several else [typed.casefold()]
        if all(part in lettered for part in parts):
            return [lettered[part] for part in parts]
    return []


def show_check(checked: "Check") -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    selection, tables = checked.selection, checked.tables

    def show(title: str, headings: list[str], rows: Iterable[Iterable[str]], numbers_from: int) -> None:
        table = Table(title=Text(title), title_justify="left", box=box.SIMPLE_HEAD)
        for place, heading in enumerate(headings):
            table.add_column(heading, justify="right" if place >= numbers_from else "left", overflow="fold")
        for row in rows:
            table.add_row(*map(Text, row))
        console.print(table)

    kind = ", synthetic data" * selection.synthetic
    show(
        f"How the file was read ({selection.format}{kind})",
        ["Variable", "Understood as"],
        selection.understood.items(),
        2,
    )
    shared = selection.flow[-1].remaining
    for stratum, flow in tables["cohort"].groupby("stratum", sort=False):
        before = [None if stratum == "all" else shared, *flow["remaining"]]
        steps = zip(flow["step"], flow["remaining"], before, strict=False)
        rows = [(step, "" if was is None else f"{was - left:,}", f"{left:,}") for step, left, was in steps]
        show(titled("Selection", stratum), ["Step", "Leaving", "Remaining"], rows, 1)
    for stratum, table in tables["demographics"].groupby("stratum", sort=False):
        populations = list(table["population"].unique())
        cells: dict[tuple[str, str], dict[str, str]] = {}
        for _, row in table.fillna({"level": ""}).iterrows():
            cells.setdefault((row["variable"], row["level"]), {})[row["population"]] = cell(row)
        lines = [(*key, *(found.get(name, "") for name in populations)) for key, found in cells.items()]
        show(titled("Table 1: n (%), or mean (SD)", stratum), ["Variable", "Level", *populations], lines, 2)
    notes = [
        f"{cohort.stratum}: {note}" if cohort.keys else note for cohort in selection.cohorts for note in cohort.notes
    ]
    notes += [f"{cohort.stratum} is too small to fit." for cohort in selection.cohorts if cohort.too_small]
    for note in (*selection.notes, *notes, *selection.remarks):
        console.print(note, soft_wrap=True)
    if selection.min_cell > 1:
        console.print(
            f"These counts are exact, and for you alone. Written outputs hide those under {selection.min_cell}."
        )


def titled(title: str, stratum: object) -> str:
    return title if stratum == "all" else f"{title}, {stratum}"


def cell(row: "pd.Series") -> str:
    known = row.dropna()
    if "mean" in known:
        return f"{known['mean']:,.1f} ({known.get('sd', 0):,.1f})"
    return f"{known.get('n', 0):,}" + (f" ({known['percent']:.1f}%)" if "percent" in known else "")
