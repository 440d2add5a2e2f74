"""The PyMC model of a half: priors in PyMC, around one operation that runs the likelihood's kernel."""

from typing import Any

import numba
import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch import numba_funcify

from cureport.compiled.inputs import AreaPriors, CoefficientPriors, Evidence, Inputs, inputs_of, leaves, map_leaves
from cureport.compiled.kernels import kernel
from cureport.compiled.likelihood import in_basis
from cureport.models.contributions import Likelihood
from cureport.models.halves import Half
from cureport.models.latencies import Values
from cureport.models.scales import reported


class LogLikelihood(Op):
    """Gives the value and both gradients in one pass over the patients."""

    __props__ = ()

    def make_node(self, *inputs: Any) -> Apply:
        return Apply(self, [pt.as_tensor(value) for value in inputs], [pt.dvector(), pt.dvector(), pt.dmatrix()])

    def perform(self, node: Apply, inputs: Any, outputs: Any) -> None:
        for output, value in zip(outputs, in_basis(*map(np.ascontiguousarray, inputs)), strict=True):
            output[0] = value

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[position < 2, False, False] for position in range(len(node.inputs))]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        return [cotangents[0][0] * gradient for gradient in outputs[1:]] + [DisconnectedType()() for _ in inputs[2:]]


@numba_funcify.register(LogLikelihood)
def compile_log_likelihood(op: Op, **_: Any) -> Any:
    @numba.njit
    def run(parameters: Any, effects: Any, *evidence: Any) -> Any:
        address, layout, table, blocks, runs, log_entry, basis, spatial = evidence
        parameters, effects = np.ascontiguousarray(parameters), np.ascontiguousarray(effects)
        return in_basis(parameters, effects, address, layout, table, blocks, runs, log_entry, basis, spatial)

    return run


class KernelAddress(Op):
    """Looks the kernel up as the graph runs, since an address means nothing in another process."""

    __props__ = ("likelihood",)

    def __init__(self, likelihood: Likelihood) -> None:
        self.likelihood = likelihood

    def make_node(self, *_: Any) -> Apply:
        return Apply(self, [], [pt.lvector()])

    def perform(self, node: Apply, inputs: Any, outputs: Any) -> None:
        outputs[0][0] = np.array([kernel(self.likelihood).address], np.int64)

    def do_constant_folding(self, *_: Any) -> bool:
        return False


@numba_funcify.register(KernelAddress)
def compile_kernel_address(op: KernelAddress, **_: Any) -> Any:
    def address() -> int:
        return kernel(op.likelihood).address

    @numba.njit
    def run() -> Any:
        with numba.objmode(found="int64"):
            found = address()
        return np.array([found])

    return run


def log_likelihood(parameters: Values, effects: Values, evidence: Evidence) -> Values:
    outputs: Any = LogLikelihood()(parameters, effects, *leaves(evidence))
    return outputs[0][0]


def coefficient_log_prior(parameters: Values, priors: CoefficientPriors) -> Values:
    values = priors.units.undo(parameters, pt)
    normal = pm.logp(pm.Normal.dist(0, priors.normal_sd), values[priors.normal_at])
    logistic = pm.logp(pm.Logistic.dist(0, priors.logistic_scale), values[priors.logistic_at])
    # A mixture of normals, with the widest one's exponent taken outside so that the sum cannot underflow.
    squares, sds = values[priors.mixed_at] ** 2 / 2, priors.mixture_sds
    bells = pt.exp(-squares[:, None] * (sds**-2 - sds[-1] ** -2)) * priors.mixture_weights / sds
    mixed = pt.log(bells.sum(axis=1)) - squares / sds[-1] ** 2
    return normal.sum() + logistic.sum() + mixed.sum()


def area_log_prior(parameters: Values, priors: AreaPriors) -> Values:
    """The prior on the area effects' SDs, with the Jacobian of AreaScales.split."""
    scales = priors.scales
    total, share = scales.split(parameters, pt)
    logit = parameters[scales.share_at]
    log_spread = -pt.softplus(logit) - pt.softplus(-logit)  # of share × (1 − share)
    half_normals = -0.5 * priors.precision * sum(scales.variances(total, share))
    jacobian = 2 * pt.log(total) - parameters[scales.total_at] + scales.spatial * log_spread
    to_separate_sds = priors.separate * (pt.log(total) - 0.5 * log_spread)
    return (half_normals + jacobian + to_separate_sds).sum()


def effect_variances(parameters: Values, priors: AreaPriors) -> Values:
    total, share = priors.scales.split(parameters, pt)
    return total[:, None] ** 2 * (1 - share[:, None] + share[:, None] * priors.structure)


def build_model(inputs: Inputs) -> pm.Model:
    """`inputs` holds tensors. Spatial effects are given along the map's basis, where they are independent."""
    with pm.Model(check_bounds=False) as model:
        parameters = pm.Flat("parameters", shape=inputs.coefficients.units.matrix.shape[0])
        pm.Potential("coefficient_priors", coefficient_log_prior(parameters, inputs.coefficients))
        pm.Potential("area_sd_priors", area_log_prior(parameters, inputs.areas))
        effects = pm.Normal("effects", 0, pt.sqrt(effect_variances(parameters, inputs.areas)))
        pm.Potential("likelihood", log_likelihood(parameters, effects, inputs.evidence))
    return model


def model_of(half: Half) -> pm.Model:
    """The model with this half's data in it, and each reported term as a named variable."""
    inputs = map_leaves(pt.as_tensor, inputs_of(half))
    evidence = inputs.evidence._replace(kernel=KernelAddress(half.likelihood)())
    with build_model(inputs._replace(evidence=evidence)) as model:
        for term, value in reported(half, model["parameters"], pt).items():
            pm.Deterministic(f"{term.part} {term.term}".replace("/", " or "), value)
    return model
