"""Event times drawn from a model."""

import numpy as np
from numpy.typing import NDArray

from cureport.models.contributions import Survival
from cureport.models.curve import time_when
from cureport.models.parameters import LOG_ZERO, Values


def event_times(
    family: str, latency: str, rng: np.random.Generator, log_entry: Values = LOG_ZERO, **parameters: Values
) -> NDArray[np.float64]:
    """One time for each element of the parameters, which broadcast, given survival to entry: infinity for the cured."""
    log_survival = Survival(family, latency).curve(parameters).log_survival
    with np.errstate(all="ignore"):
        at_entry = log_survival(log_entry)
    return time_when(log_survival, at_entry - rng.standard_exponential(np.broadcast(*parameters.values()).shape))
