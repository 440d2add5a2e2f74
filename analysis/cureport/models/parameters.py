"""What a family or a latency declares of each of its parameters. Every parameter is a linear predictor under a link."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

# An array of numbers, or the symbol that stands for one while a formula is traced.
type Values = Any
type Named = Mapping[str, Values]
type Role = Literal["survival", "cure", "shape", "censoring", "extra", "baseline"]

# Finite stand-ins for the logs of zero and of infinity, which keep gradients finite too.
LOG_ZERO, LOG_FOREVER = -1e4, 1e4


@dataclass(frozen=True)
class Parameter:
    name: str  # in the formulas, and in the tables if it has no covariates
    role: Role  # it takes the covariates and area effects of the model's part of that name, if there is one
    prior: str | None  # of its intercept, as a field of PriorSet. With None it has no intercept
    link: Literal["identity", "log"] = "identity"
    part: str = "survival"  # where the tables list it, if it has no covariates
    coefficient_prior: str = "coefficient"
    shrinkage: float = 1.0  # divides that prior's scale
    prior_is_on: tuple[tuple[str, float], ...] = ()  # multiples of other parameters, added to this one
    # When the unit of time grows by a factor k, the predictor gains `time_shift` × log k, and is multiplied by
    # k ^ `time_power`. `time_shift_per` names a parameter that multiplies the shift.
    time_shift: float = 0.0
    time_shift_per: str | None = None
    time_power: float = 0.0

    def value(self, predictor: Values) -> Values:
        return np.exp(predictor) if self.link == "log" else predictor
