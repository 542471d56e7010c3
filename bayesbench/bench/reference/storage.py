"""A gold standard's draws as NetCDF, in the form that `az.from_netcdf` opens."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Final

import numpy as np
import xarray as xr

from bayesbench.bench.records import FORMAT_VERSION
from bayesbench.core.files import replacing
from bayesbench.core.layout import Layout
from bayesbench.numerics import Array

SAMPLE_DIMS = ("chain", "draw")
ENGINE: Final = "h5netcdf"


def stored_name(name: str) -> str:
    """NetCDF refuses "/" in a name, and ArviZ keeps "chain" and "draw" for itself."""
    return f"{name}%" if name in SAMPLE_DIMS else re.sub("[%/]", lambda c: f"%{ord(c[0]):X}", name)


def write_draws(
    path: Path, layout: Layout, labels: Sequence[str], values: Array, stats: Mapping[str, Array]
) -> None:
    """Store (chain, draw, label) values as variables. Their unscored entries are NaN."""
    position = {label: column for column, label in enumerate(labels)}
    variables = {}
    coords = {dim: np.arange(size) for dim, size in zip(SAMPLE_DIMS, values.shape, strict=False)}
    for name, part in layout.slices.items():
        own = layout.labels[part]
        columns = np.array([position.get(label, -1) for label in own], dtype=int)
        if not (columns >= 0).any():
            continue
        if columns[0] >= 0 and (np.diff(columns) == 1).all():
            block = values[..., columns[0] : columns[-1] + 1]  # a view, since it may be huge
        else:
            block = np.where(columns >= 0, values[..., columns], np.nan)
        dims = _dims(layout, name)
        coords |= {dim: _ticks(ticks) for dim, ticks in zip(dims, layout.ticks(name), strict=True)}
        variables[stored_name(name)] = xr.Variable(
            [*SAMPLE_DIMS, *dims],
            block.reshape(*values.shape[:2], *layout.shapes[name]),
            {"labels": json.dumps(own)},
        )
    groups = {"posterior": xr.Dataset(variables, coords, {"format_version": FORMAT_VERSION})}
    if stats:
        groups["sample_stats"] = xr.Dataset(
            {name: (SAMPLE_DIMS, array) for name, array in stats.items()},
            {dim: coords[dim] for dim in SAMPLE_DIMS},
        )
    with replacing(path) as scratch:
        xr.DataTree.from_dict(groups).to_netcdf(scratch, engine=ENGINE)


def _dims(layout: Layout, name: str) -> list[str]:
    given = layout.dims.get(name, ())
    dims: list[str] = []
    for axis in range(len(layout.shapes[name])):
        dim = given[axis] if axis < len(given) else None
        usable = dim in layout.coords and stored_name(dim or "") not in dims
        dims.append(stored_name(dim if dim and usable else f"{name}_dim_{axis}"))
    return dims


def _ticks(values: Sequence[object]) -> Array:
    if all(isinstance(value, int | np.integer) and not isinstance(value, bool) for value in values):
        return np.array(values, dtype=int)
    return np.array([str(value) for value in values], dtype=object)


def read_draws(path: Path, labels: Sequence[str]) -> Array:
    """The draws of these scalars, as (chain, draw, label). Nothing else is read."""
    with xr.open_dataset(path, group="posterior", engine=ENGINE) as posterior:
        places = {
            label: (variable, index)
            for variable in posterior.data_vars.values()
            for label, index in zip(
                json.loads(variable.attrs["labels"]), np.ndindex(variable.shape[2:]), strict=True
            )
        }
        draws = np.empty((*(posterior.sizes[dim] for dim in SAMPLE_DIMS), len(labels)))
        for column, label in enumerate(labels):
            variable, index = places[label]
            draws[..., column] = variable[:, :, *index]
    return draws


def read_stats(path: Path) -> dict[str, Array]:
    """NUTS's `energy`, `logp` and `diverging`, as (chain, draw). Other samplers have none."""
    with xr.open_datatree(path, engine=ENGINE) as tree:
        if "sample_stats" not in tree.children:
            return {}
        return {str(name): array.values for name, array in tree["sample_stats"].data_vars.items()}
