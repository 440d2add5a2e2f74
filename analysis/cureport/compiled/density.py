"""The posterior density as the two C functions that nutpie calls.

They are compiled from the PyMC model once for all submodels with area effects, and once for all without, whatever
the data. Later runs load the machine code, and so need not even import PyMC.
"""

import ctypes
from typing import Any

import numba
import numpy as np
from filelock import FileLock
from numba import float64, int64, uint64
from numba.core.environment import Environment
from numba.extending import overload

from cureport.compiled.inputs import Coordinates, Inputs, leaves, map_leaves
from cureport.compiled.store import SelfContained, code_folder, stored
from cureport.models.rows import Floats

DOUBLES, TABLE = numba.types.CPointer(float64), numba.types.CPointer(int64)
RECOVERABLE = 3  # nutpie takes a positive status for a divergence, and carries on
FUNCTIONS: dict[bool, tuple[Any, Any]] = {}  # by whether there are area effects


def graph(position: Any, table: Any, with_areas: bool, gradient: bool) -> Any:
    """Stands for a graph until Numba compiles a caller."""


def entry_points(with_areas: bool) -> tuple[Any, Any]:
    def log_density(size: Any, position: Any, gradient: Any, value: Any, table: Any) -> int:
        result, slopes = graph(numba.carray(position, size), numba.carray(table, (table[0], 3))[1:], with_areas, True)
        value[0] = result.item()
        finite = np.isfinite(value[0])
        for i in range(len(slopes)):
            gradient[i] = slopes[i]
            finite &= np.isfinite(slopes[i])
        return 0 if finite else RECOVERABLE

    def values(size: Any, _: Any, position: Any, result: Any, table: Any) -> int:
        (found,) = graph(numba.carray(position, size), numba.carray(table, (table[0], 3))[1:], with_areas, False)
        for i in range(len(found)):
            result[i] = found[i]
        return 0

    for function in (log_density, values):  # files and locks go by name, so two processes can compile one kind each
        function.__qualname__ = stored_name(function.__name__, with_areas)
    return log_density, values


def stored_name(function: str, with_areas: bool) -> str:
    return f"{function}_{'with' if with_areas else 'without'}_areas"


def is_compiled(with_areas: bool) -> bool:
    return any(code_folder().glob(f"*/*.{stored_name('values', with_areas)}-*.nbi"))


def emptied(array: Any) -> Any:
    return array[:0].copy()


def c_functions(inputs: Inputs, coordinates: Coordinates) -> tuple[Any, Any]:
    """The arrays serve as examples of their types, if nothing is compiled yet."""

    def built(position: Any, table: Any, with_areas: Any, gradient: Any) -> Any:
        from cureport.compiled.graph import numba_function

        return numba_function(example_inputs, example_coordinates, with_areas.literal_value, gradient.literal_value)

    with_areas = bool(len(coordinates.score))
    with stored():
        if not FUNCTIONS:
            # Emptied, since Numba keeps them for as long as the process lives.
            example_inputs, example_coordinates = (map_leaves(emptied, tree) for tree in (inputs, coordinates))
            overload(graph, prefer_literal=True, strict=False)(built)
        if with_areas not in FUNCTIONS:
            log_density, values = entry_points(with_areas)
            FUNCTIONS[with_areas] = (
                load(log_density, int64(uint64, DOUBLES, DOUBLES, DOUBLES, TABLE)),
                load(values, int64(uint64, uint64, DOUBLES, DOUBLES, TABLE)),
            )
    return FUNCTIONS[with_areas]


class WithoutPyMC(SelfContained):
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
    # A second process waits, and then loads the first's work.
    with FileLock(code_folder() / f"{function.__qualname__}.lock"):
        return numba.cfunc(signature, cache=True, error_model="numpy", pipeline_class=WithoutPyMC)(function)


class Density:
    """One submodel's posterior, in given coordinates."""

    def __init__(self, inputs: Inputs, coordinates: Coordinates) -> None:
        self.inputs, self.coordinates = (map_leaves(np.ascontiguousarray, tree) for tree in (inputs, coordinates))
        self.values_size = len(coordinates.centre) + len(coordinates.score)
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
