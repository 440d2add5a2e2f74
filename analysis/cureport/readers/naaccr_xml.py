"""NAACCR XML, streamed a patient at a time into one row for each tumour."""

from collections.abc import Collection, Iterator, Sequence
from itertools import batched
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from cureport.errors import InputError
from cureport.readers import files, limits
from cureport.readers.log import Log
from cureport.readers.sheet import Sheet, key
from cureport.readers.text import TEXT, as_text

PARSER = {
    "resolve_entities": False,
    "load_dtd": False,
    "no_network": True,
    "remove_comments": True,
    "remove_blank_text": True,
    "remove_pis": True,
}
PATIENT = "Patient element"  # its place in the file, since an id may be absent or shared


def is_xml(opening: bytes) -> bool:
    return opening.startswith((b"<?xml", b"<!")) or (opening.startswith(b"<") and b"NaaccrData" in opening)


def open_xml(path: Path, items: Collection[str], log: Log) -> Sheet:
    """A sheet with a column for each of these items, whether or not any tumour has it."""
    files.check_size(path.name, path.stat().st_size, limits.XML_BYTES)
    log.unit = "tumour"
    header = (*{key(item): item for item in items}.values(), PATIENT)
    schema = pa.schema([*((item, TEXT) for item in header[:-1]), (PATIENT, pa.int32())])

    def load(wanted: Sequence[int]) -> pd.DataFrame:
        batches = [
            pa.RecordBatch.from_pylist(list(rows), schema) for rows in batched(tumours(path, header[:-1]), 20_000)
        ]
        if not batches:
            raise InputError(f"{path.name} is NAACCR XML, but holds no tumours. Export the data again.")
        table = pa.Table.from_batches(batches)
        columns = {i: table[i].to_pandas() for i in wanted}
        frame = pd.DataFrame({i: column if header[i] == PATIENT else as_text(column) for i, column in columns.items()})
        return frame.set_axis(range(1, len(frame) + 1))

    return Sheet("XML", header, load)


class Wanted(dict[str | None, str | None]):
    """For each naaccrId met, the spelling under which it was asked for, if it was."""

    def __init__(self, items: Collection[str]) -> None:
        self.spelling = {key(item): item for item in items}

    def __missing__(self, naaccr_id: str | None) -> str | None:
        return self.setdefault(naaccr_id, self.spelling.get(key(naaccr_id or "")))


def tumours(path: Path, items: Collection[str]) -> Iterator[dict[str, Any]]:
    """Each tumour's items, with its patient's and the file's."""
    from lxml import etree

    wanted = Wanted(items)

    def read(element: Any) -> dict[str, Any]:
        return {name: child.text for child in element.iterchildren(item) if (name := wanted[child.get("naaccrId")])}

    try:
        with files.opened(path) as file:
            namespace = root_namespace(next(etree.iterparse(file, ("start",), **PARSER))[1], path)
            item, patient, tumour = (namespace + tag for tag in ("Item", "Patient", "Tumor"))
            file.seek(0)
            shared: dict[str, Any] = {}
            for number, (_, element) in enumerate(etree.iterparse(file, tag=patient, **PARSER)):
                if number == 0:
                    shared = read(element.getparent())
                elif number == limits.RECORDS:
                    raise InputError(f"{path.name} is over the limit of {limits.RECORDS:,} patients. Export fewer.")
                person = shared | read(element) | {PATIENT: number}
                yield from (person | read(child) for child in element.iterchildren(tumour))
                element.clear()
                while element.getprevious() is not None:
                    del element.getparent()[0]
    except etree.XMLSyntaxError as error:
        raise InputError(
            f"{path.name}, line {error.lineno}: the XML is truncated or malformed ({error.msg}). Export it again."
        ) from None


def root_namespace(root: Any, path: Path) -> str:
    if root.tag.rpartition("}")[2] != "NaaccrData":
        raise InputError(f"{path.name} is XML, but its root is not NaaccrData. Give NAACCR XML, or save it as CSV.")
    if root.getroottree().docinfo.doctype:
        raise InputError(
            f"{path.name} has a DOCTYPE, which NAACCR XML never needs and cureport never reads. Remove it."
        )
    return str(root.tag).removesuffix("NaaccrData")
