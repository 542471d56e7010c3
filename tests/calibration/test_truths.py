"""The grids give closed forms, fail loudly, and integrate the very models that the methods get."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytensor
import pytest
from pymc.model.transform.conditioning import remove_value_transforms
from scipy import stats

from benchmarks.calibration import densities, grid, held_out, tuning
from benchmarks.calibration.family import Family
from benchmarks.calibration.truths import cached_truth

FAMILIES = [*tuning.FAMILIES, *held_out.FAMILIES]


class Made(Family):
    def __init__(self, log_likelihood, **priors):
        self.priors, self._terms = priors, log_likelihood

    def log_likelihood(self, p, d):
        return self._terms(p)

    simulate = declare = None


def test_the_halves_have_the_same_mix_of_kinds():
    assert Counter(f.kind for f in tuning.FAMILIES) == Counter(f.kind for f in held_out.FAMILIES)
    assert len({family.name for family in FAMILIES}) == len(FAMILIES) >= 20


@pytest.mark.slow
@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.name)
def test_both_forms_of_a_family_are_one_density(family):
    with pytensor.config.change_flags(cxx=""):
        density = remove_value_transforms(family.model()).compile_logp(mode="FAST_COMPILE")
        for level in (0.2, 0.55, 0.8):
            point = {name: prior.ppf(level) for name, prior in family.priors.items()}
            parameters = SimpleNamespace(**{name: np.array([x]) for name, x in point.items()})
            with np.errstate(divide="ignore"):
                terms = family.log_likelihood(parameters, SimpleNamespace(**family.data(0)))
            prior = sum(family.priors[name].logpdf(x) for name, x in point.items())
            assert density(point) == pytest.approx(terms.sum() + prior, rel=1e-7)


def test_a_skewed_posterior_matches_its_closed_form():
    found = grid.truth(Made(lambda p: densities.poisson(0, 3 * p.x), x=stats.gamma(0.5)), {})
    exact = stats.gamma(0.5, scale=1 / 4)
    assert [*found.mean, *found.sd] == pytest.approx([exact.mean(), exact.std()], rel=1e-4)
    assert found.quantiles[0] == pytest.approx(exact.ppf([0.05, 0.5, 0.95]), rel=1e-4)
    assert found.log_evidence == pytest.approx(np.log(0.5), abs=1e-4)
    for event in found.events:
        assert event.probability == pytest.approx(exact.sf(event.above["x"]), abs=1e-4)


def test_a_narrow_correlated_posterior_in_three_dimensions_matches_its_closed_form():
    design, y = np.array([[1, 1, 0], [1, 0.5, 1], [1, 0, 0], [0, 1, -1]]), np.array([9, 7, 3, 4])
    u, v, w = design.T
    family = Made(
        lambda p: densities.normal(y, p.a * u + p.b * v + p.c * w, 0.2),
        **dict.fromkeys("abc", stats.norm(0, 30)),
    )
    found = grid.truth(family, {})
    covariance = np.linalg.inv(design.T @ design / 0.04 + np.eye(3) / 900)
    sd = np.sqrt(np.diag(covariance))
    assert found.mean == pytest.approx(covariance @ design.T @ y / 0.04, abs=0.002 * sd.min())
    assert found.sd == pytest.approx(sd, rel=0.002)
    evidence = stats.multivariate_normal(cov=900 * design @ design.T + 0.04 * np.eye(4)).logpdf(y)
    assert found.log_evidence == pytest.approx(evidence, abs=0.002)
    angles = np.arcsin(covariance[np.triu_indices(3, 1)] / np.outer(sd, sd)[np.triu_indices(3, 1)])
    orthant = 1 / 8 + angles.sum() / (4 * np.pi)
    assert found.events[1].probability == pytest.approx(orthant, abs=0.002)


def test_a_light_far_mode_is_counted():
    def two_peaks(p):
        peaks = densities.normal(p.x, 9, 0.05), densities.normal(p.x, 1, 0.05)
        return densities.mixture(1e-4, *peaks) + 0 * p.y

    found = grid.truth(Made(two_peaks, x=stats.uniform(0, 10), y=stats.norm()), {})
    assert found.sd[0] == pytest.approx(np.sqrt(0.05**2 + 64e-4 * (1 - 1e-4)), rel=0.002)


@pytest.mark.parametrize(
    "family",
    [
        Made(lambda p: 0 * p.x, x=stats.t(2)),
        Made(lambda p: densities.normal(12, p.x, 0.1), x=stats.norm()),
        Made(lambda p: np.log(p.x), x=stats.norm()),
    ],
    ids=["no variance", "beyond the edge", "undefined"],
)
def test_a_grid_that_cannot_be_right_gives_no_truth(family):
    with pytest.raises(grid.NoTruth):
        grid.truth(family, {})


def test_each_data_set_is_integrated_once(tmp_path, monkeypatch):
    monkeypatch.setenv("BAYESBENCH_CACHE", str(tmp_path))
    family = tuning.GammaWaits()
    first, second = cached_truth(family, 0), cached_truth(family, 1)
    monkeypatch.delattr(grid, "truth")
    assert cached_truth(family, 0) == first != second
