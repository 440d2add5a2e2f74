"""The intrinsic conditional autoregression (CAR) on a map, with unit conditional variance.

It sums to zero over each connected region. An island's value is an independent standard normal.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu

from cureport.models.rows import Floats, Integers
from cureport.study.schema import AreaEffect

AREAS_AT_ONCE = 256
MAX_WORK = 2e8  # 300 times that of all US counties, and hours of sampling


@dataclass(frozen=True)
class Neighbours:
    count: int  # of areas
    pairs: tuple[tuple[int, int], ...] = ()


@dataclass(frozen=True)
class ICAR:
    differences: sparse.csr_array  # (pairs, areas): one area's value less its neighbour's
    region: Integers  # each area's

    @cached_property
    def region_size(self) -> Integers:
        return np.bincount(self.region)[self.region]

    @cached_property
    def precision(self) -> sparse.csr_array:
        return self.differences.T @ self.differences + sparse.diags_array(1.0 * (self.region_size == 1))

    @cached_property
    def pinned(self) -> Any:
        """The precision's factors, made proper by tying down one area of each region. Centring undoes that."""
        pins = np.zeros(len(self.region))
        pins[np.unique(self.region, return_index=True)[1]] = 1
        matrix = (self.precision + sparse.diags_array(pins * (self.region_size > 1))).tocsc()
        return splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})

    @property
    def work(self) -> float:
        """Multiplications in factorising the precision, which the sampler does for every gradient."""
        return float((np.diff(self.pinned.L.indptr).astype(float) ** 2).sum() / 2)

    def centred(self, values: Floats) -> Floats:
        """Of values shaped (areas, any)."""
        members = sparse.csr_array((1.0 * (self.region_size > 1), (self.region, np.arange(len(self.region)))))
        return values - (members @ values)[self.region] / self.region_size[:, None]

    def times_covariance(self, values: Floats) -> Floats:
        return self.centred(self.pinned.solve(self.centred(values)))

    @cached_property
    def typical_variance(self) -> Floats:
        """For each area, the geometric mean of the variances in its region."""
        count = len(self.region)
        variances = [
            self.times_covariance(np.eye(count, min(AREAS_AT_ONCE, count - start), -start)).diagonal(-start).copy()
            for start in range(0, count, AREAS_AT_ONCE)
        ]
        return np.exp(np.bincount(self.region, np.log(np.concatenate(variances)))[self.region] / self.region_size)

    def scaling(self, effect: AreaEffect) -> tuple[Floats, float]:
        """What makes each area's variance about 1, and the variance that an area has when sd_spatial is 1."""
        if effect == "bym2":
            return self.typical_variance**-0.5, 1.0
        overall = float(np.exp(np.log(self.typical_variance).mean()))
        return np.full(len(self.region), overall**-0.5), overall

    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        """Shaped (draws, areas)."""
        shocks = self.differences.T @ rng.standard_normal((self.differences.shape[0], count))
        shocks += (self.region_size == 1)[:, None] * rng.standard_normal(shocks.shape)
        return self.times_covariance(shocks).T


@lru_cache(maxsize=2)
def icar(neighbours: Neighbours) -> ICAR:
    pairs = np.array(neighbours.pairs, int).reshape(-1, 2)
    entries = np.tile([1.0, -1.0], len(pairs)), (np.repeat(np.arange(len(pairs)), 2), pairs.ravel())
    differences = sparse.csr_array(entries, shape=(len(pairs), neighbours.count))
    return ICAR(differences, connected_components(differences.T @ differences)[1].astype(np.int64))
