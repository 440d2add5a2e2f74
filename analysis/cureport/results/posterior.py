"""Posterior draws in the layout that ArviZ expects. They are parameters only, with nothing for any one patient."""

from __future__ import annotations

import io
import re
import unicodedata
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cureport.results.disclosure import Published
from cureport.results.model_results import Draws

if TYPE_CHECKING:
    import xarray as xr

type Variables = dict[str, tuple[tuple[str, ...], np.ndarray]]  # dimensions and values, by name

DEVICES = re.compile(r"con|prn|aux|nul|(com|lpt)\d")  # no file can have these names on Windows


def layout(draws: Draws) -> dict[str, Variables]:
    """A part's terms are one variable, such as `survival`, and its area effects another, `survival_area`."""
    sample = ("chain", "draw")
    axes: Variables = {name: ((name,), np.arange(n)) for name, n in zip(sample, draws.diverging.shape, strict=True)}
    posterior = dict(axes)
    for part in draws.terms.part.unique():
        its, dimension = (draws.terms.part == part).to_numpy(), f"{part}_term"
        posterior[dimension] = ((dimension,), draws.terms.term.to_numpy(object)[its])
        posterior[part] = ((*sample, dimension), draws.values[..., its])
    if draws.areas and draws.area_effects:
        posterior["area"] = (("area",), np.array(draws.areas, object))
        posterior |= {f"{part}_area": ((*sample, "area"), values) for part, values in draws.area_effects.items()}
    return {"posterior": posterior, "sample_stats": axes | {"diverging": (sample, draws.diverging)}}


def as_datatree(draws: Draws) -> xr.DataTree:
    import xarray as xr

    tree = xr.DataTree.from_dict({group: xr.Dataset(variables) for group, variables in layout(draws).items()})
    tree.attrs.update(model=draws.model, stratum=draws.stratum)
    return tree


def write_draws(published: Published, folder: Path) -> None:
    """Writes one netCDF file for each model and stratum into `folder`.

    xarray's writer imports Dask where that is installed, which adds a sixth to a small build, so this uses h5netcdf.
    """
    import h5netcdf
    import h5py

    taken: set[str] = set()
    for draws in published.draws:
        folder.mkdir(parents=True, exist_ok=True)
        # Through memory, since HDF5 meets a full disk with errors of its own, and again as the process ends.
        with h5netcdf.File(buffer := io.BytesIO(), "w") as file:
            file.attrs.update(model=draws.model, stratum=draws.stratum)
            for name, variables in layout(draws).items():
                group = file.create_group(name)
                group.dimensions = {key: len(values) for key, (axes, values) in variables.items() if axes == (key,)}
                for key, (axes, values) in variables.items():
                    if values.dtype == bool:  # netCDF has no such type: this is how xarray stores it
                        group.create_variable(key, axes, data=values.astype(np.int8)).attrs["dtype"] = "bool"
                    else:
                        kind = h5py.string_dtype() if values.dtype == object else values.dtype
                        group.create_variable(key, axes, kind, data=values)
        (folder / f"{file_stem(draws, taken)}.nc").write_bytes(buffer.getvalue())


def file_stem(draws: Draws, taken: set[str]) -> str:
    """A name that any system accepts. It is added to `taken`."""
    words = draws.model if draws.stratum == "all" else f"{draws.stratum[:50]} {draws.model}"
    plain = unicodedata.normalize("NFKD", words).encode("ascii", "ignore").decode("ascii").lower()
    stem = "-".join(re.findall(r"[a-z0-9]+", plain))[:80] or "model"
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    taken.add(name := next(name for name in names if name not in taken and not DEVICES.fullmatch(name)))
    return name
