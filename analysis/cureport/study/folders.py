"""A folder of data files stands for the files in it."""

import re
from collections.abc import Iterable
from pathlib import Path

from cureport.errors import InputError

# What lies beside data and holds none. Anything else is read, so that no records are passed over in silence.
NOT_DATA = re.compile(
    r"[.~].*|(readme|licen[cs]e|manifest)(\..*)?|thumbs\.db|desktop\.ini|.*\.(dic|toml|md|pdf|docx?|html|sas|do|r|py|log)",
    re.IGNORECASE,
)


def unfolded(paths: Iterable[Path]) -> tuple[Path, ...]:
    return tuple(file for path in paths for file in (files_in(path) if path.is_dir() else [path]))


def files_in(folder: Path) -> list[Path]:
    entries = sorted(path for path in folder.iterdir() if not NOT_DATA.fullmatch(path.name))
    if inner := [path for path in entries if path.is_dir() and not (path / "manifest.json").exists()]:
        raise InputError(
            f'The data folder "{folder.name}" holds the folder "{inner[0].name}", whose files would not be read. List '
            "the files or folders to read, as path under [data]."
        )
    if not (files := [path for path in entries if not path.is_dir()]):
        raise InputError(f'The folder "{folder.name}" holds no data files. Check its path.')
    return files
