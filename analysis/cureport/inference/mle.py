"""Maximum likelihood, for screening whether follow-up can show cure. Area effects play no part in it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.optimize import minimize

from cureport.compiled.kernels import interpreted
from cureport.models.rows import BACKGROUND, COVARIATES, LOG_END, LOG_TIME, WEIGHT, Floats
from cureport.models.submodels import Submodel

BOUND = 15.0  # on the sampler's scale, this is as good as infinite


@dataclass(frozen=True)
class MLE:
    parameters: Floats
    log_likelihood: float

    @property
    def aic(self) -> float:
        return 2 * len(self.parameters) - 2 * self.log_likelihood


def log_likelihood(submodel: Submodel, parameters: Floats) -> tuple[float, Floats]:
    """Its value in the data's own time unit, and its gradient."""
    layout, data = submodel.layout, submodel.data
    value, gradient = float(data.table[WEIGHT] @ submodel.to_own_time_unit()), np.zeros(len(parameters))
    tables = np.split(data.table, [np.searchsorted(data.event, True)], axis=1)
    for formula, table in zip((submodel.likelihood.censored, submodel.likelihood.event), tables, strict=True):
        survival, cure, shape, extra = layout.predictors(parameters, table[COVARIATES:])
        times = table[LOG_TIME], table[LOG_END], table[BACKGROUND], submodel.log_entry
        outputs = interpreted(formula)(survival, cure, shape, extra, *times)
        each, by_survival, by_cure, by_shape, by_extra = (output * table[WEIGHT] for output in outputs)
        value += each.sum()
        first, second = np.split(table[COVARIATES:], [layout.first_columns])
        for at, slopes in (
            (0, np.r_[by_survival.sum(), first @ by_survival]),
            (layout.cure_at, np.r_[by_cure.sum(), second @ by_cure]),
            (layout.shape_at, np.r_[shape * by_shape.sum()]),
            (layout.extra_at, np.r_[extra * by_extra.sum()]),
        ):
            if at >= 0:
                gradient[at : at + len(slopes)] += slopes
    return value, gradient


def depth(parameters: Floats, submodel: Submodel) -> tuple[float, Floats]:
    """The negative log-likelihood for each event, and its gradient."""
    events = submodel.data.table[WEIGHT] @ submodel.data.event
    with np.errstate(all="ignore"):
        value, gradient = log_likelihood(submodel, parameters)
    usable = np.isfinite(value) and np.isfinite(gradient).all()
    return (-value / events, -gradient / events) if usable else (1e6, np.zeros(submodel.size))


def highest(submodel: Submodel, points: Iterable[Floats]) -> Floats:
    return min(points, key=lambda point: depth(point, submodel)[0])


def maximum(submodel: Submodel, starts: Iterable[Floats], nested: Sequence[Floats] = ()) -> MLE:
    """The best of the peaks reached from each start. It is no lower than any of the `nested` models' peaks."""
    bounds, options = [(-BOUND, BOUND)] * submodel.size, {"ftol": 1e-11, "gtol": 1e-6, "maxiter": 300, "maxcor": 30}
    climb = partial(minimize, depth, args=(submodel,), jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    best = min(map(climb, starts), key=lambda peak: peak.fun)
    if (start := highest(submodel, [best.x, *nested])) is not best.x:
        best = climb(start)
    return MLE(best.x, -best.fun * (submodel.data.table[WEIGHT] @ submodel.data.event))
