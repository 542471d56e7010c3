import numpy as np
import pytest
from scipy import stats

import bayesbench as bb
from tests.methods.known import known, normal_mixture


@pytest.mark.parametrize("name", ["separated_modes", "label_switching"])
def test_it_finds_each_mode_once_and_leaves_the_saddle(name):
    case = known(name)
    fit = case.fit("gaussian_mixture")
    assert fit.diagnostics["modes"] == 2
    assert fit.trusted, fit.reason
    assert case.error(fit) < 1e-3
    assert case.evidence_error(fit) < 1e-3


def test_quantiles_are_those_of_the_mixture():
    fit = bb.approximate(normal_mixture([-10, 10], [1, 2], [0.8, 0.2]), "gaussian_mixture")
    found = fit.summary().loc["x", "q05":].to_numpy()
    levels = stats.norm([-10, 10], [1, 2]).cdf(found[:, None]) @ [0.8, 0.2]
    np.testing.assert_allclose(levels, [0.05, 0.5, 0.95], atol=1e-7)


def test_it_says_when_modes_overlap():
    fit = bb.approximate(normal_mixture([-1.3, 1.3], [1, 1]), "gaussian_mixture")
    assert fit.diagnostics["modes"] == 2
    assert "overlap" in fit.reason


def test_a_skewed_mode_and_a_short_search_are_doubted():
    assert "reweighted" in known("bioassay").fit("gaussian_mixture").reason
    assert "starts" in known("separated_modes").fit("gaussian_mixture", starts=1).reason
