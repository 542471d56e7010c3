"""Posterior expectations of users' functions."""

from collections.abc import Callable, Mapping
from typing import Any

import jax
import numpy as np

from bayesbench.core.errors import NotApplicable
from bayesbench.core.layout import Layout
from bayesbench.core.posteriors import Posterior
from bayesbench.model.jax_scope import jax_scope
from bayesbench.model.target import Target
from bayesbench.numerics import Array

type Function = Callable[[Mapping[str, Any]], Any]


@jax_scope()
def at_each_row(function: Function, layout: Layout, rows: Array) -> Array:
    """`function` sees one point at a time, so `v["b"][0]` and `v["b"].sum()` mean what they say.

    JAX runs it over all rows at once. Code that JAX cannot trace, such as a NumPy call or an
    `if`, runs row by row: guessing which axis of a batch it means could give a wrong number.
    """
    try:
        return np.asarray(jax.vmap(lambda row: function(layout.split(row)))(rows), float)  # type: ignore[arg-type]
    except (TypeError, ValueError, IndexError, AttributeError):
        return np.array([function(layout.split(row)) for row in rows], float)


def expectation(posterior: Posterior, target: Target, function: Function) -> float | Array:
    sums = [
        np.tensordot(batch.weights, at_each_row(function, target.layout, batch.values), 1)
        for batch in posterior.rule(target)
        if len(batch.weights)
    ]
    if not sums:
        raise NotApplicable("This method gives no expectations beyond those in its summary.")
    total = np.sum(sums, axis=0)
    return total if total.ndim else float(total)
