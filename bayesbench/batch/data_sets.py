"""Users' data sets, checked and put into a private copy of their model."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd
import pymc as pm
from pytensor.compile import SharedVariable

from bayesbench.batch.labels import aligned
from bayesbench.core.errors import BayesBenchError, ModelError, unknown
from bayesbench.fit.coordinates import as_index
from bayesbench.numerics import Array

type DataSet = Mapping[str, Array]


def _named(datasets: Any) -> Iterable[tuple[Hashable, Any]]:
    if isinstance(datasets, Mapping):
        return datasets.items()
    if isinstance(datasets, str) or hasattr(datasets, "keys") or not isinstance(datasets, Iterable):
        raise BayesBenchError(
            'The data sets should be a mapping such as {"north": {"x": x, "y": y}}, or a list, '
            f"and are a {type(datasets).__name__}."
        )
    return enumerate(datasets)


def packed(model: pm.Model) -> bytes:
    try:
        return cloudpickle.dumps(model)
    except Exception as error:  # an Op may hold anything
        raise ModelError(f"The model cannot be copied, as pickle refuses it: {error}") from error


class Template:
    """A copy of a model, whose data can be set without touching the original's."""

    def __init__(self, packed_model: bytes) -> None:
        self.model = model = cloudpickle.loads(packed_model)
        self.own = {
            data.name: data.get_value()
            for data in model.data_vars
            if isinstance(data, SharedVariable)
        }
        self._coords = dict(model.coords)
        self._lengths = {
            dim: int(length.get_value())
            for dim, length in model.dim_lengths.items()
            if isinstance(length, SharedVariable)
        }

    def read(self, datasets: Any) -> dict[Hashable, DataSet | BayesBenchError]:
        """A copy of each data set in the model's own types and order, or why it cannot be fitted.

        The model's own value of an array that some data sets give may be a mere placeholder, so
        every data set must give it.
        """
        coords = {dim: as_index(ticks) for dim, ticks in self._coords.items() if ticks is not None}
        found: dict[Hashable, DataSet | BayesBenchError] = {}
        columns: set[str] = set()
        for name, given in _named(datasets):
            try:
                columns.update(names := self._names_in(given))
                arrays = {column: self._array(column, given[column]) for column in names}
                found[name] = aligned(arrays, given, self.model.named_vars_to_dims, coords)
            except BayesBenchError as error:
                found[name] = error
        for name, data in found.items():
            try:
                if not isinstance(data, BayesBenchError):
                    self._require_complete(data, columns)
            except ModelError as error:
                found[name] = error
        return found

    def _names_in(self, given: Any) -> list[str]:
        if not hasattr(given, "keys"):
            raise BayesBenchError(
                "A data set maps names of pm.Data to values, as for pm.set_data, and this is "
                f"a {type(given).__name__}."
            )
        for name in (names := list(given.keys())):
            if name not in self.own:
                if name in self.model.named_vars or not self.own:
                    raise ModelError(
                        f"{name!r} is not a pm.Data of the model, so it cannot be given other "
                        "values. Put each array that changes in a pm.Data, the observed ones too."
                    )
                raise unknown("pm.Data", str(name), self.own)
        return names

    def _require_complete(self, data: DataSet, columns: Iterable[str]) -> None:
        if lacking := sorted(name for name in columns if name not in data):
            raise ModelError(
                f"This data set lacks {', '.join(map(repr, lacking))}, which others have. "
                "If the model's own value is meant, give that."
            )
        self._dim_lengths(data)

    def _array(self, name: str, given: Any) -> Array:
        own = self.own[name]
        try:
            values = np.asarray(given)
            missing = np.ma.is_masked(given) or np.any(pd.isna(values))
            if values.dtype.kind in "Mm":  # which would be read as counts of their own unit
                raise TypeError
            if not missing and values.dtype.kind not in "biuf":
                values = values.astype(object).astype(float)
        except (TypeError, ValueError):
            raise ModelError(f"{name!r} is not an array of numbers.") from None
        if missing:
            raise ModelError(f"{name!r} has missing values. Leave out those rows.")
        if values.ndim != own.ndim:
            raise ModelError(f"{name!r} has {values.ndim} axes, and the model's has {own.ndim}.")
        with np.errstate(invalid="ignore"):
            array = np.array(values, own.dtype)
        if own.dtype.kind != "f" and not np.array_equal(array, values):
            raise ModelError(f"The model's {name!r} is {own.dtype}, and cannot hold these values.")
        return array

    def _dim_lengths(self, data: DataSet) -> dict[str, int]:
        found: dict[str, tuple[int, str]] = {}
        for name, array in {**self.own, **data}.items():
            dims = self.model.named_vars_to_dims.get(name, ())
            for dim, length in zip(dims, array.shape, strict=False):
                known, other = found.setdefault(dim, (length, name))
                if dim and known != length:
                    raise ModelError(
                        f"{name!r} has {length} entries along {dim!r}, and {other!r} has {known}."
                    )
        return {dim: length for dim, (length, _) in found.items() if dim in self._lengths}

    def set(self, data: DataSet) -> None:
        """What no data set gives has the model's own value. A resized dim is numbered."""
        for name, array in {**self.own, **data}.items():
            self.model[name].set_value(array, borrow=True)
        for dim, length in self._dim_lengths(data).items():
            self.model.dim_lengths[dim].set_value(length)
            # pm.Model.set_dim cannot take a dim's coords away, nor give back the same object.
            ticks = getattr(data, "coords", {}).get(dim, self._coords[dim])
            self.model.coords[dim] = ticks if length == self._lengths[dim] else None
