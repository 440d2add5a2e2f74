"""PyTensor operations that run our own compiled loops."""

from types import SimpleNamespace
from typing import Any

import numba
import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch import numba_funcify

from cureport.compiled.inputs import Evidence, leaves
from cureport.compiled.kernels import kernel
from cureport.compiled.likelihood import in_basis, product
from cureport.models.contributions import Likelihood
from cureport.models.latencies import Values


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
        parameters, effects = (np.ascontiguousarray(parameters), np.ascontiguousarray(effects))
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
