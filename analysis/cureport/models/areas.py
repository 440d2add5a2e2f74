"""Area effects. In the eigenvectors of the map's Laplacian, UH + CH is one vector of independent normals."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from threadpoolctl import threadpool_limits

from cureport.models.rows import Floats
from cureport.study.schema import AreaEffect


@dataclass(frozen=True)
class Neighbours:
    count: int  # of areas
    pairs: tuple[tuple[int, int], ...] = ()


@dataclass(frozen=True)
class Spectrum:
    basis: Floats  # orthonormal, one vector a row
    variances: Floats  # of a unit intrinsic CAR along each: 0 for a component's mean, 1 for an island
    typical: Floats  # for each vector, the geometric mean of the CAR's variances over its component's areas

    def structure(self, effect: AreaEffect) -> tuple[Floats, float]:
        """Variances along the basis, scaled to be about 1 an area, and the variance of the unscaled ones."""
        if effect == "bym2":
            return self.variances / self.typical, 1.0
        overall = float(np.exp(np.log(self.typical).mean()))
        return self.variances / overall, overall


@lru_cache(maxsize=2)
def spectrum(neighbours: Neighbours) -> Spectrum:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components, laplacian

    count = neighbours.count
    first, second = np.array(neighbours.pairs, int).reshape(-1, 2).T
    links = coo_array((np.ones(len(first)), (first, second)), shape=(count, count)).tocsr()
    links = links + links.T
    components, labels = connected_components(links)
    basis, variances, typical = np.eye(count), np.ones(count), np.ones(count)
    for component in range(components):
        members = np.flatnonzero(labels == component)
        if len(members) > 1:
            with threadpool_limits(1):  # so that every process finds the same last digits
                eigenvalues, vectors = np.linalg.eigh(laplacian(links[members][:, members]).toarray())
            variances[members] = np.r_[0, 1 / eigenvalues[1:]]
            typical[members] = np.exp(np.log(vectors**2 @ variances[members]).mean())
            basis[np.ix_(members, members)] = vectors.T
    return Spectrum(basis, variances, typical)
