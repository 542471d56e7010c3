"""Draws and data as the DataTree that ArviZ, PyMC and Bambi take."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesbench.core.errors import BayesBenchError, warn
from bayesbench.fit.coordinates import as_index
from bayesbench.fit.draws import LEAST_WORTH
from bayesbench.fit.result import Result, not_covered
from bayesbench.numerics import Array

if TYPE_CHECKING:
    import xarray as xr


def require_whole(least: int, **numbers: Any) -> None:
    for name, number in numbers.items():
        if isinstance(number, bool) or not isinstance(number, Integral) or int(number) < least:
            raise BayesBenchError(
                f"{name}= takes a whole number of {least} or more, and got {number!r}."
            )


def datatree(
    fit: Result,
    names: Sequence[str],
    shape: tuple[int, int],
    seed: int,
    log_likelihood: bool,
    with_evidence: bool = True,
) -> "xr.DataTree":
    """Draws of the variables in `names`. `shape` is (chains, draws)."""
    import xarray as xr

    origin, columns = fit._origin, fit._columns(names)
    fit._warn_about(columns)
    rows, effective = fit._stream(seed + 1).equal_rows(shape[0] * shape[1])
    draws = fit._target.layout.split(rows.reshape(*shape, -1))
    effective = min([effective, *(_worth(draws[name]) for name in origin.continuous)])
    for name, dtype in origin.dtypes.items():
        if np.isfinite(draws[name]).all():  # a user's method may leave a variable out
            draws[name] = draws[name].round().astype(dtype)
    group = partial(dataset_of, origin.dims, origin.coords)
    groups = {"posterior": group({name: draws[name] for name in names}, shape)}
    if log_likelihood:
        groups["log_likelihood"] = group(origin.log_likelihood(draws), shape)
    groups |= {name: group(data, ()) for name, data in origin.data().items() if data}
    uncovered, evidence = fit._uncovered(columns), fit.log_evidence if with_evidence else None
    groups["posterior"].attrs.update(
        method=fit.method,
        trusted=int(fit.trusted and not uncovered),
        reason=f"{fit.reason} {not_covered(uncovered)}".strip() if uncovered else fit.reason,
        trusted_variables=[name for name in names if name in fit.trusted_variables],
        withheld=fit._labels(columns[fit._is_withheld[columns]]),
        log_evidence=math.nan if evidence is None else evidence,
        evidence_trusted=int(with_evidence and fit.evidence_trusted),
        effective_draws=effective,
    )
    if effective < LEAST_WORTH * len(rows) and fit.trusted:
        warn(f"These {len(rows):,} draws repeat, and are worth {effective:,.0f} distinct ones.")
    return xr.DataTree.from_dict(groups)


def _worth(draws: Array) -> float:
    """Rows that differ may still share a variable, as draws of a field share its scale."""
    count = draws.shape[0] * draws.shape[1]
    # A few entries are tried, since some are constant, as on the diagonal of a correlation matrix.
    entries = draws.reshape(count, -1)[:, :4].T
    tallies = [np.unique(entry, return_counts=True)[1] for entry in entries]
    worths = [count**2 / float(tally @ tally) for tally in tallies if len(tally) > 1]
    return max(worths, default=float(count))


def dataset_of(
    dims_of: Mapping[str, Any],
    ticks_of: Mapping[str, Any],
    arrays: Mapping[str, Array],
    leading: tuple[int, ...],
) -> "xr.Dataset":
    import xarray as xr

    variables = {}
    for name, array in arrays.items():
        # A multivariate observation has one log likelihood, so its last dims go unused.
        named = [*dims_of.get(name, ()), *[None] * array.ndim][: array.ndim - len(leading)]
        dims = [dim or f"{name}_dim_{axis}" for axis, dim in enumerate(named)]
        variables[name] = (["chain", "draw"][: len(leading)] + dims, array)
    dataset = xr.Dataset(variables, attrs={"inference_library": "bayesbench"})
    coords = {}
    for dim, length in dataset.sizes.items():
        values = ticks_of.get(str(dim))
        coords[dim] = as_index(
            values if values is not None and len(values) == length else range(length)
        )
    return dataset.assign_coords(coords)
