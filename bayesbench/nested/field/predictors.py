"""Reads a log density as g(A x): linear predictors of the latent variables, then curved terms.

Its Hessian is A' G A, where G is that of g. Both factors take few coloured passes even where the
product takes hundreds, as with crossed effects.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from bayesbench.nested.field.program import LATENT, Program, Step
from bayesbench.nested.field.slopes import PRODUCTS, RESHAPING, DenseSum, Slopes
from bayesbench.nested.sparse import graphs
from bayesbench.numerics import Array

# A value of few entries that each sum more variables than this is a hub.
LONGEST_ROW = 16
MOST_HUBS, MOST_RUNNING_SUMS = 16, 6


@dataclass(frozen=True)
class Predictors:
    """The latent variables are `basis` times the field's own coordinates.

    `jacobians` are by the number of each predictor. They have a column for each coordinate, and
    then for each entry of the `hubs`: sums of many variables, which count as variables themselves.
    """

    basis: Any
    log_jacobian: float
    hubs: tuple[int, ...]
    jacobians: dict[int, Any]
    # The moving steps that come after the predictors.
    later: list[Step]


def find_predictors(slopes: Slopes, owners: Array) -> Predictors:
    """`owners` numbers the variable of each latent coordinate."""
    linear, later = _stages(slopes)
    made = {LATENT} | {output for step in linear for output in step.outputs}
    wanted = sorted(made.intersection(value for step in later for value in step.inputs))
    needed = set(slopes.program.behind(wanted))
    linear = [step for step in linear if step in needed]
    basis, log_jacobian = sparse.eye_array(len(owners), format="csr"), 0.0
    for _ in range(MOST_RUNNING_SUMS):
        try:
            known, hubs = _linear_jacobians(slopes, linear, basis)
        except DenseSum as dense:
            change, gain = _differenced(dense, owners)
            basis, log_jacobian = basis @ change, log_jacobian + gain
        else:
            return Predictors(basis, log_jacobian, hubs, {v: known[v] for v in wanted}, later)
    raise graphs.TooDense("a running sum couples all of its steps")


def _stages(slopes: Slopes) -> tuple[list[Step], list[Step]]:
    """The steps before the predictors, and those from there to the last curved ones."""
    program = slopes.program
    steps = [step for step in program.behind(program.outputs[:1]) if step in set(slopes.steps)]
    straight = {LATENT}
    for step in steps:
        if slopes.is_linear(step) and straight.issuperset(program.moving.intersection(step.inputs)):
            straight.update(step.outputs)
    linear, later, read_early, curving = [], [], set[int](), set[int]()
    for step in reversed(steps):
        early = step.outputs[0] in straight
        # A predictor is taken before it is shifted, scaled or negated, so that its uses share it.
        if early and read_early.isdisjoint(step.outputs) and _is_one_to_one(slopes, step):
            early = False
        if early:
            linear.append(step)
            read_early.update(step.inputs)
        elif not slopes.is_linear(step) or not curving.isdisjoint(step.outputs):
            later.append(step)
            curving.update(step.inputs)
    return linear[::-1], later[::-1]


def _is_one_to_one(slopes: Slopes, step: Step) -> bool:
    sizes = [slopes.program.size(step.inputs[place]) for place in slopes.places(step)]
    simple = step.name in {*RESHAPING, "broadcast_in_dim"} or slopes.is_elementwise(step)
    return simple and sizes == [slopes.program.size(step.outputs[0])]


def _linear_jacobians(
    slopes: Slopes, steps: list[Step], basis: Any
) -> tuple[dict[int, Any], tuple[int, ...]]:
    size = taken = basis.shape[0]
    known, hubs = {LATENT: sparse.hstack([basis, sparse.csr_array((size, MOST_HUBS))], "csr")}, []
    for step in steps:
        results = slopes.through(step, known, signed=True)
        for output, found in zip(step.outputs, results, strict=True):
            count = found.shape[0]
            if found.nnz > LONGEST_ROW * count and taken + count <= size + MOST_HUBS:
                found = sparse.eye_array(count, size + MOST_HUBS, k=taken, format="csr")
                hubs.append(output)
                taken += count
            known[output] = found
    return known, tuple(hubs)


def _differenced(dense: DenseSum, owners: Array) -> tuple[Any, float]:
    """New coordinates in which a running sum of standard steps is itself the variable."""
    steps, size = dense.steps[:, : len(owners)], len(owners)
    once = np.flatnonzero(np.diff(steps.indptr) == 1)
    if not len(once):
        raise dense
    chain = once[owners[once] == np.bincount(owners[once]).argmax()]
    rows, first = np.unique(steps.indices[steps.indptr[chain]], return_index=True)
    chain = chain[first]
    # The common factor is an outer variable, such as the sd of a step.
    scales = steps.data[steps.indptr[chain]]
    scales = scales / np.median(np.abs(scales))
    diagonal = np.ones(size)
    diagonal[chain] = 1 / scales
    follows = np.flatnonzero(np.diff(rows // dense.length) == 0)
    below = (-1 / scales[follows + 1], (chain[follows + 1], chain[follows]))
    change = sparse.diags_array(diagonal) + sparse.csr_array(below, (size, size))
    return sparse.csr_array(change), float(-np.log(np.abs(scales)).sum())


def curvature_pattern(slopes: Slopes, later: list[Step], live: dict[int, Array]) -> Any:
    """Of G, over the entries of the predictors end to end. Only those that are `live` count."""
    count = sum(map(len, live.values()))
    unit = graphs.ones(sparse.diags_array(np.concatenate([np.zeros(0), *live.values()])))
    ends = np.cumsum([0, *map(len, live.values())])
    known = {value: unit[ends[k] : ends[k + 1]] for k, value in enumerate(live)}
    pattern = sparse.csr_array((count, count))
    for step in later:
        results = slopes.through(step, known, signed=False)
        known.update(zip(step.outputs, map(graphs.ones, results), strict=True))
        if not slopes.is_linear(step):
            for left, right in _crossed(slopes, step, known):
                pattern = graphs.ones(pattern + graphs.product(left.T, right))
    return graphs.ones(pattern + pattern.T)


def _crossed(slopes: Slopes, step: Step, known: dict[int, Any]) -> list[tuple[Any, Any]]:
    """Pairs of Jacobians whose rows meet in one of the step's second derivatives."""
    if step.name == "dot_general":
        sums = []
        for value, numbers in zip(step.inputs, slopes.factors(step), strict=True):
            batch, _, summed = np.indices(numbers.shape).reshape(3, -1)
            entries = np.ones(numbers.size), (batch * numbers.shape[2] + summed, numbers.ravel())
            sums.append(graphs.product(sparse.csr_array(entries), known[value]))
        return [(sums[0], sums[1])]
    if step.name in PRODUCTS:
        return [(slopes.reaching(step, 0, known, False), slopes.reaching(step, 1, known, False))]
    if step.name == "div":
        return [(known[step.outputs[0]], slopes.reaching(step, 1, known, False))]
    return [(known[output], known[output]) for output in step.outputs]


def scalar_pattern(slopes: Slopes, basis: Any) -> tuple[Any, frozenset[int]]:
    """The Jacobian of the scalars, with values that depend on many variables held still."""
    program: Program = slopes.program
    known, held = {LATENT: basis}, set[int]()

    def empty(value: int) -> Any:
        return sparse.csr_array((program.size(value), basis.shape[1]))

    needed = set(program.behind(program.outputs[1:]))
    for step in filter(needed.__contains__, slopes.steps):
        try:
            results = slopes.through(step, known, signed=True)
        except graphs.TooDense:
            results = [None] * len(step.outputs)
        for output, found in zip(step.outputs, results, strict=True):
            count = program.size(output)
            if found is None or (count <= MOST_HUBS and found.nnz > LONGEST_ROW * count):
                held.add(output)
            known[output] = empty(output) if output in held else found
    parts = [known[value] if value in known else empty(value) for value in program.outputs[1:]]
    return graphs.ones(sparse.vstack(parts, "csr")), frozenset(held)
