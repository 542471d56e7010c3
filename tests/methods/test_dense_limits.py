"""A model that is far too large for dense linear algebra is refused before its matrices exist."""

import tracemalloc

import numpy as np
import pymc as pm
import pytest

import bayesbench as bb
from tests.methods.known import METHODS

DIMENSIONS = 20_000
# These never hold a matrix of all the coordinates.
NOT_DENSE = {"auto", "nested", "conditional", "hamiltonian"}
DENSE = sorted({*METHODS, "extras_laplace"} - NOT_DENSE)


@pytest.fixture(scope="module")
def huge():
    with pm.Model() as model:
        effects = pm.Normal("effects", shape=DIMENSIONS)
        pm.Normal("y", effects, observed=np.linspace(-1, 1, DIMENSIONS))
    with pytest.raises(bb.NotApplicable):  # compiles it, which is not the methods' memory
        bb.approximate(model, "conditional")
    return model


def with_hessians(target):
    return target.derivatives(np.zeros((1, target.dim)))


@pytest.mark.parametrize(
    ("method", "options"),
    [
        *((name, {}) for name in DENSE),
        # The cheapest settings pass the limits on evaluations and on stored points.
        *((name, {"nodes": 1}) for name in ("gauss_hermite", "orthogonal", "sparse_grid")),
        ("importance", {"points": 16}),
        ("monte_carlo", {"points": 2}),
        ("monte_carlo", {"points": 2, "proposal": "prior"}),
        (with_hessians, {}),
    ],
)
def test_twenty_thousand_dimensions_are_refused_before_memory_grows(huge, method, options):
    tracemalloc.start()
    try:
        with pytest.raises(bb.NotApplicable, match=r"the limits? .*(is|are) \d"):
            bb.approximate(huge, method, **options)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    one_matrix = 8 * DIMENSIONS**2
    assert peak < one_matrix / 100
