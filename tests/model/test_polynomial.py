"""The degree that is read from a graph, against differences along a line."""

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pytensor.compile import Mode
from pytensor.graph import Apply, Op

from bayesbench.graphs.polynomial import Dependence

SIZE = 4
MATRIX = np.tri(SIZE) + np.eye(SIZE)
ORDER = np.array([2, 0, 0, 3])


class Neg(Op):
    """A user's operation, which only shares its name with a linear one."""

    def make_node(self, x):
        return Apply(self, [x], [x.type()])

    def perform(self, node, inputs, outputs):
        outputs[0][0] = np.sin(inputs[0])


# Each takes two vectors to a vector. Operations come with each parameter that changes what they do.
STEPS = {
    "add": lambda a, b: a - b + 1,
    "multiply": lambda a, b: a * b,
    "divide": lambda a, b: a / (3 + b**2),
    "scale": lambda a, b: -a / 3,
    "square": lambda a, b: pt.sqr(a),
    "cube": lambda a, b: a**3,
    "powers": lambda a, b: a ** np.array([2, 2, 3, 2]),
    "cumsum": lambda a, b: a.cumsum(),
    "cumprod": lambda a, b: a.cumprod(),
    "sum": lambda a, b: a + b.sum(),
    "whole sum": lambda a, b: a + (9 * b).sum(dtype="int64", acc_dtype="float64"),
    "product": lambda a, b: a + b.prod(),
    "largest": lambda a, b: a + b.max(),
    "cast": lambda a, b: (9 * a).astype("int64") * 1.0,
    "gather": lambda a, b: a[ORDER][::-1],
    "moving index": lambda a, b: a[pt.argsort(b)],
    "set": lambda a, b: a[1:3].set(b[:2]),
    "scatter": lambda a, b: a[ORDER].inc(b),
    "join": lambda a, b: pt.concatenate([a[:2], pt.stack([b[0], a[3]])]),
    "repeat": lambda a, b: pt.repeat(a[:2], 2),
    "reshape": lambda a, b: pt.diagonal(pt.outer(a, b).T.reshape((SIZE, SIZE))),
    "fill": lambda a, b: pt.full_like(a, b[0]) + pt.alloc(a[0], SIZE),
    "matrix": lambda a, b: MATRIX @ a,
    "dot": lambda a, b: a + a @ b,
    "solve": lambda a, b: pt.linalg.solve_triangular(MATRIX, a, lower=True),
    "moving solve": lambda a, b: pt.linalg.solve(MATRIX + pt.diag(b**2), a),
    "convolve": lambda a, b: pt.signal.convolve1d(a, b)[:SIZE],
    "switch": lambda a, b: pt.switch(ORDER > 0, a, b),
    "moving switch": lambda a, b: pt.switch(a > 0, a, 2 * b),
    "namesake": lambda a, b: Neg()(a),
}


def composed(names):
    x = pt.vector("x", shape=(SIZE,), dtype="float64")
    result = x
    for name in names:
        result = STEPS[name](result, x[::-1])
    return x, result, Dependence([result], {x: "x"}).degrees(["x"]).get(result, 0)


def holds(names):
    x, result, degree = composed(names)
    if np.isfinite(degree):
        function = pytensor.function([x], result, mode=Mode("py", None))
        base, step = np.random.default_rng(0).normal(size=(2, SIZE))
        values = np.array([function(base + t * step) for t in np.linspace(-2, 2, int(degree) + 2)])
        left = np.abs(np.diff(values, int(degree) + 1, axis=0)).max()
        assert left <= 1e-9 * 2**degree * np.abs(values).max(), names


def test_each_operation_is_read_soundly_and_the_linear_ones_as_linear():
    for name in STEPS:
        holds([name])
    assert composed(["cumsum", "matrix", "gather", "solve", "scatter", "switch"])[2] == 1
    assert composed(["cumsum", "multiply"])[2] == 2


@pytest.mark.slow
@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.sampled_from(list(STEPS)), min_size=2, max_size=3))
@example(["cumprod", "square"])
def test_no_composition_has_a_higher_degree_than_is_read(names):
    holds(names)
