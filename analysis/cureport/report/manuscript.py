"""Filling a template, in a sandbox, and numbering what it shows."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2 import DictLoader, PrefixLoader, StrictUndefined, TemplateSyntaxError
from jinja2.loaders import ChoiceLoader
from jinja2.runtime import Context, Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment

from cureport.errors import InputError, suggestion
from cureport.places import BUNDLED
from cureport.report.exhibits import Equation, Exhibit, Figure, Table
from cureport.report.markup import commonmark, translate

TEMPLATES = BUNDLED / "templates"
SUFFIX = ".md.jinja"
# Private characters stand for exhibits until the text has been translated. Values cannot hold them.
SHOWN, CITED, END = "\ue000", "\ue001", "\ue002"


class Markdown(str):
    """CommonMark, which a template takes as it is. Any other value is text."""


class Sandbox(ImmutableSandboxedEnvironment):
    def is_safe_attribute(self, owner: Any, name: str, value: Any) -> bool:
        """An exhibit can be shown and cited, and no more: a figure's arrays could write to a file."""
        return not isinstance(owner, Table | Figure | Equation) and super().is_safe_attribute(owner, name, value)

    def call(self, context: Context, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        """A macro's output has been escaped already."""
        output = super().call(context, function, *arguments, **keywords)
        return Markdown(output) if isinstance(function, Macro) else output


@dataclass(frozen=True)
class Manuscript:
    markdown: str
    figures: tuple[Figure, ...]


class Numbering:
    """Numbers exhibits in the order shown, so that text can cite one that comes later."""

    def __init__(self) -> None:
        self.exhibits: dict[str, Exhibit] = {}
        self.labels: dict[str, str] = {}
        self.counts: Counter[tuple[str, str]] = Counter()
        self.prefix = ""

    def key(self, exhibit: Exhibit) -> str:
        if not isinstance(exhibit, Table | Figure | Equation):
            raise TypeError("show() and cite() take a table, a figure or an equation")
        self.exhibits[str(id(exhibit))] = exhibit
        return str(id(exhibit))

    def show(self, exhibit: Exhibit | None) -> Markdown:
        if exhibit is None or (key := self.key(exhibit)) in self.labels:
            return Markdown()
        kind = type(exhibit).__name__
        self.counts[kind, self.prefix] += 1
        self.labels[key] = f"{kind} {self.prefix}{self.counts[kind, self.prefix]}"
        return Markdown(f"\n\n{SHOWN}{key}{END}\n\n")

    def cite(self, exhibit: Exhibit) -> Markdown:
        return Markdown(f"{CITED}{self.key(exhibit)}{END}")

    def number_from(self, prefix: object) -> Markdown:
        if not re.fullmatch(r"[A-Z]?(\d+\.)?", str(prefix)):
            raise ValueError('number_from() takes a prefix such as "A" or "2."')
        self.prefix = str(prefix)
        return Markdown()

    def resolve(self, markdown: str) -> Manuscript:
        anchors = {key: re.sub(r"\W", "-", label.lower()) for key, label in self.labels.items()}
        shown: dict[str, Exhibit] = {}

        def show(match: re.Match[str]) -> str:
            if (key := match[1]) not in self.labels or key in shown:
                return ""
            shown[key] = self.exhibits[key]
            return shown[key].markdown(anchors[key], self.labels[key])

        def cite(match: re.Match[str]) -> str:
            if (key := match[1]) not in shown:
                return "not shown"
            return f"[{self.labels[key].replace(' ', '\xa0')}](#{anchors[key]})"

        markdown = re.sub(rf"^{SHOWN}(\d+){END}$", show, markdown, flags=re.MULTILINE)
        markdown = re.sub(rf"{CITED}(\d+){END}", cite, markdown)
        markdown = re.sub(rf"[{SHOWN}{CITED}]\d*{END}?|{END}", "", markdown)
        return Manuscript(markdown, tuple(figure for figure in shown.values() if isinstance(figure, Figure)))


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(f"{path.name} could not be read. Check that it exists, and save it as UTF-8.") from error


def templates_in(folder: Path) -> dict[str, str]:
    """Templates alone are loaded, so one cannot include any other file."""
    return {path.name: read_text(path) for path in sorted(folder.glob(f"*{SUFFIX}")) if not path.is_symlink()}


def environment(overrides: Path | None) -> Sandbox:
    ours, theirs = templates_in(TEMPLATES), templates_in(overrides) if overrides else {}
    if overrides and not theirs.keys() & ours.keys():
        raise InputError(
            f'The templates folder "{overrides.name}" has no file named like one of cureport\'s templates. '
            + suggestion(next(iter(theirs), ""), ours)
        )
    sandbox = Sandbox(
        loader=ChoiceLoader([DictLoader(ours | theirs), PrefixLoader({"cureport": DictLoader(ours)})]),
        undefined=StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markdown) else commonmark(value),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    for name in theirs:
        try:
            sandbox.get_template(name)
        except TemplateSyntaxError as error:
            raise InputError(f"The template {name}, line {error.lineno}: {error.message}") from error
    return sandbox


def compose(template: str, values: Mapping[str, object], overrides: Path | None = None) -> Manuscript:
    """`values` must be plain data and exhibits: a stranger's template can call the public methods of any of them."""
    numbering = Numbering()
    sandbox = environment(overrides)
    sandbox.globals.update(show=numbering.show, cite=numbering.cite, number_from=numbering.number_from)
    try:
        text = sandbox.get_template(template + SUFFIX).render(values)
    except Exception as error:
        if overrides is None:
            raise
        raise InputError(
            f'A template in "{overrides.name}" could not be filled: {type(error).__name__}: {error}. '
            "docs/report.md lists what a template may use."
        ) from error
    return numbering.resolve(translate(text))
