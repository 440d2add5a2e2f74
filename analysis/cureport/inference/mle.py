"""Maximum likelihood, for screening whether follow-up can show cure. Area effects play no part in it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from cureport.compiled.inputs import leaves, likelihood_data
from cureport.compiled.likelihood import log_likelihood
from cureport.models.rows import WEIGHT, Floats
from cureport.models.submodels import Submodel

BOUND = 15.0  # on the sampler's scale, this is as good as infinite


@dataclass(frozen=True)
class MLE:
    parameters: Floats
    log_likelihood: float  # in the data's own unit of time
    free: int

    @property
    def aic(self) -> float:
        return 2 * self.free - 2 * self.log_likelihood


class Objective:
    """The negative log-likelihood for each event, and its gradient. `fixed` holds some parameters, by their places."""

    def __init__(self, submodel: Submodel, fixed: Mapping[int, float] = {}) -> None:
        self.data, self.events, self.fixed = leaves(likelihood_data(submodel)), submodel.data.events, fixed
        self.constant = submodel.data.table[WEIGHT] @ submodel.to_own_time_unit()

    def held(self, parameters: Floats) -> Floats:
        return np.array([self.fixed.get(place, value) for place, value in enumerate(parameters)], float)

    def __call__(self, parameters: Floats) -> tuple[float, Floats]:
        (value,), gradient, _ = log_likelihood(self.held(parameters), np.empty((0, 0)), *self.data)
        gradient[list(self.fixed)] = 0
        if not (np.abs([value, *gradient]) < 1e100).all():
            return 1e6, np.zeros(len(parameters))
        return -(value + self.constant) / self.events, -gradient / self.events

    def best(self, points: Iterable[Floats]) -> Floats:
        return min(points, key=lambda point: self(point)[0])


def fit_mle(objective: Objective, starts: Iterable[Floats], nested: Sequence[Floats] = ()) -> MLE:
    """The best of the modes reached from each start. It is no worse than any of the `nested` models' estimates."""
    options = {"ftol": 1e-11, "gtol": 1e-6, "maxiter": 300, "maxcor": 30}

    def climb(start: Floats) -> Floats:
        bounds = [(-BOUND, BOUND)] * len(start)
        start = np.clip(start, -BOUND, BOUND)
        return minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x

    best = objective.best(map(climb, starts))
    if (start := objective.best([best, *nested])) is not best:
        best = climb(start)
    return MLE(objective.held(best), -objective(best)[0] * objective.events, len(best) - len(objective.fixed))
