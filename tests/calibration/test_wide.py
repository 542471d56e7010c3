"""The wide families' truths are those of the very models that the methods get."""

from types import SimpleNamespace as Names

import numpy as np
import pytensor
import pytest
from pymc.model.transform.conditioning import remove_value_transforms
from scipy import stats

from benchmarks.calibration import densities, wide, wide_held_out, wide_tuning
from benchmarks.calibration.laws import Tabulated

FAMILIES = [*wide_tuning.FAMILIES, *wide_held_out.FAMILIES]


def test_the_halves_have_the_same_kinds_in_20_to_200_dimensions():
    assert [f.kind for f in wide_tuning.FAMILIES] == [f.kind for f in wide_held_out.FAMILIES]
    assert all(20 <= len(wide.labels_of(family)) <= 200 for family in FAMILIES)


@pytest.mark.slow
@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.name)
def test_the_exact_law_is_the_model_s_and_has_the_moments_of_its_draws(family):
    d, rng, count = Names(**family.data(0)), np.random.default_rng(0), 4000
    with pytensor.config.change_flags(cxx=""):
        density = remove_value_transforms(family.model()).compile_logp(mode="FAST_COMPILE")
    for level in (0.3, 0.7):
        scalars = {name: prior.ppf(level) for name, prior in family.priors.items()}
        p = Names(**{name: np.array([value]) for name, value in scalars.items()})
        law = family.given(p, d)
        draws = law.rvs(size=(count, sum(family.vectors.values())), random_state=rng)
        # Bayes' rule holds at every point only if the law and the marginal are both right.
        marginal = family.log_likelihood(p, d).sum()
        marginal += sum(family.priors[name].logpdf(value) for name, value in scalars.items())
        for row in draws[:2]:
            vectors = zip(family.vectors, np.split(row, len(family.vectors)), strict=True)
            joint = density(scalars | dict(vectors))
            assert joint == pytest.approx(marginal + law.logpdf(row).sum(), rel=1e-7)
    squares = (draws - law.mean()) ** 2
    assert np.abs((draws.mean(axis=0) - law.mean()) / np.sqrt(law.var() / count)).max() < 5
    # The draws understate a variance that rests on a rare mode, so only the typical entry tells.
    scores = (squares.mean(axis=0) - law.var()) / squares.std(axis=0) * np.sqrt(count)
    assert np.median(np.abs(scores)) < 2 and scores.max() < 5


def test_a_conjugate_regression_has_its_student_marginals():
    family = wide_held_out.FewRows()
    found, d = wide.truth(family, family.data(1)), Names(**family.data(1))
    covariance = np.linalg.inv(d.x.T @ d.x + np.eye(40))
    centre = covariance @ d.x.T @ d.y
    variance = stats.invgamma(6, scale=2 + d.y @ (d.y - d.x @ centre) / 2)
    beta = stats.t(12, centre, np.sqrt(np.diag(covariance) * variance.kwds["scale"] / 6))
    assert found.mean == pytest.approx([variance.mean(), *beta.mean()], rel=1e-4)
    assert found.sd == pytest.approx([variance.std(), *beta.std()], rel=1e-4)
    levels = np.array([0.05, 0.5, 0.95])
    assert found.quantiles[0] == pytest.approx(variance.ppf(levels), rel=1e-4)
    shifts = (np.transpose(found.quantiles[1:]) - beta.ppf(levels[:, None])) / beta.std()
    assert np.abs(shifts).max() < 0.04
    evidence = stats.multivariate_t(shape=d.x @ d.x.T + np.eye(8), df=4).logpdf(d.y)
    assert found.log_evidence == pytest.approx(evidence, abs=1e-4)
    tail = found.events[0]
    assert tail.probability == pytest.approx(beta.sf(tail.above["beta[0]"])[0], abs=0.005)


def test_tabulated_poisson_rates_match_their_closed_forms():
    y = np.array([0, 3, 40])
    law = Tabulated(stats.gamma(0.5, scale=5), lambda rate: densities.poisson(y, rate))
    exact = stats.gamma(0.5 + y, scale=1 / 1.2)
    assert [*law.mean(), *law.var()] == pytest.approx([*exact.mean(), *exact.var()], rel=1e-6)
    assert law.log_evidence == pytest.approx(stats.nbinom(0.5, 1 / 6).logpmf(y), rel=1e-6)
