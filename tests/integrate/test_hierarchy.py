"""The layer for hierarchies is exact for normal effects, and leaves necks to no stuck chain."""

from functools import cache

import numpy as np
import pymc as pm
import pytest
from scipy import stats

import bayesbench as bb
from bayesbench.core.layout import Layout
from bayesbench.integrate.chains.hierarchy import hierarchies

Y, NOISE = np.array([1.3, 0.2, 2.1, 0.9, 1.6]), 0.3
LAYOUT = Layout({"log_sd": (), "level": (), "effect": Y.shape})


def centred(points):
    """Gradients under log_sd ~ N(0, 1), a flat level, and effects about that level."""
    log_sd, level, effect = points[:, :1], points[:, 1:2], points[:, 2:]
    pull = (effect - level) * np.exp(-2 * log_sd)
    spread = -log_sd + (pull * (effect - level) - 1).sum(axis=1, keepdims=True)
    return np.hstack([spread, pull.sum(axis=1, keepdims=True), (Y - effect) / NOISE**2 - pull])


def non_centred(points):
    log_sd, level, z = points[:, :1], points[:, 1:2], points[:, 2:]
    pull = (Y - level - np.exp(log_sd) * z) / NOISE**2
    spread = -log_sd + (pull * np.exp(log_sd) * z).sum(axis=1, keepdims=True)
    return np.hstack([spread, pull.sum(axis=1, keepdims=True), pull * np.exp(log_sd) - z])


@cache
def layer_for(gradients):
    """From points that are nowhere near a neck, and are not even draws."""
    points = 0.3 * np.random.default_rng(0).standard_normal((500, LAYOUT.size))
    transformed = np.arange(LAYOUT.size) == 0
    return next(hierarchies(points, gradients(points), LAYOUT, transformed, gradients))


@pytest.mark.parametrize("gradients", [centred, non_centred])
@pytest.mark.parametrize("log_sd", [-5.0, 0.0, 1.5])
def test_given_the_scale_the_effects_are_standard_normal(gradients, log_sd):
    v = np.random.default_rng(1).standard_normal((6, LAYOUT.size))
    v[:, 0], layer = log_sd, layer_for(gradients)
    x = layer.forward(v)
    np.testing.assert_allclose(layer.inverse(x), v, atol=1e-6)
    np.testing.assert_allclose(layer.pull_back(v, x, gradients(x))[:, 1:], -v[:, 1:], atol=0.02)


@pytest.mark.parametrize("gradients", [centred, non_centred])
def test_the_scale_is_left_with_its_marginal_density(gradients):
    v, layer = np.random.default_rng(2).standard_normal((6, LAYOUT.size)), layer_for(gradients)
    variance = np.exp(2 * v[:, 0]) + NOISE**2
    squares = np.square(Y - Y.mean()).sum()
    slope = -v[:, 0] + np.exp(2 * v[:, 0]) * (squares / variance - (len(Y) - 1)) / variance
    x = layer.forward(v)
    np.testing.assert_allclose(layer.pull_back(v, x, gradients(x))[:, 0], slope, atol=0.02)
    steps = 1e-5 * np.eye(LAYOUT.size)
    jacobian = (layer.forward(v[0] + steps) - layer.forward(v[0] - steps)) / 2e-5
    assert layer.log_volume(x[0]) == pytest.approx(np.linalg.slogdet(jacobian)[1], abs=1e-5)


def two_levels(points):
    """Non-centred effects of 2 regions and of the 6 towns in them, under N(0, 1) log sds."""
    logs, z = points[:, :2], points[:, 2:]
    design = np.hstack([np.repeat(np.eye(2), 3, axis=0), np.eye(6)])
    level = np.repeat(np.eye(2), [2, 6], axis=1)
    effects = z * np.exp(logs @ level)
    pull = (np.r_[Y, 0.5] - effects @ design.T) @ design
    return np.hstack([-logs + (pull * effects) @ level.T, pull * np.exp(logs @ level) - z])


@pytest.mark.parametrize("log_sds", [(-8.0, 0.0), (0.0, -8.0), (-8.0, -8.0)])
def test_nested_levels_make_no_funnel_of_their_own(log_sds):
    """Deep in either neck the effects must stay neither much narrower nor much wider than one."""
    layout = Layout({"log_sd": (2,), "region": (2,), "town": (6,)})
    points = 0.4 * np.random.default_rng(0).standard_normal((500, layout.size))
    layer = next(hierarchies(points, two_levels(points), layout, np.arange(10) < 2, two_levels))
    v = np.c_[np.tile(log_sds, (9, 1)), np.eye(9, 8)]
    x = layer.forward(v)
    slopes = layer.pull_back(v, x, two_levels(x))[:, 2:]
    precisions = np.linalg.eigvalsh(slopes[-1] - slopes[:-1])
    assert 0.2 < precisions.min() < precisions.max() < 5


@pytest.mark.slow
def test_a_centred_hierarchy_with_weak_data_is_right_with_its_evidence():
    with pm.Model() as model:
        sd = pm.HalfNormal("sd", 2)
        effect = pm.Normal("effect", pm.Normal("level", 0, 5), sd, shape=len(Y))
        pm.Normal("y", effect, 1.0, observed=Y)
    sds = (np.arange(2000) + 0.5) / 200
    heights = stats.halfnorm.pdf(sds, scale=2) * [
        stats.multivariate_normal.pdf(Y, cov=25 + (1 + each**2) * np.eye(len(Y))) for each in sds
    ]
    mean = np.average(sds, weights=heights)
    spread = np.average((sds - mean) ** 2, weights=heights) ** 0.5
    fit = bb.approximate(model, "hamiltonian")
    assert fit.trusted and not fit.diagnostics["divergences"], fit.reason
    found = fit.summary().loc["sd", ["mean", "sd"]].tolist()
    assert found == pytest.approx([mean, spread], abs=0.1 * spread)
    assert fit.log_evidence == pytest.approx(np.log(heights.sum() / 200), abs=0.1)
