import numpy as np
import pymc as pm
import pytest
from scipy import stats

import bayesbench as bb
from tests.methods.known import gamma_and_beta, known

# The example of the R package aghq.
COUNTS = np.array([2, 6, 6, 5, 3, 5, 7, 5, 4, 5])


def poisson_rates(rates):
    with pm.Model() as model:
        rate = pm.Exponential("rate", 1.0, shape=rates)
        pm.Deterministic("eta", pm.math.log(rate))
        pm.Poisson("y", rate[:, None], observed=COUNTS.reshape(rates, -1))
    return model


def test_three_nodes_give_what_aghq_prints():
    fit = bb.approximate(poisson_rates(1), "gauss_hermite", nodes=3)
    summary = fit.summary()
    assert round(fit.log_evidence, 5) == -23.32123
    assert round(summary.loc["eta[0]", "mean"], 6) == 1.483742
    assert round(summary.loc["eta[0]", "sd"], 7) == 0.1424943
    assert round(summary.loc["rate[0]", "mean"], 6) == 4.454407

    pair = poisson_rates(2)
    assert round(bb.approximate(pair, "gauss_hermite", nodes=3).log_evidence, 5) == -26.35836
    assert round(bb.approximate(pair, "laplace").log_evidence, 5) == -26.35839


@pytest.mark.parametrize(
    ("name", "published", "laplace"),
    [
        ("radiata_pine_1", -310.12828554, -310.172441),
        ("radiata_pine_2", -301.70460213, -301.748757),
    ],
)
def test_radiata_pine_evidences(name, published, laplace):
    case = known(name)
    assert case.fit("gauss_hermite", nodes=21).log_evidence == pytest.approx(published, abs=1e-5)
    assert case.fit("laplace").log_evidence == pytest.approx(laplace, abs=1e-5)


def test_bioassay_means():
    means = known("bioassay").fit("gauss_hermite", nodes=61).summary()["mean"]
    assert means.iloc[:2].tolist() == pytest.approx([1.31470683, 11.63555609], abs=1e-3)


def test_quantiles_are_smooth_and_converge():
    levels, truths = [0.05, 0.5, 0.95], [stats.gamma(3, scale=0.5), stats.beta(2, 5)]
    exact = np.array([truth.ppf(levels) for truth in truths])
    sds = np.array([[truth.std()] for truth in truths])
    errors = []
    for nodes in (5, 11, 31):
        fit = bb.approximate(gamma_and_beta(3, 2, 5), "gauss_hermite", nodes=nodes)
        errors.append(np.abs((fit.summary()[["q05", "q50", "q95"]].to_numpy() - exact) / sds).max())
    assert errors[0] < 0.1
    assert errors[0] > errors[1] > errors[2]
    assert errors[2] < 1e-3


def test_laplace_is_exact_for_a_gaussian_at_any_scale():
    case = known("unscaled_predictors")
    fit = case.fit("laplace")
    summary = fit.summary()
    assert fit.trusted
    assert case.error(fit) < 1e-6
    assert case.evidence_error(fit) < 1e-6
    np.testing.assert_allclose(
        (summary["q95"] - summary["mean"]) / summary["sd"], stats.norm.ppf(0.95)
    )


def test_bad_options_are_named():
    model = gamma_and_beta(3, 2, 5)
    with pytest.raises(bb.BayesBenchError, match=r"'node'.*'nodes'"):
        bb.approximate(model, "gauss_hermite", node=3)
    with pytest.raises(bb.BayesBenchError, match="nodes=0"):
        bb.approximate(model, "gauss_hermite", nodes=0)
    with pytest.raises(bb.NotApplicable, match="10,000 evaluations"):
        bb.approximate(model, "gauss_hermite", nodes=100, max_evaluations=5000)
