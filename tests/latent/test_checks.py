"""Faults that one check of `nested` catches, and no other."""

import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pymc as pm
import pytest
from scipy import special, stats

import bayesbench as bb
from bayesbench.bench.case import Case
from bayesbench.model.compiled import target_of
from bayesbench.nested.field import predictors
from bayesbench.nested.field.planning import field_of
from bayesbench.nested.marginal import Exact
from bayesbench.nested.split import find_field
from bayesbench.verdict.trust import fails

pytestmark = pytest.mark.slow


def codes(model, **options):
    fit = bb.approximate(model, "nested", tolerance=0.02, **options)
    return [doubt.code for doubt in fit.doubts]


@pytest.mark.parametrize(
    ("name", "code"),
    [
        pytest.param("betabinomial_binomial_limit", "inner_error", id="chains stuck at a cliff"),
        pytest.param("one_wide_coordinate_of_100", "inner_tails", id="rays in a field"),
        pytest.param("wide_component", "inner_tails", id="rays in groups"),
        pytest.param("light_far_mode", "inner_mode", id="the further starts"),
    ],
)
def test_a_failing_model_gets_its_own_doubt(name, code):
    definitions = runpy.run_path(str(Path(__file__).parents[1] / "failing_models" / f"{name}.py"))
    assert code in codes(Case(name, definitions).model, max_evaluations=160_000)


@pytest.mark.parametrize(("noise", "expected"), [(2.3, ["inner_tails"]), (1.0, [])])
def test_a_curved_arm_within_each_group_is_doubted(noise, expected):
    """A slow rise to a high limit fits noisy readings too. Without that arm an sd is 27% off."""
    days, demand = np.array([1, 2, 3, 4, 5, 7.0]), [8.3, 10.3, 19, 16, 15.6, 19.8]
    with pm.Model() as model:
        limit, rate = pm.Normal("limit", 3, 6, shape=3), pm.Normal("rate", -1, 6, shape=3)
        rise = 1 - pm.math.exp(-pm.math.exp(rate)[:, None] * days)
        pm.Normal("y", pm.math.exp(limit)[:, None] * rise, noise, observed=np.tile(demand, (3, 1)))
    assert codes(model, inner_nodes=9) == expected


def test_other_starts_find_a_frequency_that_the_first_climb_misses():
    rng = np.random.default_rng(0)
    times = np.sort(rng.uniform(-5, 5, 30))
    y = 1.5 * np.sin(3 * times + 1) + 0.4 * rng.normal(size=30)
    with pm.Model() as model:
        angles, b = pm.LogNormal("frequency", 0, 0.7) * times, pm.Normal("b", shape=2)
        pm.Normal("y", b[0] * pm.math.sin(angles) + b[1] * pm.math.cos(angles), 0.4, observed=y)

    def log_marginal(frequency):
        design = np.column_stack([np.sin(frequency * times), np.cos(frequency * times)])
        return stats.multivariate_normal(cov=design @ design.T + 0.16 * np.eye(30)).logpdf(y)

    grid = np.arange(0.1, 8, 0.005)
    weights = special.softmax(np.vectorize(log_marginal)(grid) + stats.lognorm.logpdf(grid, 0.7))
    mean, sd = weights @ grid, np.sqrt(np.cov(grid, aweights=weights, ddof=0))
    fit = bb.approximate(model, "nested", latent=["b"])
    assert fit.trusted, fit.reason
    assert fit.summary().loc["frequency", ["mean", "sd"]].tolist() == pytest.approx(
        [mean, sd], abs=0.03 * sd
    )


def test_groups_that_are_tied_only_near_the_mode_are_declined():
    with pm.Model() as model:
        level, z = pm.Normal("level"), pm.Normal("z", shape=5)
        pm.Normal("reading", level, 0.1, observed=10.0)
        pm.Potential("tie", -pm.math.maximum(level - 6, 0) * z.sum() ** 2)
    with pytest.raises(bb.NotApplicable, match="not at the mode"):
        bb.approximate(model, "nested", latent=["z"], inner_nodes=5)


def counts_over_a_walk():
    with pm.Model() as model:
        walk = pm.GaussianRandomWalk("walk", init_dist=pm.Normal.dist(), shape=60)
        pm.Poisson("y", pm.math.exp(walk), observed=np.arange(60) % 3)
    return target_of(model)


def test_a_field_that_is_misread_as_gaussian_is_doubted():
    target = counts_over_a_walk()
    split = find_field(target)
    field = field_of(target, split)
    misread = replace(field, split=replace(split, quadratic=True))
    _, [finding] = misread.refined(Exact(field).modes(np.empty((1, 0))), 0.02)
    assert fails(finding)


def test_a_pattern_that_is_misread_gives_way_to_the_dense_one(monkeypatch):
    def is_sparse():
        target = counts_over_a_walk()
        return field_of(target, find_field(target)).diagnostics["sparse"]

    def without_a_term(*given):
        pattern = read(*given).tolil()
        pattern[-1, -1] = 0
        return pattern.tocsr()

    assert is_sparse()
    read = predictors.curvature_pattern
    monkeypatch.setattr(predictors, "curvature_pattern", without_a_term)
    assert not is_sparse()
