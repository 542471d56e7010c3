import arviz as az
import numpy as np
import pymc as pm
import pytest

import bayesbench as bb
from tests.hard_models import deterministics_nested, simplex_dims

SHAPES = simplex_dims.PRIOR + simplex_dims.COUNTS
SHARES = SHAPES / SHAPES.sum()
COVARIANCE = (np.diag(SHARES) - np.outer(SHARES, SHARES)) / (SHAPES.sum() + 1)


@pytest.fixture(scope="module")
def line():
    model = deterministics_nested.model()
    return model, bb.approximate(model, "gauss_hermite")


@pytest.fixture(scope="module")
def shares():
    return bb.approximate(simplex_dims.model(), "gauss_hermite", nodes=15)


def test_labels_and_draws_are_those_of_arviz(line, shares):
    for fit, case in ((line[1], deterministics_nested), (shares, simplex_dims)):
        theirs = az.summary(fit.to_datatree(), kind="stats", round_to="none")
        assert sorted(theirs.index) == sorted(fit.summary().index)
        for label, mean in case.EXPECT["mean"].items():
            sd = case.EXPECT["sd"][label]
            assert fit.summary()["mean"][label] == pytest.approx(mean, abs=1e-3 * sd)
            assert theirs["mean"][label] == pytest.approx(mean, abs=0.06 * sd)


def test_draws_give_the_posterior_predictive(line):
    model, fit = line
    tree = pm.sample_posterior_predictive(
        fit.to_datatree(draws=500, chains=2),
        model,
        random_seed=0,
        progressbar=False,
        compile_kwargs={"mode": "FAST_COMPILE"},
    )
    last = tree.posterior_predictive["y"].values[..., 4]
    wanted = deterministics_nested.EXPECT
    assert last.shape == (2, 500)
    assert last.mean() == pytest.approx(wanted["mean"]["fitted[4]"], abs=0.08)
    assert last.std() == pytest.approx(np.hypot(wanted["sd"]["fitted[4]"], 0.5), rel=0.1)


def test_correlation(line, shares):
    sd = np.sqrt(np.diag(COVARIANCE))
    np.testing.assert_allclose(shares.correlation("p"), COVARIANCE / np.outer(sd, sd), atol=1e-4)
    chosen = line[1].correlation(["line::a", "fitted[2]", "top_dose"])
    assert list(chosen) == ["line::a[0]", "fitted[2]", "top_dose"]
    assert chosen.iloc[0, 1] == pytest.approx(1)
    assert chosen["top_dose"].isna().all()


def test_expect_sees_one_point_at_a_time(shares):
    squares = COVARIANCE + np.outer(SHARES, SHARES)
    assert shares.expect(lambda v: (v["p"] ** 2).sum()) == pytest.approx(squares.trace(), abs=1e-6)
    np.testing.assert_allclose(
        shares.expect(lambda v: np.outer(v["p"], v["p"])), squares, atol=1e-6
    )
