"""Finished work, kept under a digest of everything that it was made from."""

import dataclasses
import hashlib
import pickle
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cureport.places import PACKAGE, cache_folder
from cureport.storage import read_sealed, write_sealed

LIBRARIES = ("arviz-stats", "numba", "numpy", "nutpie", "pandas", "pymc", "pytensor", "scipy")


@cache
def software_digest() -> bytes:
    digest = hashlib.sha256(repr([version(name) for name in LIBRARIES]).encode())
    for name in sorted(path.relative_to(PACKAGE).as_posix() for path in PACKAGE.rglob("*.py")):
        if not name.startswith(("bundled/", "report/", "archive/")):  # these cannot change a fit
            digest.update((PACKAGE / name).read_bytes())
    return digest.digest()


def pieces(value: Any) -> Iterator[bytes]:
    """Bytes that differ whenever the content does. A pickle would also depend on which objects are shared."""
    if isinstance(value, pd.Categorical):
        value = (list(value.categories), value.codes)
    elif isinstance(value, pd.DataFrame):
        value = {
            name: column.array if column.dtype == "category" else column.to_numpy() for name, column in value.items()
        }
    elif dataclasses.is_dataclass(value):
        value = (type(value).__name__, [getattr(value, field.name) for field in dataclasses.fields(value)])
    if isinstance(value, np.ndarray) and value.dtype != object:
        yield f"{value.dtype}{value.shape}".encode() + value.tobytes()
    elif isinstance(value, tuple | list | dict | np.ndarray):
        yield f"[{len(value)}".encode()
        for item in value.items() if isinstance(value, dict) else value:
            yield from pieces(item)
    else:
        yield f"{value!r},".encode()


def key_of(*content: Any) -> str:
    digest = hashlib.sha256(software_digest())
    for piece in pieces(content):
        digest.update(piece)
    return digest.hexdigest()[:32]


@dataclasses.dataclass(frozen=True)
class Cache:
    """What is put here must hold nothing about any one patient."""

    reuse: bool = True

    def path(self, key: str) -> Path:
        return cache_folder("fits") / f"{key}.pickle"

    def get(self, key: str) -> Any:
        content = read_sealed(self.path(key)) if self.reuse else None
        return pickle.loads(content) if content else None

    def put(self, key: str, value: Any) -> None:
        write_sealed(self.path(key), pickle.dumps(value))
