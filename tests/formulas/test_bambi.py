"""Bambi models, against Bambi's own `fit`."""

import arviz as az
import numpy as np
import pymc as pm
import pytest
from scipy import stats

import bayesbench as bb

bambi = pytest.importorskip("bambi")
models = pytest.importorskip("tests.formulas.models")
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:The intercept is omitted")


def assert_alike(ours, theirs):
    assert sorted(ours.index) == sorted(theirs.index)
    errors = (ours - theirs)[["mean", "sd"]].abs().div(theirs["sd"], axis=0)
    assert errors.max(axis=None) < 0.1, errors


def table_of(tree, **options):
    return az.summary(tree, kind="stats", round_to="none", **options)


@pytest.fixture(scope="module")
def grouped():
    return models.model("groups")


@pytest.mark.slow
def test_the_intercept_the_predictions_and_loo_are_bambis_own(grouped):
    assert_alike(bb.approximate(grouped).summary(), models.recorded("groups"))
    tree = bb.sample(grouped, random_seed=0, log_likelihood=True)
    assert tree.posterior.attrs["trusted"]
    assert_alike(table_of(tree), models.recorded("groups"))
    found, wanted = az.loo(tree, pointwise=True), models.recorded("loo")["mean"]
    assert found.elpd == pytest.approx(wanted.sum(), abs=0.3)
    np.testing.assert_allclose(found.elpd_i, wanted, atol=0.08)
    grouped.predict(tree, data=models.NEW)
    assert_alike(table_of(tree, var_names="mu"), models.recorded("predictions"))


def test_the_model_inside_is_refused_if_its_intercept_is_centred():
    aliased = bambi.Model("y ~ x", models.data())
    aliased.set_alias({"Intercept": "level"})
    for spec in (bambi.Model("y ~ x", models.data()), aliased):
        spec.build()
        for call in (bb.approximate, bb.sample):
            with pytest.raises(bb.ModelError, match="Pass the Bambi model"):
                call(spec.backend.model)


@pytest.mark.slow
def test_the_arguments_of_fit_are_honoured_or_refused(grouped):
    options = {"omit_offsets": False, "include_response_params": True, "inference_method": "nutpie"}
    posterior = bb.sample(grouped, draws=10, initvals={"Intercept": 3}, **options).posterior
    assert posterior.attrs["trusted"] and "Intercept_centred" not in posterior
    np.testing.assert_allclose(posterior["1|g_offset"] * posterior["1|g_sigma"], posterior["1|g"])
    row = models.data().iloc[0]
    effect = posterior["1|g"].sel(g__factor_dim=row["g"])
    mean = posterior["Intercept"] + posterior["x"] * row["x"] + effect
    np.testing.assert_allclose(posterior["mu"][..., 0], mean)
    with pytest.raises(bb.BayesBenchError, match="inference_method='vi'"):
        bb.sample(grouped, inference_method="vi")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The draws of NUTS")
def test_both_routes_give_the_same_variables_and_keep_a_predictor_named_as_an_offset():
    table = models.data().rename(columns={"z": "mu_offset"}).query("g < 'g3' and kind < 'c'")
    spec = bambi.Model("y ~ mu_offset + (0 + kind|g)", table)
    short = {"draws": 5, "chains": 1, "include_response_params": True, "log_likelihood": True}
    uncompiled = {"tune": 5, "max_treedepth": 2, "compile_kwargs": {"mode": "FAST_COMPILE"}}
    nuts = bb.sample(spec, discard_tuned_samples=False, progressbar=False, **short, **uncompiled)
    ours = bb.sample(spec, **short)
    assert ours.posterior.attrs["trusted"], ours.posterior.attrs["reason"]
    names = {"Intercept", "mu_offset", "kind|g", "kind|g_sigma", "sigma", "mu"}
    for tree in (nuts, ours):
        assert set(tree.posterior) == names
        assert tree.posterior["kind|g"].dims == ("chain", "draw", "kind__expr_dim", "g__factor_dim")
        mu, sigma = tree.posterior["mu"].values, tree.posterior["sigma"].values[..., None]
        np.testing.assert_allclose(tree.log_likelihood["y"], stats.norm.logpdf(table.y, mu, sigma))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The draws of NUTS")
def test_a_term_that_was_added_by_hand_goes_to_nuts_which_gives_a_censored_likelihood():
    table = models.data().assign(status=lambda rows: np.where(rows.y > 4, "right", "none"))
    spec = bambi.Model("censored(y, status) ~ x", table)
    spec.build()
    with spec.backend.model as inside:
        pm.Potential("penalty", -(inside["x"] ** 2))
    with pytest.raises(bb.ModelError, match="'penalty' was added"):
        bb.approximate(spec)
    uncompiled = {"tune": 5, "max_treedepth": 2, "compile_kwargs": {"mode": "FAST_COMPILE"}}
    tree = bb.sample(spec, 5, 1, log_likelihood=True, progressbar=False, **uncompiled)
    assert "'penalty' was added" in tree.posterior.attrs["reason"]
    level, slope, sd = (tree.posterior[n].values[..., None] for n in ("Intercept", "x", "sigma"))
    normal = stats.norm(level + slope * table.x.to_numpy(), sd)
    [terms] = tree.log_likelihood.values()
    np.testing.assert_allclose(
        terms, np.where(table.y > 4, normal.logsf(table.y), normal.logpdf(table.y))
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in models.FORMULAS if name != "groups"])
def test_families_and_terms(name):
    spec = models.model(name)
    fit = bb.approximate(spec)
    assert fit.trusted, fit.reason
    assert_alike(fit.summary(), models.recorded(name))
    assert fit.evidence_trusted == (name != "ordinal")
    tree = fit.to_datatree(5, 2)
    spec.predict(tree, kind="response")
    assert tree["posterior_predictive"].sizes == {"chain": 2, "draw": 5, "__obs__": 120}


@pytest.mark.filterwarnings("ignore:This fit is not trusted")
def test_a_predictor_named_as_an_offset_is_shown_and_new_priors_are_taken_up():
    spec = bambi.Model("y ~ z_offset", models.data().eval("z_offset = z - z.mean()"))
    assert "z_offset" in bb.approximate(spec, "laplace").summary().index
    spec.set_priors({"Intercept": bambi.Prior("Normal", mu=-7, sigma=1e-3)})
    mean = bb.approximate(spec, "laplace").summary().loc["Intercept", "mean"]
    assert mean == pytest.approx(-7, abs=1e-3)
