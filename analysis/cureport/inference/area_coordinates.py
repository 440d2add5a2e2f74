"""Coordinates for area effects: centred where the data fix an effect, and non-centred where the prior does."""

import numpy as np

from cureport.compiled.inputs import Coordinates, Inputs, leaves
from cureport.compiled.likelihood import log_likelihood
from cureport.models.parameters import Values
from cureport.models.rows import Floats
from cureport.models.submodels import Effect, Submodel

VAGUE = 0.25  # a posterior SD, in logits


def is_unanchored(submodel: Submodel, at: Coordinates, effect: Effect) -> bool:
    """True if the cure intercept is a logit whose posterior SD exceeds VAGUE. The Laplace approximation of the area
    effects is then poor, so they stay non-centred.
    """
    on_logit = effect.part == "cure" and submodel.family.level != "cure"
    return on_logit and bool(np.linalg.norm(at.factor[submodel.intercepts("cure")]) > VAGUE)


def around_effects(submodel: Submodel, inputs: Inputs, at: Coordinates, values: Floats) -> Coordinates:
    """Approximates the likelihood by a quadratic in the area effects, around the given values."""
    effects, tiny = values[submodel.size :].reshape(len(submodel.effects), -1), 1e-4

    def score(step: Values, shift: Values = 0) -> Floats:
        return log_likelihood(at.centre + step, effects + shift, *leaves(inputs.data))[2]

    coupling = np.transpose(
        [(score(-step) - score(step)).ravel() / (2 * tiny) for step in tiny * np.eye(submodel.size)]
    )
    # The areas' likelihoods are separate, so one shift of all a part's effects gives the curvature in each.
    shifts = tiny * np.eye(len(effects))[:, :, None]
    curvature = [(score(0, -shift) - score(0, shift))[row] / (2 * tiny) for row, shift in enumerate(shifts)]
    information = np.maximum(np.ravel(curvature), 0)
    at_zero = score(0).ravel() + information * effects.ravel()
    kept = np.repeat([not is_unanchored(submodel, at, effect) for effect in submodel.effects], effects.shape[1])
    return at._replace(information=information * kept, score=at_zero * kept, coupling=coupling * kept[:, None])
