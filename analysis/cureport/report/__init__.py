"""Figures, templates and Quarto. This stage sees protected results only."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from cureport.report.document import Document

__all__ = ["Document", "render"]


def render(document: Document, folder: Path, formats: Collection[str], run: Any = map) -> None:
    """Write source/ into `folder`."""
    (folder / "source").mkdir(parents=True, exist_ok=True)
