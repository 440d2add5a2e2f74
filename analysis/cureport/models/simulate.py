"""Event times drawn from a model."""

import numpy as np
from numpy.typing import NDArray

from cureport.models.curve import Curve, time_when
from cureport.models.families import FAMILIES
from cureport.models.latencies import LATENCIES, Values


def event_times(
    family: str, latency: str, survival: Values, cure: Values, shape: Values, extra: Values, rng: np.random.Generator
) -> NDArray[np.float64]:
    """One time for each element of the linear predictors `survival` and `cure`: infinity for the cured."""
    distribution = LATENCIES[latency]
    curve = Curve(FAMILIES[family], distribution, survival, cure, shape if distribution.has_shape else 1.0, extra)
    return time_when(curve.log_survival, -rng.standard_exponential(np.broadcast(survival, cure).shape))
