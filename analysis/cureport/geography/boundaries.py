"""The user's own boundaries, in any format that geopandas reads."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import geopandas as gpd
import numpy as np
import pyogrio
import shapely
from numpy.typing import NDArray
from pyogrio.errors import DataLayerError, DataSourceError

from cureport.errors import InputError, suggestion
from cureport.geography.atlas import MAX_AREAS, Atlas, area_key, distinct_pairs, natural_order
from cureport.readers.files import opening
from cureport.study.schema import as_text
from cureport.study.terms import folded

POINTERS = (b"<ogrvrtdatasource", b"<ogrwfsdatasource", b"gdal_streamed_alg")


def read_boundaries(path: Path, id_column: str, name_column: str | None) -> Atlas:
    frame = read_features(path)
    ids, names = (column(frame, name, path) for name in (id_column, name_column or id_column))
    rows: dict[str, list[int]] = {}  # several features with one id are one area
    for row in sorted(range(len(ids)), key=lambda row: natural_order(ids[row])):
        rows.setdefault(area_key(ids[row]), []).append(row)
    if len(rows) > MAX_AREAS:
        raise InputError(f"{path.name} has {len(rows):,} areas, and the limit is {MAX_AREAS:,}. Use larger areas.")
    pieces = shapely.make_valid(shapely.force_2d(frame.geometry.to_numpy()), method="structure", keep_collapsed=False)
    shapes = np.array([shapely.union_all(pieces[members]) for members in rows.values()])
    firsts = [members[0] for members in rows.values()]
    if flat := [ids[first] for first, area in zip(firsts, shapely.area(shapes), strict=True) if not area > 0]:
        raise InputError(f'The area "{flat[0]}" in {path.name} has no polygon. Give boundaries, not points or lines.')
    return Atlas(
        tuple(ids[first] for first in firsts),
        tuple(names[first] for first in firsts),
        touching(shapes),
        for_drawing(gpd.GeoSeries(shapes, crs=frame.crs)),
        f"Boundaries from {path.name}",
        features=tuple(ids),
    )


@contextmanager
def offline() -> Iterator[None]:
    """GDAL has no switch for the network, but a proxy that cannot exist fails each request before it is made."""
    before = {option: pyogrio.get_gdal_config_option(option) for option in ("GDAL_HTTP_PROXY", "GDAL_HTTPS_PROXY")}
    pyogrio.set_gdal_config_options(dict.fromkeys(before, "offline://"))
    try:
        yield
    finally:
        pyogrio.set_gdal_config_options(before)


def openings(path: Path) -> Iterator[bytes]:
    """Of a file and, since GDAL looks inside a ZIP, of its members."""
    if path.is_file():
        yield opening(path)
    if zipfile.is_zipfile(path):
        try:
            with zipfile.ZipFile(path) as archive:
                for member in archive.infolist():
                    with archive.open(member) as file:
                        yield file.read(4096)
        except (zipfile.BadZipFile, zlib.error, RuntimeError):
            raise InputError(f"{path.name} is damaged or encrypted. Unpack it, and name the file inside.") from None


def read_features(path: Path) -> gpd.GeoDataFrame:
    # A study file may be a stranger's, and GDAL follows what a file points to.
    if any(mark in start.lower() for start in openings(path) for mark in POINTERS):
        raise InputError(f"{path.name} only points to other data. Save the boundaries themselves, say as GeoJSON.")
    if not path.exists():
        raise InputError(f'The boundaries "{path}" cannot be found. Check their path under [geography].')
    try:
        with offline():
            frame = gpd.read_parquet(path) if path.suffix == ".parquet" else gpd.read_file(path, on_invalid="fix")
    except (DataSourceError, DataLayerError, ValueError) as error:
        raise InputError(f"{path.name} cannot be read as boundaries: {error}") from None
    if not isinstance(frame, gpd.GeoDataFrame) or frame.empty:
        raise InputError(f"{path.name} holds no shapes. Give GeoJSON, a shapefile or a GeoPackage.")
    return frame


def column(frame: gpd.GeoDataFrame, name: str, path: Path) -> list[str]:
    columns = {folded(column): column for column in frame.columns if column != frame.geometry.name}
    if folded(name) not in columns:
        raise InputError(f'{path.name} has no column "{name}". {suggestion(name, columns.values())}')
    values = frame[columns[folded(name)]]
    if values.isna().any():
        raise InputError(f'Feature {values.isna().argmax() + 1} of {path.name} has no "{name}". Give every area one.')
    return [str(as_text(value)).strip() for value in values.tolist()]


def touching(shapes: NDArray[np.object_]) -> NDArray[np.int64]:
    """Queen contiguity: neighbours share at least a point."""
    return distinct_pairs(shapely.STRtree(shapes).query(shapes, predicate="intersects").T)


def for_drawing(shapes: gpd.GeoSeries) -> NDArray[np.object_]:
    """Longitudes and latitudes go to an equal-area projection. Other coordinates are drawn as they are."""
    west, south, east, north = shapes.total_bounds
    # GeoJSON claims to be in degrees even when it is not.
    if shapes.crs and shapes.crs.is_geographic and max(-west, east) <= 360 and max(-south, north) <= 90:
        longitudes = np.radians(shapely.get_coordinates(shapes.to_numpy())[:, 0])
        middle = np.degrees(np.angle(np.exp(1j * longitudes).mean()))  # right across the date line too
        shapes = shapes.to_crs(f"+proj=laea +lon_0={middle} +lat_0={(south + north) / 2} +ellps=WGS84")
        west, south, east, north = shapes.total_bounds
    return shapely.simplify(shapes.to_numpy(), max(east - west, north - south) / 4000)
