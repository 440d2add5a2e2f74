"""Coordinates for area effects: centred where the data fix an effect, and non-centred where the prior does."""

import numpy as np

from cureport.compiled.inputs import Coordinates, Inputs, leaves
from cureport.compiled.likelihood import log_likelihood
from cureport.models.rows import Floats
from cureport.models.submodels import Effect, Submodel

VAGUE = 0.25  # a posterior SD, in logits


def area_information(submodel: Submodel, coupling: Floats) -> Floats:
    """The likelihood's curvature in each area's own effect."""
    # Raising a part's intercept raises each area's effect alike, and the areas' likelihoods are separate.
    intercepts = [submodel.layout.cure_at if effect.part == "cure" else 0 for effect in submodel.effects]
    return np.maximum(coupling[np.arange(len(coupling)), np.repeat(intercepts, submodel.neighbours.count)], 0)


def is_unanchored(submodel: Submodel, at: Coordinates, effect: Effect) -> bool:
    """On a logit whose level is vague, what the data say of an effect changes too much for one quadratic to hold."""
    on_logit = effect.part == "cure" and submodel.family.level != "cure"
    return on_logit and bool(np.linalg.norm(at.factor[submodel.layout.cure_at]) > VAGUE)


def around_effects(submodel: Submodel, inputs: Inputs, at: Coordinates, values: Floats) -> Coordinates:
    """Approximates the likelihood by a quadratic in the area effects, around the given values."""
    effects, tiny = values[submodel.size :].reshape(len(submodel.effects), -1), 1e-4

    def slopes(step: Floats) -> Floats:
        return log_likelihood(at.centre + step, effects, *leaves(inputs.data))[2].ravel()

    coupling = np.transpose([(slopes(-step) - slopes(step)) / (2 * tiny) for step in tiny * np.eye(submodel.size)])
    information = area_information(submodel, coupling)
    score = slopes(np.zeros(submodel.size)) + information * effects.ravel()
    kept = np.repeat(
        [not is_unanchored(submodel, at, effect) for effect in submodel.effects], submodel.neighbours.count
    )
    return at._replace(information=information * kept, score=score * kept, coupling=coupling * kept[:, None])
