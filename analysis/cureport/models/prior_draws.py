"""Draws from a submodel's priors, for prior predictive checks and for calibration."""

import numpy as np
from scipy.special import logit

from cureport.models.areas import icar
from cureport.models.priors import DEGREES_OF_FREEDOM, LARGEST_SD, SMALLEST_SD, AreaPrior, Prior
from cureport.models.rows import Floats
from cureport.models.scales import area_scales_of, prior_units_of
from cureport.models.submodels import Submodel


def coefficient_draws(prior: Prior, count: int, rng: np.random.Generator) -> Floats:
    if prior.kind == "logistic":
        return rng.logistic(0, prior.scale, count)
    sd = rng.uniform(SMALLEST_SD, LARGEST_SD, count) if prior.kind == "uniform-sd" else prior.scale
    return rng.normal(0, sd, count)


def sd_draws(prior: AreaPrior, count: int, rng: np.random.Generator) -> Floats:
    return rng.uniform(0, prior.limit, count) if prior.limit < np.inf else np.abs(rng.normal(0, prior.scale, count))


def prior_draws(submodel: Submodel, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Parameters, (draws, parameters), on the sampler's scale; and area effects, (draws, parts, areas)."""
    parameters = np.zeros((count, submodel.size))
    stated = np.transpose([coefficient_draws(prior, count, rng) for prior in submodel.priors])
    if (shared := np.array([prior.kind == "shared-sd" for prior in submodel.priors])).any():
        stated[:, shared] /= np.sqrt(rng.chisquare(DEGREES_OF_FREEDOM, (count, 1)) / DEGREES_OF_FREEDOM)
    parameters[:, : len(submodel.terms)] = prior_units_of(submodel).redo(stated)

    scales = area_scales_of(submodel)
    effects = rng.standard_normal((count, len(submodel.effects), submodel.neighbours.count))
    for row, effect in enumerate(submodel.effects):
        total, share = sd_draws(effect.prior, count, rng), np.zeros(count)
        if effect.kind == "bym":
            spatial_variance = sd_draws(effect.prior, count, rng) ** 2 * scales.unit_variance[row]
            total = np.sqrt(total**2 + spatial_variance)
            share = spatial_variance / total**2
        elif effect.kind == "bym2":
            share = rng.uniform(size=count)
        larger = np.sqrt(np.maximum(1 - share, share / scales.unit_variance[row]))
        parameters[:, scales.total_at[row]] = -np.log(1 / total - scales.inverse_limit[row] * larger)
        effects[:, row] *= (total * np.sqrt(1 - share))[:, None]
        if effect.spatial:
            parameters[:, scales.share_at[row]] = logit(share)
            prior = icar(submodel.neighbours)
            scaling, _ = prior.scaling(effect.kind)
            effects[:, row] += (total * np.sqrt(share))[:, None] * scaling * prior.draws(count, rng)
    return parameters, effects
