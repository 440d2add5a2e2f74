"""PyTensor operations that run our own compiled loops."""

from types import SimpleNamespace
from typing import Any

import numba
import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch import numba_funcify

from cureport.compiled import likelihood as loops
from cureport.compiled import sparse
from cureport.compiled.inputs import LikelihoodData, leaves
from cureport.compiled.kernels import likelihood_kernel
from cureport.compiled.likelihood import product
from cureport.models.contributions import Likelihood
from cureport.models.parameters import Values


class Product(Op):
    """A vector times a constant matrix. PyTensor's own takes Python's lock on every call, which stalls other chains."""

    __props__ = ("vector_first",)

    def __init__(self, vector_first: bool) -> None:
        self.vector_first = vector_first

    def make_node(self, *inputs: Any) -> Apply:
        return Apply(self, [pt.as_tensor(value) for value in inputs], [pt.dvector()])

    def perform(self, node: Apply, inputs: Any, outputs: Any) -> None:
        outputs[0][0] = inputs[0] @ inputs[1] if self.vector_first else inputs[1] @ inputs[0]

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[True], [False]]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        return [Product(not self.vector_first)(cotangents[0], inputs[1]), DisconnectedType()()]


@numba_funcify.register(Product)
def compile_product(op: Product, **_: Any) -> Any:
    vector_first = int(op.vector_first)

    @numba.njit
    def run(vector: Any, matrix: Any) -> Any:
        return product(np.ascontiguousarray(vector), np.ascontiguousarray(matrix), np.bool_(vector_first))

    return run


def dot(first: Values, second: Values) -> Values:
    return Product(True)(first, second) if first.ndim == 1 else Product(False)(second, first)


# Takes NumPy's place in the formulas that serve both.
SYMBOLIC = SimpleNamespace(dot=dot, exp=pt.exp, log=pt.log, sqrt=pt.sqrt, maximum=pt.maximum)


class LogLikelihood(Op):
    """Gives the value and both gradients in one pass over the patients."""

    __props__ = ()

    def make_node(self, *inputs: Any) -> Apply:
        return Apply(self, [pt.as_tensor(value) for value in inputs], [pt.dvector(), pt.dvector(), pt.dmatrix()])

    def perform(self, node: Apply, inputs: Any, outputs: Any) -> None:
        for output, value in zip(outputs, loops.log_likelihood(*map(np.ascontiguousarray, inputs)), strict=True):
            output[0] = value

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[position < 2, False, False] for position in range(len(node.inputs))]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        return [cotangents[0][0] * gradient for gradient in outputs[1:]] + [DisconnectedType()() for _ in inputs[2:]]


@numba_funcify.register(LogLikelihood)
def compile_log_likelihood(op: Op, **_: Any) -> Any:
    @numba.njit
    def run(parameters: Any, effects: Any, *data: Any) -> Any:
        return loops.log_likelihood(np.ascontiguousarray(parameters), np.ascontiguousarray(effects), *data)

    return run


class NoiseToField(Op):
    """Runs only in the sampler's compiled graph, as does the next."""

    __props__ = ()

    def make_node(self, *inputs: Any) -> Apply:
        return Apply(self, list(inputs), [pt.dvector(), pt.dvector(), pt.dvector(), pt.dmatrix()])

    def perform(self, node: Apply, inputs: Any, outputs: Any) -> None:
        raise NotImplementedError

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[position < 3, position < 3, False, False] for position in range(len(node.inputs))]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        slopes: Any = NoiseToFieldVJP()(*cotangents[:2], inputs[2], *outputs[2:], *inputs[3:])
        return slopes + [DisconnectedType()() for _ in inputs[3:]]


class NoiseToFieldVJP(Op):
    __props__ = ()

    def make_node(self, *inputs: Any) -> Apply:
        return Apply(self, list(inputs), [pt.dvector(), pt.dvector(), pt.dvector()])

    def perform(self, node: Apply, inputs: Any, outputs: Any) -> None:
        raise NotImplementedError


@numba_funcify.register(NoiseToField)
def compile_noise_to_field(op: Op, **_: Any) -> Any:
    @numba.njit
    def run(diagonal: Any, score: Any, noise: Any, *pattern: Any) -> Any:
        return sparse.noise_to_field(diagonal, score, np.ascontiguousarray(noise), sparse.Pattern(*pattern))

    return run


@numba_funcify.register(NoiseToFieldVJP)
def compile_noise_to_field_vjp(op: Op, **_: Any) -> Any:
    @numba.njit
    def run(slopes: Any, of_jacobian: Any, noise: Any, factor: Any, kept: Any, *pattern: Any) -> Any:
        slopes, noise = np.ascontiguousarray(slopes), np.ascontiguousarray(noise)
        return sparse.noise_to_field_vjp(slopes, of_jacobian, noise, factor, kept, sparse.Pattern(*pattern))

    return run


class KernelAddress(Op):
    """Looks the kernel up as the graph runs, since an address means nothing in another process."""

    __props__ = ("likelihood",)

    def __init__(self, likelihood: Likelihood) -> None:
        self.likelihood = likelihood

    def make_node(self, *_: Any) -> Apply:
        return Apply(self, [], [pt.lvector()])

    def perform(self, node: Apply, inputs: Any, outputs: Any) -> None:
        outputs[0][0] = np.array([likelihood_kernel(self.likelihood).address], np.int64)

    def do_constant_folding(self, *_: Any) -> bool:
        return False


@numba_funcify.register(KernelAddress)
def compile_kernel_address(op: KernelAddress, **_: Any) -> Any:
    def address() -> int:
        return likelihood_kernel(op.likelihood).address

    @numba.njit
    def run() -> Any:
        with numba.objmode(found="int64"):
            found = address()
        return np.array([found])

    return run


def log_likelihood(parameters: Values, effects: Values, data: LikelihoodData) -> Values:
    outputs: Any = LogLikelihood()(parameters, effects, *leaves(data))
    return outputs[0][0]
