"""Figures, templates and Quarto. This stage sees protected results only."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from cureport.report.document import Document

if TYPE_CHECKING:
    from cureport.report.drawing import Run
    from cureport.study.schema import Study

__all__ = ["Document", "check", "render"]


def render(document: Document, folder: Path, formats: Collection[str], run: Run = map) -> None:
    """Write figures/, source/ and report.* into `folder`. `run` maps a function over jobs, in order."""
    from cureport.report import contents, manuscript, project

    kind, values = ("annual", contents.annual) if document.study.strata else ("paper", contents.paper)
    text = manuscript.compose(kind, values(document), document.study.report.templates)
    project.publish(contents.front_of(document), text, folder, formats, run)


def check(study: Study, formats: Collection[str]) -> None:
    """Find what would stop the report, before any time is spent on fitting."""
    from cureport.report import contents, manuscript, markup, project, quarto

    markup.translate("".join(contents.own_sections(study).values()))
    if study.report.templates:
        manuscript.environment(study.report.templates)
    if study.report.logo:
        project.read_logo(study.report.logo)
    if formats:
        quarto.find()
