"""From the sampler's parameters to the reported ones. The formulas serve NumPy and PyTensor alike, through `xp`."""

from typing import Any, NamedTuple

import numpy as np

from cureport.models.areas import icar
from cureport.models.contributions import Survival
from cureport.models.design import Term
from cureport.models.latencies import Values
from cureport.models.rows import Floats, Integers
from cureport.models.submodels import Submodel


class Units(NamedTuple):
    """Undoes the centring and scaling of covariates and of time. It is linear but for a multiple of the shape."""

    matrix: Floats  # (parameters, terms)
    offset: Floats
    shape_picker: Floats  # (parameters, terms): picks out the log shape, for the survival intercept alone
    per_shape: Floats

    def undo(self, parameters: Values, xp: Any = np) -> Values:
        shape = xp.exp(xp.dot(parameters, self.shape_picker))
        return xp.dot(parameters, self.matrix) + self.offset + self.per_shape * shape


def units_of(submodel: Submodel) -> Units:
    count = len(submodel.terms)
    matrix, picker = np.eye(submodel.size, count), np.zeros((submodel.size, count))
    offset, per_shape = np.zeros(count), np.zeros(count)
    for at, design in zip((0, submodel.layout.cure_at), submodel.designs.values(), strict=False):
        columns = at + 1 + np.arange(len(design.terms))
        matrix[columns, columns] = 1 / design.scale
        matrix[columns, at] = -design.centre / design.scale
    if isinstance(submodel.likelihood, Survival):
        if submodel.latency.proportional_hazards:
            per_shape[0] = -submodel.log_time_scale
            picker[submodel.layout.shape_at, 0] = submodel.layout.shape_at >= 0
        else:
            offset[0] = submodel.log_time_scale
    return Units(matrix, offset, picker, per_shape)


def prior_units_of(submodel: Submodel) -> Units:
    """To the scale on which each term's prior is stated."""
    units, chosen = units_of(submodel), np.array([prior.as_reported for prior in submodel.priors])
    matrix = np.where(chosen, units.matrix, np.eye(*units.matrix.shape))
    return Units(matrix, units.offset * chosen, units.shape_picker, units.per_shape * chosen)


class AreaScales(NamedTuple):
    """One element for each part with area effects.

    The sampler sees the effects' total SD and the share of their variance that is spatial, since the data fix the
    total far better than they fix either piece.
    """

    total_at: Integers
    share_at: Integers
    spatial: Floats  # 1 or 0
    unit_variance: Floats  # of an area's spatial effect, when sd_spatial is 1
    inverse_limit: Floats  # of either SD

    def split(self, parameters: Values, xp: Any = np) -> tuple[Values, Values]:
        """The total SD and the spatial share. The total is squeezed so that neither SD can pass its limit."""
        share = self.spatial / (1 + xp.exp(-parameters[..., self.share_at]))
        larger = xp.sqrt(xp.maximum(1 - share, share / self.unit_variance))
        return 1 / (xp.exp(-parameters[..., self.total_at]) + self.inverse_limit * larger), share

    def variances(self, total: Values, share: Values) -> tuple[Values, Values]:
        """The squares of sd_iid and sd_spatial."""
        return total**2 * (1 - share), total**2 * share / self.unit_variance


def area_scales_of(submodel: Submodel) -> AreaScales:
    spatial = np.array([effect.spatial for effect in submodel.effects], np.int64)
    share_at = len(submodel.terms) + np.cumsum(1 + spatial) - 1
    unit_variance = np.ones(len(spatial))
    for row in np.flatnonzero(spatial):
        _, unit_variance[row] = icar(submodel.neighbours).scaling(submodel.effects[row].kind)
    inverse_limit = np.array([1 / effect.prior.limit for effect in submodel.effects])
    return AreaScales(share_at - spatial, share_at, spatial.astype(float), unit_variance, inverse_limit)


def has_constant_fraction(submodel: Submodel) -> bool:
    constant = submodel.layout.cure_columns == 0 and submodel.layout.cure_effects < 0
    return constant and isinstance(submodel.likelihood, Survival) and submodel.family.predicts_cure


def reported(submodel: Submodel, parameters: Values, xp: Any = np) -> dict[Term, Values]:
    """Each term's values as the tables give them. The parameters are along the last axis."""
    linear = units_of(submodel).undo(parameters, xp)
    values = {}
    for at, term in enumerate(submodel.terms):
        if at == submodel.layout.cure_at and has_constant_fraction(submodel):
            values[Term("cure", "fraction")] = 1 / (1 + xp.exp(-linear[..., at]))
        else:
            logged = at in (submodel.layout.shape_at, submodel.layout.extra_at)
            values[term] = xp.exp(linear[..., at]) if logged else linear[..., at]
    scales = area_scales_of(submodel)
    iid, spatial = scales.variances(*scales.split(parameters, xp))
    for row, effect in enumerate(submodel.effects):
        values[Term(effect.part, "sd_iid")] = xp.sqrt(iid[..., row])
        if effect.spatial:
            values[Term(effect.part, "sd_spatial")] = xp.sqrt(spatial[..., row])
    return values
