"""The PyMC model's log density and gradient in the sampler's coordinates, as Numba functions."""

from typing import Any

import numba
import pytensor
import pytensor.tensor as pt
from pytensor.graph import graph_replace

from cureport.compiled.inputs import Coordinates, Inputs, hinge, leaves, map_leaves
from cureport.compiled.operations import dot, log_likelihood
from cureport.compiled.pymc_model import build_model, effect_variances
from cureport.compiled.store import intrinsic
from cureport.models.latencies import Values


def change_variables(position: Values, inputs: Inputs, at: Coordinates) -> tuple[Values, Values, Values]:
    """The model's parameters and effects at this position, and the log Jacobian up to a constant."""
    count = at.centre.shape[0]
    bent, stretch = at.skew.bend(position[:count], pt)
    step = dot(at.factor, bent) + dot(at.bow, hinge(bent))
    # A shear, so volume is kept: the level moves to hold the cumulative hazard still as the other parameters move.
    hazard = -log_likelihood(at.centre + step * (1 - at.level), pt.zeros((0, 0)), at.anchor)
    parameters = at.centre + step - at.tie * pt.log(hazard)

    # Each effect is measured from its approximate posterior mean given the parameters, in approximate posterior SDs.
    noise = position[count:] + dot(at.squeeze * dot(at.directions, position[count:]), at.directions)
    prior_variance = effect_variances(parameters, inputs.areas)
    variance = 1 / (1 / prior_variance.ravel() + at.information)
    effects = variance * (at.pull - dot(at.coupling, step)) + pt.sqrt(variance) * noise
    return (parameters, effects.reshape(prior_variance.shape), pt.log(stretch).sum() + 0.5 * pt.log(variance).sum())


def numba_function(example_inputs: Inputs, example_coordinates: Coordinates, gradient: bool) -> Any:
    """A function of the position and of each array. It gives the log density and gradient, or the model's values."""
    inputs, coordinates = (
        map_leaves(lambda array: pt.tensor(dtype=array.dtype, shape=(None,) * array.ndim), tree)
        for tree in (example_inputs, example_coordinates)
    )
    position = pt.dvector("position")
    parameters, effects, log_jacobian = change_variables(position, inputs, coordinates)
    outputs = [pt.concatenate([parameters, effects.ravel()])]
    if gradient:
        model = build_model(inputs)
        values = {model.rvs_to_values[model["parameters"]]: parameters, model.rvs_to_values[model["effects"]]: effects}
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
