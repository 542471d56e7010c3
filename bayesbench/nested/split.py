"""Splits a target's coordinates into a few outer ones and a latent block, from the model alone."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from bayesbench.core.errors import NotApplicable, unknown
from bayesbench.integrate.modes import finite_starts
from bayesbench.model.target import Target
from bayesbench.nested.structure import Structure, read_degrees, read_structure
from bayesbench.numerics import Array

MOST_OUTER, LARGEST_GROUP = 24, 4
FEWEST_GROUPS = 3
# What an output depends on, where that is not one group.
NO_GROUP, MANY_GROUPS = -1, -2


@dataclass(frozen=True)
class Split:
    """`blocks` is (groups, size). A field, whose variables do not come apart, is one group."""

    latent: tuple[str, ...]
    outer: Array
    blocks: Array
    term_groups: Array
    scalar_groups: Array
    # Whether the log density is quadratic in the latent variables, and every scalar linear in them.
    quadratic: bool
    linear: bool
    # The latent variables in which, each by itself, it is not quadratic.
    curved: tuple[str, ...]


def structure_of(target: Target) -> Structure:
    graph = target.compiled.graph
    return target.part("structure", lambda: read_structure(graph.model, graph))


def find_groups(target: Target, latent: Sequence[str] | None = None) -> Split | None:
    """The split into small groups that are independent given the outer variables, if any."""
    names = _known(target, latent)
    key = "groups", names, target.context.seed
    return target.part(key, lambda: _find_groups(target, names), of_data=True)


def find_field(target: Target, latent: Sequence[str] | None = None) -> Split:
    """The variables that the model's graph shows to be latent, or those that are named."""
    names = _known(target, latent) or structure_of(target).latent
    if not names:
        raise NotApplicable("The model has no latent variables. Name some with `latent`.")
    blocks = np.concatenate([target.coordinates.columns(name).ravel() for name in names])[None]
    if target.dim - blocks.size > MOST_OUTER:
        outer = target.dim - blocks.size
        raise NotApplicable(f"There are {outer} outer variables, and the limit is {MOST_OUTER}.")

    def build() -> Split:
        scalars = np.where(_follows(target, names), 0, NO_GROUP)
        outer = np.setdiff1d(np.arange(target.dim), blocks)
        degrees = read_degrees(target.compiled.graph, names)
        return Split(names, outer, blocks, np.zeros(0, int), scalars, *degrees)

    return target.part(("field", names), build)


def _known(target: Target, latent: Sequence[str] | None) -> tuple[str, ...]:
    if target.compiled.engine.name != "jax":
        raise NotApplicable("`nested` needs a model that JAX can differentiate.")
    for name in latent or ():
        if name not in target.coordinates.shapes:
            raise unknown("free variable", name, target.coordinates.shapes)
    return tuple(dict.fromkeys(latent or ()))


def _terms(target: Target, points: Array) -> Array:
    terms = target.evaluate("terms", lambda: target.compiled.graph.terms, points)
    return np.concatenate([term.reshape(len(points), -1) for term in terms], axis=1)


def _find_groups(target: Target, given: tuple[str, ...]) -> Split | None:
    shapes = {name: target.coordinates.shapes[name] for name in given} or target.coordinates.shapes
    fewest = 2 if given else FEWEST_GROUPS
    lengths = {length for shape in shapes.values() for length in shape if length >= fewest}
    best: tuple[tuple[str, ...], Array, Array] | None = None
    for length in sorted(lengths, reverse=True):
        axes = [
            (name, np.moveaxis(target.coordinates.columns(name), axis, 0).reshape(length, -1))
            for name, shape in shapes.items()
            for axis in range(len(shape))
            if shape[axis] == length and math.prod(shape) <= LARGEST_GROUP * length
        ]
        if target.dim - sum(columns.size for _, columns in axes) > MOST_OUTER:
            continue
        names: tuple[str, ...] = ()
        blocks = np.empty((length, 0), int)
        for name, columns in axes:
            wider = np.concatenate([blocks, columns], axis=1)
            if name in names or wider.shape[1] > LARGEST_GROUP:
                continue
            groups = _dependence(target, lambda x: _terms(target, x), wider, (0.1,))
            if (groups != MANY_GROUPS).all():
                names, blocks = (*names, name), wider
                if best is None or blocks.size > best[1].size:
                    best = names, blocks, groups
    if best is None or target.dim - best[1].size > MOST_OUTER or set(given) - set(best[0]):
        return None

    names, blocks, groups = best
    scalars = _dependence(target, target.scalars, blocks, (0.1, -3.0))
    # A step function may not respond to these moves, so what the graph allows is taken as shared.
    scalars[_follows(target, names) & ((scalars == NO_GROUP) | whole_valued(target))] = MANY_GROUPS
    scalars[~_follows(target, names)] = NO_GROUP
    outer = np.setdiff1d(np.arange(target.dim), blocks)
    terms = np.where(groups == NO_GROUP, len(blocks), groups)
    return Split(names, outer, blocks, terms, scalars, *read_degrees(target.compiled.graph, names))


def _dependence(
    target: Target, function: Callable[[Array], Array], blocks: Array, moves: Sequence[float]
) -> Array:
    """The group that each output depends on, from two evaluations for each bit of its number.

    One moves the groups with that bit set, and one moves the rest. An output that depends on two
    groups responds to both, for a bit in which their numbers differ.
    """
    bits = np.arange(int(len(blocks) - 1).bit_length())
    is_set = (np.arange(len(blocks)) >> bits[:, None]) & 1
    chosen = np.concatenate([is_set, 1 - is_set])[:, :, None]
    rng = np.random.default_rng(target.context.stream(8))
    responds: Array | bool = False
    for base in _generic_points(target):
        for move in moves:
            points = np.tile(base, (len(chosen) + 1, 1))
            points[1:, blocks] += chosen * move * rng.uniform(0.5, 1.5, blocks.shape)
            outputs = function(points)
            responds |= ~np.isclose(outputs[1:], outputs[0], rtol=1e-12, atol=0, equal_nan=True)
    when_set, when_clear = np.split(np.asarray(responds), 2)
    groups = np.where((when_set | when_clear).any(axis=0), (1 << bits) @ when_set, NO_GROUP)
    unclear = (when_set == when_clear).any(axis=0) & (groups != NO_GROUP)
    return np.where(unclear | (groups >= len(blocks)), MANY_GROUPS, groups)


def _generic_points(target: Target) -> Array:
    """Two points of positive density with no exact zeros, which would hide a dependence."""
    counted = target.evaluations  # this is done once for each model, so no fit counts it
    base = finite_starts(target, 1)[0]
    noise = np.random.default_rng(target.context.stream(8)).uniform(-1, 1, (6, target.dim))
    points = base + noise * np.array([0.5, 0.5, 0.1, 0.1, 1e-3, 1e-3])[:, None]
    points = points[np.isfinite(target.log_density(points))][:2]
    target.context.evaluations = counted
    return points if len(points) else base[None]


def _follows(target: Target, names: Sequence[str]) -> Array:
    """Which scalars belong to a variable that is computed from one of these."""
    return _for_each_scalar(target, target.compiled.graph.depends_on(names))


def whole_valued(target: Target) -> Array:
    variables = target.compiled.graph.variables
    return _for_each_scalar(target, [not graph.dtype.startswith("float") for graph in variables])


def _for_each_scalar(target: Target, flags: Sequence[bool]) -> Array:
    return np.repeat(flags, [math.prod(shape) for shape in target.layout.shapes.values()])


def cold_start(target: Target) -> Array:
    """The first start, moved off any saddle that its symmetry would leave it on."""

    def found() -> Array:
        counted = target.evaluations  # this is done once for each model, so no fit counts it
        first = target.starts[0] + 1e-3 * np.tanh(target.starts[3] - target.starts[0])
        if not np.isfinite(target.log_density(first[None])[0]):
            first = finite_starts(target, 1)[0]
        target.context.evaluations = counted
        return first

    key = "cold start", target.context.seed, target.initvals.tobytes()
    return target.part(key, found, of_data=True)
