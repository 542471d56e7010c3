"""Runs another package's method with its compilation kept out of `seconds`."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any
from unittest.mock import patch

from bayesbench.core.errors import NotApplicable
from bayesbench.model.draws import Draws
from bayesbench.model.target import Target

SEED = 1
# Imported on first use by one contestant or another, which is not their work.
LAZY_MODULES = ("arviz", "nutpie", "pymc.variational", "pytensor.link.numba.dispatch")


def imported(target: Target, package: str) -> ModuleType:
    """A sampler's package, whose import is not charged to it."""
    if find_spec(package) is None:
        raise NotApplicable(f'It needs {package}. In the project, run: pip install ".[samplers]"')
    with target.meter.measure():
        return import_module(package)


def extras(target: Target) -> ModuleType:
    target.require_continuous("This method of pymc-extras")
    if find_spec("pymc_extras") is None:
        raise NotApplicable(
            "It needs pymc-extras, which holds PyMC at an older version. Run `make peers`, or in "
            "an environment of its own: pip install 'pymc-extras>=0.15'"
        )
    return imported(target, "pymc_extras")


@contextmanager
def timed_fairly(target: Target) -> Iterator[None]:
    """The model's context, in which PyTensor's and Numba's compilers are on the compile meter.

    These packages compile inside their one public call, so the compilers are wrapped instead.
    """
    import pymc as pm
    from numba.core import event
    from pytensor.compile.maker import FunctionMaker
    from pytensor.graph.rewriting.basic import SequentialGraphRewriter

    meter = target.meter
    with meter.measure():
        for name in LAZY_MODULES:
            import_module(name)
    # A key of its own, since a contestant compiles afresh in each call.
    key = object()
    target.part(key, lambda: None)

    def metered(function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def wrapper(*arguments: Any, **options: Any) -> Any:
            with meter.measure(key):
                return function(*arguments, **options)

        return wrapper

    class NumbaListener(event.Listener):
        def __init__(self) -> None:
            self.open: list[ExitStack] = []

        def on_start(self, _: Any) -> None:
            self.open.append(ExitStack())
            self.open[-1].enter_context(meter.measure(key))

        def on_end(self, _: Any) -> None:
            self.open.pop().close()

    compilers = [
        (import_module("nutpie"), "compile_pymc_model"),
        (pm.Model, "logp"),
        (SequentialGraphRewriter, "apply"),
        (FunctionMaker, "__init__"),
        (FunctionMaker, "create"),
    ]
    with ExitStack() as stack:
        for owner, name in compilers:
            stack.enter_context(patch.object(owner, name, metered(getattr(owner, name))))
        stack.enter_context(event.install_listener("numba:compiler_lock", NumbaListener()))
        logger = logging.getLogger("pymc")
        stack.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.WARNING)
        with target.model:
            yield


def draws_of(target: Target, tree: Any) -> Draws:
    """The model's variables from a DataTree's posterior, with its chains end to end."""
    posterior = tree["posterior"]
    return Draws(
        {
            name: posterior[name].transpose("chain", "draw", ...).values.reshape(-1, *shape)
            for name, shape in target.layout.shapes.items()
            if name in posterior.data_vars
        }
    )
