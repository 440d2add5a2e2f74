"""A submodel's spatial effects as plain arrays, in the order that keeps their precision's factor sparse."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from cureport.compiled.sparse import Pattern
from cureport.models.areas import ICAR, Neighbours, icar
from cureport.models.rows import Floats, Integers
from cureport.models.submodels import Submodel

RIDGE = 1e-6  # keeps the factor finite for a region about which the data say nothing


class Spatial(NamedTuple):
    """One node for each area of each part with spatial effects."""

    place: Integers  # of each node among the flattened effects
    part: Integers  # its row of the effects
    scaling: Floats
    first: Integers  # the pairs of neighbours
    second: Integers
    region: Integers
    region_size: Floats


def pattern_of(prior: ICAR) -> tuple[Integers, Pattern]:
    """The areas in order, region by region, and the factor's pattern in that order."""
    eliminated = np.argsort(prior.pinned.perm_c)
    by_region = np.argsort(prior.region[eliminated], kind="stable")
    order, count = eliminated[by_region], len(eliminated)
    lower = sparse.csc_array(prior.pinned.L[by_region][:, by_region]).sorted_indices()
    columns = np.repeat(np.arange(count), np.diff(lower.indptr))
    precision = (prior.precision + RIDGE * sparse.eye_array(count))[order[lower.indices], order[columns]]
    left = np.flatnonzero(lower.indices != columns)
    left = left[np.argsort(lower.indices[left], kind="stable")]
    row_starts = np.searchsorted(lower.indices[left], np.arange(count + 1))
    sizes = np.bincount(prior.region)
    return order, Pattern(
        starts=lower.indptr.astype(np.uint32),
        rows=lower.indices.astype(np.uint32),
        precision=precision,
        row_starts=row_starts.astype(np.uint32),
        by_row=np.column_stack([left, lower.indptr[columns[left] + 1]]).astype(np.uint32),
        regions=np.column_stack([sizes.cumsum() - sizes, sizes.cumsum()])[sizes > 1],
    )


def spatial_of(submodel: Submodel) -> tuple[Spatial, Pattern]:
    """With spatial effects in two parts, the nodes are two separate copies of the map."""
    rows, count = np.flatnonzero([effect.spatial for effect in submodel.effects]), submodel.neighbours.count
    if not len(rows):
        none, nothing, start = np.empty(0, np.int64), np.empty(0), np.zeros(1, np.uint32)
        pattern = Pattern(start, start[:0], nothing, start, np.empty((0, 2), np.uint32), np.empty((0, 2), np.int64))
        return Spatial(none, none, nothing, none, none, none, nothing), pattern
    pairs = [(a + copy * count, b + copy * count) for copy in range(len(rows)) for a, b in submodel.neighbours.pairs]
    prior = icar(Neighbours(len(rows) * count, tuple(pairs)))
    order, pattern = pattern_of(prior)
    part = rows[order // count]
    scaling = np.concatenate([icar(submodel.neighbours).scaling(submodel.effects[row].kind)[0] for row in rows])
    first, second = np.argsort(order)[np.transpose(pairs)]
    sizes = np.bincount(prior.region).astype(float)
    return Spatial(
        part * count + order % count, part, scaling[order], first, second, prior.region[order], sizes
    ), pattern
