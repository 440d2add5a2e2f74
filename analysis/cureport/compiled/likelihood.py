"""Runs a kernel over the rows: linear predictors in, sums and gradients out.

`layout` is a Layout as an array. `effects` is (parts with area effects, areas). `kernel` is a kernel's address.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import void

from cureport.compiled.kernels import SLOPES, SURVIVING, VALUE, WORK_ROWS, WORK_WIDTH
from cureport.compiled.store import compiled, intrinsic
from cureport.models.rows import COVARIATES, WEIGHT, Floats, Integers, Layout

(FIRST_COLUMNS, CURE_AT, CURE_COLUMNS, SHAPE_AT, EXTRA_AT, FIRST_EFFECTS, CURE_EFFECTS) = range(len(Layout._fields))


@intrinsic
def call(_: Any, address: Any, arguments: Any) -> Any:
    """Calls a C function by its address, so that one compiled caller serves every kernel."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        values = [builder.extract_value(args[1], position) for position in range(len(arguments))]
        prototype = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(builder.inttoptr(args[0], prototype.as_pointer()), values)

    return void(address, arguments), emit


@compiled
def total(values: Floats) -> float:
    result = 0.0
    for i in range(len(values)):
        result += values[i]
    return result


@compiled
def inner(first: Floats, second: Floats) -> float:
    result = 0.0
    for i in range(len(first)):
        result += first[i] * second[i]
    return result


@compiled
def add_multiple(target: Floats, factor: float, values: Floats) -> None:
    for i in range(len(values)):
        target[i] += factor * values[i]


@compiled
def part_of(layout: Integers, part: int) -> tuple[int, int, int, int]:
    """A part's intercept, its first row in the table, its number of columns, and its row of area effects."""
    if part == 0:
        return 0, COVARIATES, layout[FIRST_COLUMNS], layout[FIRST_EFFECTS]
    return (layout[CURE_AT], COVARIATES + layout[FIRST_COLUMNS], layout[CURE_COLUMNS], layout[CURE_EFFECTS])


@compiled
def predict(
    layout: Integers, parameters: Floats, effects: Floats, table: Floats, block: Integers, runs: Integers, work: Floats
) -> None:
    start, stop = block[0], block[1]
    for part in range(2):
        at, first_row, columns, effect_row = part_of(layout, part)
        intercept = parameters[at] if at >= 0 else 0.0
        if effect_row >= 0:
            for run in range(block[3], block[4]):
                work[part, runs[run, 0] : runs[run, 1]] = intercept + effects[effect_row, runs[run, 2]]
        else:
            work[part, : stop - start if part == 0 or columns else 1] = intercept
        for column in range(columns):
            add_multiple(work[part], parameters[at + 1 + column], table[first_row + column, start:stop])


@compiled
def run_kernel(
    kernel: int, task: int, layout: Integers, parameters: Floats, rows: Floats, width: int, work: Floats, when: float
) -> tuple[float, float]:
    shape = np.exp(parameters[layout[SHAPE_AT]]) if layout[SHAPE_AT] >= 0 else 1.0
    extra = np.exp(parameters[layout[EXTRA_AT]]) if layout[EXTRA_AT] >= 0 else 1.0
    cure_varies = np.int64(layout[CURE_COLUMNS] > 0 or layout[CURE_EFFECTS] >= 0)
    call(kernel, (task, cure_varies, len(rows), width, work.ctypes.data, rows.ctypes.data, shape, extra, when))
    return shape, extra


@compiled
def log_likelihood(
    parameters: Floats,
    effects: Floats,
    kernel: Integers,
    layout: Integers,
    table: Floats,
    blocks: Integers,
    runs: Integers,
    log_entry: Floats,
) -> tuple[Floats, Floats, Floats]:
    """The value, and its gradients in the parameters and the effects. It takes an Evidence's arrays."""
    value, gradient, effects_gradient = np.zeros(1), np.zeros(len(parameters)), np.zeros(effects.shape)
    work = np.empty((WORK_ROWS, WORK_WIDTH))
    for index in range(len(blocks)):
        block = blocks[index]
        start, stop = block[0], block[1]
        predict(layout, parameters, effects, table, block, runs, work)
        rows = table[0, start:stop]
        shape, extra = run_kernel(kernel[0], block[2], layout, parameters, rows, table.shape[1], work, log_entry[0])
        value[0] += total(work[VALUE, : stop - start])
        for part in range(2):
            at, first_row, columns, effect_row = part_of(layout, part)
            slopes = work[SLOPES + part, : stop - start]
            if at >= 0:
                gradient[at] += total(slopes)
            for column in range(columns):
                gradient[at + 1 + column] += inner(slopes, table[first_row + column, start:stop])
            if effect_row >= 0:
                for run in range(block[3], block[4]):
                    effects_gradient[effect_row, runs[run, 2]] += total(slopes[runs[run, 0] : runs[run, 1]])
        if layout[SHAPE_AT] >= 0:
            gradient[layout[SHAPE_AT]] += shape * total(work[SLOPES + 2, : stop - start])
        if layout[EXTRA_AT] >= 0:
            gradient[layout[EXTRA_AT]] += extra * total(work[SLOPES + 3, : stop - start])
    return value, gradient, effects_gradient


@compiled
def product(vector: Floats, matrix: Floats, vector_first: bool) -> Floats:
    result = np.zeros(matrix.shape[1] if vector_first else matrix.shape[0])
    for k in range(len(matrix)):
        if vector_first:
            add_multiple(result, vector[k], matrix[k])
        else:
            result[k] = inner(vector, matrix[k])
    return result


@compiled
def pointwise(
    kernel: int,
    layout: Integers,
    parameters: Floats,
    effects: Floats,
    table: Floats,
    block: Integers,
    runs: Integers,
    log_entry: float,
) -> Floats:
    """One patient's log-likelihood, (rows, draws), for one block. Parameters and effects have an axis of draws."""
    rows = table[WEIGHT, block[0] : block[1]]
    result, work = (np.empty((len(rows), len(parameters))), np.empty((WORK_ROWS, WORK_WIDTH)))
    for draw in range(len(parameters)):
        predict(layout, parameters[draw], effects[draw], table, block, runs, work)
        run_kernel(kernel, block[2], layout, parameters[draw], rows, table.shape[1], work, log_entry)
        for i in range(len(rows)):
            result[i, draw] = work[VALUE, i] / rows[i]
    return result


@compiled
def weighted_survival(
    kernel: int,
    layout: Integers,
    parameters: Floats,
    effects: Floats,
    table: Floats,
    blocks: Integers,
    runs: Integers,
    log_times: Floats,
    weights: Floats,
) -> Floats:
    """Sums of survival, (draws, times, populations), given weights that are (populations, rows)."""
    result, work = (np.zeros((len(parameters), len(log_times), len(weights))), np.empty((WORK_ROWS, WORK_WIDTH)))
    for index in range(len(blocks)):
        start, stop = blocks[index, 0], blocks[index, 1]
        rows = table[0, start:stop]
        for draw in range(len(parameters)):
            predict(layout, parameters[draw], effects[draw], table, blocks[index], runs, work)
            for time in range(len(log_times)):
                run_kernel(kernel, SURVIVING, layout, parameters[draw], rows, table.shape[1], work, log_times[time])
                for population in range(len(weights)):
                    result[draw, time, population] += inner(weights[population, start:stop], work[VALUE])
    return result
