"""The PyMC model's log density and gradient in the sampler's coordinates, as Numba functions."""

from typing import Any

import numba
import pytensor
import pytensor.tensor as pt
from pytensor.graph import graph_replace

from cureport.compiled.inputs import Coordinates, Inputs, hinge, leaves, map_leaves
from cureport.compiled.operations import Spread, dot, log_likelihood
from cureport.compiled.pymc_model import area_effects, area_sds, build_model, spatial_effects
from cureport.compiled.store import intrinsic
from cureport.models.latencies import Values


def parameters_at(position: Values, at: Coordinates) -> tuple[Values, Values, Values]:
    """The model's parameters, their step from the centre before the shear, and the log Jacobian up to a constant."""
    bent, stretch = at.skew.bend(position, pt)
    step = dot(at.factor, bent) + dot(at.bow, hinge(bent))
    # A shear, so volume is kept: the level moves to hold the cumulative hazard still as the other parameters move.
    hazard = -log_likelihood(at.centre + step * (1 - at.level), pt.zeros((0, 0)), at.anchor)
    return at.centre + step - at.tie * pt.log(hazard), step, pt.log(stretch).sum()


def change_variables(position: Values, inputs: Inputs, at: Coordinates) -> tuple[dict[str, Values], Values]:
    """The model's variables at this position, and the log Jacobian up to a constant.

    Were the likelihood quadratic in the area effects, their share of the position would be exactly standard normal.
    """
    first_iid, first_spatial = at.centre.shape[0], at.centre.shape[0] + at.pull.shape[0]
    parameters, step, log_jacobian = parameters_at(position[:first_iid], at)
    shape, place = inputs.areas.shape(), inputs.areas.spatial.place
    sd_iid, sd_spatial = area_sds(parameters, inputs.areas)
    information, pull = at.information.reshape(shape), (at.pull - dot(at.coupling, step)).reshape(shape)

    # First the spatial effects, with the independent ones integrated out; then the independent ones, given those.
    variance = 1 / (1 + sd_iid[:, None] ** 2 * information)
    diagonal = sd_spatial**2 * (variance * information).ravel()[place]
    slope = sd_spatial * (variance * pull).ravel()[place]
    spread: Any = Spread()(diagonal, slope, position[first_spatial:], *inputs.pattern)
    mean = sd_iid[:, None] * variance * (pull - information * spatial_effects(parameters, spread[0], inputs.areas))
    iid = mean + pt.sqrt(variance) * position[first_iid:first_spatial].reshape(shape)
    log_jacobian += spread[1][0] + 0.5 * pt.log(variance).sum()
    return {"parameters": parameters, "iid": iid, "spatial": spread[0]}, log_jacobian


def numba_function(example_inputs: Inputs, example_coordinates: Coordinates, gradient: bool) -> Any:
    """A function of the position and of each array. It gives the log density and gradient, or the model's values."""
    inputs, coordinates = (
        map_leaves(lambda array: pt.tensor(dtype=array.dtype, shape=(None,) * array.ndim), tree)
        for tree in (example_inputs, example_coordinates)
    )
    position = pt.dvector("position")
    variables, log_jacobian = change_variables(position, inputs, coordinates)
    outputs = [pt.concatenate([variables["parameters"], area_effects(**variables, priors=inputs.areas).ravel()])]
    if gradient:
        model = build_model(inputs)
        values = {model.rvs_to_values[model[name]]: value for name, value in variables.items()}
        log_density = graph_replace(model.logp(), values) + log_jacobian
        outputs = [log_density, pt.grad(log_density, position)]
    mode = pytensor.compile.get_mode("NUMBA").including("local_remove_check_parameter", "local_remove_all_assert")
    arguments = [position, *leaves((inputs, coordinates))]
    function: Any = pytensor.function(arguments, outputs, mode=mode, on_unused_input="ignore")

    # The arrays arrive as a table with a row for each: its address, then its shape.
    arrays = [
        f"carray(pointer(table[{row}, 0]), ({''.join(f'table[{row}, {axis + 1}], ' for axis in range(array.ndim))}), "
        f"numba.{array.dtype})"
        for row, array in enumerate(arguments[1:])
    ]
    scope = {"graph": function.vm.jit_fn, "numba": numba, "carray": numba.carray, "pointer": pointer}
    exec(f"def unpack(position, table): return graph(position, {', '.join(arrays)})", scope)
    return scope["unpack"]


@intrinsic
def pointer(_: Any, address: Any) -> Any:
    voidptr = numba.types.voidptr
    return voidptr(address), lambda context, builder, _, args: builder.inttoptr(
        args[0], context.get_value_type(voidptr)
    )
