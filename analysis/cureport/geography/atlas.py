"""A map, as the models and the figures need it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Atlas:
    areas: tuple[str, ...]  # ids, in a fixed order
    names: tuple[str, ...]
    pairs: NDArray[np.int64]  # (pairs, 2): positions of neighbours, each pair once, the smaller first
    shapes: NDArray[np.object_] | None = None  # shapely geometries, projected for drawing
    source: str = ""  # credit for the boundaries
