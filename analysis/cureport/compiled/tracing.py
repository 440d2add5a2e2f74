"""Turns a NumPy formula into straight-line source code for its value and its derivatives."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

# Each operation's source, then its derivative in each argument. `y` is the operation's own value.
RULES: dict[str, tuple[str, ...]] = {
    "add": ("{0} + {1}", "1.0", "1.0"),
    "subtract": ("{0} - {1}", "1.0", "-1.0"),
    "multiply": ("{0} * {1}", "{1}", "{0}"),
    "divide": ("{0} * (1.0 / {1})", "1.0 / {1}", "-{y} * (1.0 / {1})"),
    "negative": ("-{0}", "-1.0"),
    "greater": ("{0} > {1}",),
    "exp": ("exp({0})", "{y}"),
    "expm1": ("expm1({0})", "exp({0})"),
    "log": ("log({0})", "1.0 / {0}"),
    "log1p": ("log1p({0})", "1.0 / (1.0 + {0})"),
    "expit": ("expit({0})", "{y} * expit(-{0})"),
    "log_expit": ("log_expit({0})", "expit(-{0})"),
    "log_ndtr": ("log_ndtr({0})", "log_ndtr_slope({0})"),
}


@dataclass
class Tape:
    names: dict[str, str] = field(default_factory=dict)  # by expression, so that each is computed once

    def name(self, expression: str) -> str:
        return self.names.setdefault(expression, f"v{len(self.names)}")

    def lines(self, wanted: list[str]) -> list[str]:
        """The assignments that the wanted names rest on."""
        needed, kept = set(wanted), []
        for expression, name in reversed(self.names.items()):
            if name in needed:
                kept.append(f"{name} = {expression}")
                needed.update("".join(c if c.isalnum() else " " for c in expression).split())
        return kept[::-1]


@dataclass(eq=False)
class Symbol(NDArrayOperatorsMixin):
    """A value on the tape, with its derivatives in the inputs that it depends on."""

    tape: Tape
    name: str
    slopes: dict[str, str] = field(default_factory=dict)
    log_of: "Symbol | None" = None

    def lift(self, value: Any) -> "Symbol":
        return value if isinstance(value, Symbol) else Symbol(self.tape, f"({float(value)!r})")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **_: Any) -> "Symbol":
        arguments = [self.lift(value) for value in inputs]
        if ufunc is np.exp and arguments[0].log_of:
            return arguments[0].log_of
        value, *partials = RULES[ufunc.__name__]
        names = [argument.name for argument in arguments]
        y = self.tape.name(value.format(*names))
        terms: dict[str, list[str]] = {}
        for argument, partial in zip(arguments, partials, strict=False):
            for variable, slope in argument.slopes.items():
                terms.setdefault(variable, []).append(f"{self.tape.name(partial.format(*names, y=y))} * {slope}")
        slopes = {variable: self.tape.name(" + ".join(summands)) for variable, summands in terms.items()}
        return Symbol(self.tape, y, slopes, log_of=arguments[0] if ufunc is np.log else None)

    def __array_function__(self, function: Callable[..., Any], _: Any, inputs: Any, __: Any) -> "Symbol":
        if function is not np.where:
            return NotImplemented
        condition, first, second = map(self.lift, inputs)

        def choose(one: str, other: str) -> str:
            return self.tape.name(f"where({condition.name}, {one}, {other})")

        slopes = {
            variable: choose(first.slopes.get(variable, "0.0"), second.slopes.get(variable, "0.0"))
            for variable in first.slopes | second.slopes
        }
        return Symbol(self.tape, choose(first.name, second.name), slopes)
