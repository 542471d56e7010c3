"""A fitted map is a bijection with the Jacobian that it states, and it undoes what it is for."""

import numpy as np
import pytest
from scipy import stats

from bayesbench.core.layout import Layout
from bayesbench.integrate.chains.fitting import fit_linear, fit_transport
from bayesbench.integrate.chains.tilt import Tilt
from bayesbench.numerics.weighted import Sample

COUNT = 4000


def gaussian(z):
    root = np.tril(np.ones((z.shape[1], z.shape[1]))) * np.geomspace(1e-3, 1e3, z.shape[1])[:, None]
    return z @ root.T, -z @ np.linalg.inv(root)


def funnel(z):
    scale = np.exp(z[:, :1])
    first = -z[:, :1] + (z[:, 1:] ** 2 - 1).sum(axis=1, keepdims=True)
    return np.hstack([z[:, :1], scale * z[:, 1:]]), np.hstack([first, -z[:, 1:] / scale])


def banana(z):
    points, gradients = z.copy(), -z
    points[:, 1], gradients[:, 1] = 0.2 * z[:, 1] + np.hypot(1, z[:, 0] - 1), -z[:, 1] / 0.2
    gradients[:, 0] -= gradients[:, 1] * (z[:, 0] - 1) / np.hypot(1, z[:, 0] - 1)
    return points, gradients


def fitted(shape, dim=8):
    z = np.random.default_rng(0).standard_normal((COUNT, dim))
    points, gradients = shape(z)
    layout, transformed = Layout({"first": (), "rest": (dim - 1,)}), np.arange(dim) == 0
    return z, points, fit_transport(points, gradients, layout, transformed, None, False).transport


@pytest.mark.parametrize("shape", [gaussian, funnel, banana])
def test_the_stated_jacobian_is_that_of_the_map(shape):
    _, points, transport = fitted(shape)
    z = transport.inverse(points[:5])
    found, log_volumes = transport.forward(z)
    np.testing.assert_allclose(found, points[:5], rtol=1e-6, atol=1e-8)
    for row, log_volume in zip(z, log_volumes, strict=True):
        up, down = (transport.forward(row + side * 1e-5 * np.eye(8))[0] for side in (1, -1))
        expected = np.linalg.slogdet((up - down) / 2e-5)[1]
        assert log_volume == pytest.approx(expected, abs=1e-4)


def unevenness(shape, transport):
    """The sd of the log weights that would make the map's image of a normal exact."""
    exact, points, _ = fitted(shape)
    z = transport.inverse(points)
    log_density = stats.norm.logpdf(exact).sum(axis=1) - 7 * exact[:, 0] * (shape is funnel)
    return (log_density + transport.forward(z)[1] - stats.norm.logpdf(z).sum(axis=1)).std()


def test_a_gaussian_of_any_condition_is_made_standard():
    assert unevenness(gaussian, fitted(gaussian)[2]) < 0.05


@pytest.mark.parametrize("shape", [funnel, banana])
def test_the_map_undoes_most_of_what_a_linear_one_leaves(shape):
    exact, _, transport = fitted(shape)
    assert unevenness(shape, transport) < unevenness(shape, fit_linear(*shape(exact))) / 2


def test_a_tilts_slopes_and_weights_are_those_of_its_gain():
    points = np.random.default_rng(0).standard_normal((COUNT, 3))
    chosen = np.array([[1, 0, 1], [0, 0, 1]])
    tilt, far = Tilt.towards(chosen, Sample(points, np.full(COUNT, 1 / COUNT))), 4 * points[:50]
    up, down = (tilt.log_gain(far[:, None] + side * 1e-6 * np.eye(3)) for side in (1, -1))
    np.testing.assert_allclose(tilt.slopes(far), (up - down) / 2e-6, atol=1e-6)
    np.testing.assert_allclose(tilt.weights(far), np.exp(-tilt.log_gain(far)))
