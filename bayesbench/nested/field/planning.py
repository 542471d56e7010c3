"""Chooses between the sparse plan and the dense one, and confirms the sparse one on the density."""

from typing import Any

import jax
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from bayesbench.core.errors import NotApplicable
from bayesbench.core.limits import MOST_DENSE_DIMENSIONS
from bayesbench.model.target import Target
from bayesbench.nested.field.integral import Field, Plan
from bayesbench.nested.field.kernels import FieldKernels
from bayesbench.nested.field.predictors import LONGEST_ROW
from bayesbench.nested.field.program import Program
from bayesbench.nested.field.slopes import Slopes
from bayesbench.nested.field.sparsity import Sparsity, find_sparsity
from bayesbench.nested.inner import jax_engine, variable_numbers, whole_point
from bayesbench.nested.newton import QUADRATIC
from bayesbench.nested.sparse.graphs import TooDense
from bayesbench.nested.split import Split, cold_start
from bayesbench.numerics import Array

# Up to this size a dense Hessian is as quick, and compiles sooner.
SMALL_FIELD = 48
# In sds, the step that checks the curvature, and the share of it that may be left.
STEP, MISMATCH = 1e-3, 1e-3


def field_of(target: Target, split: Split) -> Field:
    """Each set of data is planned once, so no fit counts the evaluations."""
    counted, key = target.evaluations, ("field plan", split.blocks.tobytes())
    plan = target.part(key, lambda: _planned(target, split), of_data=True)
    target.context.evaluations = counted
    return Field(target, split, plan)


def program_of(target: Target, split: Split) -> Program:
    engine = jax_engine(target)

    def traced() -> Program:
        density = target.part("row by row", engine.row_by_row)

        def everything(outer: Any, latent: Any, data: Any) -> list[Any]:
            point = whole_point(split, outer, latent)
            return [*density(point, data), *engine.variables(point, data)]

        point = np.zeros(len(split.outer)), np.zeros(split.blocks.size)
        return Program(everything, *point, target.data)

    return target.part(("program", split.blocks.tobytes()), traced)


def _planned(target: Target, split: Split) -> Plan:
    program, [latent] = program_of(target, split), split.blocks

    def plan_of(pattern: Sparsity, basis: Any) -> Plan:
        on_device = jax.device_put(jax.tree.map(_narrow, pattern))
        solve = splu(sparse.csc_array(basis), "NATURAL").solve
        return Plan(FieldKernels(program, pattern, split.quadratic), on_device, basis, solve)

    if latent.size > SMALL_FIELD:
        # No coefficient is zero by chance at such points, and the second is not the one planned at.
        start = cold_start(target)
        first, second = start + np.random.default_rng(0).uniform(-0.3, 0.3, (2, len(start)))
        point = first[split.outer], start[latent], target.data
        try:
            slopes = Slopes(program, point, LONGEST_ROW)
            plan = plan_of(*find_sparsity(slopes, variable_numbers(target)[latent]))
            _confirm(Field(target, split, plan), second[split.outer], start)
        except TooDense as reason:
            if latent.size > MOST_DENSE_DIMENSIONS:
                raise NotApplicable(
                    f"The {latent.size:,} latent variables are too many for a dense factorisation, "
                    f"whose limit is {MOST_DENSE_DIMENSIONS:,}, and are not sparse enough: "
                    f"{reason}."
                ) from None
        else:
            return plan
    return plan_of(Sparsity.dense(), sparse.eye_array(latent.size, format="csr"))


def _confirm(field: Field, outer: Array, start: Array) -> None:
    """With the true Hessian, one Newton step from either side of a mode leads to the same point."""
    top = field.climb(outer[None], field.part_of(start[None]), 1e-8)
    if not top.found[0]:
        if field.size <= MOST_DENSE_DIMENSIONS:
            raise TooDense("the search for a mode failed")
        return  # The verdict will say so, if it fails again.
    units = STEP / np.sqrt(top.curvatures)
    step = np.random.default_rng(0).standard_normal(field.size) * units
    ends = field.climb(np.tile(outer, (2, 1)), top.centres + np.vstack([step, -step]), QUADRATIC)
    if (np.abs(ends.centres[0] - ends.centres[1]) > 2 * MISMATCH * units).any():
        raise TooDense("the pattern in the model's graph is not that of its density")


def _narrow(array: Array) -> Array:
    return array.astype(np.int32) if array.dtype.kind == "i" else array
