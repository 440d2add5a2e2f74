"""Chooses coordinates in which a half's posterior is close to a standard normal, so that NUTS needs few steps.

Any choice leaves the posterior exact: a poor one only costs time.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtr

from cureport.compiled.density import Density
from cureport.compiled.inputs import Coordinates, Evidence, Inputs, Skew, hinge, inputs_of, leaves
from cureport.compiled.likelihood import in_basis, pointwise
from cureport.models.contributions import LOG_ZERO
from cureport.models.halves import Half
from cureport.models.rows import COVARIATES, LOG_END, LOG_TIME, WEIGHT, Floats, merge

ANCHORS = 32
SKEWED_AXES = 12
WIDEST = 2.0  # no prior is much wider, so a wider guess is a flat spot and not the posterior's breadth
NARROW = 2.0  # directions among the area effects whose precision is above this are squeezed


def tuned_density(half: Half) -> Density:
    inputs = inputs_of(half)
    at, values = centred(inputs, whitened(inputs, first_guess(half, inputs)), with_effects=False)
    for _ in range(2 * bool(half.effects)):
        at, values = centred(inputs, whitened(inputs, around_effects(half, inputs, at, values)), with_effects=True)
    if half.effects:
        at = squeezed(half, inputs, around_effects(half, inputs, at, values), values)
    at = whitened(inputs, whitened(inputs, tied(half, at)))
    return Density(inputs, skewed(inputs, loosest_first(half, at)))


def first_guess(half: Half, inputs: Inputs) -> Coordinates:
    size, effects = half.size, inputs.areas.structure.size
    centre = np.zeros(size)
    centre[inputs.areas.scales.total_at] = np.log(0.2)
    return Coordinates(
        skew=Skew(np.zeros(size), *np.ones((3, size))),
        centre=centre,
        factor=np.eye(size) / np.sqrt(half.data.event.sum() + 1),
        bow=np.zeros((size, size)),
        level=np.zeros(size),
        tie=np.zeros(size),
        anchor=anchor_of(half, inputs.evidence),
        information=np.zeros(effects),
        pull=np.zeros(effects),
        coupling=np.zeros((effects, size)),
        directions=np.empty((0, effects)),
        squeeze=np.empty(0),
    )


def centred(inputs: Inputs, at: Coordinates, with_effects: bool) -> tuple[Coordinates, Floats]:
    """Moves the centre to the density's peak, and gives the model's values there."""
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
    return at._replace(centre=centre, pull=at.pull - at.coupling @ (centre - at.centre)), values


def curvature(gradient: Callable[[Floats], Floats], steps: Floats) -> Floats:
    """How a gradient falls along each step, by central differences: one row for each."""
    return np.array([(gradient(-step) - gradient(step)) / 2 for step in steps])


def whitened(inputs: Inputs, at: Coordinates) -> Coordinates:
    """Rescales by the curvature over about one SD, which passes over the spike that the paper's priors have at zero."""
    density = Density(inputs, at)
    count = len(at.centre)
    precision = curvature(lambda position: density(position)[1][:count], np.eye(count, density.size))
    eigenvalues, vectors = np.linalg.eigh((precision + precision.T) / 2)
    axes, lengths, _ = np.linalg.svd(at.factor @ vectors / np.sqrt(np.clip(np.abs(eigenvalues), 1e-8, 1e4)))
    return at._replace(factor=axes * np.minimum(lengths, WIDEST))


def loosest_first(half: Half, at: Coordinates) -> Coordinates:
    """Turns the axes so that each parameter that is often skewed has one of its own, with the rest following it."""
    layout = half.layout
    loose = [*range(len(half.terms), half.size), layout.extra_at, layout.cure_at, 0]
    loose = [place for place in loose if place >= 0 and not at.level[place]]
    rest = [place for place in np.argsort(-np.linalg.norm(at.factor, axis=1)) if place not in loose]
    rotation, _ = np.linalg.qr(at.factor[loose + rest].T)
    return at._replace(factor=at.factor @ rotation)


def ridge(density: Density, axis: int) -> tuple[Floats, Floats, Floats]:
    """Walks out along an axis, keeping the later ones at their peak: distances, heights, and those axes' offsets."""
    count = len(density.coordinates.centre)
    later = slice(axis + 1, count)
    top = density(np.zeros(density.size))[0]
    points = [(0.0, 0.0, np.zeros(count))]
    for side in (-1, 1):
        position = np.zeros(density.size)
        for distance in side * np.sinh(np.linspace(0.25, 3.25, 13)):
            position[axis] = distance
            for _ in range(2):  # Newton's steps, the curvature being about 1
                height, gradient = density(position)
                offsets = position[:count] * (np.arange(count) > axis)
                position[later] += np.clip(0.7 * gradient[later], -1, 1)
            points.append((distance, max(height - top, -50), offsets))
            if height < top - 7:
                break
    distances, heights, offsets = map(np.array, zip(*sorted(points, key=lambda point: point[0]), strict=True))
    return distances, heights - heights.max(), offsets


def skew_of(distances: Floats, heights: Floats) -> list[float]:
    """The bend that best takes a normal's quantiles to those of this log density."""
    scores, fine = np.linspace(-2.5, 2.5, 11), np.linspace(distances[0], distances[-1], 1001)
    mass = np.cumsum(np.exp(np.interp(fine, distances, heights)))
    quantiles = np.interp(ndtr(scores), mass / mass[-1], fine)
    right, left = (powers.reshape(-1, 1) for powers in np.meshgrid(*[np.arange(0.4, 2.05, 0.1)] * 2))
    shapes, _ = Skew(np.zeros(1), np.ones(1), right, left).bend(scores)
    deviations = shapes - shapes.mean(axis=1, keepdims=True)
    scales = deviations @ quantiles / (deviations**2).sum(axis=1)
    best = np.argmin((scales[:, None] * deviations - quantiles).var(axis=1))
    return [(quantiles - scales[best] * shapes[best]).mean(), scales[best], right[best, 0], left[best, 0]]


def skewed(inputs: Inputs, at: Coordinates) -> Coordinates:
    """Fits each axis's uneven tails, and the curve that later axes make along it."""
    density, count = Density(inputs, at), len(at.centre)
    skews, slopes, bows = np.array(at.skew).T, np.eye(count), np.zeros((count, count))
    for axis in range(min(count, SKEWED_AXES)):
        distances, heights, offsets = ridge(density, axis)
        skews[axis] = skew_of(distances, heights)
        weights = np.exp(heights / 4)[:, None]
        slope, bows[:, axis] = np.linalg.lstsq(weights * np.c_[distances, hinge(distances)], weights * offsets)[0]
        slopes[:, axis] += slope
    return at._replace(skew=Skew(*skews.T), factor=at.factor @ slopes, bow=at.factor @ bows)


def anchor_of(half: Half, evidence: Evidence) -> Evidence:
    """A few of the patients who had an event, as if censored then: they stand for where the hazard lies."""
    events = np.flatnonzero(half.data.event)
    reach = np.cumsum(half.data.table[WEIGHT, events])
    table = half.data.table[:, events[np.searchsorted(reach, (np.arange(ANCHORS) + 0.5) / ANCHORS * reach[-1])]]
    table[LOG_TIME] = table[LOG_END]
    rows = merge(np.zeros(ANCHORS, bool), np.zeros(ANCHORS, int), table[LOG_TIME:COVARIATES], table[COVARIATES:]).rows()
    layout = np.array(half.layout._replace(first_effects=-1, cure_effects=-1), np.int64)
    return Evidence(evidence.kernel, layout, rows, np.array([LOG_ZERO]), np.empty((0, 0)), np.empty(0))


def tied(half: Half, at: Coordinates) -> Coordinates:
    """Straightens the ridge along which cure and latency trade off while the expected number of events stays put."""
    if half.layout.cure_at < 0:
        return at
    places = {"survival": 0, "cure": half.layout.cure_at, "extra": half.layout.extra_at}
    place = places[half.family.level]
    kernel, layout, (table, blocks, runs), *_ = at.anchor
    # Weighted to add up to 1 at the centre, where the shear then vanishes.
    hazards = -pointwise(kernel[0], layout, at.centre[None], np.empty((1, 0, 0)), table, blocks[0], runs, LOG_ZERO)
    table = table.copy()
    table[WEIGHT] /= ANCHORS * np.maximum(hazards[:, 0], 1e-8)
    anchor = at.anchor._replace(rows=at.anchor.rows._replace(table=table))
    value, gradient, _ = in_basis(at.centre, np.empty((0, 0)), *leaves(anchor))
    slope = gradient[place] / value[0]
    level = np.eye(half.size)[place]
    tie = level / np.copysign(max(abs(slope), 0.2), slope)
    shear = np.eye(half.size) - np.outer(tie, gradient / value[0] * (1 - level))
    factor = np.linalg.solve(shear, at.factor)
    return at._replace(level=level, tie=tie, anchor=anchor, factor=factor, coupling=at.coupling @ shear)


def area_information(half: Half, inputs: Inputs, coupling: Floats) -> Floats:
    """The likelihood's curvature in each area's own effect, as (parts, areas)."""
    # Raising a part's intercept raises each area's effect alike, and the areas' likelihoods are separate.
    rows = []
    for effect, slopes in zip(half.effects, np.split(coupling, len(half.effects)), strict=True):
        own = slopes[:, half.layout.cure_at if effect.part == "cure" else 0]
        rows.append(np.maximum(own @ inputs.evidence.basis if effect.spatial else own, 0))
    return np.array(rows)


def around_effects(half: Half, inputs: Inputs, at: Coordinates, values: Floats) -> Coordinates:
    """Approximates the likelihood by a quadratic in the area effects, around the given values."""
    parameters, effects = at.centre, values[half.size :]
    tiny = 1e-4

    def slopes(step: Floats) -> Floats:
        return in_basis(parameters + step, effects.reshape(len(half.effects), -1), *leaves(inputs.evidence))[2].ravel()

    coupling = curvature(slopes, tiny * np.eye(half.size)).T / tiny
    information = np.concatenate(
        [
            inputs.evidence.basis**2 @ by_area if effect.spatial else by_area
            for effect, by_area in zip(half.effects, area_information(half, inputs, coupling), strict=True)
        ]
    )
    pull = slopes(np.zeros(half.size)) + information * effects
    return at._replace(information=information, pull=pull, coupling=coupling)


def squeezed(half: Half, inputs: Inputs, at: Coordinates, values: Floats) -> Coordinates:
    """A large area fixes its own effect closely. Along a spatial basis that shows as a narrow direction."""
    total, share = inputs.areas.scales.split(values)
    basis, count = inputs.evidence.basis, half.neighbours.count
    directions, squeeze = [at.directions], [at.squeeze]
    for row in np.flatnonzero(inputs.evidence.spatial):
        own = slice(row * count, (row + 1) * count)
        prior_precision = 1 / (total[row] ** 2 * (1 - share[row] + share[row] * inputs.areas.structure[row]))
        sds = 1 / np.sqrt(prior_precision + at.information[own])
        root = sds[:, None] * basis * np.sqrt(area_information(half, inputs, at.coupling)[row])
        eigenvalues, vectors = np.linalg.eigh(root @ root.T + np.diag(prior_precision * sds**2))
        narrow = eigenvalues > NARROW
        directions.append(np.zeros((narrow.sum(), len(at.pull))))
        directions[-1][:, own] = vectors[:, narrow].T
        squeeze.append(eigenvalues[narrow] ** -0.5 - 1)
    return at._replace(directions=np.vstack(directions), squeeze=np.concatenate(squeeze))
