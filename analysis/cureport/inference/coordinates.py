"""Chooses coordinates in which a submodel's posterior is close to a standard normal, so that NUTS needs few steps.

Any choice leaves the posterior exact: a poor one only costs time.
"""

import numpy as np
from scipy.optimize import minimize

from cureport.compiled.density import Density
from cureport.compiled.inputs import Coordinates, Inputs, LikelihoodData, Skew, inputs_of, leaves, likelihood_data
from cureport.compiled.likelihood import EFFECTS, log_likelihood, pointwise
from cureport.inference.area_coordinates import around_effects
from cureport.inference.skew import loosest_first, skewed_by_density, skewed_by_draws
from cureport.models.parameters import LOG_ZERO
from cureport.models.rows import CENSORED, COVARIATES, LOG_END, LOG_ENTRY, LOG_TIME, WEIGHT, Floats, merge
from cureport.models.submodels import Submodel

ANCHORS = 32
WIDEST = 2.0  # no prior is much wider, so a wider guess is a flat spot and not the posterior's breadth


def tuned_density(submodel: Submodel) -> Density:
    """From the density's shape around its mode. With curved area effects that is only a rough guide."""
    inputs, rough = inputs_of(submodel), submodel.has_curved_effects
    at, values = centred(inputs, whitened(inputs, first_guess(submodel, inputs)), with_effects=False)
    for _ in range(2 if submodel.effects and not rough else 0):
        at, values = centred(inputs, whitened(inputs, around_effects(submodel, inputs, at, values)), with_effects=True)
    density = Density(inputs, around(submodel, inputs, at, values))
    return density if rough else Density(inputs, skewed_by_density(density))


def learnt_density(submodel: Submodel, inputs: Inputs, draws: Floats) -> Density:
    """From earlier draws of the parameters and effects, one a row."""
    values = np.median(draws, axis=0)
    at = around(submodel, inputs, first_guess(submodel, inputs)._replace(centre=values[: submodel.size]), values)
    steps, anchor = draws[:, : submodel.size] - at.centre, leaves(at.anchor)
    hazards = [-log_likelihood(at.centre + step * (1 - at.level), np.empty((0, 0)), *anchor)[0][0] for step in steps]
    return Density(inputs, skewed_by_draws(at, steps + np.outer(np.log(hazards), at.tie)))


def around(submodel: Submodel, inputs: Inputs, at: Coordinates, values: Floats) -> Coordinates:
    if submodel.effects:
        at = around_effects(submodel, inputs, whitened(inputs, at), values)
    return loosest_first(submodel, whitened(inputs, whitened(inputs, tied(submodel, at))))


def first_guess(submodel: Submodel, inputs: Inputs) -> Coordinates:
    size, effects = submodel.size, len(submodel.effects) * submodel.neighbours.count
    centre = np.zeros(size)
    centre[inputs.areas.scales.total_at] = np.log(0.2)
    return Coordinates(
        skew=Skew(np.zeros(size), *np.ones((3, size))),
        centre=centre,
        factor=np.eye(size) / np.sqrt(np.count_nonzero(submodel.data.kind) + 1),
        bow=np.zeros((size, size)),
        level=np.zeros(size),
        tie=np.zeros(size),
        anchor=anchor_of(submodel),
        information=np.zeros(effects),
        score=np.zeros(effects),
        coupling=np.zeros((effects, size)),
    )


def centred(inputs: Inputs, at: Coordinates, with_effects: bool) -> tuple[Coordinates, Floats]:
    """Moves the centre to the density's mode, and gives the model's values there."""
    density = Density(inputs, at)

    def depth(position: Floats) -> tuple[float, Floats]:
        value, gradient = density(position)
        gradient[len(gradient) if with_effects else len(at.centre) :] = 0
        return min(-value, 1e100), -gradient

    options = {"maxiter": 200, "gtol": 0.02, "ftol": 0}
    values = density.values(minimize(depth, np.zeros(density.size), jac=True, method="L-BFGS-B", options=options).x)
    centre = values[: len(at.centre)]
    if not with_effects:  # with the effects held at zero, the data said nothing of their SDs
        first_scale = len(inputs.coefficients.units.offset)
        centre[first_scale:] = at.centre[first_scale:]
    return at._replace(centre=centre, score=at.score - at.coupling @ (centre - at.centre)), values


def whitened(inputs: Inputs, at: Coordinates) -> Coordinates:
    """Rescales by the curvature over about one SD, which passes over the spike that the paper's priors have at zero."""
    density = Density(inputs, at)
    count = len(at.centre)
    precision = np.array([(density(-step)[1] - density(step)[1])[:count] / 2 for step in np.eye(count, density.size)])
    eigenvalues, vectors = np.linalg.eigh((precision + precision.T) / 2)
    axes, lengths, _ = np.linalg.svd(at.factor @ vectors / np.sqrt(np.clip(np.abs(eigenvalues), 1e-8, 1e4)))
    return at._replace(factor=axes * np.minimum(lengths, WIDEST))


def anchor_of(submodel: Submodel) -> LikelihoodData:
    """A few of the patients who had an event, as if censored then: they stand for where the hazard lies."""
    events = np.flatnonzero(submodel.data.kind != CENSORED)
    reach = np.cumsum(submodel.data.table[WEIGHT, events])
    table = submodel.data.table[:, events[np.searchsorted(reach, (np.arange(ANCHORS) + 0.5) / ANCHORS * reach[-1])]]
    table[LOG_TIME], table[LOG_ENTRY] = table[LOG_END], LOG_ZERO
    anchor = likelihood_data(submodel, merge(table[COVARIATES:], times=table[LOG_TIME:COVARIATES]))
    anchor.predictors[:, EFFECTS] = -1
    return anchor


def tied(submodel: Submodel, at: Coordinates) -> Coordinates:
    """Straightens the ridge along which cure and latency trade off while the expected number of events stays put."""
    if not submodel.intercepts("cure"):
        return at
    # The family's own parameters come last. A latency with no intercept leaves the level to the cure part.
    place = (submodel.intercepts(submodel.family.level) or submodel.intercepts("cure"))[-1]
    # Weighted to add up to 1 at the centre, where the shear then vanishes.
    hazards = -pointwise(0, at.centre[None], np.empty((1, 0, 0)), *leaves(at.anchor))
    table = at.anchor.rows.table.copy()
    table[WEIGHT] = 1 / (len(hazards) * np.maximum(hazards[:, 0], 1e-8))
    anchor = at.anchor._replace(rows=at.anchor.rows._replace(table=table))
    value, gradient, _ = log_likelihood(at.centre, np.empty((0, 0)), *leaves(anchor))
    slope = gradient[place] / value[0]
    level = np.eye(submodel.size)[place]
    tie = level / np.copysign(max(abs(slope), 0.2), slope)
    shear = np.eye(submodel.size) - np.outer(tie, gradient / value[0] * (1 - level))
    factor = np.linalg.solve(shear, at.factor)
    return at._replace(level=level, tie=tie, anchor=anchor, factor=factor, coupling=at.coupling @ shear)
