"""Imports the heavy modules quickly: for a small study they take longer than its fits do."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType


def heavy_module(name: str, samples: bool) -> ModuleType:
    """The garbage collector waits meanwhile, or it would visit a million lasting objects again and again."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        if samples:
            import_module("arviz_base")  # it inspects every frame of the stack, which is slow from deep among imports
        return import_module(f"cureport.{name}")
    finally:
        if not gc.get_freeze_count():  # the next two make every object old at once, but would undo a caller's freeze
            gc.freeze()
            gc.unfreeze()
        if collecting:
            gc.enable()


@contextmanager
def deferred(name: str) -> Iterator[None]:
    """Whatever imports that module within gets a stand-in, which loads it if it is ever used."""
    stand_in = ModuleType(name)
    if sys.modules.setdefault(name, stand_in) is not stand_in:
        yield
        return
    try:
        yield
    finally:
        del sys.modules[name]
        vars(stand_in)["__getattr__"] = lambda attribute: getattr(import_module(name), attribute)
