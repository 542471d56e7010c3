"""Random directions that are as even as their number allows."""

from functools import lru_cache

import numpy as np

from bayesbench.numerics import Array


@lru_cache(maxsize=16)
def directions(count: int, size: int, seed: int) -> Array:
    """Rows whose mean square is the identity if there are enough of them, and else orthogonal."""
    normal = np.random.default_rng(seed).standard_normal((max(count, size), min(count, size)))
    basis = np.linalg.qr(normal)[0] * np.sqrt(max(count, size))
    return np.ascontiguousarray(basis if count >= size else basis.T)
