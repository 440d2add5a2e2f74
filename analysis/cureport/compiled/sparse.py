"""Spatial effects from white noise, through the sparse Cholesky factor of their approximate posterior precision.

The factor changes with the area effects' SDs, so each gradient finds it afresh and differentiates back through it.
No library does that from compiled code. Each `_vjp` function takes the slopes of its partner's results to those of
its arguments.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cureport.compiled.likelihood import add_multiple, inner, total
from cureport.compiled.store import compiled
from cureport.models.rows import Floats, Integers

type Indices = NDArray[np.uint32]  # unsigned, which spares Numba a test for counting from the end


class Pattern(NamedTuple):
    """Where the lower factor can be other than zero. Its entries run column by column, each diagonal one first."""

    starts: Indices  # of each column, and the end of the last
    rows: Indices
    precision: Floats  # the prior's, at each entry
    row_starts: Indices  # of each row, in the next
    by_row: Indices  # (entries left of the diagonal, 2): the entry, and the end of its column
    regions: Integers  # (regions that sum to zero, 2): their first column, and their last + 1


@compiled
def factorise(diagonal: Floats, pattern: Pattern) -> Floats:
    """The factor of the prior precision with `diagonal` added."""
    starts, rows, precision, row_starts, by_row, _ = pattern
    factor, column = np.empty(len(rows)), np.empty(len(diagonal))
    for j in range(len(diagonal)):
        for entry in range(starts[j], starts[j + 1]):
            column[rows[entry]] = precision[entry]
        for left in range(row_starts[j], row_starts[j + 1]):
            multiple = factor[by_row[left, 0]]
            for entry in range(by_row[left, 0], by_row[left, 1]):
                column[rows[entry]] -= multiple * factor[entry]
        column[j] += diagonal[j]
        scale = 1 / np.sqrt(column[j])
        for entry in range(starts[j], starts[j + 1]):
            factor[entry] = scale * column[rows[entry]]
    return factor


@compiled
def factorise_vjp(slopes: Floats, factor: Floats, pattern: Pattern) -> Floats:
    """Overwrites `slopes`."""
    starts, rows, _, row_starts, by_row, _ = pattern
    column = np.empty(len(starts) - 1)
    for j in range(len(column) - 1, -1, -1):
        scale, along = 1 / factor[starts[j]], 0.0
        for entry in range(starts[j], starts[j + 1]):
            column[rows[entry]] = scale * slopes[entry]
            along += slopes[entry] * factor[entry]
        column[j] -= along * scale * scale / 2
        of_diagonal = column[j]
        for left in range(row_starts[j], row_starts[j + 1]):
            multiple, along = factor[by_row[left, 0]], 0.0
            for entry in range(by_row[left, 0], by_row[left, 1]):
                slopes[entry] -= multiple * column[rows[entry]]
                along += factor[entry] * column[rows[entry]]
            slopes[by_row[left, 0]] -= along
        slopes[starts[j]] = of_diagonal  # kept here, since earlier columns write over `column`
    for j in range(len(column)):
        column[j] = slopes[starts[j]]
    return column


@compiled
def solve_lower(values: Floats, factor: Floats, pattern: Pattern) -> None:
    starts, rows = pattern.starts, pattern.rows
    for j in range(len(values)):
        solved = values[j] / factor[starts[j]]
        for entry in range(starts[j], starts[j + 1]):
            values[rows[entry]] -= solved * factor[entry]
        values[j] = solved


@compiled
def solve_upper(values: Floats, factor: Floats, pattern: Pattern) -> None:
    starts, rows = pattern.starts, pattern.rows
    for j in range(len(values) - 1, -1, -1):
        rest, values[j] = values[j], 0.0
        for entry in range(starts[j], starts[j + 1]):
            rest -= factor[entry] * values[rows[entry]]
        values[j] = rest / factor[starts[j]]


@compiled
def noise_to_field(
    diagonal: Floats, score: Floats, noise: Floats, pattern: Pattern
) -> tuple[Floats, Floats, Floats, Floats]:
    """Takes standard normal noise to a normal with that precision and `score` for its slope at zero, given that each
    region sums to zero. The noise that this leaves over becomes the region's sum, which the model ignores.

    It gives those values, the log Jacobian, and the factor and three vectors that `noise_to_field_vjp` needs.
    """
    factor, kept, values = factorise(diagonal, pattern), np.zeros((3, len(noise))), np.zeros(len(noise))
    mean, summing, field, log_jacobian = kept[0], kept[1], kept[2], np.zeros(1)
    for j in range(len(noise)):
        mean[j], summing[j] = score[j], 1.0
        log_jacobian[0] -= np.log(factor[pattern.starts[j]])
    solve_lower(mean, factor, pattern)
    solve_lower(summing, factor, pattern)
    add_multiple(field, 1.0, mean)
    add_multiple(field, 1.0, noise)
    for region in range(len(pattern.regions)):
        start, stop = pattern.regions[region, 0], pattern.regions[region, 1]
        normal = summing[start:stop]
        square = inner(normal, normal)
        add_multiple(field[start:stop], -inner(normal, field[start:stop]) / square, normal)
        values[start:stop] = inner(normal, noise[start:stop]) / np.sqrt(square * (stop - start))
        log_jacobian[0] -= np.log(square) / 2
    solve_upper(field, factor, pattern)
    add_multiple(values, 1.0, field)
    return values, log_jacobian, factor, kept


@compiled
def noise_to_field_vjp(
    slopes: Floats, of_jacobian: Floats, noise: Floats, factor: Floats, kept: Floats, pattern: Pattern
) -> tuple[Floats, Floats, Floats]:
    mean, summing, field = kept[0], kept[1], kept[2]
    of_field, of_summing = np.zeros(len(noise)), np.zeros(len(noise))
    of_score, of_noise = np.zeros(len(noise)), np.zeros(len(noise))
    add_multiple(of_field, 1.0, slopes)
    solve_lower(of_field, factor, pattern)
    add_multiple(of_score, 1.0, of_field)
    for region in range(len(pattern.regions)):
        start, stop = pattern.regions[region, 0], pattern.regions[region, 1]
        normal = summing[start:stop]
        square, left_over = inner(normal, normal), inner(normal, noise[start:stop])
        removed = (inner(normal, mean[start:stop]) + left_over) / square
        of_removed = -inner(normal, of_field[start:stop]) / square
        of_left_over = total(slopes[start:stop]) / np.sqrt(square * (stop - start))
        of_length = -2 * of_removed * removed - (of_left_over * left_over + of_jacobian[0]) / square
        for j in range(start, stop):
            of_score[j] += of_removed * summing[j]
            of_noise[j] = of_left_over * summing[j]
            of_summing[j] = of_removed * (mean[j] + noise[j]) + of_left_over * noise[j] + of_length * summing[j]
            of_summing[j] -= removed * of_field[j]
    add_multiple(of_noise, 1.0, of_score)
    solve_upper(of_score, factor, pattern)
    solve_upper(of_summing, factor, pattern)
    of_factor = np.empty(len(factor))
    for j in range(len(noise)):
        for entry in range(pattern.starts[j], pattern.starts[j + 1]):
            i = pattern.rows[entry]
            of_factor[entry] = -field[i] * of_field[j] - of_score[i] * mean[j] - of_summing[i] * summing[j]
        of_factor[pattern.starts[j]] -= of_jacobian[0] / factor[pattern.starts[j]]
    return factorise_vjp(of_factor, factor, pattern), of_score, of_noise
