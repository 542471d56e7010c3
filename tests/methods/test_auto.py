import numpy as np
import pymc as pm
import pytest
from scipy import stats

import bayesbench as bb
from bayesbench.bench.catalogue import built_in_cases
from tests.cases.loading import loaded
from tests.cases.test_posteriordb import clone  # noqa: F401
from tests.methods.known import HARD, known


@pytest.mark.slow
@pytest.mark.parametrize("name", HARD)
def test_hard_models(name):
    case = known(name)
    if "refuse" in case.answer:
        with pytest.raises(bb.ModelError, match=case.answer["refuse"]):
            case.fit("auto")
        return
    fit = case.fit("auto")
    if name == "heavy_tails":
        assert (fit.trusted, fit.withheld) == (True, ("location",))
        assert case.error(fit) < 0.1
        return
    assert fit.trusted
    assert case.error(fit) < 0.03
    assert case.evidence_error(fit) < 0.03


@pytest.mark.parametrize("points", [4096, 16384, 65536])
def test_an_sd_that_does_not_exist_is_never_trusted(points):
    assert not known("heavy_tails").fit("importance", points=points).trusted


@pytest.mark.slow
@pytest.mark.parametrize("points", [1024, 2048, 4096, 8192])
def test_a_light_curved_arm_is_covered_or_doubted(points):
    # Half of the variance of `limit` lies on an arm that a proposal for the posterior misses.
    case = loaded("bod")
    fit = bb.approximate(case.model, "importance", points=points)
    error = fit.summary().loc["limit", "sd"] / case.call("exact")["sd"]["limit"] - 1
    assert not fit.trusted or abs(error) < 0.1


def test_the_tolerance_sets_the_effort_and_the_budget_ends_it():
    case = known("bioassay")
    usual, fine = case.fit("auto"), case.fit("auto", tolerance=0.002)
    assert fine.evaluations > usual.evaluations
    assert case.error(fine) < 0.002
    starved = case.fit("auto", tolerance=1e-7, max_evaluations=5000)
    assert not starved.trusted
    assert "above 1e-07" in starved.reason
    assert starved.evaluations < 5500
    assert case.error(starved) < 0.02


@pytest.mark.parametrize(
    "posterior", ["gp_pois_regr-gp_pois_regr", "bball_drive_event_0-hmm_drive_0"]
)
def test_posteriordbs_hardest(clone, posterior):  # noqa: F811
    assert posterior in built_in_cases()
    fit = bb.approximate(loaded(posterior).model)
    assert fit.trusted
    for name, draws in loaded(posterior).call("reference_draws").items():
        found = fit.summary().filter(regex=rf"^{name}(\[|$)", axis=0)
        draws = draws.reshape(-1, len(found))
        assert np.abs((found["mean"] - draws.mean(0)) / draws.std(0)).max() < 0.05
        np.testing.assert_allclose(found["sd"], draws.std(0), rtol=0.05)


def wall():
    x = pm.Normal("x", -1.0, 1.0, initval=0.5)
    pm.Potential("wall", pm.math.switch(x > 0, 0.0, -np.inf))
    return stats.truncnorm(1, np.inf, loc=-1)


def kink():
    pm.Laplace("x", 3e4, 1e-3)
    return stats.laplace(3e4, 1e-3)


def flat_top():
    pm.Potential("quartic", -(pm.Flat("x") ** 4))
    return stats.gennorm(4)


def underflow():
    pm.Normal("y", pm.Flat("x"), 1.0, observed=np.tile([1e4 - 30, 1e4 + 30], 200))
    return stats.norm(1e4, 0.05)


def far_modes():
    pm.NormalMixture("x", w=[0.3, 0.7], mu=[-4e3, 9e3], sigma=[1.0, 20.0])
    parts = [stats.Normal(mu=-4e3, sigma=1.0), stats.Normal(mu=9e3, sigma=20.0)]
    mixture = stats.Mixture(parts, weights=[0.3, 0.7])
    return stats.norm(mixture.mean(), mixture.standard_deviation())


@pytest.mark.slow
@pytest.mark.parametrize("build", [wall, kink, flat_top, underflow, far_modes])
def test_awkward_shapes(build):
    with pm.Model() as model:
        truth = build()
    fit = bb.approximate(model)
    assert fit.trusted
    assert fit.summary().loc["x", "mean"] == pytest.approx(truth.mean(), abs=0.03 * truth.std())
    assert fit.summary().loc["x", "sd"] == pytest.approx(truth.std(), rel=0.03)


@pytest.mark.slow
def test_all_six_labellings_of_three_components_are_found():
    y = np.repeat([-5.0, 0.0, 6.0], 8) + np.tile(np.linspace(-0.6, 0.6, 8), 3)
    with pm.Model() as model:
        pm.NormalMixture(
            "y", w=np.ones(3) / 3, mu=pm.Normal("mu", 0, 5, shape=3), sigma=0.5, observed=y
        )
    fit = bb.approximate(model)
    precision = 8 / 0.25 + 1 / 25
    centres = np.array([-5.0, 0.0, 6.0]) * (8 / 0.25) / precision
    assert fit.trusted
    np.testing.assert_allclose(fit.summary()["mean"], centres.mean(), atol=0.1)
    np.testing.assert_allclose(fit.summary()["sd"], np.sqrt(centres.var() + 1 / precision), 0.02)


def only_a_sum():
    pm.Normal("y", pm.Flat("a") + pm.Flat("b"), 1.0, observed=[0.3, 1.0])


def only_a_product():
    pm.Normal("y", pm.Flat("a") * pm.Flat("b"), 1.0, observed=[2.3, 3.0])


def unused_scale():
    pm.HalfFlat("a")
    pm.Normal("y", pm.Normal("mu"), 1.0, observed=0.3)


def separated_off_centre():
    x = np.arange(6.0)
    pm.Bernoulli("y", logit_p=pm.Flat("a") + pm.Flat("b") * x, observed=x > 3.5)


def empty_group():
    pm.Poisson("y", pm.math.exp(pm.Flat("a", shape=6)), observed=[3, 1, 0, 4, 2, 2])


@pytest.mark.slow
@pytest.mark.parametrize(
    "build", [only_a_sum, only_a_product, unused_scale, separated_off_centre, empty_group]
)
def test_improper_posteriors_are_refused_by_name(build):
    with pm.Model() as model:
        build()
    with pytest.raises(bb.ModelError, match=r"improper.*'a'"):
        bb.approximate(model)
