import numpy as np
import pymc as pm
import pytest

import bayesbench as bb


def test_draws_gain_the_deterministics_that_follow_from_them():
    with pm.Model() as model:
        scale = pm.HalfNormal("scale")
        shares = pm.Dirichlet("shares", np.ones(2))
        other = pm.Normal("other", sigma=scale)
        pm.Deterministic("scaled", scale * shares * pm.Data("factor", 10.0))
        pm.Deterministic("constant", pm.math.constant(7.0))
        pm.Deterministic("unknown", other + scale)
    draws = {"scale": [1.0, 3.0], "shares": [[0.5, 0.5], [0.25, 0.75]]}

    means = bb.approximate(model, lambda target: bb.Draws(draws)).summary()["mean"]

    assert list(means[["scaled[0]", "scaled[1]", "constant"]]) == pytest.approx([6.25, 13.75, 7])
    assert np.isnan(means["unknown"])
