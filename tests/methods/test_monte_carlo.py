import numpy as np
import pymc as pm
import pytest
from scipy import stats

import bayesbench as bb
from tests.methods.known import known, wide

SIZES = 2 ** np.arange(7, 15)
MOMENTS = ("mean", "sd")


def rate(errors):
    return np.polyfit(np.log(SIZES), np.log(errors), 1)[0]


@pytest.mark.slow
def test_its_error_falls_as_the_root_of_the_points_and_that_of_importance_faster():
    case = known("genetic_linkage")
    plain = [
        np.mean([case.error(case.fit("monte_carlo", points=n, seed=s)) for s in range(16)])
        for n in SIZES.tolist()
    ]
    sobol = [case.error(case.fit("importance", points=n)) for n in SIZES.tolist()]
    assert rate(plain) == pytest.approx(-0.5, abs=0.08)
    assert rate(sobol) < -0.7
    assert sobol[-1] < plain[-1] / 5


@pytest.mark.parametrize("proposal", ["gaussian", "prior"])
def test_standard_errors_match_the_scatter_between_seeds(proposal):
    case = known("genetic_linkage")
    [label] = case.answer["mean"]
    scores = []
    for seed in range(60):
        fit = case.fit("monte_carlo", points=1000, proposal=proposal, seed=seed)
        own, found = fit.diagnostics, fit.summary().loc[label]
        moments = [(found[k] - case.answer[k][label]) / own[f"{k}_se"][label] for k in MOMENTS]
        scores.append([*moments, case.evidence_error(fit) / own["log_evidence_se"]])
    np.testing.assert_allclose(np.sqrt(np.mean(np.square(scores), axis=0)), 1, atol=0.3)


@pytest.mark.parametrize("name", ["funnel_no_mode", "potential_likelihood", "label_switching"])
def test_the_prior_needs_no_mode_and_counts_potentials_as_likelihood(name):
    case = known(name)
    fit = case.fit("monte_carlo", proposal="prior", points=200_000)
    assert fit.trusted, fit.reason
    assert case.error(fit) < 0.05
    assert case.evidence_error(fit) < 4 * fit.diagnostics["log_evidence_se"]


def test_an_ordered_prior_keeps_only_its_ordered_draws():
    with pm.Model() as model:
        pm.Normal("x", shape=2, transform=pm.distributions.transforms.ordered, initval=[-1, 1])
    fit = bb.approximate(model, "monte_carlo", proposal="prior")
    assert fit.log_evidence == pytest.approx(np.log(0.5), abs=0.04)
    np.testing.assert_allclose(fit.summary()["mean"], [-(np.pi**-0.5), np.pi**-0.5], atol=0.05)


def test_a_compound_prior_with_a_random_parameter_is_drawn_too():
    with pm.Model() as model:
        scale = pm.Gamma("scale", 20.0, 10.0)
        pm.HalfStudentT("x", nu=10, sigma=scale)
    fit = bb.approximate(model, "monte_carlo", proposal="prior", points=3000)
    expected = 2 * 2 * stats.t(10).expect(lb=0)
    assert fit.summary().loc["x", "mean"] == pytest.approx(expected, abs=0.12)


def test_it_declines_with_the_cause():
    with pytest.raises(bb.NotApplicable, match="prior of 'alpha'"):
        known("bioassay").fit("monte_carlo", proposal="prior")
    with pytest.raises(bb.NotApplicable, match="needs 101 evaluations"):
        known("bioassay").fit("monte_carlo", points=101, max_evaluations=100)
    with pytest.raises(bb.NotApplicable, match="numbers to store"):
        bb.approximate(wide(), "monte_carlo", points=100_000)
