import numpy as np
import pytest
from scipy import stats

import bayesbench as bb
from bayesbench.numerics import kernel_quadrature
from tests.methods.known import known, wide

SMOOTH = ["genetic_linkage", "bioassay", "rat_tumours", "radiata_pine_1", "radiata_pine_2"]


@pytest.mark.parametrize("name", SMOOTH)
def test_it_beats_monte_carlo_at_100_points(name):
    case, errors = known(name), []
    for method in ("bayesian_quadrature", "monte_carlo"):
        fits = [case.fit(method, points=100, seed=seed) for seed in range(8)]
        errors.append(np.mean([[case.evidence_error(f), case.error(f)] for f in fits], axis=0))
    assert (errors[0] < errors[1]).all()


def test_its_sd_shrinks_with_its_error():
    case = known("bioassay")
    few, many = (case.fit("bayesian_quadrature", points=points) for points in (32, 512))
    assert many.diagnostics["log_evidence_sd"] < few.diagnostics["log_evidence_sd"] / 5
    assert case.evidence_error(many) < case.evidence_error(few) / 5
    assert not few.trusted


def test_kernel_means_match_numerical_integrals():
    line = np.linspace(-12, 12, 481)
    masses = stats.norm(0, 1.3).pdf(line) * (line[1] - line[0])
    kernel = np.exp(-((line[:, None] - line) ** 2) / (2 * 0.7**2))
    once, twice = kernel_quadrature.kernel_means(line[None, [200, 270]], 0.7, 1.3)
    assert once == pytest.approx((kernel @ masses)[[200, 270]].prod())
    assert twice == pytest.approx((masses @ kernel @ masses) ** 2)


def test_it_declines_many_dimensions():
    with pytest.raises(bb.NotApplicable, match="2,000 dimensions"):
        bb.approximate(wide(), "bayesian_quadrature")
