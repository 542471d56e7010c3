"""A stuck chain is given up only if it is in a neck, and never if it has found a mode."""

import numpy as np
import pymc as pm
import pytest

from bayesbench.integrate.chains.descent import in_necks
from bayesbench.integrate.chains.dynamics import CHAINS, WINDOW, Dynamics, Window
from bayesbench.model.compiled import target_of

DIM = 21


@pytest.mark.slow
def test_a_neck_is_told_from_a_narrow_mode():
    with pm.Model() as model:
        x = pm.Flat("x", shape=DIM)
        # A funnel whose log scale has an exponential tail, and a spike far from it.
        funnel = pm.logp(pm.Normal.dist(0, pm.math.exp(x[0])), x[1:]).sum()
        funnel += pm.logp(pm.Laplace.dist(0, 0.7), x[0])
        spike = pm.logp(pm.Normal.dist(30, 0.01), x).sum()
        pm.Potential("both", pm.math.logaddexp(funnel, spike))
    target, rng = target_of(model), np.random.default_rng(0)
    points = rng.standard_normal((WINDOW, CHAINS, DIM))
    points[..., 0] = rng.laplace(0, 0.7, (WINDOW, CHAINS))
    points[:, 0, 0] = -7
    points[..., 1:] *= np.exp(points[..., :1])
    points[:, 1] = 30 + 0.01 * rng.standard_normal(DIM)
    moving = np.tile(np.arange(CHAINS) > 1, (WINDOW, 1)) * 1.0
    with target.running_method():
        dynamics = Dynamics.of(target)
        gradients = dynamics.slopes(points.reshape(-1, DIM))[1].reshape(points.shape)
        window = Window(points, moving, gradients, moving, moving < 0, moving)
        assert np.flatnonzero(in_necks(dynamics, window, rng)).tolist() == [0]
