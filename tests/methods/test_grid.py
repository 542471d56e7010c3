import numpy as np
import pytest
from scipy import stats

import bayesbench as bb
from tests.methods.known import gamma_and_beta, known, normal_mixture, wide

RULES = ["trapezoid", "simpson", "legendre"]


@pytest.mark.parametrize("rule", RULES)
def test_it_converges_on_a_skewed_posterior(rule):
    case = known("bioassay")
    coarse, fine = (case.fit("grid", nodes=nodes, rule=rule) for nodes in (21, 101))
    assert fine.trusted
    assert case.error(fine) < min(1e-4, case.error(coarse) / 10)
    assert case.evidence_error(fine) < 1e-5


@pytest.mark.parametrize("rule", RULES)
def test_quantiles_converge(rule):
    case, exact = known("potential_likelihood"), stats.gamma(10, scale=1 / 35.1)
    for nodes, tolerance in ((15, 5e-3), (61, 5e-5)):
        found = case.fit("grid", nodes=nodes, rule=rule).summary().loc["rate", "q05":]
        np.testing.assert_allclose(found, exact.ppf([0.05, 0.5, 0.95]), rtol=tolerance)


def test_the_box_holds_both_modes():
    case = known("separated_modes")
    fit = case.fit("grid")
    assert fit.trusted
    assert case.error(fit) < 1e-6


def test_a_mode_that_falls_between_the_nodes_is_doubted():
    fit = bb.approximate(normal_mixture([0, 3], [1, 0.004]), "grid", nodes=21)
    assert not fit.trusted


@pytest.mark.parametrize("rule", RULES)
def test_a_given_box_is_on_the_own_scale_and_may_reach_the_bounds(rule):
    box = {"share": (-1, 1), "rate": (0, 15)}
    fit = bb.approximate(gamma_and_beta(4, 1, 3), "grid", box=box, rule=rule, nodes=201)
    assert fit.trusted, fit.reason
    assert fit.log_evidence == pytest.approx(0, abs=1e-4)
    np.testing.assert_allclose(fit.summary()["mean"], [2, 0.25], rtol=1e-4)
    assert fit.summary().loc["share", "q50"] == pytest.approx(1 - 0.5 ** (1 / 3), rel=1e-3)


def test_a_box_that_cuts_the_posterior_gives_what_is_inside_and_is_doubted():
    fit = bb.approximate(gamma_and_beta(4, 2, 3), "grid", box={"rate": (0, 2)}, rule="legendre")
    assert fit.log_evidence == pytest.approx(stats.gamma(4, scale=0.5).logcdf(2), abs=1e-7)
    assert "edge of the box" in fit.reason


def test_a_side_that_is_not_given_follows_the_one_that_is():
    case = known("unscaled_predictors")
    fit = case.fit("grid", box={"beta[year]": (0.2, 0.4)}, nodes=21)
    assert fit.trusted, fit.reason
    assert case.error(fit) < 1e-4
    assert case.evidence_error(fit) < 1e-5


def test_a_box_that_leaves_out_a_mode_is_doubted():
    fit = bb.approximate(normal_mixture([-10, 10], [1, 2]), "grid", box={"x": (-17, -3)})
    assert "outside the box" in fit.reason


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"box": {"rat": (0, 1)}}, "nearest valid one is 'rate'"),
        ({"box": {"rate": (2, 1)}}, r"should be \(low, high\)"),
        ({"box": {"share": (2, 3)}}, "overlap the support"),
        ({"box": {"rate": (0, np.inf)}}, "finite"),
        ({"rule": "simpson", "nodes": 10}, "odd number"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(bb.BayesBenchError, match=message):
        bb.approximate(gamma_and_beta(4, 2, 3), "grid", **options)


def test_a_simplex_has_no_box_of_its_own():
    with pytest.raises(bb.NotApplicable, match="cannot bound 'p'"):
        known("simplex_dims").fit("grid", box={"p": (0, 1)})


def test_it_says_how_many_points_it_would_need():
    with pytest.raises(bb.NotApplicable, match="needs 1,331 evaluations"):
        known("simplex_dims").fit("grid", nodes=11, max_evaluations=1000)
    with pytest.raises(bb.NotApplicable, match=r"e\+2082 evaluations"):
        bb.approximate(wide(), "grid")
