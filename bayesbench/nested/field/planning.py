"""Chooses between the sparse plan and the dense one, and confirms the sparse one on the density."""

from copy import copy

import numpy as np
from scipy import sparse

from bayesbench.core.errors import NotApplicable
from bayesbench.core.limits import MOST_DENSE_DIMENSIONS
from bayesbench.model.target import Target
from bayesbench.nested.field.density import FieldDensity
from bayesbench.nested.field.predictors import LONGEST_ROW
from bayesbench.nested.field.slopes import Slopes
from bayesbench.nested.field.sparsity import Sparsity, find_sparsity
from bayesbench.nested.sparse.graphs import TooDense
from bayesbench.numerics import Array

# Up to this size a dense Hessian is as quick, and compiles sooner.
SMALL_FIELD = 48
# In sds, the step of the differences that check the curvature, and the share that it may be off.
STEP, MISMATCH = 1e-4, 1e-3


def field_density(target: Target, outer: Array, latent: Array, start: Array) -> FieldDensity:
    """`start` is a whole point with positive density. Each set of data is planned once."""

    def planned() -> FieldDensity:
        counted = target.evaluations
        field = FieldDensity(target, outer, latent)
        if latent.size > SMALL_FIELD:
            _make_sparse(field, outer, start)
        target.context.evaluations = counted
        del field.target  # which would keep the model alive
        return field

    field = copy(target.part(("field plan", latent.tobytes()), planned, of_data=True))
    field.bind(target)
    return field


def _make_sparse(field: FieldDensity, outer: Array, start: Array) -> None:
    target, latent = field.target, field.latent
    # No coefficient is zero by chance at such points, and the second is not the one planned at.
    first, second = start + np.random.default_rng(0).uniform(-0.3, 0.3, (2, len(start)))
    sizes = [part.stop - part.start for part in target.coordinates.slices.values()]
    owners = np.repeat(np.arange(len(sizes)), sizes)[latent]
    try:
        point = first[outer], start[latent], target.data
        field.use(*find_sparsity(Slopes(field.program, point, LONGEST_ROW), owners))
        if _is_refuted(field, second[outer], start):
            raise TooDense("the pattern in the model's graph is not that of its density")
    except Exception as reason:  # TooDense; but a step that is new to us may raise anything
        if latent.size > MOST_DENSE_DIMENSIONS:
            raise NotApplicable(
                f"The {latent.size:,} latent variables are too many for a dense factorisation, "
                f"whose limit is {MOST_DENSE_DIMENSIONS:,}, and are not sparse enough: {reason}."
            ) from None
        field.use(Sparsity.dense(), sparse.eye_array(latent.size, format="csr"))


def _is_refuted(field: FieldDensity, outer: Array, start: Array) -> bool:
    """At a mode the remainder has no curvature. A search that fails is left to the verdict."""
    top = field.summits(outer[None], field.part_of(start[None]), 1e-10, -np.inf)
    if np.isinf(top.heights[0]):
        return field.latent.size <= MOST_DENSE_DIMENSIONS
    direction = np.random.default_rng(0).standard_normal(field.size)
    ahead, behind = field.remainder(top, STEP * np.stack([direction, -direction]))[1][0]
    return bool(np.abs(ahead - behind).max() > 2 * STEP * MISMATCH * np.abs(direction).max())
