import numpy as np
import pymc as pm
import pytest
from scipy import stats

import bayesbench as bb
from tests.methods.known import gamma_and_beta, known


@pytest.mark.parametrize(("shape", "a", "b"), [(3, 2, 5), (0.5, 0.5, 0.5), (1e6, 4e5, 3)])
def test_two_nodes_are_exact_for_gamma_and_beta_posteriors(shape, a, b):
    fit = bb.approximate(gamma_and_beta(shape, a, b), "orthogonal", nodes=2)
    assert fit.diagnostics["bases"] == ["laguerre", "jacobi"]
    assert fit.log_evidence == pytest.approx(0, abs=1e-7)
    for name, law in {"rate": stats.gamma(shape, scale=0.5), "share": stats.beta(a, b)}.items():
        found = fit.summary().loc[name]
        np.testing.assert_allclose(found[:"sd"], [law.mean(), law.std()], rtol=1e-6)
        np.testing.assert_allclose(law.cdf(found["q05":]), [0.05, 0.5, 0.95], atol=1e-3)
    assert "Fewer than 5" in fit.reason


def test_supports_may_be_shifted_or_reversed_and_come_in_any_order():
    with pm.Model() as model:
        pm.Normal("free", 3.0, 2.0)
        upper = pm.distributions.transforms.Interval(None, -1.0)
        below = pm.Flat("below", default_transform=upper, initval=-2.0)
        pm.Potential("gap", pm.logp(pm.Gamma.dist(3.0, 1.0), -1 - below))
        pm.Uniform("between", 10.0, 14.0)
    fit = bb.approximate(model, "orthogonal")
    reversed_gamma = stats.pearson3(-2 / np.sqrt(3), loc=-4, scale=np.sqrt(3))
    laws = [stats.norm(3, 2), reversed_gamma, stats.uniform(10, 4)]
    assert fit.diagnostics["bases"] == ["hermite", "laguerre", "jacobi"]
    assert fit.trusted, fit.reason
    expected = [[law.mean(), law.std(), *law.ppf([0.05, 0.5, 0.95])] for law in laws]
    np.testing.assert_allclose(fit.summary(), expected, atol=5e-3)


@pytest.mark.parametrize("name", ["genetic_linkage", "radiata_pine_1", "bioassay"])
def test_it_converges(name):
    case = known(name)
    coarse, fine = (case.fit("orthogonal", nodes=nodes) for nodes in (3, 31))
    assert case.error(fine) < case.error(coarse) / 30
    assert case.evidence_error(fine) < 1e-3


def test_the_default_does_not_spend_millions_of_evaluations_unasked():
    with pytest.raises(bb.NotApplicable, match=r"9,765,625 evaluations\. Give nodes=5"):
        known("eight_schools").fit("orthogonal")
