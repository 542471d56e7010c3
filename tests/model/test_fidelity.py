"""The compiled density is the user's model, or the model is refused by name."""

from functools import partial

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from pymc.pytensorf import collect_default_updates
from pytensor.raise_op import Assert
from scipy import special, stats

import bayesbench as bb
from bayesbench.core.errors import Unsupported
from bayesbench.core.jax_scope import dispatch
from bayesbench.model.agreement import Agreement, points_near
from bayesbench.model.compiled import target_of
from tests.model import awkward

DOSE = np.array([0.0, 0.5, 2.0])


def running_sum(step, x):
    return pytensor.scan(step, pt.arange(3), [pt.zeros((), "float64")], [x], return_updates=False)


@pytest.mark.parametrize(
    "pick",
    [
        lambda x: x[0][pm.Data("i", [0, -4])],
        lambda x: x[np.array([0, 1]), pm.Data("i", [1, 3])],
        lambda x: x[pm.Data("i", np.array(2))],
        lambda x: pt.zeros(2)[pm.Data("i", [0, 1, 2])].inc(x[0]),
        lambda x: running_sum(lambda i, total, x: total + x[i, 0], x),
    ],
    ids=["negative", "two axes", "scalar", "scatter", "in a scan"],
)
@pytest.mark.parametrize("use", [pm.Deterministic, pm.Potential, pm.Normal])
def test_an_index_out_of_range_is_refused_by_name(pick, use):
    with pm.Model() as model:
        use("faulty", pick(pm.Normal("x", shape=(2, 3))))
    with pytest.raises(bb.ModelError, match=r"'faulty' .* out of range"):
        target_of(model)


def test_new_data_are_checked_and_good_ones_then_work():
    with pm.Model() as model:
        mean = pm.Normal("x", shape=2)[pm.Data("i", [0, -1])]
        pm.Normal("y", mean, Assert("sd > 0")(sd := pm.Data("sd", 1.0), sd > 0), observed=[1, 2])
    target_of(model)
    for data, cause in [({"i": [0, 2]}, "out of range"), ({"i": [1, 1], "sd": -1.0}, "sd > 0")]:
        pm.set_data(data, model)
        for _ in range(2):
            with pytest.raises(bb.ModelError, match=f"'y' .*{cause}"):
                target_of(model)
    pm.set_data({"sd": 1.0}, model)
    expected = stats.norm.logpdf([0, 1, 0, 1]).sum()
    assert target_of(model).log_density(np.array([[0, 1.0]])) == pytest.approx([expected])


def walk(change, size):
    def advance(last):
        following = change(pm.Normal.dist(last))
        return following, collect_default_updates([following])

    return pytensor.scan(advance, outputs_info=[pt.zeros(())], n_steps=3)[0]


def positive(x):
    return Assert("positive")(x, x > 0)


@pytest.mark.parametrize(
    "use",
    [
        lambda x: pm.Deterministic("d", positive(x)),
        lambda x: pm.Potential("p", pt.switch(positive(x) > 5, -1.0, 0.0)),
        lambda x: pm.Potential(
            "p", running_sum(lambda i, t, x: t + pt.minimum(positive(x), 0), x).sum()
        ),
        lambda x: pm.Potential("p", pt.arange(3.0)[pt.floor(x).astype(int) * 4]),
    ],
    ids=["deterministic", "behind a comparison", "in a scan", "an index that moves"],
)
def test_there_is_no_density_where_pymc_would_stop(use):
    with pm.Model() as model:
        use(pm.Normal("x", initval=0.5))
    found = target_of(model).log_density(np.array([[-0.5], [0.5]]))
    np.testing.assert_allclose(found, [-np.inf, stats.norm.logpdf(0.5)])


@pytest.mark.parametrize(
    "prior",
    [
        lambda: pm.DiracDelta("x", 1.0),
        lambda: pm.CustomDist("x", dist=partial(walk, lambda step: pt.clip(step, 0, 1))),
        lambda: pm.Censored("x", pm.Normal.dist(), lower=None, upper=1),
        lambda: pm.HurdleGamma("x", psi=0.5, alpha=2, beta=1),
        lambda: pm.Mixture("x", [0.5, 0.5], [pm.DiracDelta.dist(0.0), pm.Normal.dist()]),
        lambda: pm.CustomDist("x", dist=lambda size: pt.clip(pm.Normal.dist(size=size), 0, 1) * 2),
        lambda: pm.CustomDist("x", dist=lambda size: pt.round(pm.Normal.dist(size=size))),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_a_prior_with_a_point_mass_is_refused_by_name(prior):
    with pm.Model() as model:
        prior()
    with pytest.raises(bb.ModelError, match="'x' puts mass on single points"):
        target_of(model)


@pytest.mark.filterwarnings("ignore")
def test_priors_that_only_resemble_those_are_taken():
    with pm.Model() as model:
        scale = pt.maximum(pm.Normal("s"), 1.0)
        pm.CustomDist("a", scale, dist=lambda s, size: pt.exp(pm.Normal.dist(0, s, size=size)))
        pm.Censored("b", pm.Normal.dist(), lower=None, upper=None)
        pm.CustomDist("walk", dist=partial(walk, lambda step: step))
        pm.Truncated("c", pm.Normal.dist(), lower=0)
        pm.NormalMixture("d", [0.5, 0.5], [0, scale], 1)
        pm.Censored("y", pm.Normal.dist(scale), lower=0, upper=None, observed=[0.0, 1.0])
    assert target_of(model).compiled.engine.name == "jax"


def test_angles_are_integrated_over_one_turn():
    with pm.Model() as model:
        pm.VonMises("a", np.pi, 2.0)
        pm.Uniform("b", -np.pi, np.pi, default_transform=pm.distributions.transforms.circular)
    fit = bb.approximate(model, "importance")
    assert fit.log_evidence == pytest.approx(0, abs=0.02)
    cosine = fit.expect(lambda v: np.cos(v["a"]))
    assert cosine == pytest.approx(-special.i1(2) / special.i0(2), abs=0.02)
    assert fit.summary().loc["b", "sd"] == pytest.approx(np.pi / np.sqrt(3), rel=0.02)


@pytest.mark.slow
def test_the_gold_standard_of_an_angle_is_on_the_same_turn():
    with pm.Model() as model:
        pm.VonMises("a", 1.0, 4.0)
    exact = {"log_evidence": 0.0}
    scores = bb.compare(model, ["importance"], exact=exact, reference={"ess": 2000, "chains": 4})
    assert scores["mean_error"].item() < 0.1


def assert_has_the_derivatives_of(function, model, point, step=2e-4):
    """`function` is an independent NumPy version of the model's density."""
    target = target_of(model)
    assert target.compiled.engine.name == "jax"

    def slope(f):
        moves = step * np.eye(len(point))
        return lambda x: np.array([f(x + h) - f(x - h) for h in moves]) / (2 * step)

    with np.errstate(all="ignore"):
        expected = [f(point) for f in (function, slope(function), slope(slope(function)))]
    for found, value in zip(target.derivatives(point[None]), expected, strict=True):
        np.testing.assert_allclose(found[0], value, rtol=1e-4, atol=1e-5)


def curves(a, b, dose, m):
    return -(
        (dose * a) ** b
        + m.sqrt(a * dose)
        + 1 / (1 + (a / dose) ** b)
        + 1 / (1 + m.exp(-b * (m.log(dose) - a)))
        + m.exp(b * m.log(a * dose))
        + m.where(dose > a, (dose - a) ** b, 0)
    ).sum()


def test_zeros_in_the_data_leave_the_derivatives_finite_even_after_set_data():
    with pm.Model() as model:
        a, b = pm.Flat("a", initval=1.2), pm.Flat("b", initval=1.5)
        pm.Potential("curves", curves(a, b, pm.Data("dose", DOSE + 3), pt))
    target_of(model)
    pm.set_data({"dose": DOSE}, model)
    assert_has_the_derivatives_of(lambda x: curves(*x, DOSE, np), model, np.array([1.3, 0.7]))


@pytest.mark.slow
def test_incomplete_gamma_and_beta_functions_have_two_derivatives():
    def terms(a, b, m):
        x = np.array([0.0, 0.1, 0.6])
        return (m.gammainc(a, 9 * x * b) + 2 * m.gammaincc(b, x) + m.betainc(a, b, x / b)).sum()

    with pm.Model() as model:
        pm.Potential("terms", terms(pm.Flat("a", initval=3), pm.Flat("b", initval=2), pt))
    assert_has_the_derivatives_of(lambda x: terms(*x, special), model, np.array([3.0, 0.8]))


class Miscopied(awkward.Cube):
    pass


dispatch.jax_funcify.register(Miscopied, lambda op, **_: lambda x: x**2)


def test_a_wrong_conversion_to_jax_is_caught_and_pytensor_takes_over():
    with pm.Model() as model:
        pm.Potential("pull", Miscopied()(pm.Normal("x")) / 10)
    target = target_of(model)
    assert "PyMC's is" in target.compiled.engine_note
    assert target.log_density(np.array([[-1.0]])) == pytest.approx([stats.norm.logpdf(1) - 0.1])


def test_a_wrongly_converted_deterministic_is_caught_on_any_scale():
    with pm.Model() as model:
        pm.Deterministic("cube", 1e-9 * Miscopied()(pm.Normal("x")))
    target = target_of(model)
    assert "'cube'" in target.compiled.engine_note
    np.testing.assert_allclose(target.scalars(np.array([[2.0]])), [[2, 8e-9]])


def test_a_model_with_no_density_near_its_initial_point_is_compared_where_it_has_one():
    with pm.Model() as model:
        pm.Deterministic("cube", Miscopied()(x := pm.Normal("x")))
        pm.Potential("far", pt.switch(x > 3, 0, -np.inf))
    with pytest.raises(Unsupported, match="'cube'"):
        bb.approximate(model, "laplace")


def test_a_repeated_index_may_count_once_and_rounding_is_no_disagreement():
    with pm.Model() as model:
        a, twice = pm.Normal("a", shape=2), pt.zeros(3)[np.array([0, 0])]
        pm.Deterministic("once", pt.inc_subtensor(twice, a, ignore_duplicates=True))
        pm.Deterministic("nothing", (1e6 * pm.ZeroSumNormal("z", shape=7)).sum())
    target = target_of(model)
    assert target.compiled.engine.name == "jax"
    found = target.layout.split(target.scalars(np.r_[1.0, 3.0, np.zeros(6)][None]))
    assert found["once"].tolist() == [[3, 0, 0]]


def test_named_dimensions_are_checked_too():
    import pymc.dims as pmd

    with pm.Model(coords={"side": ["a", "b"]}) as model:
        pmd.Normal("y", pmd.Normal("x", dims="side").sum("side"), 1, observed=pmd.as_xtensor(1.0))
    target = target_of(model)
    expected = Agreement(target.compiled.graph).expected(
        target.frozen.data, points_near(target.bound.start)
    )
    target.log_density = lambda points: points[:, 0] * 0
    assert expected.complaint(target)
    assert not target.compiled.engine_note
