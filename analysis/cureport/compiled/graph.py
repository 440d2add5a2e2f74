"""The PyMC model's log density and gradient in the sampler's coordinates, as Numba functions."""

from typing import Any

import numba
import pytensor
import pytensor.tensor as pt
from pytensor.graph import graph_replace

from cureport.compiled.inputs import Coordinates, Inputs, hinge, leaves, map_leaves
from cureport.compiled.operations import NoiseToField, dot, log_likelihood
from cureport.compiled.pymc_model import area_effects, area_sds, build_model, spatial_effects
from cureport.compiled.store import intrinsic
from cureport.models.parameters import Values


def parameters_at(position: Values, at: Coordinates) -> tuple[Values, Values, Values]:
    """The model's parameters θ, their step s from the centre before the shear, and the log Jacobian up to a constant.

        b = bend(z)                          each axis's tails, by a sinh-arcsinh map (Jones and Pewsey 2009)
        s = F b + C (√(1 + b²) − 1)          F F′ is the inverse curvature at the mode, and C curves the axes
        θ = centre + s − tie × log H(s)      H is the anchors' mean cumulative hazard, with the level at its centre

    C is strictly triangular in F's axes, and H does not depend on the level, so only `bend` changes volume. Running
    NUTS behind such a map is transport-map MCMC (Parno and Marzouk 2018, SIAM/ASA J Uncertain Quantif 6:645).
    """
    bent, stretch = at.skew.bend(position, pt)
    step = dot(at.factor, bent) + dot(at.bow, hinge(bent))
    # A shear, so volume is kept: the level moves to hold the cumulative hazard still as the other parameters move.
    hazard = -log_likelihood(at.centre + step * (1 - at.level), pt.zeros((0, 0)), at.anchor)
    return at.centre + step - at.tie * pt.log(hazard), step, pt.log(stretch).sum()


def effects_at(position: Values, parameters: Values, step: Values, inputs: Inputs, at: Coordinates) -> tuple[Any, Any]:
    """The model's two kinds of area effect, and the log Jacobian up to a constant.

    Were an area's log-likelihood g e − ½ I e² in its effect e = σ v + ψ u, this part of the position would be exactly
    standard normal. With V = 1 / (1 + σ² I), and Q the ICAR's precision:

        u ~ N(P⁻¹ ψ V g, P⁻¹), where P = Q + ψ² V I
        v | u ~ N(σ V (g − I ψ u), V)

    That is partial non-centring (Papaspiliopoulos, Roberts and Sköld 2007, Stat Sci 22:59), with u drawn through P's
    sparse Cholesky factor (Rue and Held 2005, section 2.4).
    """
    count = at.score.shape[0]
    shape, place = inputs.areas.shape(), inputs.areas.spatial.place
    sd_iid, sd_spatial = area_sds(parameters, inputs.areas)
    information, score = at.information.reshape(shape), (at.score - dot(at.coupling, step)).reshape(shape)

    # First the spatial effects, with the independent ones integrated out; then the independent ones, given those.
    variance = 1 / (1 + sd_iid[:, None] ** 2 * information)
    diagonal = sd_spatial**2 * (variance * information).ravel()[place]
    slope = sd_spatial * (variance * score).ravel()[place]
    spread: Any = NoiseToField()(diagonal, slope, position[count:], *inputs.pattern)
    mean = sd_iid[:, None] * variance * (score - information * spatial_effects(parameters, spread[0], inputs.areas))
    iid = mean + pt.sqrt(variance) * position[:count].reshape(shape)
    return {"iid": iid, "spatial": spread[0]}, spread[1][0] + 0.5 * pt.log(variance).sum()


def numba_function(example_inputs: Inputs, example_coordinates: Coordinates, with_areas: bool, gradient: bool) -> Any:
    """A function of the position and of each array. It gives the log density and gradient, or the model's values."""
    inputs, coordinates = (
        map_leaves(lambda array: pt.tensor(dtype=array.dtype, shape=(None,) * array.ndim), tree)
        for tree in (example_inputs, example_coordinates)
    )
    position = pt.dvector("position")
    count = coordinates.centre.shape[0]
    parameters, step, log_jacobian = parameters_at(position[:count], coordinates)
    variables, outputs = {"parameters": parameters}, [parameters]
    if with_areas:
        effects, of_effects = effects_at(position[count:], parameters, step, inputs, coordinates)
        variables, log_jacobian = variables | effects, log_jacobian + of_effects
        outputs = [pt.concatenate([parameters, area_effects(**variables, priors=inputs.areas).ravel()])]
    if gradient:
        model = build_model(inputs, with_areas)
        values = {model.rvs_to_values[model[name]]: value for name, value in variables.items()}
        log_density = graph_replace(model.logp(), values) + log_jacobian
        outputs = [log_density, pt.grad(log_density, position)]
    mode = pytensor.compile.get_mode("NUMBA").including("local_remove_check_parameter", "local_remove_all_assert")
    arguments = [position, *leaves((inputs, coordinates))]
    with pytensor.config.change_flags(numba__cache=False):  # its own cache is shared, and has no checksums
        function: Any = pytensor.function(arguments, outputs, mode=mode, on_unused_input="ignore")

    # The arrays arrive as a table with a row for each: its address, then its shape.
    arrays = [
        f"carray(pointer(table[{row}, 0]), ({''.join(f'table[{row}, {axis + 1}], ' for axis in range(array.ndim))}), "
        f"numba.{array.dtype})"
        for row, array in enumerate(arguments[1:])
    ]
    scope = {"graph": function.vm.jit_fn, "numba": numba, "carray": numba.carray, "pointer": pointer}
    exec(f"def unpack(position, table, *_): return graph(position, {', '.join(arrays)})", scope)
    return scope["unpack"]


@intrinsic
def pointer(_: Any, address: Any) -> Any:
    voidptr = numba.types.voidptr
    return voidptr(address), lambda context, builder, _, args: builder.inttoptr(
        args[0], context.get_value_type(voidptr)
    )
