"""A compiled model, which depends on no fit's data, and its union with one set of them."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from bayesbench.core.jax_scope import jax_scope
from bayesbench.core.layout import Layout
from bayesbench.core.meter import CompileMeter
from bayesbench.graphs.function import PYTENSOR, Data
from bayesbench.model.engines.jax_engine import JaxEngine
from bayesbench.model.engines.pytensor_engine import PyTensorEngine
from bayesbench.model.frozen import Frozen
from bayesbench.model.graph import ModelGraph
from bayesbench.numerics import Array

type Engine = JaxEngine | PyTensorEngine

# Sets of start points that a model keeps.
MOST_SEEDS = 4


@contextmanager
def compiling(meter: CompileMeter, part: Hashable = None) -> Iterator[None]:
    with jax_scope(), meter.measure(part), PYTENSOR:
        yield


class Parts:
    """Things that are made once and never changed, with what each cost. It keeps the `most` new."""

    def __init__(self, most: int | None = None) -> None:
        self._most = most
        self._made: dict[Hashable, tuple[Any, float]] = {}

    def get[T](self, key: Hashable, build: Callable[[], T], meter: CompileMeter) -> T:
        if (made := self._made.get(key)) is None:
            with compiling(meter):
                if (made := self._made.get(key)) is None:  # or another thread has made it since
                    with meter.measure((self, key)):
                        part = build()
                    made = self._made[key] = part, meter.parts[self, key]
                if self._most and len(self._made) > self._most:
                    del self._made[next(iter(self._made))]
        part, meter.parts[self, key] = made
        return part

    def charge(self, meter: CompileMeter, *keys: Hashable) -> None:
        """Counts these parts as used, if they have been made."""
        meter.parts |= {(self, key): self._made[key][1] for key in keys if key in self._made}


@dataclass(frozen=True, eq=False)
class CompiledModel:
    """`engine_note` says why JAX cannot take the model. It holds no reference to the user's."""

    graph: ModelGraph
    engine: Engine
    parts: Parts
    seconds: float
    engine_note: str = ""
    start_points: Parts = field(default_factory=lambda: Parts(MOST_SEEDS))

    def inputs(self, data: Data) -> Data:
        """What the graphs take. A subclass may compile an equivalent graph of other inputs."""
        return data

    def shapes(self, inputs: Data) -> Sequence[tuple[int, ...]]:
        """Of the reported variables, whose leading entries they are if the engine gives more."""
        return self.engine.shapes


@dataclass(frozen=True, eq=False)
class Bound:
    """`arguments` are the data as the engine takes them, and `start` is PyMC's initial point.

    `columns` says where the scalars of the layout lie among those that the engine computes.
    `compared` says that its values were held to PyMC's at a point that has a density.
    """

    compiled: CompiledModel
    frozen: Frozen
    arguments: list[Any]
    start: Array
    layout: Layout
    columns: slice | Array
    compared: bool
    parts: Parts = field(default_factory=Parts)
