"""The values over which each discrete variable is summed.

A finite support is taken whole. An infinite one is cut, at first well beyond what the variable
takes given the initial point. The fit shows whether that holds the posterior, and widens it if not.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy

from bayesbench.graphs.interpreter import Interpreter
from bayesbench.numerics import Array

_RUNGS = np.unique(np.round(2 ** np.arange(0, 24.5, 0.5))).astype(int)
LADDER = np.concatenate([-_RUNGS[::-1], [0], _RUNGS])
# A first window goes ROOM times as far as the last rung whose log mass is within DEPTH of the best.
DEPTH, ROOM, LEAST_EXTENT = 12.0, 2.5, 8
# The outer part of an open side, which must be all but empty, is one in this many of its states.
EDGE_PARTS = 3
# A tail that still has mass after that many widenings is too long to sum, and gets a doubt.
WIDENING, MOST_WIDENINGS = 3, 4


class Reach(NamedTuple):
    """How many states lie below a window's origin, and how many from there on."""

    below: int
    above: int


@dataclass(frozen=True)
class Window:
    """Each entry starts from its own `origin`: its least value, or zero if that is not known."""

    origin: Array
    reach: Reach
    open_above: bool

    @property
    def lower(self) -> Array:
        return self.origin - self.reach.below

    @property
    def upper(self) -> Array:
        return self.origin + self.reach.above - 1

    @property
    def size(self) -> int:
        return sum(self.reach)

    @property
    def core(self) -> tuple[int, int]:
        """The first state that is not in an edge, and the first after those."""
        below, above = (math.ceil(extent / EDGE_PARTS) for extent in self.reach)
        return below, self.size - above * self.open_above

    def widened(self) -> Reach:
        return Reach(*(WIDENING * extent for extent in self.reach))


def window_between(lower: Array | None, upper: Array | None, reach: Callable[..., Reach]) -> Window:
    """`reach` is asked, with the origin, only if a side is open."""
    origin = np.zeros((), int) if lower is None else lower
    below, above = reach(origin) if lower is None or upper is None else (0, 0)
    if upper is not None:
        above = max(1, int(np.max(upper - origin)) + 1)
    return Window(origin, Reach(below if lower is None else 0, above), upper is None)


def reach_to(least: Array, greatest: Array, origin: Array) -> Reach:
    """Sizes are rounded up, so that like variables can be enumerated together."""
    above = LEAST_EXTENT + int(ROOM * max(np.max(greatest - origin), 0))
    unit = 1 << above.bit_length() - 3
    return Reach(1 + int(ROOM * max(np.max(origin - least), 0)), -(-above // unit) * unit)


def _highest_nearby(logs: Array) -> Array:
    """A narrow mode lies between two rungs, and shows as one rung that is above its neighbours.

    Its height is bounded by carrying their slopes on. The first row is not a rung.
    """
    with np.errstate(invalid="ignore"):
        drops = np.stack([logs[2:-1] - logs[1:-2], logs[2:-1] - logs[3:]])
    rise = np.nan_to_num(drops, posinf=0).max(axis=0) * (drops > 0).all(axis=0)
    return logs + np.pad(math.sqrt(2) * rise, [(2, 1), (0, 0)])


class Ladder:
    """Tries far-apart values of each entry, in NumPy, with the continuous variables held still.

    `holders` is a sparse (entries, factors) incidence, over the entries of the `interpreter`'s
    outputs, and `own` is its part for each entry's prior. Entries of one rank share no factor.
    """

    def __init__(
        self,
        interpreter: Interpreter,
        inputs_at: Callable[[Array], Mapping[Any, Array]],
        lengths: Sequence[int],
        holders: scipy.sparse.csr_array,
        own: scipy.sparse.csr_array,
    ) -> None:
        self.interpreter, self.inputs_at, self.lengths = interpreter, inputs_at, lengths
        self.holders, self.own = holders, own
        # The data come last, and count for most where not every term can be met at once.
        self.blame = np.repeat(1.0 + np.arange(len(lengths)), lengths)

    def spans(self, start: Array, ranks: Array) -> tuple[Array, Array]:
        """(2, entries): the least and greatest likely values, given the data and by the prior."""
        values, spans = start.copy(), np.empty((2, 2, len(start)), int)
        for rank in range(ranks.max(), -1, -1):  # children first, since they meet the data
            chosen = ranks == rank
            tried = np.vstack([values[chosen], np.repeat(LADDER[:, None], chosen.sum(), axis=1)])
            scores = np.empty((2, 2, *tried.shape))
            for row, rung in enumerate(tried):
                values[chosen] = rung
                scores[:, :, row] = self._scores(values)[..., chosen]
            for span, (faults, logs) in reversed(list(zip(spans, scores, strict=True))):
                logs = np.where(faults == faults.min(axis=0), logs, -np.inf)
                logs += np.log1p(np.abs(tried))  # a far rung stands for many values
                best = tried[logs.argmax(axis=0), np.arange(tried.shape[1])]
                likely = np.where(_highest_nearby(logs) >= logs.max(axis=0) - DEPTH, tried, best)
                span[:, chosen] = likely.min(axis=0), likely.max(axis=0)
            values[chosen] = best
        return spans[0], spans[1]

    def _scores(self, values: Array) -> Array:
        found = zip(self.interpreter(self.inputs_at(values)), self.lengths, strict=True)
        logs = np.concatenate([np.full(n, np.nan) if t is None else np.ravel(t) for t, n in found])
        finite = np.isfinite(logs)
        both = np.column_stack([self.blame * ~finite, np.where(finite, logs, 0)])
        return np.array([(self.holders @ both).T, (self.own @ both).T])
