"""New processes that compute on one thread, so that spinning threads add no CPU time."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from typing import Any
from unittest.mock import patch

from bayesbench.bench.run.environment import THREAD_LIMITS


@contextmanager
def one_thread_pool(processes: int) -> Iterator[ProcessPoolExecutor]:
    with patch.dict(os.environ, dict.fromkeys(THREAD_LIMITS, "1")):
        pool = ProcessPoolExecutor(processes, get_context("spawn"))
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)


def alone[T](function: Callable[..., T], *given: Any, **options: Any) -> T:
    """The result of one call, in a process of its own."""
    with one_thread_pool(1) as pool:
        return pool.submit(function, *given, **options).result()
