"""Coordinates for area effects: centred where the data fix an effect, and non-centred where the prior does."""

import numpy as np

from cureport.compiled.inputs import Coordinates, Inputs, leaves
from cureport.compiled.likelihood import log_likelihood
from cureport.models.halves import Effect, Half
from cureport.models.rows import Floats

VAGUE = 0.25  # a posterior SD, in logits


def area_information(half: Half, coupling: Floats) -> Floats:
    """The likelihood's curvature in each area's own effect."""
    # Raising a part's intercept raises each area's effect alike, and the areas' likelihoods are separate.
    intercepts = [half.layout.cure_at if effect.part == "cure" else 0 for effect in half.effects]
    return np.maximum(coupling[np.arange(len(coupling)), np.repeat(intercepts, half.neighbours.count)], 0)


def is_unanchored(half: Half, at: Coordinates, effect: Effect) -> bool:
    """On a logit whose level is vague, what the data say of an effect changes too much for one quadratic to hold."""
    on_logit = effect.part == "cure" and half.family.level != "cure"
    return on_logit and bool(np.linalg.norm(at.factor[half.layout.cure_at]) > VAGUE)


def around_effects(half: Half, inputs: Inputs, at: Coordinates, values: Floats) -> Coordinates:
    """Approximates the likelihood by a quadratic in the area effects, around the given values."""
    effects, tiny = values[half.size :].reshape(len(half.effects), -1), 1e-4

    def slopes(step: Floats) -> Floats:
        return log_likelihood(at.centre + step, effects, *leaves(inputs.evidence))[2].ravel()

    coupling = np.transpose([(slopes(-step) - slopes(step)) / (2 * tiny) for step in tiny * np.eye(half.size)])
    information = area_information(half, coupling)
    pull = slopes(np.zeros(half.size)) + information * effects.ravel()
    kept = np.repeat([not is_unanchored(half, at, effect) for effect in half.effects], half.neighbours.count)
    return at._replace(information=information * kept, pull=pull * kept, coupling=coupling * kept[:, None])
