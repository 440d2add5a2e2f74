"""The posterior density as the two C functions that nutpie calls.

They are compiled from the PyMC model once, for all halves and all data. Later runs load the machine code, and so need
not even import PyMC.
"""

import ctypes
from typing import Any

import numba
import numpy as np
from filelock import FileLock
from numba import float64, int64, uint64
from numba.core.compiler import Compiler
from numba.core.environment import Environment
from numba.extending import overload

from cureport.compiled.inputs import Coordinates, Inputs, leaves, map_leaves
from cureport.compiled.store import code_folder, stored
from cureport.models.rows import Floats

DOUBLES, TABLE = numba.types.CPointer(float64), numba.types.CPointer(int64)
RECOVERABLE = 3  # nutpie takes a positive status for a divergence, and carries on
FUNCTIONS: list[Any] = []


def graph_gradient(position: Any, table: Any) -> Any:
    """Stands for the graph until Numba compiles a caller."""


def graph_values(position: Any, table: Any) -> Any:
    """Stands for the graph until Numba compiles a caller."""


def log_density_entry(size: Any, position: Any, gradient: Any, value: Any, table: Any) -> int:
    result, slopes = graph_gradient(numba.carray(position, size), numba.carray(table, (table[0], 3))[1:])
    value[0] = result.item()
    finite = np.isfinite(value[0])
    for i in range(len(slopes)):
        gradient[i] = slopes[i]
        finite &= np.isfinite(slopes[i])
    return 0 if finite else RECOVERABLE


def values_entry(size: Any, _: Any, position: Any, result: Any, table: Any) -> int:
    (values,) = graph_values(numba.carray(position, size), numba.carray(table, (table[0], 3))[1:])
    for i in range(len(values)):
        result[i] = values[i]
    return 0


def c_functions(inputs: Inputs, coordinates: Coordinates) -> list[Any]:
    """The arguments serve only as examples of the arrays' types, and only if nothing is compiled yet."""

    def built(gradient: bool) -> Any:
        from cureport.compiled.graph import numba_function

        return numba_function(inputs, coordinates, gradient)

    with stored():
        if not FUNCTIONS:
            overload(graph_gradient)(lambda position, table: built(gradient=True))
            overload(graph_values)(lambda position, table: built(gradient=False))
            log_density = load(log_density_entry, int64(uint64, DOUBLES, DOUBLES, DOUBLES, TABLE))
            FUNCTIONS[:] = log_density, load(values_entry, int64(uint64, uint64, DOUBLES, DOUBLES, TABLE))
    return FUNCTIONS


def is_compiled() -> bool:
    return any(code_folder().glob(f"*/*{values_entry.__name__}*.nbi"))


class WithoutPyMC(Compiler):
    """Numba stores the module of every function that the graph calls, and imports them all to load it. The machine
    code needs none of them, and PyMC and PyTensor take a second to import.
    """

    def compile_extra(self, function: Any) -> Any:
        result = super().compile_extra(function)
        for name, environment in list(Environment._memo.items()):
            if environment.globals.get("__name__", "").startswith(("pytensor", "cureport.compiled.operations")):
                del Environment._memo[name]
        return result


def load(function: Any, signature: Any) -> Any:
    with FileLock(
        code_folder() / f"{function.__name__}.lock"
    ):  # a second process waits, and then loads the first's work
        return numba.cfunc(signature, cache=True, error_model="numpy", pipeline_class=WithoutPyMC)(function)


class Density:
    """One half's posterior, in given coordinates."""

    def __init__(self, inputs: Inputs, coordinates: Coordinates) -> None:
        self.inputs, self.coordinates = (map_leaves(np.ascontiguousarray, tree) for tree in (inputs, coordinates))
        self.values_size = len(coordinates.centre) + len(coordinates.pull)
        self.size = self.values_size + len(inputs.areas.spatial.place)
        arrays = leaves((self.inputs, self.coordinates))
        rows = [(array.ctypes.data, array.shape[0], array.shape[-1]) for array in arrays]
        self.table = np.array([(len(rows) + 1, 0, 0), *rows], np.int64)
        self.log_density_function, self.values_function = c_functions(self.inputs, self.coordinates)
        self.table_pointer = self.table.ctypes.data_as(ctypes.POINTER(ctypes.c_int64))

    def __call__(self, position: Floats) -> tuple[float, Floats]:
        """The log density, up to a constant, and its gradient."""
        value, gradient = np.empty(1), np.empty(self.size)
        arrays = (np.array(position, float), gradient, value)
        failed = self.log_density_function.ctypes(self.size, *map(np.ctypeslib.as_ctypes, arrays), self.table_pointer)
        return (-np.inf, np.zeros(self.size)) if failed else (value[0], gradient)

    def values(self, position: Floats) -> Floats:
        """The model's parameters, followed by its effects."""
        values = np.empty(self.values_size)
        arrays = map(np.ctypeslib.as_ctypes, (np.array(position, float), values))
        self.values_function.ctypes(self.size, self.values_size, *arrays, self.table_pointer)
        return values
