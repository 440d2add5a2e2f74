"""Figures' files, drawn once for each content and kept in the cache."""

import hashlib
import json
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from cureport.places import cache_folder
from cureport.report.exhibits import Figure

type Run = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]

EXTENSIONS = ("svg", "png")
CANVAS = "cureport.report.plots.canvas"
KEPT_SECONDS = 30 * 24 * 3600


def write_figures(figures: Sequence[Figure], synthetic: bool, folder: Path, run: Run = map) -> None:
    store = cache_folder("figures")
    keys = [fingerprint(figure, synthetic) for figure in figures]
    missing = {
        key: (figure.plot, figure.data, synthetic)
        for key, figure in zip(keys, figures, strict=True)
        if not all((store / f"{key}.{extension}").exists() for extension in EXTENSIONS)
    }
    for key, files in zip(missing, run(draw, list(missing.values())), strict=True):
        for extension, content in files.items():
            # Another build may be reading the cache, so a file appears whole or not at all.
            with tempfile.NamedTemporaryFile(dir=store, delete=False) as partial:
                partial.write(content)
            Path(partial.name).replace(store / f"{key}.{extension}")
    folder.mkdir(parents=True, exist_ok=True)
    for key, figure in zip(keys, figures, strict=True):
        for extension in EXTENSIONS:
            (store / f"{key}.{extension}").touch()
            shutil.copyfile(store / f"{key}.{extension}", folder / f"{figure.name}.{extension}")
    if missing:
        forget_unused(store)


def draw(job: tuple[str, dict[str, Any], bool]) -> dict[str, bytes]:
    """Runs in a worker, which alone imports matplotlib."""
    from cureport.report.plots.canvas import files

    plot, data, synthetic = job
    return files(lambda: resolve_name(plot)(**data), synthetic)


def fingerprint(figure: Figure, synthetic: bool) -> str:
    content = [figure.plot, figure.data, synthetic, code_of(figure.plot.partition(":")[0]), code_of(CANVAS)]
    return hashlib.sha256(json.dumps(content, default=array_digest).encode()).hexdigest()


def array_digest(values: Any) -> list[object]:
    array = np.ascontiguousarray(values)
    if array.dtype.hasobject:  # its bytes are addresses, which say nothing of its content
        return array.tolist()
    return [array.dtype.str, array.shape, hashlib.sha256(array.tobytes()).hexdigest()]


@cache
def code_of(module: str) -> str:
    """What draws a figure, read without importing it."""
    spec = find_spec(module)
    assert spec and spec.origin, module
    return version("matplotlib") + hashlib.sha256(Path(spec.origin).read_bytes()).hexdigest()


def forget_unused(store: Path) -> None:
    for path in store.iterdir():
        try:
            if path.stat().st_mtime < time.time() - KEPT_SECONDS:
                path.unlink()
        except OSError:  # another build moved or removed it first
            continue
