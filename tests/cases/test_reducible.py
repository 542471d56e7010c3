import numpy as np
import pytest
from scipy import integrate, stats

from bayesbench.cases import eight_schools
from tests import reducible


def test_example17_has_its_reference_values():
    log_evidence, summary = reducible.exact("example17")
    assert log_evidence == pytest.approx(reducible.LOG_EVIDENCE, abs=1e-9)
    np.testing.assert_allclose(summary["mean"], reducible.MEANS, atol=1e-9)
    np.testing.assert_allclose(summary["sd"] ** 2, reducible.VARIANCES, atol=1e-9)


def test_pumps_has_its_reference_values():
    log_evidence, summary = reducible.exact("pumps")
    means = summary["mean"][["a", "b", "rate[0]", "rate[9]"]]
    found = [log_evidence, *means, *summary["sd"][["a", "b"]]]
    wanted = [-36.57769499, 0.69716864, 0.92680705, 0.05981827, 1.98983491, 0.27077538, 0.54282137]
    np.testing.assert_allclose(found, wanted, rtol=0, atol=1e-8)


def test_eight_schools_agrees_with_its_joint_normal_marginal():
    def density(tau):
        covariance = np.diag(eight_schools.SIGMA**2 + tau**2) + 25
        marginal = stats.multivariate_normal.pdf(eight_schools.Y, cov=covariance)
        return marginal * stats.halfcauchy.pdf(tau, scale=5) * np.array([1, tau])

    (evidence, first), _ = integrate.quad_vec(density, 0, 2000, epsrel=1e-10)
    log_evidence, summary = reducible.exact("eight_schools")
    assert log_evidence == pytest.approx(np.log(evidence), abs=1e-8)
    assert summary["mean"]["tau"] == pytest.approx(first / evidence, abs=1e-7)
