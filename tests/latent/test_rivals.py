"""Light conditional modes of single latent variables, and of a few together."""

import numpy as np
import pymc as pm
import pytest

import bayesbench as bb


def codes(fit):
    return [doubt.code for doubt in fit.doubts]


def parabola(size):
    """Each x has a second mode at -6 - x, some 50 sds away. Only the first one's has any mass."""
    x = np.r_[-1.9, np.linspace(-0.5, 2, size - 1)]
    with pm.Model() as model:
        latent = pm.Normal("x", shape=size)
        level, noise = pm.Normal("level", 0, 0.01), pm.LogNormal("noise", np.log(0.05), 0.05)
        curve = level + 3 * latent + latent**2 / 2
        pm.Normal("y", curve, noise, observed=pm.Data("seen", 3 * x + x**2 / 2))
    return model, x


@pytest.mark.slow
@pytest.mark.parametrize(
    ("size", "options"),
    [
        (20, {}),
        pytest.param(1500, {}, marks=pytest.mark.long),
        (300, {"latent": ["x"], "inner_nodes": 7}),
    ],
    ids=["a dense field", "a sparse field", "groups"],
)
def test_one_light_mode_among_many_without_mass_is_doubted(size, options):
    model, x = parabola(size)
    options = {"latent": ["x", "level"], "tolerance": 0.02} | options
    for seed in range(2):
        [doubt, *_] = bb.approximate(model, "nested", seed=seed, **options).doubts
        assert (doubt.code, doubt.label) == ("inner_mode", "x[0]")

    # Now every second mode is below exp(-15) of the first, and adds nothing to an sd.
    x = np.maximum(x, 0.8)
    pm.set_data({"seen": 3 * x + x**2 / 2}, model)
    assert codes(bb.approximate(model, "nested", **options)) == []


@pytest.mark.slow
def test_a_level_that_may_follow_a_burst_of_outliers_or_ignore_it_is_doubted():
    rng = np.random.default_rng(0)
    y = np.cumsum(0.25 * rng.normal(size=100)) + 0.1 * rng.standard_t(4, 100)
    y[50:54] += 3.5
    with pm.Model() as model:
        step, noise = pm.LogNormal("step", np.log(0.45), 0.01), 0.1
        start = pm.Normal.dist(0, 2)
        level = pm.GaussianRandomWalk("level", sigma=step, init_dist=start, shape=len(y))
        pm.StudentT("y", nu=4, mu=level, sigma=noise, observed=y)
    assert "inner_mode" in codes(bb.approximate(model, "nested"))
