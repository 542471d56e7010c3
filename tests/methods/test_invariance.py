"""Shifting or rescaling a parameter moves the answer with it, and a constant only the evidence."""

from functools import cache

import numpy as np
import pymc as pm
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayesbench as bb
from tests.methods.known import METHODS

pytestmark = pytest.mark.slow

# The first three need a structure that this model does not have. Chains amplify
# rounding, so they agree only within their errors, which test_hamiltonian.py shows.
LEFT_OUT = ("conditional", "tweedie", "nested", "hamiltonian", "grid")
SETTINGS = [
    *((name, {}) for name in METHODS if name not in LEFT_OUT),
    ("grid", {"nodes": 21}),
    ("monte_carlo", {"proposal": "prior"}),
]
each_setting = pytest.mark.parametrize(("method", "options"), SETTINGS, ids=str)
seeded = settings(max_examples=5, derandomize=True, deadline=None, database=None)
scales = st.floats(-6, 6).map(lambda power: 10.0**power)


@cache
def model():
    """A skewed, correlated posterior for a parameter on the line and one on the half-line."""
    with pm.Model() as movable:
        change = pm.Data("change", np.array([0.0, 1, 1, 0]))
        shift, scale, unit, constant = (change[index] for index in range(4))
        effect = pm.Normal("effect", shift, scale)
        rate = pm.Gamma("rate", alpha=4.0, beta=2 / unit)
        mean = rate / unit * pm.math.softplus((effect - shift) / scale + np.array([1.0, 2, 3]))
        pm.Poisson("count", mean, observed=[2, 5, 9])
        pm.Potential("constant", constant)
    return movable


def assert_moved(method, options, shift=0.0, scale=1.0, unit=1.0, constant=0.0):
    fits = []
    for change in ([0.0, 1, 1, 0], [shift, scale, unit, constant]):
        pm.set_data({"change": np.array(change)}, model())
        fits.append(bb.approximate(model(), method, **options))
    before, after = (fit.summary() for fit in fits)
    after.loc["effect", after.columns != "sd"] -= shift
    np.testing.assert_allclose(after.div([scale, unit], axis=0), before, atol=1e-4)
    assert fits[1].log_evidence - constant == pytest.approx(fits[0].log_evidence, abs=1e-5)
    assert fits[1].trusted == fits[0].trusted


@each_setting
@seeded
@given(shift=st.floats(-1e4, 1e4).filter(bool))
def test_a_shift_moves_the_answer(method, options, shift):
    assert_moved(method, options, shift=shift)


@each_setting
@seeded
@given(scale=scales, unit=scales)
def test_a_change_of_units_rescales_the_answer(method, options, scale, unit):
    assert_moved(method, options, scale=scale, unit=unit)


@each_setting
@seeded
@given(constant=st.floats(-1e5, 1e5).filter(bool))
def test_a_constant_moves_only_the_evidence(method, options, constant):
    assert_moved(method, options, constant=constant)
