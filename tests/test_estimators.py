import pickle

import numpy as np
import pymc as pm
import pytest
from scipy import special, stats

import bayesbench as bb

SHAPE, RATE = 4.0, 2.0
GAMMA = stats.gamma(SHAPE, scale=1 / RATE)
MEANS, SDS = np.array([-1.0, 30.0]), np.array([0.5, 2.0])


@pytest.fixture(scope="module")
def model():
    with pm.Model() as m:
        pm.Gamma("rate", SHAPE, RATE)
        pm.Normal("b", MEANS, SDS)
    return m


@pytest.fixture(scope="module", params=["gauss_hermite", "importance", "tierney_kadane"])
def fit(model, request):
    options = {"gauss_hermite": {"nodes": 15}, "importance": {"points": 2**15}}
    return bb.approximate(model, request.param, **options.get(request.param, {}))


def check(estimate, value, cost, tolerance=0.01):
    np.testing.assert_allclose(estimate, value, atol=tolerance)
    np.testing.assert_allclose(estimate.expected_cost, cost, rtol=0.01)


def test_quadratic(fit):
    check(fit.estimate("rate"), GAMMA.mean(), GAMMA.var())


def test_absolute(fit):
    median = GAMMA.median()
    check(fit.estimate("rate", loss="absolute"), median, GAMMA.expect(lambda x: abs(x - median)))
    check(fit.estimate("b", loss="absolute"), MEANS, SDS * np.sqrt(2 / np.pi), 0.02)


def test_quantile(fit):
    score = special.ndtri(0.8)
    found = fit.estimate("b[0]", "quantile", probability=0.8)
    check(found, MEANS[0] + score * SDS[0], SDS[0] * stats.norm.pdf(score))


def test_zero_one_is_the_mode_of_the_rate_and_not_of_its_logarithm(fit):
    check(fit.estimate("rate", "zero-one"), (SHAPE - 1) / RATE, 1, 0.05)


def test_linex(fit):
    best = SHAPE * np.log1p(1 / RATE)
    check(fit.estimate("rate", "linex", asymmetry=1), best, GAMMA.mean() - best)
    with pytest.raises(bb.NotApplicable, match="may be infinite"):
        fit.estimate("rate", "linex", asymmetry=-2 * RATE)


def test_a_users_loss(fit):
    relative = fit.estimate("rate", lambda value, estimate: (value - estimate) ** 2 / value)
    check(relative, (SHAPE - 1) / RATE, 1 / RATE)


def test_a_loss_for_single_numbers_with_two_valleys():
    with pm.Model() as model:
        pm.Normal("x")
    scores = special.ndtri((np.arange(300) + 0.5) / 300)
    draws = bb.Draws({"x": np.concatenate([scores[::2] - 10, scores + 10])})
    fit = bb.approximate(model, lambda target: draws)

    def capped(value, estimate):
        return 25 if abs(value - estimate) > 5 else (value - estimate) ** 2

    check(fit.estimate("x", capped), 10, 25 / 3 + 2 / 3)
    assert fit.estimate("x", "zero_one") == pytest.approx(10, abs=0.05)
    with pytest.raises(bb.BayesBenchError, match="no finite minimum"):
        fit.estimate("x", lambda value, estimate: value - estimate)


def test_an_estimate_is_a_number_or_an_array(model):
    fit = bb.approximate(model, "laplace")
    number, array = fit.estimate("rate", "absolute"), fit.estimate("b")
    assert isinstance(number, float)
    assert f"{number:.3f}" == "2.000"
    assert pickle.loads(pickle.dumps(number)).expected_cost == number.expected_cost
    np.testing.assert_allclose(2 * array, 2 * MEANS)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"name": "rat"}, "'rate'"),
        ({"loss": "absolut"}, "'absolute'"),
        ({"loss": "quantile"}, "probability="),
        ({"loss": "quantile", "probability": 90}, "between 0 and 1"),
        ({"loss": "linex", "asymmetry": 0}, "not 0"),
        ({"probability": 0.5}, "does not apply"),
    ],
)
def test_bad_input_is_named(model, arguments, message):
    with pytest.raises(bb.BayesBenchError, match=message):
        bb.approximate(model, "laplace").estimate(**{"name": "rate", **arguments})
