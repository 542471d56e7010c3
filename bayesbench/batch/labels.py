"""Puts a data set's labelled arrays, of pandas and xarray, in the order of the model's coords."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayesbench.core.errors import ModelError
from bayesbench.fit.coordinates import as_index
from bayesbench.numerics import Array

type Dims = Sequence[str | None]


class Labelled(dict[str, Array]):
    """Arrays by name. `coords` has the labels that they bring in place of the model's."""

    def __init__(self, arrays: Mapping[str, Array], coords: Mapping[str, tuple[Any, ...]]) -> None:
        super().__init__(arrays)
        self.coords = coords


def aligned(
    arrays: Mapping[str, Array],
    given: Any,
    dims: Mapping[str, Dims],
    coords: Mapping[str, pd.Index],
) -> Labelled:
    """`arrays` hold the numbers of what was `given`.

    An axis whose labels are not those of any dim is read by position, as by `pm.set_data`.
    """
    result, moved, unlabelled = {}, [], []
    brought: dict[str, list[pd.Index]] = defaultdict(list)
    for name, array in arrays.items():
        values, own = given[name], [*dims.get(name, ()), *[None] * array.ndim][: array.ndim]
        if array.ndim > 1 and set(getattr(values, "dims", ())) == set(own):
            array = array.transpose(values.get_axis_num(own))
            values = values.transpose(*own)
        for axis, dim in enumerate(own):
            if (index := _labels(values, axis)) is None:
                unlabelled.append((name, dim, array.shape[axis]))
            elif (order := _order(name, index, dim, coords)) is not None:
                array = np.take(array, order, axis)
                moved.append((name, dim, len(order)))
            elif (
                dim and dim in coords and len(index) == len(coords[dim]) and _are_names(index, dim)
            ):
                brought[dim].append(as_index(index))
        result[name] = array
    for name, dim, length in unlabelled:
        for other, other_dim, other_length in moved:
            along = length == other_length and (dim == other_dim or None in (dim, other_dim))
            if along and name != other:
                raise ModelError(
                    f"The labels of {other!r} are in another order than the model's coords, and "
                    f"{name!r} has none, so its order cannot be told. Give both labels, or neither."
                )
    # The model's labels would be wrong on other days or shops.
    own_coords = {
        dim: tuple(first)
        for dim, (first, *others) in brought.items()
        if not first.equals(coords[dim]) and all(map(first.equals, others))
    }
    return Labelled(result, own_coords)


def _are_names(index: pd.Index, dim: str) -> bool:
    """Numbers may be what is left of a long table's rows."""
    return index.is_unique and (index.name == dim or index.inferred_type != "integer")


def _labels(values: Any, axis: int) -> pd.Index | None:
    """pandas' own numbering is none."""
    if isinstance(values, pd.Series | pd.DataFrame):
        index = values.axes[axis]
    else:
        index = values.indexes.get(values.dims[axis]) if hasattr(values, "indexes") else None
    if index is None or (index.name is None and index.equals(pd.RangeIndex(len(index)))):
        return None
    return index


def _order(
    name: str, index: pd.Index, dim: str | None, coords: Mapping[str, pd.Index]
) -> Array | None:
    """Where each of the model's labels is in `index`, or None if nothing is to move."""
    alike = {key: ticks for key, ticks in coords.items() if len(ticks) == len(index)}
    if not alike:
        return None
    labels = as_index(index)
    found = {key: _places(labels, ticks) for key, ticks in alike.items()}
    orders = {key: order for key, order in found.items() if order is not None}
    if dim in orders:
        orders = {dim: orders[dim]}
    elif dim in alike and labels.inferred_type == "string" and labels.isin(alike[dim]).any():
        absent = next((tick for tick in alike[dim] if tick not in labels), alike[dim][0])
        raise ModelError(
            f"The labels of {name!r} are some of the coords of {dim!r}, but lack {absent!r}. "
            "Mend them, or give a plain array, which is read by position."
        )
    if len(distinct := set(map(tuple, orders.values()))) > 1:
        raise ModelError(
            f"The labels of {name!r} are those of {' and '.join(map(repr, orders))}, whose orders "
            "differ. Give that pm.Data its `dims`."
        )
    distinct.discard(tuple(range(len(index))))
    return np.array(distinct.pop()) if distinct else None


def _places(labels: pd.Index, ticks: pd.Index) -> Array | None:
    if labels.equals(ticks):
        return np.arange(len(ticks))
    if not (labels.is_unique and ticks.is_unique):
        return None
    places = labels.get_indexer(ticks)
    return places if (places >= 0).all() else None
