"""A submodel as plain arrays. Every submodel has the same ones, so that one compiled graph serves them all."""

from typing import Any, NamedTuple

import numpy as np

from cureport.compiled.kernels import likelihood_kernel
from cureport.compiled.sparse import Pattern
from cureport.compiled.spatial import Spatial, spatial_of
from cureport.models.parameters import Values
from cureport.models.priors import uniform_sd_mixture
from cureport.models.rows import Floats, Integers, Merged, Rows
from cureport.models.scales import AreaScales, Units, area_scales_of, prior_units_of
from cureport.models.submodels import Submodel


class LikelihoodData(NamedTuple):
    """What the likelihood takes, besides the parameters."""

    kernel: Integers  # its address, and whether the cure part varies
    predictors: Integers  # a Predictor for each parameter
    constants: Floats
    rows: Rows


class CoefficientPriors(NamedTuple):
    units: Units  # to the scale on which each prior is stated
    normal_at: Integers
    normal_sd: Floats
    logistic_at: Integers
    logistic_scale: Floats
    shared_at: Integers
    shared_scale: Floats
    mixed_at: Integers
    mixture_sds: Floats
    mixture_weights: Floats


class AreaPriors(NamedTuple):
    scales: AreaScales
    areas: Integers  # their number
    spatial: Spatial
    precision: Floats  # of the submodel-normal priors
    separate: Floats  # 1 where the priors are on sd_iid and sd_spatial, and 0 where on their total

    def shape(self) -> tuple[Any, Any]:
        """Of the effects: parts by areas."""
        return self.precision.shape[0], self.areas[0]


class Inputs(NamedTuple):
    data: LikelihoodData
    coefficients: CoefficientPriors
    areas: AreaPriors
    pattern: Pattern


class Skew(NamedTuple):
    """Bends each axis so that its two tails grow as chosen powers. With both powers 1, it is a straight line."""

    shift: Floats
    scale: Floats
    right: Floats
    left: Floats

    def bend(self, position: Values, xp: Any = np) -> tuple[Values, Values]:
        """The bent position, and its derivative."""
        root = xp.sqrt(1 + position**2)
        angle = xp.log(position + root)
        up, down = xp.exp(self.right * angle), xp.exp(-self.left * angle)
        bent = self.shift + self.scale * ((up - 1) / self.right - (down - 1) / self.left) / 2
        return bent, self.scale * (up + down) / (2 * root)


def hinge(distance: Values) -> Values:
    return (1 + distance**2) ** 0.5 - 1


class Coordinates(NamedTuple):
    """An exact change of variables, from the sampler's position to the model's. docs/performance.md explains it."""

    skew: Skew
    centre: Floats
    factor: Floats  # (parameters, parameters)
    bow: Floats  # (parameters, parameters): how later axes curve along each earlier one
    level: Floats  # 1 for the parameter that is tied to the others, and 0 elsewhere
    tie: Floats  # its shift for each unit of log cumulative hazard
    anchor: LikelihoodData  # a few typical patients, whose cumulative hazard that is
    information: Floats  # the likelihood's curvature in each area effect, flattened
    score: Floats  # its slope at zero, with the parameters at the centre
    coupling: Floats  # (effects, parameters): how that slope falls with a step from the centre


def likelihood_data(submodel: Submodel, rows: Merged | None = None, kernel: Any = None) -> LikelihoodData:
    """Of the submodel's own rows and likelihood kernel, unless others are given."""
    cure_varies = any(each.per_row for parameter, each in submodel.predictors.items() if parameter.role == "cure")
    return LikelihoodData(
        np.array([(kernel or likelihood_kernel(submodel.likelihood)).address, cure_varies], np.int64),
        np.array(list(submodel.predictors.values()), np.int64),
        np.array(list(submodel.constants.values()), float),
        (rows or submodel.data).rows(),
    )


def inputs_of(submodel: Submodel) -> Inputs:
    precision = np.array([effect.prior.scale**-2 for effect in submodel.effects], float)
    separate = np.array([effect.kind == "bym" for effect in submodel.effects], float)
    spatial, pattern = spatial_of(submodel)
    areas = AreaPriors(
        area_scales_of(submodel), np.array([submodel.neighbours.count], np.int64), spatial, precision, separate
    )
    return Inputs(likelihood_data(submodel), coefficient_priors(submodel), areas, pattern)


def coefficient_priors(submodel: Submodel) -> CoefficientPriors:
    kinds, scale = (
        np.array([prior.kind for prior in submodel.priors]),
        np.array([prior.scale for prior in submodel.priors]),
    )
    *scaled, mixed = (np.flatnonzero(kinds == kind) for kind in ("normal", "logistic", "shared-sd", "uniform-sd"))
    pairs: Any = (each for places in scaled for each in (places, scale[places]))
    return CoefficientPriors._make((prior_units_of(submodel), *pairs, mixed, *uniform_sd_mixture()))


def leaves(tree: Any) -> list[Any]:
    """The arrays within nested named tuples."""
    return [leaf for branch in tree for leaf in leaves(branch)] if isinstance(tree, tuple) else [tree]


def map_leaves(function: Any, tree: Any) -> Any:
    if isinstance(tree, tuple):
        return type(tree)(*(map_leaves(function, branch) for branch in tree))
    return function(tree)
