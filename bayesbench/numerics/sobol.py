"""Scrambled Sobol points from a seed, as uniform, normal and Student-t variates."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache, partial, wraps
from typing import Any

import cachetools
import numpy as np
import scipy

from bayesbench.numerics import Array

# Doubles in one set that is kept, and in all of them.
LARGEST_CACHED, MOST_CACHED = 2**20, 2**23
_kept = cachetools.LRUCache[Any, Array](MOST_CACHED, getsizeof=np.size)
_lock = threading.Lock()
_remembering = ContextVar("remembering", default=True)


@contextmanager
def used_once() -> Iterator[None]:
    """Points made inside it stay out of the cache, which they would only fill."""
    token = _remembering.set(False)
    try:
        yield
    finally:
        _remembering.reset(token)


def _cached[**P](make: Callable[P, Array]) -> Callable[P, Array]:
    """Keep small point sets: they depend on no model, and cost more than many a fit."""
    key = partial(cachetools.keys.hashkey, make)
    remembered: Callable[..., Array] = cachetools.cached(_kept, key, _lock)(make)

    @wraps(make)
    def get(*args: P.args, **kwargs: P.kwargs) -> Array:
        size, dim = args[:2]
        small = size * dim <= LARGEST_CACHED  # type: ignore[operator]
        points = (remembered if small and _remembering.get() else make)(*args, **kwargs)
        points.flags.writeable = False
        return points

    return get


@_cached
def uniform(size: int, dim: int, /, seed: int) -> Array:
    engine = scipy.stats.qmc.Sobol(dim, rng=seed)
    # The half step keeps the points off zero, where quantile functions are infinite.
    return engine.random_base2(int(size - 1).bit_length())[:size] + 2.0**-31


@_cached
def normal(size: int, dim: int, /, seed: int) -> Array:
    return scipy.special.ndtri(uniform(size, dim, seed))


@_cached
def balanced_normal(size: int, dim: int, /, seed: int) -> Array:
    """Normal points whose mean is exactly zero and whose covariance is exactly the identity."""
    points = normal(size, dim, seed)
    points = points - points.mean(axis=0)
    factor = np.linalg.cholesky(points.T @ points / size)
    return scipy.linalg.solve_triangular(factor, points.T, lower=True).T


@_cached
def student(size: int, dim: int, /, dof: float, seed: int, spare: int = 0) -> Array:
    """Points of the standard multivariate Student-t, which leave the first `spare` axes unused."""
    cube = uniform(size, spare + dim + 1, seed)[:, spare:]
    scores = scipy.special.ndtri(cube)
    return scores[:, 1:] * np.exp(_log_stretch(dof)(scores[:, :1]))


@lru_cache
def _log_stretch(dof: float) -> Callable[[Array], Array]:
    """The log of sqrt(dof / chi-squared) at a normal score. The exact quantile is far slower."""
    scores = np.linspace(-6.25, 6.25, 257)
    halves = scipy.special.gammaincinv(dof / 2, scipy.special.ndtr(scores))
    return scipy.interpolate.CubicSpline(scores, np.log(dof / 2 / halves) / 2)


def student_and_level(size: int, dim: int, dof: float, seed: int, skip: int) -> tuple[Array, Array]:
    """Student-t points, each with a uniform number from the same Sobol point."""
    return student(size, dim, dof, seed, 1)[skip:], uniform(size, dim + 2, seed)[skip:, 0]
