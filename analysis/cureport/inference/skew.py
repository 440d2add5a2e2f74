"""Fits the uneven tails of the loosest parameters, and the curves that the others make along them."""

import numpy as np
from scipy.special import ndtr

from cureport.compiled.density import Density
from cureport.compiled.inputs import Coordinates, Skew, hinge
from cureport.models.rows import Floats
from cureport.models.submodels import Submodel

SCORES = np.linspace(-2.5, 2.5, 11)  # of the normal quantiles that are matched
WALKED_AXES, LEARNT_AXES = 12, 4


def loosest_first(submodel: Submodel, at: Coordinates) -> Coordinates:
    """Turns the axes so that each parameter that is often skewed has one of its own, with the rest following it."""
    loose = [*range(len(submodel.terms), submodel.size), *submodel.intercepts("extra", "cure", "survival", "censoring")]
    loose = [place for place in loose if not at.level[place]]
    rest = [place for place in np.argsort(-np.linalg.norm(at.factor, axis=1)) if place not in loose]
    rotation, _ = np.linalg.qr(at.factor[loose + rest].T)
    return at._replace(factor=at.factor @ rotation)


def skew_of(quantiles: Floats) -> list[float]:
    """The bend that best takes SCORES to these quantiles."""
    right, left = (powers.reshape(-1, 1) for powers in np.meshgrid(*[np.arange(0.5, 2.05, 0.1)] * 2))
    shapes, _ = Skew(np.zeros(1), np.ones(1), right, left).bend(SCORES)
    deviations = shapes - shapes.mean(axis=1, keepdims=True)
    scales = deviations @ quantiles / (deviations**2).sum(axis=1)
    best = np.argmin((scales[:, None] * deviations - quantiles).var(axis=1))
    return [(quantiles - scales[best] * shapes[best]).mean(), max(scales[best], 0.01), right[best, 0], left[best, 0]]


def bent(at: Coordinates, fits: list[tuple[Floats, Floats]]) -> Coordinates:
    """`fits` has, for each of the first axes, its quantiles, and the later axes' slope and bow along it."""
    count = len(at.centre)
    skews, slopes, bows = np.array(at.skew).T, np.eye(count), np.zeros((count, count))
    for axis, (quantiles, (slope, bow)) in enumerate(fits):
        skews[axis] = skew_of(quantiles)
        slopes[axis + 1 :, axis], bows[axis + 1 :, axis] = slope, bow
    return at._replace(skew=Skew(*skews.T), factor=at.factor @ slopes, bow=at.factor @ bows)


def ridge(density: Density, axis: int) -> tuple[Floats, Floats, Floats]:
    """Walks out along an axis, keeping the later ones at their mode: distances, heights, and those axes' offsets."""
    count = len(density.coordinates.centre)
    later = slice(axis + 1, count)
    top = density(np.zeros(density.size))[0]
    points = [(0.0, 0.0, np.zeros(count)[later])]
    for side in (-1, 1):
        position = np.zeros(density.size)
        for distance in side * np.sinh(np.linspace(0.25, 3.25, 13)):
            position[axis] = distance
            for _ in range(2):  # Newton's steps, the curvature being about 1
                height, gradient = density(position)
                offsets = position[later].copy()
                position[later] += np.clip(0.7 * gradient[later], -1, 1)
            points.append((distance, max(height - top, -50), offsets))
            if height < top - 7:
                break
    distances, heights, offsets = map(np.array, zip(*sorted(points, key=lambda point: point[0]), strict=True))
    return distances, heights - heights.max(), offsets


def skewed_by_density(density: Density) -> Coordinates:
    fits = []
    for axis in range(min(len(density.coordinates.centre), WALKED_AXES)):
        distances, heights, offsets = ridge(density, axis)
        fine = np.linspace(distances[0], distances[-1], 1001)
        mass = np.cumsum(np.exp(np.interp(fine, distances, heights)))
        weights = np.exp(heights / 4)[:, None]
        curve = np.linalg.lstsq(weights * np.c_[distances, hinge(distances)], weights * offsets)[0]
        fits.append((np.interp(ndtr(SCORES), mass / mass[-1], fine), curve))
    return bent(density.coordinates, fits)


def skewed_by_draws(at: Coordinates, steps: Floats) -> Coordinates:
    """`steps` are draws, less the centre and before the shear."""
    along, fits = np.linalg.solve(at.factor, steps.T).T, []
    for axis in range(min(len(at.centre), LEARNT_AXES)):
        features = np.c_[along[:, axis], hinge(along[:, axis])]
        curve = np.linalg.lstsq(features - features.mean(axis=0), along[:, axis + 1 :])[0]
        along[:, axis + 1 :] -= features @ curve
        fits.append((np.quantile(along[:, axis], ndtr(SCORES)), curve))
    return bent(at, fits)
