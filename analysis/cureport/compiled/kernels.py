"""The inner loops, generated from a likelihood's declaration. Every kernel has the same signature.

A kernel works on one block of rows, through a work array. Row 0 of that takes the result. Parameter k's linear
predictor is in row 1 + 2k, and the derivative in it goes to row 2 + 2k. One that is the same for every patient uses
only the first cell of each, so that LLVM lifts all that depends on it alone out of the loop.
"""

import hashlib
import sys
from collections.abc import Callable, Collection
from functools import cache
from textwrap import indent
from types import ModuleType
from typing import Any, Literal

import numba
from filelock import FileLock

from cureport.compiled.store import code_folder, stored
from cureport.compiled.tracing import Symbol, Tape, names_in
from cureport.models.contributions import Likelihood, Survival
from cureport.models.parameters import Named, Values
from cureport.models.rows import BLOCK, LOG_TIME, TIMES

PREPARE, EVALUATE = range(2)  # a prediction kernel's tasks. A likelihood kernel's is 2 × kind + whether cure varies
WORK_ROWS_EACH = 6  # for each parameter: its two, and room for what a prediction prepares
WORK_WIDTH = BLOCK + 8  # not a power of two, or its rows would compete for the same cache lines

POINTER = numba.types.CPointer(numba.float64)
SIGNATURE = numba.void(*[numba.int64] * 3, POINTER, POINTER, POINTER, numba.float64)
HEADER = """\
from math import sqrt
import numba
from cureport.compiled.elementary import accumulate, exp, expit, expm1, log, log1p, where
from cureport.compiled.elementary import log_expit, log_ndtr, log_ndtr_slope
from cureport.compiled.gamma import digamma, gammaln, incomplete_gamma
from cureport.compiled.kernels import SIGNATURE

@numba.cfunc(SIGNATURE, cache=True, error_model="numpy", fastmath={"contract"})
def kernel(task, count, width, work, rows, constants, log_time):
"""


def cell(row: int, per_row: bool = True) -> str:
    return f"work[{row * WORK_WIDTH}{' + i' if per_row else ''}]"


def trace(likelihood: Likelihood, formula: Callable[[Named], Values]) -> tuple[Tape, Symbol]:
    """Parameter k's linear predictor is called pk."""
    tape = Tape()
    row = {name: Symbol(tape, name) for name in (*TIMES, *likelihood.constants)}
    row |= {each.name: each.value(Symbol(tape, f"p{k}", True)) for k, each in enumerate(likelihood.parameters)}
    return tape, formula(row)


def varying_predictors(likelihood: Likelihood, cure_varies: bool) -> list[bool]:
    by_role = {"cure": cure_varies, "shape": likelihood.shape_varies}
    return [by_role.get(parameter.role, k == 0) for k, parameter in enumerate(likelihood.parameters)]


def loop(likelihood: Likelihood, task: int, varies: list[bool], body: list[str], sums: Collection[int] = ()) -> str:
    """One task's source. It adds up sk, the derivative in pk, for each k in `sums`."""
    reads = [f"p{k} = {cell(1 + 2 * k, per_row)}" for k, per_row in enumerate(varies)]
    lines = [f"{name} = constants[{k}]" for k, name in enumerate(likelihood.constants)]
    lines += [read for read, per_row in zip(reads, varies, strict=True) if not per_row] + [f"s{k} = 0.0" for k in sums]
    inside = [read for read, per_row in zip(reads, varies, strict=True) if per_row] + body
    lines += ["for i in range(count):", *(f"    {line}" for line in inside)]
    lines += [f"{cell(2 + 2 * k, per_row=False)} = s{k}" for k in sums]
    return f"if task == {task}:\n" + indent("\n".join(lines), " " * 4) + "\n"


@cache
def likelihood_kernel(likelihood: Likelihood) -> Any:
    """Gives each row's log-likelihood, and its derivatives times the row's weight."""
    loops, has_cure = [], any(parameter.role == "cure" for parameter in likelihood.parameters)
    for kind, formula in likelihood.contributions.items():
        tape, result = trace(likelihood, formula)
        slopes = tape.gradient(result, [f"p{k}" for k in range(len(likelihood.parameters))])
        for cure_varies in (False, True) if has_cure else (False,):
            varies = varying_predictors(likelihood, cure_varies)
            body = ["weight = rows[i]", *(f"{name} = rows[{k} * width + i]" for k, name in enumerate(TIMES, LOG_TIME))]
            body += [*tape.lines([result.name, *slopes]), f"{cell(0)} = {result.name}"]
            body += [
                f"{cell(2 + 2 * k)} = weight * {slope}" if varies[k] else f"s{k} = accumulate(s{k}, weight * {slope})"
                for k, slope in enumerate(slopes)
            ]
            sums = [k for k, per_row in enumerate(varies) if not per_row]
            loops.append(loop(likelihood, 2 * kind + cure_varies, varies, body, sums))
    return compiled_kernel("".join(loops))


@cache
def prediction_kernel(likelihood: Survival, quantity: Literal["survival", "density"]) -> Any:
    """Gives each row's value at one time. What does not depend on the time is prepared once, for many of them."""
    tape, result = trace(likelihood, getattr(likelihood, quantity))
    varies = varying_predictors(likelihood, cure_varies=True)
    timeless = tape.resting_on(f"p{k}" for k, per_row in enumerate(varies) if per_row) - tape.resting_on(["log_time"])
    timed = tape.lines([result.name], known=timeless)
    kept = dict(enumerate(sorted(timeless & names_in(" ".join(timed))), 1 + 2 * len(varies)))
    assert max(kept) < WORK_ROWS_EACH * len(varies)
    prepare = [*tape.lines(kept.values()), *(f"{cell(row)} = {name}" for row, name in kept.items())]
    evaluate = [*(f"{name} = {cell(row)}" for row, name in kept.items()), *timed, f"{cell(0)} = {result.name}"]
    return compiled_kernel(loop(likelihood, PREPARE, varies, prepare) + loop(likelihood, EVALUATE, varies, evaluate))


def compiled_kernel(loops: str) -> Any:
    """As a C function."""
    source = (HEADER + indent(loops, " " * 4)).encode()
    name = "cureport_kernel_" + hashlib.sha256(source).hexdigest()[:10]
    path = code_folder() / f"{name}.py"  # Numba caches only what has a source file
    with stored(), FileLock(path.with_suffix(".lock")):
        if not path.exists() or path.read_bytes() != source:
            path.write_bytes(source)
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        exec(compile(source, path, "exec"), vars(module))
    return module.kernel
