"""Probabilities, quantiles, draws and files, on models whose answers are known."""

import copy
import io
import json
import pickle
import warnings
from dataclasses import replace

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import integrate, sparse, stats

import bayesbench as bb
from bayesbench.core import posteriors
from bayesbench.fit import draws as streams
from bayesbench.integrate.importance.renewal import Renewal
from bayesbench.numerics.elliptical import Frame
from benchmarks.calibration import tuning
from benchmarks.calibration.truths import cached_truth
from tests.two_arms import CONTROL, TREATED, TREATED_IS_BETTER, ab_test

pytestmark = pytest.mark.filterwarnings("error::bayesbench.BayesBenchWarning")
Y = np.array([0.3, -1.2, 2.1, 0.8, 1.4, -0.1, 0.9, 1.7])


def better(v):
    return v["p"][1] > v["p"][0]


@pytest.fixture(scope="module")
def model():
    return ab_test()


@pytest.fixture(scope="module")
def fit(model):
    return bb.approximate(model)


@pytest.fixture(scope="module")
def curved():
    family = tuning.Prevalence()
    pm.set_data(family.data(7), model := family.model())
    return model, cached_truth(family, 7)


def normal_mean():
    with pm.Model(coords={"day": pd.date_range("2024-01-01", periods=len(Y))}) as model:
        y, noise = pm.Data("y", Y, dims="day"), pm.Data("noise", 1.0)
        mu = pm.Normal("mu", 0, 2, initval=0.5)
        pm.Deterministic("residual", y - mu, dims="day")
        pm.Normal("obs", mu, noise, observed=y, dims="day")
    return model


def normal_posterior(y):
    variance = 1 / (len(y) + 1 / 4)
    return stats.norm(variance * y.sum(), variance**0.5)


@pytest.mark.slow
@pytest.mark.parametrize(
    "method", ["auto", "importance", "grid", "sparse_grid", "monte_carlo", "bayesian_quadrature"]
)
def test_a_probability_and_a_far_quantile_are_right(model, method):
    fit = bb.approximate(model, method)
    assert fit.expect(better) == pytest.approx(TREATED_IS_BETTER, abs=0.005)
    table = fit.summary(quantiles=[0.005, 0.995])
    assert list(table) == ["mean", "sd", "q0.5", "q99.5"]
    for (_, row), arm in zip(table.iterrows(), (CONTROL, TREATED), strict=True):
        np.testing.assert_allclose(row.iloc[2:], arm.ppf([0.005, 0.995]), atol=0.1 * arm.std())


def test_functions_with_kinks_branches_and_rare_events(fit):
    def shortfall(a):
        return CONTROL.pdf(a) * (a * TREATED.cdf(a) - TREATED.mean() * stats.beta(76, 717).cdf(a))

    loss = fit.expect(lambda v: max(v["p"][0] - v["p"][1], 0))
    assert loss == pytest.approx(integrate.quad(shortfall, 0.02, 0.2)[0], rel=0.04)
    assert fit.expect(lambda v: v["p"][0] > CONTROL.isf(1e-3)) == pytest.approx(1e-3, rel=0.25)
    assert fit.expect(lambda v: v["p"][0] > 0) == 1
    with pytest.raises(IndexError):
        fit.expect(lambda v: v["p"][2] > 0.1)


def test_an_expectation_that_does_not_exist_gets_a_warning(fit):
    for kept in (fit, pickle.loads(pickle.dumps(fit))):
        with pytest.warns(bb.BayesBenchWarning, match="did not settle"):
            kept.expect(lambda v: (v["p"][0] - 0.08) ** -2)


def test_small_batches_give_the_same_answers(fit, monkeypatch):
    monkeypatch.setattr(streams, "MOST_ROWS", 512)
    far = fit.summary("p[treated]", [0.995]).iloc[0, 2]
    assert far == pytest.approx(TREATED.ppf(0.995), abs=0.1 * TREATED.std())
    drawn = fit.to_datatree().posterior["p"].values[..., 1].ravel()
    assert len(set(drawn)) == 4000
    assert stats.kstest(drawn, TREATED.cdf).statistic < 0.025


def test_draws_are_distinct_seeded_and_carry_the_verdict(fit):
    assert fit.diagnostics["backend"] == "jax"  # counts in pm.Data keep the fast engine
    tree = fit.to_datatree()
    drawn = tree.posterior["p"].sel(arm="control").values.ravel()
    assert len(set(drawn)) == tree.posterior.attrs["effective_draws"] == 4000
    assert stats.kstest(drawn, CONTROL.cdf).statistic < 0.025
    assert fit.to_datatree().posterior.equals(tree.posterior)
    assert not np.isin(fit.to_datatree(seed=1).posterior["p"], drawn).any()
    attrs = tree.posterior.attrs
    assert (attrs["method"], attrs["trusted"], attrs["reason"]) == ("auto", 1, "")
    assert attrs["log_evidence"] == pytest.approx(-np.log(813 * 791), abs=0.01)
    assert tree.observed_data["sales"].values.tolist() == [61, 74]
    assert tree.constant_data["visits"].sel(arm="treated") == 790


@pytest.mark.slow
def test_loo_is_the_closed_form_and_the_fit_outlives_set_data(tmp_path):
    model = normal_mean()
    fit = bb.approximate(model)
    pm.set_data({"y": Y[:3] + 9, "noise": 5.0}, model, coords={"day": range(3)})
    later = bb.approximate(model)

    tree = fit.to_datatree(log_likelihood=True)
    rests = [normal_posterior(np.delete(Y, k)) for k in range(len(Y))]
    exact = stats.norm.logpdf(Y, [r.mean() for r in rests], [np.hypot(r.std(), 1) for r in rests])
    np.testing.assert_allclose(az.loo(tree, pointwise=True).elpd_i, exact, atol=0.03)
    np.testing.assert_array_equal(tree.observed_data["obs"], Y)
    assert tree.constant_data["noise"] == 1
    assert fit.expect(lambda v: v["mu"] > 1) == pytest.approx(normal_posterior(Y).sf(1), abs=0.005)
    assert fit.evidence_trusted
    assert len(model["y"].get_value()) == len(later.to_datatree(10).observed_data["obs"]) == 3

    tree.to_netcdf(tmp_path / "draws.nc")
    again = pickle.loads(pickle.dumps(fit))
    pd.testing.assert_frame_equal(again.summary(), fit.summary())
    assert (again.to_datatree().posterior["day"] == tree.posterior["day"]).all()


def test_new_data_of_the_same_shape_do_not_reach_an_old_fit():
    model = normal_mean()
    fit = bb.approximate(model, lambda target: bb.Answer(bb.Draws({"mu": [0, 1]}), doubts=()))
    pm.set_data({"y": Y + 9}, model)
    tree = fit.to_datatree(2, 1, log_likelihood=True)
    mu = tree.posterior["mu"].values[..., None]
    np.testing.assert_allclose(tree.log_likelihood["obs"], stats.norm.logpdf(Y, mu))


def test_an_untrusted_fit_warns_once_and_its_draws_say_what_they_are_worth(model):
    def lopsided(target):
        return bb.WeightedPoints(target.starts[:50], np.where(np.arange(50) < 6, 0, -50))

    for use in (lambda f: f.to_datatree(), lambda f: f.estimate("p")):
        fit = bb.approximate(model, lopsided)
        with pytest.warns(bb.BayesBenchWarning, match="not trusted") as caught:
            use(fit)
        assert [warning.filename for warning in caught] == [__file__]
    for kept in (fit, pickle.loads(pickle.dumps(fit))):
        with warnings.catch_warnings(action="error" if kept is fit else "ignore"):
            attrs = kept.to_datatree().posterior.attrs
        assert (attrs["trusted"], attrs["reason"]) == (0, fit.reason)
        assert attrs["effective_draws"] == pytest.approx(6, abs=0.01)
    assert kept.doubts[0].code == fit.doubts[0].code
    with pytest.warns(bb.BayesBenchWarning, match="only 6 effective draws"):
        fit.expect(better)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda fit: fit.summary(quantiles=[5, 95]), "between 0 and 1"),
        (lambda fit: fit.summary("pp"), "'p'"),
        (lambda fit: fit.to_datatree(draws=0), "draws="),
        (lambda fit: fit.to_datatree(chains=1.5), "chains="),
    ],
)
def test_bad_input_is_named(fit, use, message):
    with pytest.raises(bb.BayesBenchError, match=message):
        use(fit)


def test_printing_shows_the_method_the_verdict_and_escaped_names():
    with pm.Model(coords={"k": [f"<b>{k}" for k in range(12)]}) as model:
        pm.Deterministic("all", pm.Normal("x") * np.arange(1, 13), dims="k")
    fit = bb.approximate(model)
    text, page = repr(fit), fit._repr_html_()
    assert text.startswith("Approximation by auto (gauss_hermite): trusted, in ")
    assert "all[<b>8]" in text and "all[<b>9]" not in text and "3 more rows" in text
    assert "all[&lt;b&gt;0]" in page and "<b>" not in page
    assert "NOT trusted" in repr(bb.approximate(model, lambda target: bb.Gaussian(0, 1)))


def test_a_saved_fit_gives_the_same_answers(fit, tmp_path):
    fit.save(path := tmp_path / "ab")
    loaded = bb.load(path)
    pd.testing.assert_frame_equal(loaded.summary(), fit.summary(), check_exact=True)
    assert (loaded.trusted, loaded.evidence_trusted) == (True, True)
    assert (repr(loaded), loaded.diagnostics) == (repr(fit), fit.diagnostics)
    assert loaded.expect(better) == pytest.approx(TREATED_IS_BETTER, abs=0.005)
    far = loaded.summary(quantiles=[0.995]).iloc[1, 2]
    assert far == pytest.approx(TREATED.ppf(0.995), abs=0.1 * TREATED.std())
    assert loaded.estimate("p[control]") == fit.estimate("p[control]")
    assert loaded.to_datatree().observed_data.equals(fit.to_datatree().observed_data)
    with pytest.raises(bb.NotApplicable, match="no model"):
        loaded.to_datatree(log_likelihood=True)
    assert copy.deepcopy(fit).to_datatree(1, 1, log_likelihood=True).log_likelihood


def rewritten(content, **changes):
    arrays, file = dict(np.load(io.BytesIO(content))), io.BytesIO()
    np.savez(file, **arrays | changes)
    return file.getvalue()


def test_a_damaged_file_gets_a_clear_error(fit, tmp_path):
    fit.save(path := tmp_path / "ab")
    whole = path.read_bytes()
    middle = len(whole) // 2
    newer = json.dumps({"format": "bayesbench fit", "version": 3}).encode()
    for content, message in [
        (b"", "damaged"),
        (whole[:middle], "cut short"),
        (whole[:middle] + bytes(8) + whole[middle + 8 :], "Bad CRC"),
        (pickle.dumps({}), "not a saved fit"),
        (rewritten(whole, table=np.array([{}])), "damaged"),
        (rewritten(whole, table=np.zeros((3, 5))), "do not match"),
        (rewritten(whole, header=np.frombuffer(newer, np.uint8)), "version 3"),
    ]:
        path.write_bytes(content)
        with pytest.raises(bb.BayesBenchError, match=message):
            bb.load(path)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["gauss_hermite", "sparse_grid"])
def test_a_trusted_rule_has_the_quantiles_and_draws_of_a_curved_posterior(curved, method):
    model, true = curved
    fit = bb.approximate(model, method)
    assert fit.trusted, fit.reason
    table = fit.summary(true.labels)
    errors = (table[["q05", "q50", "q95"]] - np.array(true.quantiles)).abs().div(true.sd, axis=0)
    assert errors.max(axis=None) < 0.1
    assert fit.to_datatree().posterior.attrs["effective_draws"] > 3600


@pytest.mark.parametrize("method", ["auto", "importance"])
def test_too_many_scalars_to_hold_keep_their_quantiles(model, method, monkeypatch):
    monkeypatch.setattr(posteriors, "LARGEST_SAMPLE", 512)
    for seed in range(6):
        fit = bb.approximate(model, method, seed=seed)
        assert fit.trusted, fit.reason
        found = fit.summary().loc["p[treated]", ["q05", "q95"]]
        np.testing.assert_allclose(found, TREATED.ppf([0.05, 0.95]), atol=0.1 * TREATED.std())


def test_a_fit_without_draws_is_saved_with_its_summary(model):
    fit = bb.approximate(model, "tierney_kadane")
    loaded = pickle.loads(pickle.dumps(fit))
    pd.testing.assert_frame_equal(loaded.summary(), fit.summary())
    assert loaded.summary(quantiles=[0.995])["q99.5"].isna().all()
    with pytest.raises(bb.NotApplicable, match="no draws"):
        loaded.to_datatree()


def test_a_function_may_give_a_tuple_or_draw_random_numbers(model):
    points = np.linspace(-3, -2, 4000)[:, None] + [0, 0.5]
    fit = bb.approximate(model, lambda target: bb.WeightedPoints(points))
    rng, means = np.random.default_rng(0), stats.logistic.cdf(points).mean(axis=0)
    with pytest.warns(match="not trusted"):
        np.testing.assert_allclose(fit.expect(lambda v: (v["p"][0], v["p"][1])), means)
    assert fit.expect(lambda v: rng.random() < 5 * v["p"][0]) == pytest.approx(
        5 * means[0], abs=0.03
    )
    assert fit.expect(lambda v: v["p"][0] + rng.normal()) == pytest.approx(means[0], abs=0.06)
    with pytest.raises(bb.BayesBenchError, match="must give a number"):
        fit.expect(lambda v: None)


def test_a_quantile_beyond_all_the_draws_is_not_given(fit):
    loaded = pickle.loads(pickle.dumps(fit))
    with pytest.warns(bb.BayesBenchWarning, match="not given"):
        beyond, near = loaded.summary("p[treated]", [1e-9, 0.01]).iloc[0, 2:]
    assert np.isnan(beyond)
    assert near == pytest.approx(TREATED.ppf(0.01), abs=0.1 * TREATED.std())


@pytest.mark.slow
def test_chains_make_more_draws_than_their_kept_ones_are_worth(model):
    fit = bb.approximate(model, "hamiltonian")
    kept = fit._posterior
    fit = replace(fit, _posterior=replace(kept, effective=100.0))
    assert kept.kept_draws(fit._target, 1000, 0) is not None
    assert fit.to_datatree(draws=250).posterior.attrs["effective_draws"] > 500


@pytest.mark.slow
def test_a_fit_with_sparse_data_and_an_empty_variable_is_saved():
    with pm.Model() as model:
        pm.Data("neighbours", sparse.eye(4, format="csr"))
        pm.Normal("none", shape=0)
        pm.Normal("y", pm.Normal("mu"), observed=[1.0])
    loaded = pickle.loads(pickle.dumps(bb.approximate(model)))
    assert loaded.estimate("mu") == pytest.approx(0.5, abs=0.01)
    assert loaded.estimate("none", "zero_one").shape == (0,)


def test_draws_that_share_a_variable_are_worth_its_distinct_values():
    with pm.Model() as model:
        pm.Normal("x", 0, pm.HalfNormal("scale"))
    draws = bb.Draws({"x": np.arange(4000), "scale": 1 + np.arange(4000) // 100})
    with pytest.warns(bb.BayesBenchWarning, match="not trusted"):
        tree = bb.approximate(model, lambda target: draws).to_datatree()
    assert tree.posterior.attrs["effective_draws"] == 40


def test_rounding_error_far_out_does_not_take_the_weight():
    def log_density(points):
        return np.where(
            points[:, 0] < -15, 20 * (points[:, 0] * 3.7e4 % 1), -(points[:, 0] ** 2) / 2
        )

    drawn = Renewal(log_density, Frame(np.zeros(1), np.eye(1)))(2**16, 0)
    assert drawn.values.min() < -15
    assert drawn.weights @ (drawn.values[:, 0] > 1) == pytest.approx(stats.norm.sf(1), abs=0.002)
