"""Where compiled code is kept. Its folder is named after everything that the code is made from."""

import hashlib
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numba
import numba.extending

from cureport.places import PACKAGE, cache_folder

# Sums may be reordered, so that they use vector instructions. Infinities and NaNs keep their meaning.
REORDER = {"reassoc", "contract", "nsz"}
ONE_THREAD = threading.RLock()  # a Dask worker may run several tasks at once


@cache
def code_folder() -> Path:
    # Numba notices a change to a function's own file, but not to the files that it calls or is generated from.
    digest = hashlib.sha256(repr([sys.version, *map(version, ("numba", "pymc", "pytensor"))]).encode())
    for path in sorted([*PACKAGE.glob("compiled/*.py"), *PACKAGE.glob("models/*.py")]):
        digest.update(path.read_bytes())
    folder = cache_folder("compiled") / digest.hexdigest()[:12]
    folder.mkdir(exist_ok=True)
    return folder


@contextmanager
def stored() -> Iterator[None]:
    """Functions defined within, with `cache=True`, go to our folder and not beside a source that may be read-only."""
    config: Any = numba.config
    with ONE_THREAD:
        before, config.CACHE_DIR = config.CACHE_DIR, str(code_folder())
        try:
            yield
        finally:
            config.CACHE_DIR = before


# Numba's own type hints cannot describe a function that writes LLVM code.
intrinsic: Any = numba.extending.intrinsic


def compiled(function: Callable[..., Any]) -> Any:
    with stored():
        return numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=REORDER)(function)
