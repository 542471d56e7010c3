"""JAX's settings for our own calls. The rest of the user's process keeps its own."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import jax
from jax._src import compilation_cache, config, xla_bridge
from jaxlib.xla_client import make_cpu_client

from bayesbench.core.cache import CodeCache, cache_dir
from bayesbench.core.errors import BayesBenchError

LEAST_CACHED_SECONDS = 0.05
DISPATCH = "pytensor.link.jax.dispatch"

_thread = threading.local()
_lost_threads = False


def _after_fork() -> None:
    global _lost_threads
    _lost_threads = bool(_device.cache_info().currsize or xla_bridge._backends)


if hasattr(os, "fork"):
    os.register_at_fork(after_in_child=_after_fork)


@cache
def _device() -> Any:
    """Every result is read at once, so a hand-over to another thread would only add to the wait.

    JAX fixes that choice when it makes a client, so we have a client of our own.
    """
    client: Any = make_cpu_client(asynchronous=False)
    return client.devices()[0]


@contextmanager
def jax_scope() -> Iterator[None]:
    """Float64, synchronous dispatch on the CPU and our disk cache, for this thread alone."""
    if _lost_threads:
        raise BayesBenchError(
            "This process was forked after JAX had started, so a fit here would hang for ever. "
            'Start processes with multiprocessing.get_context("spawn"), or use approximate_many.'
        )
    if getattr(_thread, "inside", False):
        yield
        return
    with (
        jax.enable_x64(True),
        jax.default_device(_device()),
        jax.numpy_rank_promotion("allow"),
        jax.numpy_dtype_promotion("standard"),
        jax.debug_nans(False),
        jax.debug_infs(False),
        config.persistent_cache_min_compile_time_secs(LEAST_CACHED_SECONDS),
    ):
        _thread.inside = True
        try:
            yield
        finally:
            _thread.inside = False


def _cache_of_this_thread(backend: Any, theirs: Any = compilation_cache._get_cache) -> Any:
    """JAX has one cache for the process, and the user's code must keep to the user's."""
    return CodeCache(cache_dir() / "jax") if getattr(_thread, "inside", False) else theirs(backend)


compilation_cache._get_cache = _cache_of_this_thread


class _UsersImport(MetaPathFinder, Loader):
    """Gives the user's own first import of PyTensor's JAX backend the effect that ours undid."""

    def __init__(self, module: ModuleType, x64: bool) -> None:
        self.module, self.x64 = module, x64

    def find_spec(self, name: str, *_: Any, **__: Any) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name == DISPATCH else None

    def exec_module(self, module: ModuleType) -> None:
        jax.config.update("jax_enable_x64", self.x64)
        sys.modules[DISPATCH] = self.module


def _import_dispatch() -> ModuleType:
    """The import sets JAX's precision for the whole process, which PyMC's samplers rely on."""
    if DISPATCH in sys.modules:
        return sys.modules[DISPATCH]
    before = config.enable_x64.get_global()
    module = import_module(DISPATCH)
    sys.meta_path.insert(0, _UsersImport(sys.modules.pop(DISPATCH), config.enable_x64.get_global()))
    jax.config.update("jax_enable_x64", before)
    return module


dispatch = _import_dispatch()
