"""A normal linear likelihood is evaluated from its sufficient statistics, to the same values."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import stats

import bayesbench as bb
from bayesbench.model.compiled import target_of

ROWS = 300
RNG = np.random.default_rng(0)
X, GROUP, NOISE = RNG.normal(size=(ROWS, 3)), RNG.integers(3, size=ROWS), RNG.normal(size=ROWS)
POINTS = RNG.normal(size=(5, 4))

# Each takes an array module and three coefficients.
LINEAR = {
    "a design": lambda xp, b: xp.dot(X, b),
    "no predictor": lambda xp, b: b[0],
    "groups and an offset": lambda xp, b: b[GROUP] + X[:, 0],
    "transformed coefficients": lambda xp, b: xp.exp(b[0]) * X[:, 0] + b[0] + b[1] * b[2] * X[:, 1],
    "a choice by the data": lambda xp, b: xp.where(X[:, 0] > 0, b[0], b[1] * X[:, 1]) / 3,
    "very unequal units": lambda xp, b: 1e-12 * X[:, 0] * (1e12 * b[0]) + 1e-9 * b[1] * X[:, 1],
    "identical columns": lambda xp, b: xp.dot(X[:, [0, 0, 0]], b),
}
CURVED = {
    "a curve": lambda xp, b: xp.exp(b[0] * X[:, 0]),
    "a change point": lambda xp, b: xp.where(X[:, 0] > b[2], b[0], b[1]),
    "a product of two predictors": lambda xp, b: (b[0] * X[:, 0]) * (b[1] + X[:, 1]),
}


def regression(mean, observed, weights=1.0):
    with pm.Model() as model:
        b, log_sd = pm.Flat("b", shape=3), pm.Flat("log_sd")
        pm.Normal("y", mean(pt, b), weights * pt.exp(log_sd), observed=observed)
    return model


def is_reduced(target):
    assert target.compiled.engine.name == "jax"
    return bool(target.compiled.engine.normals)


def by_scipy(mean, observed, weights=1.0):
    return [
        stats.norm.logpdf(observed, mean(np, point[:3]), weights * np.exp(point[3])).sum()
        for point in POINTS
    ]


@pytest.mark.parametrize("kind", LINEAR | CURVED)
def test_only_a_linear_mean_is_reduced_and_the_density_is_scipys(kind):
    mean = (LINEAR | CURVED)[kind]
    target = target_of(regression(mean, NOISE))
    assert is_reduced(target) == (kind in LINEAR)
    np.testing.assert_allclose(target.log_density(POINTS), by_scipy(mean, NOISE), rtol=1e-12)


def test_rows_with_their_own_sds_are_not_reduced():
    mean, weights = LINEAR["a design"], 1.0 + GROUP
    target = target_of(regression(mean, NOISE, weights))
    assert not is_reduced(target)
    np.testing.assert_allclose(target.log_density(POINTS), by_scipy(mean, NOISE, weights))


def test_a_response_far_from_zero_keeps_its_digits():
    """The normal equations would lose all sixteen."""

    def mean(xp, b):
        return 1e8 * (1 + 1e-8 * b[0]) + b[1] * X[:, 0]

    target = target_of(regression(mean, 1e8 + NOISE))
    assert is_reduced(target)
    np.testing.assert_allclose(target.log_density(POINTS), by_scipy(mean, 1e8 + NOISE), rtol=1e-6)


def test_a_negative_sd_has_no_density():
    with pm.Model() as model:
        pm.Normal("y", pm.Flat("mean"), pm.Flat("sd"), observed=NOISE)
    target = target_of(model)
    assert is_reduced(target)
    assert (target.log_density(np.array([[0.0, -1.0], [0.0, 0.0]])) == -np.inf).all()


def known_sd(x, y):
    with pm.Model() as model:
        x = pm.Data("x", x)
        pm.Normal("seen", pm.Flat("b") * (x - x.mean()), 2.0, observed=pm.Data("y", y))
    return model


def least_squares(x, y):
    centred = x - x.mean()
    return [centred @ y / (centred @ centred), 2 / np.sqrt(centred @ centred)]


def test_new_data_give_new_statistics_and_an_earlier_fit_keeps_its_own():
    model = known_sd(X[:, 0], NOISE)
    earlier = bb.approximate(model)
    pm.set_data({"x": X[:, 1], "y": 5 * X[:, 1] + NOISE}, model)
    later = bb.approximate(model)
    assert later._target.compiled is earlier._target.compiled
    assert is_reduced(later._target)
    expected = least_squares(X[:, 1], 5 * X[:, 1] + NOISE)
    np.testing.assert_allclose(later.summary().loc["b", ["mean", "sd"]], expected, rtol=1e-3)
    mean, sd = least_squares(X[:, 0], NOISE)
    far = earlier.summary(quantiles=[0.995]).loc["b", "q99.5"]
    assert far == pytest.approx(stats.norm.ppf(0.995, mean, sd), abs=0.1 * sd)


def test_padded_data_sets_have_the_statistics_of_their_own_rows():
    sets = [{"x": X[:rows, 0], "y": NOISE[:rows]} for rows in (250, 140, 200)]
    fits = bb.approximate_many(known_sd(X[:, 0], NOISE), sets, cores=1)
    found = fits.summary()[["mean", "sd"]]
    np.testing.assert_allclose(found, [least_squares(**one) for one in sets], rtol=1e-3)


def test_nested_sees_the_groups_of_a_reduced_model():
    with pm.Model() as model:
        effect = pm.Normal("effect", pm.Flat("level"), 1.0, shape=3)
        pm.Normal("y", effect[GROUP], 1.0, observed=NOISE)
    assert is_reduced(target_of(model))
    precisions = 1 / (1 + 1 / np.bincount(GROUP))
    means = np.bincount(GROUP, NOISE) / np.bincount(GROUP)
    expected = [np.average(means, weights=precisions), precisions.sum() ** -0.5]
    found = bb.approximate(model, "nested", latent=["effect"]).summary()
    np.testing.assert_allclose(found.loc["level", ["mean", "sd"]], expected, atol=1e-3)
