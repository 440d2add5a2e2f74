"""The data frames in R's .rds and .rda files. Nothing in them is evaluated."""

import bz2
import io
import lzma
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cureport.readers import files, limits

SUFFIXES = (".rds", ".rda", ".rdata")
PACKED: dict[bytes, Any] = {b"BZh": bz2.open, b"\xfd7z": lzma.open}
MARKS = (b"RDX", b"RDA", b"RDB", b"X\n", b"A\n", b"A\r", b"B\n")


@dataclass(frozen=True)
class Labelled:
    """A column that came from Stata or SPSS through the package haven."""

    codes: Any
    labels: dict[float, str]


@dataclass(frozen=True)
class Frame:
    table: pd.DataFrame
    labels: dict[str, dict[float, str]]


def read_frames(path: Path) -> dict[str, Frame]:
    """By name: those that are saved in the file, or in a list in it."""
    import rdata

    content = files.contents(path)
    if unpack := PACKED.get(content[:3]):
        content = unpack(io.BytesIO(content)).read(limits.R_BYTES + 1)
    files.check_size(path.name, len(content), limits.R_BYTES)
    if not content.startswith(MARKS):
        raise ValueError("R did not write it")
    classes: dict[str | bytes, Any] = {"data.frame": frame, "factor": factor, "haven_labelled": labelled, "Surv": surv}
    classes |= {"Date": lambda days, _: moments(days, "D"), "POSIXct": local_time}
    with warnings.catch_warnings(action="ignore"):  # of each class that is read as its plain values
        saved = rdata.conversion.convert(rdata.parser.parse_data(content), classes, default_encoding="utf-8")
    return dict(frames_in(saved, path.stem))


def frames_in(saved: Any, name: str) -> Iterator[tuple[str, Frame]]:
    if isinstance(saved, Frame):
        yield name, saved
    elif isinstance(saved, dict):
        for inner, each in saved.items():
            yield from frames_in(each, str(inner))


def frame(columns: Mapping[str, Any], _: Mapping[str, Any]) -> Frame:
    """Lists and matrices are no variables. A Surv column gives one for each of its own."""
    flat: dict[str, pd.Series] = {}
    labels = {}
    for name, column in columns.items():
        if isinstance(column, Labelled):
            column, labels[str(name)] = column.codes, column.labels
        if isinstance(column, pd.DataFrame):
            flat |= {f"{name}.{part}": values for part, values in column.items()}
        elif getattr(column, "ndim", 0) == 1:
            flat[str(name)] = pd.Series(column)
    return Frame(pd.DataFrame(flat), labels)


def factor(codes: Any, attributes: Mapping[str, Any]) -> pd.Categorical:
    levels = np.array([None, *attributes["levels"]], object)
    return pd.Categorical(levels[np.ma.filled(np.ma.asarray(codes), 0)], pd.Index(levels, dtype="str").dropna())


def labelled(codes: Any, attributes: Mapping[str, Any]) -> Labelled:
    labels: Any = attributes.get("labels", [])  # a named vector
    names = labels.coords[labels.dims[0]].values.tolist() if hasattr(labels, "coords") else []
    return Labelled(codes, dict(zip(np.ravel(labels).tolist(), names, strict=False)))


def surv(matrix: Any, _: Mapping[str, Any]) -> pd.DataFrame:
    return matrix.to_pandas().reset_index(drop=True)


def moments(numbers: Any, unit: str) -> pd.Series:
    seconds = pd.Series(numbers).astype(float) * pd.Timedelta(1, unit).total_seconds()
    return pd.Series(seconds.where(np.isfinite(seconds)).round().to_numpy().astype("datetime64[s]"))


def local_time(seconds: Any, attributes: Mapping[str, Any]) -> pd.Series:
    return moments(seconds, "s").dt.tz_localize("UTC").dt.tz_convert(str(attributes.get("tzone", [""])[0]) or "UTC")
