"""Posterior expectations of users' functions, refined until they settle."""

from collections import UserDict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

import jax
import numpy as np

from bayesbench.core.errors import BayesBenchError, warn
from bayesbench.core.jax_scope import jax_scope
from bayesbench.core.layout import Layout
from bayesbench.fit.draws import Stream
from bayesbench.numerics import Array, weighted
from bayesbench.numerics.product import batches

type Function = Callable[[Mapping[str, Any]], Any]

# Standard errors, in sds of the function, which for a probability are at most 0.5. The first is
# sought while it comes cheaply. With the second, four of them fit within the promise of 0.02.
AIM, SETTLED = 0.003, 0.01
# Of a posterior whose rows are all that there is.
SETTLED_FIXED = 0.02
# Batches in a round, whose scatter gives the error; the rows of the first; the last resort.
REPLICATES, FIRST_ROWS, FEWEST_LAST_ROWS = 8, 2048, 2**15
# A rule's own sum stands if the draws put it within this many standard errors, or sds.
AGREEING_ERRORS, AGREEING_SDS = 3.0, 0.005
# The share of the function's variance that one row may carry.
HEAVIEST_ROW = 0.25
LOPSIDED = "The expectation did not settle: it rests on a few far draws, and may not exist."
# Rows and numbers in one call of JAX, which compiles anew for each shape.
CALL_ROWS, CALL_NUMBERS = 2048, 2**21
# Rows at which JAX's values are held to the function's own.
CONFIRMED_ROWS = 128
# What a function raises where it needs true numbers, or JAX's own arrays.
WRONG_ARRAYS = (TypeError, ValueError, IndexError, AttributeError)


class Expectation(NamedTuple):
    """`reads` has the variables that the function was seen to use."""

    mean: Array
    reads: list[str]
    is_probability: bool


class _Watched(UserDict[str, Any]):
    def __init__(self, point: Mapping[str, Any], reads: set[str]) -> None:
        super().__init__(point)
        self.reads = reads

    def __getitem__(self, name: str) -> Any:
        self.reads.add(name)
        return super().__getitem__(name)


class _AtRows:
    """`function` sees one point at a time, so `v["b"][0]` and `v["b"].sum()` mean what they say.

    JAX runs it over many rows at once. Code that JAX cannot trace, such as a NumPy call or an
    `if`, runs row by row: guessing which axis of a batch it means could give a wrong number.
    """

    def __init__(self, function: Function, layout: Layout, dtypes: Mapping[str, str]) -> None:
        self.function, self.layout, self.dtypes = function, layout, dtypes
        self.length = int(np.clip(CALL_NUMBERS // layout.size, 1, CALL_ROWS))
        self.traceable: bool | None = None
        self.indicates = True
        self.reads: set[str] = set()

    def point(self, row: Any) -> dict[str, Any]:
        point = self.layout.split(row)
        return point | {name: point[name].round().astype(to) for name, to in self.dtypes.items()}

    @jax_scope()
    def __call__(self, rows: Array) -> Array:
        # This call also raises on an index that is out of range, which JAX would clamp.
        try:
            self.function(_Watched(self.point(rows[0]), self.reads))
        except (TypeError, AttributeError):  # it needs a true dict, or JAX's own arrays
            self.reads.update(self.layout.shapes)
        values = self._values(rows)
        self.indicates &= bool(((values == 0) | (values == 1)).all())
        return values

    def _values(self, rows: Array) -> Array:
        if self.traceable is not False:
            with suppress(*WRONG_ARRAYS):
                parts = batches(len(rows), self.length)
                values = np.concatenate([self._traced(rows[part]) for part in parts])
                if self.traceable or self._confirms(values, rows):
                    self.traceable = True
                    return values
        self.traceable = False
        return self._one_by_one(rows)

    def _confirms(self, values: Array, rows: Array) -> bool:
        """A function that draws random numbers would draw them once for all the rows of a trace."""
        try:
            expected = self._one_by_one(rows[:CONFIRMED_ROWS])
        except WRONG_ARRAYS:  # it needs JAX's own arrays
            return True
        return np.allclose(values[:CONFIRMED_ROWS], expected, 1e-6, 0, equal_nan=True)

    def _one_by_one(self, rows: Array) -> Array:
        values = [self.function(self.point(row)) for row in rows]
        if any(value is None or isinstance(value, Mapping | str) for value in values):
            raise BayesBenchError("The function must give a number, a truth value or an array.")
        return np.array(values, float)

    def _traced(self, rows: Array) -> Array:
        padded = np.pad(rows, ((0, self.length - len(rows)), (0, 0)), mode="edge")
        values = jax.vmap(lambda row: jax.numpy.asarray(self.function(self.point(row))))(padded)
        return np.asarray(values, float)[: len(rows)]


@dataclass(frozen=True)
class _Replicate:
    rows: int
    mean: Array
    variance: Array
    heaviest: Array
    whole: Array

    @classmethod
    def of(cls, values: Array, weights: Array, rows: int) -> "_Replicate":
        # Sums about one of the values leave a constant exactly as it is.
        origin = np.nan_to_num(values[np.argmax(weights)], posinf=0, neginf=0)
        mean = origin + np.tensordot(weights, values - origin, 1)
        shares = (weights * np.square(values - mean).T).T
        whole = (values == values.round()).all(axis=0)
        return cls(rows, mean, shares.sum(axis=0), shares.max(axis=0), whole)


class _Pooled:
    """`error` is in sds of the function. `whole` marks the entries that only count or indicate."""

    def __init__(self, replicates: list[_Replicate]) -> None:
        sizes = np.array([replicate.rows for replicate in replicates])
        self.rows, shares = int(sizes.sum()), sizes / sizes.sum()
        offsets = np.array([replicate.mean - replicates[0].mean for replicate in replicates])
        finite = np.isfinite(offsets).all(axis=0)
        self.mean = np.where(
            finite,
            replicates[0].mean + np.tensordot(shares, offsets, 1),
            sum(replicate.mean for replicate in replicates),
        )
        squares = np.square(offsets - np.tensordot(shares, offsets, 1))
        variance = np.tensordot(shares, squares + [r.variance for r in replicates], 1)
        self.sd = np.sqrt(variance)
        scatter = np.tensordot(shares**2, squares, 1) * len(sizes) / (len(sizes) - 1)
        varies = self.sd > 1e-12 * np.abs(self.mean)
        self.error = np.where(varies, np.sqrt(scatter / variance), 0)
        self.whole = np.all([replicate.whole for replicate in replicates], axis=0)
        heaviest = np.max([s * r.heaviest for s, r in zip(shares, replicates, strict=True)], axis=0)
        self.lopsided = varies & ~self.whole & (heaviest > HEAVIEST_ROW * variance)


def expectation(stream: Stream, function: Function, dtypes: Mapping[str, str]) -> Expectation:
    at_rows = _AtRows(function, stream.target.layout, dtypes)
    with np.errstate(all="ignore"):
        total = (_refined if stream.posterior.renews else _of_fixed_rows)(stream, at_rows)
    reads = [name for name in at_rows.layout.shapes if name in at_rows.reads]
    return Expectation(total, reads, at_rows.indicates)


def _of_fixed_rows(stream: Stream, at_rows: _AtRows) -> Array:
    sample = stream.batch(1, 0)
    found = _Replicate.of(at_rows(sample.values), sample.weights, len(sample.weights))
    if (size := weighted.effective_size(sample.weights)) ** -0.5 > SETTLED_FIXED:
        warn(
            f"This fit has only {size:,.0f} effective draws, and cannot make more. The expectation "
            f"is uncertain by about {size**-0.5:.2g} of the function's sd."
        )
    elif (~found.whole & (found.heaviest > HEAVIEST_ROW * found.variance)).any():
        warn(LOPSIDED)
    return np.asarray(found.mean)


def _refined(stream: Stream, at_rows: _AtRows) -> Array:
    """Fresh draws decide. A rule's own sum, exact for a smooth function, stands if they agree."""
    replicates: list[_Replicate] = []
    size, last = FIRST_ROWS, max(stream.quick_rows, FEWEST_LAST_ROWS)
    for first in count(0, REPLICATES):
        for number in range(first, first + REPLICATES):
            sample = stream.batch(size := min(size, stream.most_rows), number)
            replicates.append(_Replicate.of(at_rows(sample.values), sample.weights, size))
        drawn = _Pooled(replicates)
        error, size = float(drawn.error.max(initial=0)), 4 * size
        quick = drawn.rows + REPLICATES * min(size, stream.most_rows) <= stream.quick_rows / 2
        if error <= (AIM if quick else SETTLED) or drawn.rows >= last:
            break
        size = min(size, max(FIRST_ROWS, last // REPLICATES))
    if error > SETTLED:
        warn(
            f"The expectation did not settle: after {drawn.rows:,} draws its standard error is "
            f"still {np.max(drawn.error * drawn.sd):.2g}."
        )
    elif drawn.lopsided.any():
        warn(LOPSIDED)
    if drawn.whole.all() or not stream.posterior.on_points:
        return drawn.mean
    exact = np.zeros(drawn.mean.shape)
    for batch in stream.posterior.rule(stream.target):
        if batch.variances is not None:  # its rows are conditional means, and not points
            return drawn.mean
        if len(batch.weights):
            exact = exact + np.tensordot(batch.weights, at_rows(batch.values), 1)
    allowed = np.clip(AGREEING_ERRORS * drawn.error, AGREEING_SDS, SETTLED) * drawn.sd
    return np.where(~drawn.whole & (np.abs(exact - drawn.mean) <= allowed), exact, drawn.mean)
