"""The exact answers, against figures that were computed or published elsewhere."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import halfnorm, norm

import bayesbench as bb
from bayesbench.model.compiled import target_of
from tests.cases.loading import available, exact


@pytest.mark.parametrize(
    ("name", "log_evidence", "tolerance"),
    [
        ("radiata_pine_1", -310.1282855367, 1e-9),
        ("radiata_pine_2", -301.7046021344, 1e-9),
        ("pima_1", -257.23259, 1e-4),
        ("pima_2", -259.85760, 1e-4),
        ("bioassay", 1.18323873, 1e-8),
        ("rat_tumours", -161.544212, 1e-6),
        ("genetic_linkage", -9.6026924906, 1e-9),
        ("baseball", -54.36065, 1e-5),
        ("poisson_rate", -23.31953596, 1e-8),
        ("bod", -18.28759641, 1e-8),
    ],
)
def test_evidence(name, log_evidence, tolerance):
    assert exact(name)["log_evidence"] == pytest.approx(log_evidence, abs=tolerance)


@pytest.mark.parametrize(
    ("name", "statistic", "figures", "tolerance"),
    [
        ("bioassay", "mean", {"alpha": 1.31470683, "beta": 11.63555609}, 1e-8),
        ("bioassay", "sd", {"alpha": 1.10207597, "beta": 5.77309583}, 1e-8),
        ("rat_tumours", "mean", {"log_odds": -1.784252, "log_size": 2.755596}, 1e-6),
        ("rat_tumours", "mean", {"last_rate": 0.210857}, 1e-6),
        ("rat_tumours", "sd", {"log_odds": 0.108832, "log_size": 0.344201}, 2e-6),
        ("genetic_linkage", "mean", {"theta": 0.6228061319}, 1e-9),
        ("genetic_linkage", "sd", {"theta": 0.0509403635}, 1e-9),
        ("baseball", "mean", {"ability[Clemente]": 0.321702, "ability[Alvis]": 0.222064}, 1e-6),
        ("baseball", "mean", {"average": 0.268567, "log_size": 4.26504}, 1e-5),
        ("bod", "mean", {"limit": 18.778541, "rate": 1.163759}, 1e-6),
    ],
)
def test_moments(name, statistic, figures, tolerance):
    ours = {label: exact(name)[statistic][label] for label in figures}
    assert ours == pytest.approx(figures, abs=tolerance)


@pytest.mark.parametrize(("name", "log_evidence"), [("pima_1", -257.23259), ("pima_2", -259.85760)])
def test_quadrature_on_the_pima_models_gives_their_evidences(name, log_evidence):
    fit = bb.approximate(available(name).model, "gauss_hermite", nodes=5)
    assert fit.log_evidence == pytest.approx(log_evidence, abs=1e-3)


def test_cbpp_has_the_laplace_likelihood_of_lme4_at_its_estimates():
    fixed, sigma = np.array([-1.398532, -0.992333, -1.128672, -1.580314]), 0.642261
    target = target_of(available("cbpp").model)

    def negated(herds):
        values = {"intercept": fixed[0], "period_effect": fixed[1:], "sigma": np.log(sigma)}
        point = target.coordinates.join(values | {"herd_effect": herds})
        part = target.coordinates.slices["herd_effect"]
        [height], [gradient], [hessian] = target.derivatives(point[None])
        return -height, -gradient[part], -hessian[part, part]

    mode = minimize(lambda herds: negated(herds)[:2], np.zeros(15), jac=True, tol=1e-9).x
    depth, _, curvature = negated(mode)
    laplace = -depth - np.linalg.slogdet(curvature / (2 * np.pi)).logabsdet / 2
    priors = norm.logpdf(fixed, 0, 5).sum() + halfnorm.logpdf(sigma, scale=2) + np.log(sigma)
    assert laplace - priors == pytest.approx(-92.026282, abs=1e-5)
