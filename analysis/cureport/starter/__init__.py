"""`cureport init`: a first study file, written from a data file's columns."""

import tomllib
from pathlib import Path

from cureport.errors import InputError
from cureport.pipeline import check
from cureport.readers.formats import data_files, open_file
from cureport.readers.log import Log
from cureport.readers.sheet import Sheet
from cureport.starter.draft import Asker, Draft, Question
from cureport.starter.registries import draft_registry
from cureport.starter.tables import choose_sheet, draft_table
from cureport.study import study_from
from cureport.study.folders import unfolded
from cureport.study.schema import Data

__all__ = ["Question", "write_study"]


def write_study(data_path: Path, output_path: Path, asker: Asker | None = None) -> Draft:
    """Writes a study of this file or folder. What `asker` does not answer is marked. Nothing is overwritten."""
    if output_path.exists():
        raise InputError(f"{output_path} exists already. Remove it, or write the study under another name.")
    data_path, folder = data_path.absolute(), output_path.absolute().parent
    paths = data_files(unfolded([data_path]))
    draft, log = Draft(data_path if data_path.is_dir() else paths[0], asker), Log(paths[0].name)
    content = open_file(paths[0], Data(sheet=choose_sheet(draft, paths[0])), (), (), log)
    if isinstance(content, Sheet):
        draft_table(draft, content, log)
    else:
        draft_registry(draft, paths)
    if not draft.gaps:
        try:
            check(study_from(tomllib.loads(draft.text(folder)), folder))
        except InputError as error:
            draft.leave(*str(error).splitlines())
    try:
        with output_path.open("x", encoding="utf-8") as file:
            file.write(draft.text(folder))
    except OSError as error:
        raise InputError(f"Cannot write {output_path}: {error.strerror}. Choose another place.") from None
    return draft
