"""The PyMC model of a submodel: priors in PyMC, around one operation that runs the likelihood's kernel."""

import pymc as pm
import pytensor.tensor as pt

from cureport.compiled.inputs import AreaPriors, CoefficientPriors, Inputs, inputs_of, map_leaves
from cureport.compiled.operations import SYMBOLIC, KernelAddress, log_likelihood
from cureport.compiled.spatial import Spatial
from cureport.models.parameters import Values
from cureport.models.priors import DEGREES_OF_FREEDOM
from cureport.models.scales import reported
from cureport.models.submodels import Submodel


def coefficient_log_prior(parameters: Values, priors: CoefficientPriors) -> Values:
    values = priors.units.undo(parameters, SYMBOLIC)
    normal = pm.logp(pm.Normal.dist(0, priors.normal_sd), values[priors.normal_at])
    logistic = pm.logp(pm.Logistic.dist(0, priors.logistic_scale), values[priors.logistic_at])
    # A mixture of normals, with the widest one's exponent taken outside so that the sum cannot underflow.
    squares, sds = values[priors.mixed_at] ** 2 / 2, priors.mixture_sds
    bells = pt.exp(-squares[:, None] * (sds**-2 - sds[-1] ** -2)) * priors.mixture_weights / sds
    mixed = pt.log(bells.sum(axis=1)) - squares / sds[-1] ** 2
    # A multivariate t, of which there may be no dimensions.
    distance = ((values[priors.shared_at] / priors.shared_scale) ** 2).sum()
    shared = -(DEGREES_OF_FREEDOM + priors.shared_at.shape[0]) / 2 * pt.log1p(distance / DEGREES_OF_FREEDOM)
    return normal.sum() + logistic.sum() + mixed.sum() + shared


def area_log_prior(parameters: Values, priors: AreaPriors) -> Values:
    """The prior on the area effects' SDs, with the Jacobian of AreaScales.split."""
    scales = priors.scales
    total, share = scales.split(parameters, SYMBOLIC)
    logit = parameters[scales.share_at]
    log_spread = -pt.softplus(logit) - pt.softplus(-logit)  # of share × (1 − share)
    half_normals = -0.5 * priors.precision * sum(scales.variances(total, share))
    jacobian = 2 * pt.log(total) - parameters[scales.total_at] + scales.spatial * log_spread
    to_separate_sds = priors.separate * (pt.log(total) - 0.5 * log_spread)
    return (half_normals + jacobian + to_separate_sds).sum()


def area_sds(parameters: Values, priors: AreaPriors) -> tuple[Values, Values]:
    """What multiplies each part's independent effects, and each node's spatial effect."""
    total, share = priors.scales.split(parameters, SYMBOLIC)
    nodes = priors.spatial
    return total * pt.sqrt(1 - share), total[nodes.part] * pt.sqrt(share[nodes.part]) * nodes.scaling


def region_means(spatial: Values, nodes: Spatial) -> Values:
    return pt.zeros(nodes.region_size.shape)[nodes.region].inc(spatial) / nodes.region_size


def spatial_log_prior(spatial: Values, nodes: Spatial) -> Values:
    """The intrinsic CAR, and a normal on each region's mean. That is an island's prior, and is otherwise idle."""
    differences = spatial[nodes.first] - spatial[nodes.second]
    return -0.5 * ((differences**2).sum() + (nodes.region_size * region_means(spatial, nodes) ** 2).sum())


def spatial_effects(parameters: Values, spatial: Values, priors: AreaPriors) -> Values:
    nodes, shape = priors.spatial, priors.shape()
    centred = spatial - (region_means(spatial, nodes) * (nodes.region_size > 1))[nodes.region]
    return pt.zeros(shape[0] * shape[1])[nodes.place].inc(area_sds(parameters, priors)[1] * centred).reshape(shape)


def area_effects(parameters: Values, iid: Values, spatial: Values, priors: AreaPriors) -> Values:
    return area_sds(parameters, priors)[0][:, None] * iid + spatial_effects(parameters, spatial, priors)


def add_area_effects(parameters: Values, priors: AreaPriors) -> Values:
    iid, spatial = pm.Normal("iid", shape=priors.shape()), pm.Flat("spatial", shape=priors.spatial.place.shape[0])
    pm.Potential("area_sd_priors", area_log_prior(parameters, priors))
    pm.Potential("spatial_prior", spatial_log_prior(spatial, priors.spatial))
    return pm.Deterministic("effects", area_effects(parameters, iid, spatial, priors))


def build_model(inputs: Inputs, with_areas: bool) -> pm.Model:
    """`inputs` holds tensors."""
    with pm.Model(check_bounds=False) as model:
        parameters = pm.Flat("parameters", shape=inputs.coefficients.units.matrix.shape[0])
        pm.Potential("coefficient_priors", coefficient_log_prior(parameters, inputs.coefficients))
        effects = add_area_effects(parameters, inputs.areas) if with_areas else pt.zeros((0, 0))
        pm.Potential("likelihood", log_likelihood(parameters, effects, inputs.data))
    return model


def model_of(submodel: Submodel) -> pm.Model:
    """The model with this submodel's data in it, and each reported term as a named variable."""
    inputs = map_leaves(pt.as_tensor, inputs_of(submodel))
    data = inputs.data._replace(kernel=pt.concatenate([KernelAddress(submodel.likelihood)(), inputs.data.kernel[1:]]))
    with build_model(inputs._replace(data=data), bool(submodel.effects)) as model:
        for term, value in reported(submodel, model["parameters"], SYMBOLIC).items():
            pm.Deterministic(f"{term.part} {term.term}".replace("/", " or "), value)
    return model
