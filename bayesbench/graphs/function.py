"""Runs graphs on PyTensor's virtual machine, in Python, with their data as arguments."""

import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pymc as pm
import pytensor
from pymc.pytensorf import compile as compile_function
from pymc.pytensorf import find_rng_nodes, reseed_rngs
from pytensor.compile.mode import Mode
from pytensor.graph.rewriting.basic import SequentialGraphRewriter
from pytensor.link.vm import VMLinker

from bayesbench.graphs.rewriting import data_behind, replaced

type Data = Mapping[Any, Any]

# PyTensor changes the process's settings while it builds a graph, and its functions keep their
# inputs in place. So only one of our threads uses it at a time.
PYTENSOR = threading.RLock()


@contextmanager
def evaluating() -> Iterator[None]:
    """What an operation says about our own far points and prior draws is no news to the user."""
    with PYTENSOR, np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        yield


class _InPython(VMLinker):
    def make_all(self, *arguments: Any, **options: Any) -> Any:
        for node in self.fgraph.apply_nodes:
            link_inner_graph(node.op)
        return super().make_all(*arguments, **options)


_LINKER = _InPython(use_cloop=False, c_thunks=False)
# The virtual machine runs any Op's `perform`, where Numba or C would take seconds to reach it.
MODE = Mode(_LINKER, "fast_run").excluding("fusion")
QUICK_MODE = Mode(_LINKER, "fast_compile")


def link_inner_graph(op: Any) -> None:
    """Left to itself, PyTensor runs a C compiler on the body of a scan."""
    op = getattr(op, "core_op", op)
    if hasattr(op, "compile_fn") and op._fn is None:
        op._fn = op.compile_fn(Mode(_LINKER, SequentialGraphRewriter()))


class Function:
    """It neither reads nor sets the shared variables of its graphs, of which `data` are needed."""

    def __init__(self, inputs: Sequence[Any], outputs: Sequence[Any], mode: Mode = MODE) -> None:
        self.data = data_behind(outputs)
        arguments = {shared: shared.type() for shared in self.data}
        # In an empty model, so that the `check_bounds` of the caller's has no say.
        with PYTENSOR, pm.Model(model=None):
            own = {rng: pytensor.shared(np.random.default_rng()) for rng in find_rng_nodes(outputs)}
            self._function = compile_function(
                [*inputs, *arguments.values()],
                replaced(outputs, arguments | own),
                mode=mode,
                on_unused_input="ignore",
                allow_input_downcast=True,
            )
        self._generators = find_rng_nodes(self._function.maker.fgraph.outputs)

    def __call__(self, inputs: Sequence[Any], data: Data, seed: Any = 0) -> list[Any]:
        with evaluating():
            if self._generators:
                reseed_rngs(self._generators, seed)
            return self._function(*inputs, *(data[shared] for shared in self.data))
