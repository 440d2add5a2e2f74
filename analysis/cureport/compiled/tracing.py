"""Turns a NumPy formula into straight-line source code for its value and, by reverse mode, its gradient."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

GAMMA = "`incomplete_gamma({0}, {1}, `gammaln({0})`, `digamma({0})`)`"
# Each operation's source, then what it passes back to each argument. `y` is its own value and `g` its adjoint. What
# stands between backticks is computed once.
RULES: dict[str, tuple[str, ...]] = {
    "add": ("{0} + {1}", "{g}", "{g}"),
    "subtract": ("{0} - {1}", "{g}", "-{g}"),
    "multiply": ("{0} * {1}", "{g} * {1}", "{g} * {0}"),
    "divide": ("{0} * (1.0 / {1})", "{g} * (1.0 / {1})", "-{g} * {y} * (1.0 / {1})"),
    "negative": ("-{0}", "-{g}"),
    "greater": ("{0} > {1}",),
    "less": ("{0} < {1}",),
    "where": ("where({0}, {1}, {2})", "", "where({0}, {g}, 0.0)", "where({0}, 0.0, {g})"),
    "maximum": ("where({0} > {1}, {0}, {1})", "where({0} > {1}, {g}, 0.0)", "where({0} > {1}, 0.0, {g})"),
    "minimum": ("where({0} < {1}, {0}, {1})", "where({0} < {1}, {g}, 0.0)", "where({0} < {1}, 0.0, {g})"),
    "absolute": ("abs({0})", "where({0} < 0.0, -{g}, {g})"),
    "sqrt": ("sqrt({0})", "{g} * 0.5 / {y}"),
    "exp": ("exp({0})", "{g} * {y}"),
    "expm1": ("expm1({0})", "{g} * exp({0})"),
    "log": ("log({0})", "{g} * (1.0 / {0})"),
    "log1p": ("log1p({0})", "{g} * (1.0 / (1.0 + {0}))"),
    "expit": ("expit({0})", "{g} * ({y} * expit(-{0}))"),
    "log_expit": ("log_expit({0})", "{g} * expit(-{0})"),
    "log_ndtr": ("log_ndtr({0})", "{g} * log_ndtr_slope({0})"),
    "gammaln": ("gammaln({0})", "{g} * digamma({0})"),
    "gammainc": (GAMMA + "[0]", "{g} * " + GAMMA + "[2]", "{g} * " + GAMMA + "[3]"),
    "gammaincc": (GAMMA + "[1]", "-{g} * " + GAMMA + "[2]", "-{g} * " + GAMMA + "[3]"),
}
CHOICES = ("where", "maximum", "minimum")


def names_in(source: str) -> set[str]:
    return set(re.findall(r"\w+", source))


@dataclass
class Tape:
    names: dict[str, str] = field(default_factory=dict)  # by expression, so that each is computed once
    steps: dict[str, tuple[str, list["Symbol"]]] = field(default_factory=dict)  # of values that have a gradient

    def name(self, expression: str) -> str:
        return expression if expression.isidentifier() else self.names.setdefault(expression, f"v{len(self.names)}")

    def lines(self, wanted: Iterable[str], known: Iterable[str] = ()) -> list[str]:
        """The assignments that the wanted names rest on."""
        needed, kept, known = set(wanted), [], set(known)
        for expression, name in reversed(self.names.items()):
            if name in needed and name not in known:
                kept.append(f"{name} = {expression}")
                needed |= names_in(expression)
        return kept[::-1]

    def resting_on(self, inputs: Iterable[str]) -> set[str]:
        found = set(inputs)
        for expression, name in self.names.items():
            if found & names_in(expression):
                found.add(name)
        return found

    def gradient(self, result: "Symbol", inputs: Iterable[str]) -> list[str]:
        """The names of its derivatives. A branch that was not taken can hold infinities, so what only such branches
        use passes back a plain zero, and not zero times them.
        """
        adjoints, always_used = defaultdict(list, {result.name: ["1.0"]}), {result.name}
        for y, (operation, arguments) in reversed(self.steps.items()):
            if y not in adjoints:
                continue
            g, names = self.name(" + ".join(adjoints[y])), [argument.name for argument in arguments]
            for argument, rule in zip(arguments, RULES[operation][1:], strict=False):
                if argument.has_gradient:
                    passed = self.name(self.filled(rule, names, y=y, g=g))
                    if y in always_used and operation not in CHOICES:
                        always_used.add(argument.name)
                    elif "*" in rule:
                        passed = self.name(f"where({g} == 0.0, 0.0, {passed})")
                    adjoints[argument.name].append(passed)
        return [self.name(" + ".join(adjoints.get(name, ["0.0"]))) for name in inputs]

    def filled(self, rule: str, names: list[str], **more: str) -> str:
        source = rule.format(*names, **more)
        while found := re.search(r"`(\w+\([^`]*\))`", source):
            source = source.replace(found[0], self.name(found[1]))
        return source


@dataclass(eq=False)
class Symbol(NDArrayOperatorsMixin):
    """A value on the tape."""

    tape: Tape
    name: str
    has_gradient: bool = False
    log_of: "Symbol | None" = None

    def apply(self, operation: str, inputs: Iterable[Any]) -> "Symbol":
        if operation not in RULES:
            raise NotImplementedError(f"A formula cannot use {operation}. It can use ** and {', '.join(RULES)}.")
        tape, (rule, *backwards) = self.tape, RULES[operation]
        arguments = [each if isinstance(each, Symbol) else Symbol(tape, f"({float(each)!r})") for each in inputs]
        if operation == "exp" and arguments[0].log_of:
            return arguments[0].log_of
        y = tape.name(tape.filled(rule, [argument.name for argument in arguments]))
        if has_gradient := bool(backwards) and any(argument.has_gradient for argument in arguments):
            tape.steps.setdefault(y, (operation, arguments))
        return Symbol(tape, y, has_gradient, log_of=arguments[0] if operation == "log" else None)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **_: Any) -> Any:
        # A sum starts from zero, and most of a spline's bases are zero at its ends.
        zeros = [not isinstance(each, Symbol) and each == 0 for each in inputs]
        if any(zeros) and ufunc in (np.add, np.multiply):
            return self if ufunc is np.add else 0.0
        return self.apply(ufunc.__name__, inputs)

    def __array_function__(self, function: Callable[..., Any], _: Any, inputs: Any, __: Any) -> "Symbol":
        return self.apply(function.__name__, inputs)

    def __pow__(self, exponent: Any) -> Any:
        if not (isinstance(exponent, int) and exponent > 0):
            return np.exp(exponent * np.log(self))
        return self if exponent == 1 else self ** (exponent // 2) * self ** (exponent - exponent // 2)
