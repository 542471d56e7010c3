"""The everyday and working cases build, and a reference model is the same model."""

import numpy as np
import pytensor
import pytest
from scipy import stats
from scipy.special import expit

from bayesbench.bench import catalogue
from tests.cases.loading import available, exact


@pytest.mark.slow
@pytest.mark.parametrize("name", [*catalogue.suite("everyday"), *catalogue.suite("working")])
def test_a_case_builds_and_gives_no_hints(name):
    case = available(name)
    assert case.model.free_RVs and (case.model.observed_RVs or case.model.potentials)
    assert not {"LATENT", "conditional", "tweedie"} & set(case.definitions)


def test_the_whitened_spline_is_a_change_of_variables():
    case = available("everyday_spline")
    whitened = case.call("reference_model")
    with pytensor.config.change_flags(cxx=""):
        outputs = whitened.replace_rvs_by_values([whitened[n] for n in ("level", "trend", "z")])
        original = whitened.compile_fn(outputs, inputs=whitened.value_vars, mode="FAST_COMPILE")
        densities = [m.compile_logp(mode="FAST_COMPILE") for m in (whitened, case.model)]
    for log_smoothing in (-2.0, 0.0):
        scale = {"smoothing_log__": np.array(log_smoothing)}
        white = np.random.default_rng(0).normal(size=17)
        images = [np.hstack(original(scale | {"white": white + e})) for e in np.eye(18, 17, -1)]
        _, jacobian = np.linalg.slogdet(images[1:] - images[0])
        point = {"level": np.array(images[0][0]), "trend": np.array(images[0][1])}
        expected = densities[1](scale | point | {"z": images[0][2:]}) + jacobian
        assert densities[0](scale | {"white": white}) == pytest.approx(expected)


@pytest.mark.slow
def test_the_n_mixture_s_exact_answer_matches_importance_sampling():
    answer = exact("untuned_discrete")
    forest, seen = available("untuned_discrete").definitions["_survey"]()
    proposal = stats.multivariate_t([1.3, 0.3, 0.1], np.diag([0.2, 0.15, 0.3]) ** 2, df=5, seed=0)
    points = proposal.rvs(3000)
    a, b, p = points[:, 0], points[:, 1], expit(points[:, 2])
    weights = stats.norm(1).pdf(a) * stats.norm.pdf(b) * stats.beta(4, 4).pdf(p) * p * (1 - p)
    weights /= proposal.pdf(points)
    n = np.arange(50)[:, None]
    for cover, counts in zip(forest, seen, strict=True):
        terms = stats.poisson.pmf(n, np.exp(a + b * cover))
        terms *= stats.binom.pmf(counts[:, None, None], n, p).prod(axis=0)
        weights *= terms.sum(axis=0)
    assert np.log(weights.mean()) == pytest.approx(answer["log_evidence"], abs=0.08)
    last_site = (n * terms).sum(axis=0) / np.maximum(terms.sum(axis=0), 1e-300)
    for label, values in {"intercept": a, "detection": p, "present[29]": last_site}.items():
        mean = np.average(values, weights=weights)
        assert mean == pytest.approx(answer["mean"][label], abs=0.1 * answer["sd"][label])
