import numpy as np
import pymc as pm
import pytest
from scipy import stats

import bayesbench as bb
from bayesbench.cases.common.r_data import r_data
from bayesbench.core.errors import CaseUnavailable
from tests.methods import grouped
from tests.methods.known import known


def test_cbpp_log_likelihoods_are_lme4s():
    try:
        counts = r_data("lme4", "cbpp")
    except CaseUnavailable as error:
        pytest.skip(str(error))
    with pm.Model() as model:
        b, sd = pm.Data("b", np.zeros(4)), pm.Data("sd", 1.0)
        herd = pm.Normal("herd", 0.0, sd, shape=15)
        design = np.column_stack([np.ones(56), *(counts["period"] == k for k in (2, 3, 4))])
        logit = pm.math.dot(design, b) + herd[counts["herd"].to_numpy() - 1]
        pm.Binomial("y", n=counts["size"].to_numpy(), logit_p=logit, observed=counts["incidence"])

    pm.set_data({"b": [-1.39855, -0.99234, -1.12868, -1.58030], "sd": 0.64223}, model)
    laplace = bb.approximate(model, "nested", inner_nodes=1)
    assert -2 * laplace.log_evidence == pytest.approx(184.052675, abs=2e-4)
    assert not laplace.trusted

    pm.set_data({"b": [-1.39923, -0.99141, -1.12782, -1.57947], "sd": 0.647518}, model)
    quadrature = bb.approximate(model, "nested", inner_nodes=25)
    # With more than one node, lme4 subtracts the saturated log likelihood.
    saturated = stats.binom.logpmf(
        counts["incidence"], counts["size"], counts["incidence"] / counts["size"]
    )
    assert -2 * (quadrature.log_evidence - saturated.sum()) == pytest.approx(
        100.010030538, abs=1e-6
    )


def test_eight_schools():
    case = known("eight_schools")
    fit = case.fit("nested")
    assert fit.trusted
    assert fit.diagnostics["latent"] == ["mu", "theta_trans"]
    assert case.error(fit) < 0.005
    assert case.evidence_error(fit) < 0.005
    for level in ("q05", "q50", "q95"):
        for label, value in case.answer[level].items():
            assert abs(fit.summary().loc[label, level] - value) < 0.03 * case.answer["sd"][label]
    square = case.answer["mean"]["theta[0]"] ** 2 + case.answer["sd"]["theta[0]"] ** 2
    assert fit.expect(lambda v: v["theta"][0] ** 2) == pytest.approx(square, rel=0.03)


@pytest.mark.slow
@pytest.mark.parametrize("family", ["logistic", "poisson"])
def test_two_thousand_small_groups(family):
    y = grouped.simulate(family, 2000)
    mean, sd, log_evidence = grouped.truth(family, y)
    model = grouped.model(family, y)
    fit = bb.approximate(model, "nested", tolerance=0.02)
    found = fit.summary().loc[["mu", "sigma", *(f"level[{g}]" for g in range(2000))]]
    assert fit.trusted
    assert fit.diagnostics["groups"] == 2000
    assert np.abs((found["mean"] - mean) / sd).max() < 0.05
    assert np.abs(found["sd"] / sd - 1).max() < 0.05
    assert fit.log_evidence == pytest.approx(log_evidence, abs=0.05)

    if family == "logistic":
        biased = bb.approximate(model, "nested", inner_nodes=1, nodes=5)
        assert biased.summary().loc["sigma", "mean"] < mean[1] - 0.5 * sd[1]
        assert not biased.trusted


def gaussian_posterior(prior, design, noise, y):
    """Mean, covariance and log evidence of x ~ N(0, prior), y ~ N(design x, noise^2)."""
    covariance = np.linalg.inv(np.linalg.inv(prior) + design.T @ design / noise**2)
    marginal = design @ prior @ design.T + noise**2 * np.eye(len(y))
    return (
        covariance @ design.T @ y / noise**2,
        covariance,
        stats.multivariate_normal(cov=marginal).logpdf(y),
    )


@pytest.mark.slow
def test_groups_of_two_variables_and_a_deterministic_across_groups():
    group, x = np.repeat(np.arange(6), 4), np.tile([-1.0, 0, 1, 3], 6)
    y = np.sin(np.arange(24.0)) + x
    with pm.Model() as model:
        mu = pm.Normal("mu", 0.0, 2.0)
        a, b = pm.Normal("a", mu, 1.0, shape=6), pm.Normal("b", 0.0, 1.0, shape=6)
        pm.Deterministic("gap", a[0] - a[5])
        pm.Normal("y", a[group] + b[group] * x, 0.7, observed=y)
    prior = np.eye(13) * np.r_[0, np.ones(12)]
    prior[:7, :7] += 4
    member = np.eye(6)[group]
    design = np.column_stack([np.zeros(24), member, member * x[:, None]])
    mean, covariance, log_evidence = gaussian_posterior(prior, design, 0.7, y)
    sd = np.sqrt(np.diag(covariance))

    fit = bb.approximate(model, "nested", inner_nodes=4)
    summary = fit.summary()
    assert fit.trusted
    assert (fit.diagnostics["groups"], fit.diagnostics["group_size"]) == (6, 2)
    assert fit.log_evidence == pytest.approx(log_evidence, abs=1e-4)
    np.testing.assert_allclose(summary["mean"][:13], mean, atol=1e-4)
    np.testing.assert_allclose(summary["sd"][:13], sd, rtol=1e-3)
    gap_sd = np.sqrt(covariance[1, 1] + covariance[6, 6] - 2 * covariance[1, 6])
    assert summary.loc["gap", "mean"] == pytest.approx(mean[1] - mean[6], abs=0.03 * gap_sd)
    assert summary.loc["gap", "sd"] == pytest.approx(gap_sd, rel=0.03)
    np.testing.assert_allclose(
        fit.correlation(["mu", "a", "b"]), covariance / np.outer(sd, sd), atol=0.05
    )

    # Given b, the a are independent too, so the user may name them alone.
    narrower = bb.approximate(model, "nested", latent=["a"], points=1024, inner_nodes=5)
    assert narrower.diagnostics["group_size"] == 1
    with pytest.raises(bb.BayesBenchError, match="free variable 'aa'"):
        bb.approximate(model, "nested", latent=["aa"])


def test_crossed_effects_are_one_field():
    rows, columns = np.divmod(np.arange(20 * 15), 15)
    y = np.sin(1.7 * rows) + np.cos(columns) + 0.6 * np.sin(np.arange(300.0) ** 2)
    with pm.Model() as model:
        sd = pm.LogNormal("sd", 0.0, 0.5)
        u, v = pm.Normal("u", 0.0, sd, shape=20), pm.Normal("v", 0.0, 1.0, shape=15)
        pm.Normal("y", u[rows] + v[columns], 0.5, observed=y)
    design = np.column_stack([np.eye(20)[rows], np.eye(15)[columns]])
    logs = np.linspace(-1.5, 1, 41)
    priors = [np.diag(np.r_[np.full(20, np.exp(2 * t)), np.ones(15)]) for t in logs]
    means, covariances, evidences = map(
        np.array, zip(*(gaussian_posterior(p, design, 0.5, y) for p in priors), strict=True)
    )
    weights = np.exp(evidences + stats.norm.logpdf(logs, 0, 0.5)) * (logs[1] - logs[0])
    log_evidence, weights = np.log(weights.sum()), weights / weights.sum()
    means = np.column_stack([np.exp(logs), means])
    variances = np.column_stack([0 * logs, np.diagonal(covariances, 0, 1, 2)])
    mean = weights @ means
    sds = np.sqrt(weights @ (variances + (means - mean) ** 2))

    fit = bb.approximate(model, "nested", latent=["u", "v"], tolerance=0.02)
    assert fit.trusted
    assert fit.diagnostics["field_size"] == 35
    assert fit.log_evidence == pytest.approx(log_evidence, abs=0.02)
    assert np.abs((fit.summary()["mean"] - mean) / sds).max() < 0.03
    np.testing.assert_allclose(fit.summary()["sd"], sds, rtol=0.03)


def test_two_modes_within_a_group_are_doubted():
    with pm.Model() as model:
        mu = pm.Normal("mu", 0.3, 0.1)
        z = pm.Normal("z", mu, 2.0, shape=5)
        pm.Normal("y", z**2, 0.5, observed=np.full(5, 4.0))
    assert bb.approximate(model, "nested").doubts[0].code == "inner_mode"
