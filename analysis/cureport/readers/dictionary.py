"""The .dic file that SEER*Stat writes beside an export."""

import configparser
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from cureport.errors import InputError
from cureport.readers import files
from cureport.readers.log import Log

DATA_SUFFIXES = (".txt", ".csv", ".tsv", ".gz", ".txt.gz", ".csv.gz")


@dataclass(frozen=True)
class Dictionary:
    name: str
    session: str
    database: str
    exported_as: str  # without its folder, which often holds a user's name
    columns: tuple[str, ...]
    unformatted: frozenset[str]  # columns that hold SEER*Stat's internal codes

    def require_case_listing(self) -> None:
        if self.session.lower() != "case listing":
            raise InputError(
                f'{self.name} describes a summary table from a SEER*Stat "{self.session}" session, not patients. '
                "Export the matrix of a Case Listing session."
            )


def is_dictionary(path: Path) -> bool:
    return path.suffix.lower() == ".dic"


def read_dictionary(path: Path) -> Dictionary:
    parser = configparser.ConfigParser(delimiters=("=",), interpolation=None, strict=False, allow_no_value=True)
    try:
        parser.read_string("\n".join(map(str.strip, files.utf8(path, None, Log(path.name)).decode().splitlines())))
    except configparser.Error:
        parser.clear()
    sections = {name.lower(): dict(section) for name, section in parser.items()}
    if not (session := sections.get("session options", {}).get("type")):
        raise InputError(f"{path.name} is not a SEER*Stat dictionary. Export it again, or give the data file alone.")
    system, variables = sections.get("system", {}), sections.get("variables", {})
    names = {
        int(match[1]): name for entry, name in variables.items() if (match := re.fullmatch(r"var(\d+)name", entry))
    }
    return Dictionary(
        name=path.name,
        session=session,
        database=(system.get("database name") or "").partition(" - Linked To")[0],
        exported_as=PureWindowsPath(system.get("output filename") or "").name,
        columns=tuple(names[n] or "" for n in sorted(names)),
        unformatted=frozenset(names[n] for n in names if variables.get(f"var{n}displaytype") == "Unformatted"),
    )


def beside(path: Path, names: list[str]) -> Path | None:
    """The first of these files that is in the same folder, in any letter case."""
    present = {other.name.lower(): other for other in path.parent.iterdir()}
    return next((present[name.lower()] for name in names if name.lower() in present), None)


def dictionary_of(path: Path) -> Dictionary | None:
    """The dictionary of the same name, or else one that was written for a file of this name."""
    if found := beside(path, [f"{path.stem}.dic", f"{Path(path.stem).stem}.dic"]):
        return read_dictionary(found)
    for other in sorted(filter(is_dictionary, path.parent.iterdir())):
        with suppress(InputError):
            if (dictionary := read_dictionary(other)).exported_as == path.name:
                return dictionary
    return None


def data_of(path: Path) -> Path:
    """The export that a dictionary describes."""
    dictionary = read_dictionary(path)
    dictionary.require_case_listing()
    if found := beside(path, [*(path.stem + suffix for suffix in DATA_SUFFIXES), dictionary.exported_as]):
        return found
    raise InputError(
        f"{path.name} describes a SEER*Stat case listing of {len(dictionary.columns)} columns, but its data are not "
        f"beside it. Put the export there as {path.stem}.txt, or give the data file itself."
    )
