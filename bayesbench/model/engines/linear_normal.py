"""A normal likelihood with a linear mean and one sd, reduced to its sufficient statistics.

The residuals are A z + c, where z is a few functions of the point, and A and c are data. With R
the triangle of the QR factorisation of [A c], their sum of squares is that of R [z 1]. So an
evaluation costs the same for any number of rows, and unlike A'A the triangle loses no digits.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytensor.tensor as pt

from bayesbench.graphs.function import Data
from bayesbench.graphs.interpreter import Interpreter
from bayesbench.graphs.polynomial import linear_inputs
from bayesbench.graphs.rewriting import data_behind, flattened, plain, replaced
from bayesbench.model.graph import ModelGraph
from bayesbench.numerics import Array

# With fewer rows the density is a small part of a fit.
FEWEST_ROWS = 128
# Each entry of z costs a pass over the data, and a column of a matrix of at most so many doubles.
MOST_INPUTS, LARGEST_DESIGN = 64, 2**26
# A step so long that c costs a column of A no digits, whatever their units. Scaling by it is exact.
STEP = 2.0**200


@dataclass(frozen=True)
class LinearNormal:
    """`term` stands for the likelihood, as a graph of the `statistics`: the triangle and the count.

    `residuals` takes the parts of z, which have these `shapes`.
    """

    term: Any
    statistics: tuple[Any, Any]
    residuals: Interpreter
    shapes: Mapping[Any, tuple[int, ...]]
    rows: int

    def statistics_of(self, data: Data) -> tuple[Array, Array]:
        size = sum(map(math.prod, self.shapes.values()))
        offset = self.residuals_at(np.zeros(size), data)
        # A padded model may meet data with fewer rows than the triangle has.
        design = np.zeros((max(len(offset), size + 1), size + 1), order="F")
        design[: len(offset), -1] = offset
        with np.errstate(all="ignore"):
            for column, step in enumerate(STEP * np.eye(size)):
                design[: len(offset), column] = (self.residuals_at(step, data) - offset) / STEP
        return np.linalg.qr(design, mode="r"), np.array(float(len(offset)))

    def residuals_at(self, flat: Array, data: Data) -> Array:
        """A single NaN if they cannot be computed."""
        given, start = dict(data), 0
        for variable, shape in self.shapes.items():
            given[variable] = flat[start : start + math.prod(shape)].reshape(shape)
            start += math.prod(shape)
        [found] = self.residuals(given)
        return np.ravel(np.nan if found is None else found)


def linear_normals(graph: ModelGraph, data: Data) -> Iterator[tuple[int, LinearNormal]]:
    """Those whose triangle is smaller than a column of the data, by their place among the terms."""
    if graph.coordinates.size > MOST_INPUTS:
        return
    for place, parts in graph.normals.items():
        residuals, sd = plain(graph.of_point(parts))
        inputs, name = linear_inputs(residuals, graph.point), graph.term_names[place]
        interpreter = Interpreter([graph.point], [residuals, *inputs], [name] * (1 + len(inputs)))
        found = interpreter({**data, graph.point: graph.start})
        if any(value is None or value.dtype != np.float64 for value in found):
            continue
        rows, size = found[0].size, sum(value.size for value in found[1:])
        if size > MOST_INPUTS or not max(FEWEST_ROWS, (size + 1) ** 2) <= rows:
            continue
        # Padded data are not among the graph's own, and only the residuals may use them.
        if rows * size <= LARGEST_DESIGN and set(data_behind([sd, *inputs])) <= set(graph.shared):
            shapes = {v: value.shape for v, value in zip(inputs, found[1:], strict=True)}
            reduced = _reduced(name, residuals, sd, shapes, rows)
            if reduced.residuals_at(np.zeros(size), data).size == rows:
                yield place, reduced


def _reduced(name: str, residuals: Any, sd: Any, inputs: dict[Any, Any], rows: int) -> LinearNormal:
    """`inputs` are the parts of z, with their shapes."""
    free = {variable: variable.type() for variable in inputs}
    shapes = {free[variable]: shape for variable, shape in inputs.items()}
    side = 1 + sum(map(math.prod, inputs.values()))
    triangle, count = pt.tensor(dtype="float64", shape=(side, side)), pt.dscalar()
    scores = (triangle * flattened([*inputs, 1])).sum(axis=1) / sd
    log_density = -(scores**2).sum() / 2 - count * (pt.log(sd) + math.log(2 * math.pi) / 2)
    of_inputs = Interpreter(list(shapes), replaced([residuals], free), [name])
    term = pt.switch(sd > 0, log_density, -np.inf)
    return LinearNormal(term, (triangle, count), of_inputs, shapes, rows)
