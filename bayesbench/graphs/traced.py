"""A PyTensor operation that is written in JAX."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any

import pytensor.tensor as pt
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op


class Traced(Op):
    """`make` gives the function, with or without the cut of log-gamma, if `has_cut`.

    The caller keeps it alive, since PyTensor's rewriters keep every Op that they have seen.
    """

    def __init__(
        self, make: Callable[[bool], Callable[..., Any]], lengths: Sequence[int], has_cut: bool
    ) -> None:
        self.make, self.lengths, self.has_cut = weakref.proxy(make), lengths, has_cut

    def make_node(self, *inputs: Any) -> Any:
        return Apply(self, inputs, [pt.vector(shape=(n,), dtype="float64") for n in self.lengths])

    def perform(self, *_: Any) -> None:  # type: ignore[override]
        raise NotImplementedError("Only JAX can evaluate this operation.")

    def do_constant_folding(self, *_: Any) -> bool:  # type: ignore[override]
        return False
