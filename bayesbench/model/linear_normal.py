"""A normal likelihood with a linear mean and one sd, reduced to its sufficient statistics.

The residuals are A z + c, where z is a few functions of the point, and A and c are data. With R
the triangle of the QR factorisation of [A c], their sum of squares is that of R [z 1]. So an
evaluation costs the same for any number of rows, and unlike A'A the triangle loses no digits.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.compile import SharedVariable
from pytensor.graph.traversal import graph_inputs

from bayesbench.graphs.interpreter import Interpreter
from bayesbench.graphs.polynomial import linear_inputs
from bayesbench.graphs.rewriting import flattened, plain, rebuilt
from bayesbench.model.graph import ModelGraph
from bayesbench.numerics import Array

# With fewer rows the density is a small part of a fit.
FEWEST_ROWS = 128
# Each entry of z costs a pass over the data, and a column of a matrix of at most so many doubles.
MOST_INPUTS, LARGEST_DESIGN = 64, 2**26
# A step so long that c costs a column of A no digits, whatever their units. Scaling by it is exact.
STEP = 2.0**200


class LinearNormal:
    """`term` stands for the likelihood, with the data as they were at the last `read_data`.

    `inputs` are the parts of z, with their shapes.
    """

    def __init__(self, name: str, residuals: Any, sd: Any, inputs: dict[Any, Any]) -> None:
        stand_ins = {variable: variable.type() for variable in inputs}
        self._shapes = {stand_ins[variable]: shape for variable, shape in inputs.items()}
        self._size = sum(map(math.prod, inputs.values()))
        of_inputs = rebuilt([residuals], lambda *_: None, stand_ins)
        self._interpreter = Interpreter(list(self._shapes), of_inputs, [name])
        self.rows = self._residuals(np.zeros(self._size)).size
        triangle = pytensor.shared(np.zeros((self._size + 1, self._size + 1)), "triangle")
        count = pytensor.shared(np.float64(0), "rows")
        self.statistics = [triangle, count]
        scores = (triangle * flattened([*inputs, 1])).sum(axis=1) / sd
        log_density = -(scores**2).sum() / 2 - count * (pt.log(sd) + math.log(2 * math.pi) / 2)
        self.term = pt.switch(sd > 0, log_density, -np.inf)

    def read_data(self) -> None:
        offset = self._residuals(np.zeros(self._size))
        # A padded model may meet data with fewer rows than the triangle has.
        design = np.zeros((max(len(offset), self._size + 1), self._size + 1), order="F")
        design[: len(offset), -1] = offset
        with np.errstate(all="ignore"):
            for column, step in enumerate(STEP * np.eye(self._size)):
                design[: len(offset), column] = (self._residuals(step) - offset) / STEP
        triangle, count = self.statistics
        triangle.set_value(np.linalg.qr(design, mode="r"))
        count.set_value(np.float64(len(offset)))

    def _residuals(self, flat: Array) -> Array:
        """A single NaN if they cannot be computed."""
        given, start = {}, 0
        for variable, shape in self._shapes.items():
            given[variable] = flat[start : start + math.prod(shape)].reshape(shape)
            start += math.prod(shape)
        [found] = self._interpreter(given)
        return np.ravel(np.nan if found is None else found)


def linear_normals(graph: ModelGraph) -> Iterator[tuple[int, LinearNormal]]:
    """Those whose triangle is smaller than a column of the data, by their place among the terms."""
    if graph.coordinates.size > MOST_INPUTS:
        return
    for place, parts in graph.normals.items():
        residuals, sd = plain(graph.of_point(parts))
        inputs, name = linear_inputs(residuals, graph.point), graph.term_names[place]
        interpreter = Interpreter([graph.point], [residuals, *inputs], [name] * (1 + len(inputs)))
        found = interpreter({graph.point: graph.start})
        if any(value is None or value.dtype != np.float64 for value in found):
            continue
        rows, size = found[0].size, sum(value.size for value in found[1:])
        if size > MOST_INPUTS or not max(FEWEST_ROWS, (size + 1) ** 2) <= rows:
            continue
        # Padded data are not among the graph's own, and only the residuals may use them.
        roots = {root for root in graph_inputs([sd, *inputs]) if isinstance(root, SharedVariable)}
        if rows * size <= LARGEST_DESIGN and roots <= set(graph.shared):
            shapes = {v: value.shape for v, value in zip(inputs, found[1:], strict=True)}
            if (reduced := LinearNormal(name, residuals, sd, shapes)).rows == rows:
                yield place, reduced
