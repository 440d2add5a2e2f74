"""Coordinates for area effects: centred where the data fix an effect, and non-centred where the prior does."""

import numpy as np

from cureport.compiled.inputs import Coordinates, Inputs, leaves
from cureport.compiled.likelihood import in_basis
from cureport.models.halves import Effect, Half
from cureport.models.rows import Floats

NARROW = 2.0  # directions whose precision is above this are squeezed
VAGUE = 0.25  # a posterior SD, in logits


def area_information(half: Half, inputs: Inputs, coupling: Floats) -> Floats:
    """The likelihood's curvature in each area's own effect, as (parts, areas)."""
    # Raising a part's intercept raises each area's effect alike, and the areas' likelihoods are separate.
    rows = []
    for effect, slopes in zip(half.effects, np.split(coupling, len(half.effects)), strict=True):
        own = slopes[:, half.layout.cure_at if effect.part == "cure" else 0]
        rows.append(np.maximum(own @ inputs.evidence.basis if effect.spatial else own, 0))
    return np.array(rows)


def ordinary(information: Floats) -> Floats:
    """On a large map, the largest areas are left to `squeezed`, so that they do not set the scale of all the rest."""
    return np.minimum(information, np.quantile(information, 0.8)) if len(information) > 1000 else information


def is_unanchored(half: Half, at: Coordinates, effect: Effect) -> bool:
    """On a logit whose level is vague, what the data say of an effect changes too much for one quadratic to hold."""
    on_logit = effect.part == "cure" and half.family.level != "cure"
    return on_logit and bool(np.linalg.norm(at.factor[half.layout.cure_at]) > VAGUE)


def around_effects(half: Half, inputs: Inputs, at: Coordinates, values: Floats) -> Coordinates:
    """Approximates the likelihood by a quadratic in the area effects, around the given values."""
    parameters, effects = at.centre, values[half.size :]
    tiny = 1e-4

    def slopes(step: Floats) -> Floats:
        return in_basis(parameters + step, effects.reshape(len(half.effects), -1), *leaves(inputs.evidence))[2].ravel()

    coupling = np.transpose([(slopes(-step) - slopes(step)) / (2 * tiny) for step in tiny * np.eye(half.size)])
    information = np.concatenate(
        [
            inputs.evidence.basis**2 @ ordinary(by_area) if effect.spatial else by_area
            for effect, by_area in zip(half.effects, area_information(half, inputs, coupling), strict=True)
        ]
    )
    pull = slopes(np.zeros(half.size)) + information * effects
    kept = np.repeat([not is_unanchored(half, at, effect) for effect in half.effects], half.neighbours.count)
    return at._replace(information=information * kept, pull=pull * kept, coupling=coupling * kept[:, None])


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
