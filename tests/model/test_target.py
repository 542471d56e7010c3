import warnings

import jax
import numpy as np
import pymc as pm
import pytensor
import pytest
from scipy import integrate, stats

import bayesbench as bb
from bayesbench.core.errors import Unsupported
from bayesbench.model.compiled import target_of
from tests.model import awkward

INTERPRETED = pytensor.compile.mode.Mode(linker="py", optimizer="fast_run").excluding("fusion")


@pytest.fixture(scope="module")
def target():
    with pytest.warns(pm.exceptions.ImputationWarning):
        return target_of(awkward.transforms())


@pytest.fixture(scope="module")
def points(target):
    return np.random.default_rng(0).normal(size=(4, target.dim))


def pymc_values(target, point):
    names = target.compiled.graph.value_names
    return {names[name]: value for name, value in target.coordinates.split(point).items()}


@pytest.mark.slow
@pytensor.config.change_flags(cxx="")  # or PyMC's own functions would run a C compiler
def test_density_and_gradient_are_pymcs_own(target, points):
    logp = target.model.compile_logp(mode=INTERPRETED)
    dlogp = target.model.compile_dlogp(mode=INTERPRETED)
    expected = [logp(pymc_values(target, point)) for point in points]
    values, gradients, _ = target.derivatives(points)
    np.testing.assert_allclose(target.log_density(points), expected, rtol=1e-7)
    np.testing.assert_allclose(values, expected, rtol=1e-7)
    np.testing.assert_allclose(gradients, [dlogp(pymc_values(target, p)) for p in points], 1e-7)


def test_gradients_alone_agree_and_are_counted(target, points):
    values, gradients, _ = target.derivatives(points)
    before = target.evaluations
    for found, expected in zip(target.gradient(points), (values, gradients), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-10)
    assert target.evaluations - before == len(points)


@pytest.mark.slow
def test_gradients_have_no_limit_on_the_dimension():
    with pm.Model() as model:
        pm.Normal("x", pm.Data("centre", np.ones(5000)), 2.0)
    target, points = target_of(model), np.random.default_rng(0).normal(size=(2, 5000))
    np.testing.assert_allclose(target.gradient(points)[1], (1 - points) / 4)
    assert target.counted
    for double, tolerance in [(True, 1e-12), (False, 1e-5)]:
        with jax.enable_x64(double):
            found = jax.jit(jax.vmap(jax.grad(target.jax_log_density)))(points)
        np.testing.assert_allclose(found, (1 - points) / 4, atol=tolerance)
    assert not target.counted


@pytest.mark.slow
def test_the_cut_in_log_gamma_is_told_apart_from_the_models_own_bounds():
    with pm.Model() as model:
        kappa = pm.math.exp(pm.Normal("log_kappa"))
        pm.BetaBinomial("y", n=9, alpha=kappa, beta=kappa, observed=3)
        pm.Poisson("count", pm.Normal("rate", 1.0), observed=2)
    points = np.array([[1.0, 1.0], [40.0, 1.0], [800.0, 1.0], [1.0, -1.0], [40.0, -1.0]])
    assert target_of(model).cut_off(points).tolist() == [False, True, True, False, False]

    with pm.Model() as model:
        pm.Poisson("count", pm.Normal("rate", 1.0), observed=2)
    target = target_of(model)
    assert not target.cut_off(np.array([[-1.0]])).any()
    assert target.evaluations == 0


def test_hessian_is_the_slope_of_the_gradient(target, points):
    steps = 1e-5 * np.eye(target.dim)
    ahead, behind = (target.derivatives(points[0] + side * steps)[1] for side in (1, -1))
    np.testing.assert_allclose(
        target.derivatives(points[:1])[2][0], (ahead - behind) / 2e-5, atol=1e-5
    )


def test_scalars_are_on_their_own_scale_under_arviz_labels(target, points):
    found = target.layout.split(target.scalars(points))
    free = target.coordinates.split(points)
    np.testing.assert_allclose(found["under"], np.exp(free["top"]) / (1 + np.exp(-free["under"])))
    np.testing.assert_allclose(found["shares"].sum(axis=1), 1)
    np.testing.assert_array_equal(found["y"][:, 0], 0.3)
    assert {"top", "pair[left]", "chol_corr[1, 0]", "y_unobserved[0]"} <= set(target.labels)


@pytest.mark.parametrize("count", [0, 1, 63, 65, 3000])
def test_any_number_of_points_gives_the_same_rows(target, points, count):
    rows = np.arange(count) % len(points)
    np.testing.assert_allclose(target.log_density(points[rows]), target.log_density(points)[rows])


def test_a_parameter_out_of_range_has_no_density():
    with pm.Model() as model:
        pm.Poisson("y", pm.Normal("rate", 1.0, 1.0), observed=[0, 0])
    heights = target_of(model).log_density(np.array([[-1.0], [2.0]]))
    np.testing.assert_allclose(heights, [-np.inf, stats.norm.logpdf(2, 1) - 4])


@pytest.mark.slow
def test_logistic_terms_keep_every_digit_and_finite_slopes():
    with pm.Model() as model:
        pm.Bernoulli("y", logit_p=pm.Flat("x"), observed=1)
    x = np.concatenate([np.linspace(-40, 40, 161), [-2000, 2000]])
    values, gradients, hessians = target_of(model).derivatives(x[:, None])
    np.testing.assert_allclose(values, -np.logaddexp(0, -x), rtol=1e-14)
    np.testing.assert_allclose(gradients[:, 0], np.exp(-np.logaddexp(0, x)), rtol=1e-13)
    assert np.isfinite(hessians).all()


@pytest.mark.slow
def test_plain_python_constants_are_taken_in_double_precision():
    with pm.Model() as model:
        pm.Gamma("x", alpha=1e6, beta=2.0)
    assert bb.approximate(model, "gauss_hermite").log_evidence == pytest.approx(0, abs=1e-7)


@pytest.mark.slow
def test_new_data_of_the_same_shape_compile_nothing():
    with pm.Model() as model:
        y = pm.Data("y", np.array([1.0, 2.0, 3.0]))
        pm.Normal("obs", pm.Normal("mu", 0.0, 1.0), 1.0, observed=y)
    first = bb.approximate(model, "laplace")
    compiled = target_of(model).compiled
    kernels = dict(compiled.parts._made)

    pm.set_data({"y": np.array([4.0, 5.0, 7.0])}, model)
    assert bb.approximate(model, "laplace").summary().loc["mu", "mean"] == pytest.approx(4)
    assert target_of(model).compiled is compiled
    assert compiled.parts._made == kernels
    assert first.expect(lambda v: v["mu"]) == pytest.approx(1.5)

    pm.set_data({"y": np.array([4.0, 5.0])}, model)
    assert bb.approximate(model, "laplace").summary().loc["mu", "mean"] == pytest.approx(3)
    with model:
        pm.Normal("more", model["mu"], 1.0, observed=11.0)
    assert bb.approximate(model, "laplace").summary().loc["mu", "mean"] == pytest.approx(5)


@pytest.mark.slow
def test_a_model_that_jax_cannot_take_runs_on_pytensor_and_says_so():
    def density(x):
        return stats.norm.pdf(x) * stats.norm.pdf(1.2, x**3 / 10 + x, 0.5)

    evidence = integrate.quad(density, -8, 8)[0]
    mean = integrate.quad(lambda x: x * density(x), -8, 8)[0] / evidence
    model = awkward.black_box()
    gradient = target_of(model).gradient(np.array([[1.0, 3.0]]))[1]
    np.testing.assert_allclose(gradient, [[-1 + 0.5 + 0.1 * 1.3 / 0.25, -0.5]], rtol=1e-4)
    fit = bb.approximate(model, "gauss_hermite", nodes=21)
    assert fit.diagnostics["backend"] == "pytensor"
    assert "Cube" in fit.diagnostics["backend_reason"]
    assert fit.trusted
    assert fit.log_evidence == pytest.approx(np.log(evidence), abs=1e-5)
    assert fit.summary()["mean"].tolist() == pytest.approx([mean, mean], abs=1e-5)


@pytest.mark.slow
def test_what_cannot_be_a_density_is_refused_by_name():
    with pm.Model() as noisy:
        pm.Deterministic("jittered", pm.Normal("x") + pm.Normal.dist())
    with pm.Model() as impossible:
        pm.HalfNormal("negative", pm.Exponential("s", 1.0), observed=-1.0)
    for model, name in [(noisy, "jittered"), (impossible, "negative")]:
        with pytest.raises(bb.ModelError, match=name):
            bb.approximate(model, "laplace")
    with pytest.raises(bb.ModelError, match="no free variable"):
        bb.approximate(pm.Model())


@pytest.mark.slow
def test_a_long_recursion_has_jittered_starts_and_the_rest_come_from_the_prior():
    with pm.Model() as model:
        pm.Normal("wide", 0, 1000)
        pm.AR("series", rho=[0.5], sigma=100, init_dist=pm.Normal.dist(0, 100), shape=500)
    target = target_of(model)
    assert target.surely_proper
    assert np.abs(target.starts[:, 0]).max() > 500
    assert np.abs(target.starts[:, 1:]).max() <= 2
    assert target.starts[1:, 1:].std(axis=1).min() > 0.5


@pytest.mark.slow
def test_starts_under_vague_priors_are_usable_and_the_other_priors_still_spread_them():
    with pm.Model() as model:
        pm.Normal("wide", 0, 1000)
        variances = [pm.InverseGamma(f"variance {k}", 0.001, 0.001) for k in range(6)]
        pm.Normal("effect", 0, pm.math.sqrt(sum(variances)), shape=2)
        pm.Normal("other", tau=pm.Gamma("precision", 0.001, 0.001))
    target = target_of(model)
    assert (np.abs(target.starts[:, 0]) > 10).sum() > 25
    assert np.abs(target.starts[:, 1:]).max() < 1e6
    assert np.isfinite(target.log_density(target.starts)).all()


def test_an_operations_warnings_about_our_own_draws_stay_from_the_user():
    class Noisy(pytensor.tensor.random.basic.NormalRV):
        def rng_fn(self, *arguments):
            calls.append(warnings.warn("This will change.", FutureWarning, stacklevel=1))
            return super().rng_fn(*arguments)

    calls = []
    with pm.Model() as model:
        model.register_rv(Noisy()(0.0, 1.0), "x", initval=0.0)
    with warnings.catch_warnings(record=True, action="always") as seen:
        assert target_of(model).starts.std() > 0.5
    assert calls
    assert not [one for one in seen if one.category is FutureWarning]


def test_our_limits_are_told_apart_from_a_models_faults():
    with pm.Model() as coarse:
        pm.Normal("x", dtype="float32")
    with pm.Model() as noisy:
        pm.Deterministic("jittered", pm.Normal("x") + pm.Normal.dist())
    with pm.Model() as broken:
        pm.Normal("y", pm.Normal("x", shape=2)[pm.Data("i", [2])], observed=[0.0])
    for model, is_ours in [(coarse, True), (noisy, True), (broken, False)]:
        with pytest.raises(bb.ModelError) as refusal:
            target_of(model)
        assert isinstance(refusal.value, Unsupported) == is_ours
