"""Chains under a fitted map, against closed forms, and with faults planted for their verdict."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import integrate, stats

import bayesbench as bb
from benchmarks.suites.stored import StoredTruth
from benchmarks.timing import model_of

SHAPES = np.array([2.0, 5.0, 30.0])


def codes(fit):
    return [doubt.code for doubt in fit.doubts]


@cache
def gammas():
    """Normalised, with no data, so its log evidence is zero."""
    with pm.Model() as model:
        rate = pm.Gamma("rate", pm.Data("shapes", SHAPES), np.ones(3))
        pm.Deterministic("total", rate.sum())
    return model


TRUTH = stats.gamma(np.r_[SHAPES, SHAPES.sum()])


@cache
def gamma_fit():
    return bb.approximate(gammas(), "hamiltonian")


def test_it_keeps_its_promise_on_moments_and_quantiles():
    fit, sd = gamma_fit(), TRUTH.std()
    assert fit.trusted, fit.reason
    assert (fit.withheld, fit.trusted_variables) == ((), ("rate", "total"))
    found = fit.summary(quantiles=[0.01, 0.05, 0.3, 0.95])
    assert np.abs((found["mean"] - TRUTH.mean()) / sd).max() < 0.1
    np.testing.assert_allclose(found["sd"], sd, rtol=0.1)
    for column, level in {"q01": 0.01, "q05": 0.05, "q30": 0.3, "q95": 0.95}.items():
        assert np.abs((found[column] - TRUTH.ppf(level)) / sd).max() < 0.15


def test_a_fit_by_chains_answers_every_question():
    fit = gamma_fit()
    assert fit.evidence_trusted
    assert fit.log_evidence == pytest.approx(0, abs=0.05)
    assert fit.expect(lambda v: v["rate"][0] > 3) == pytest.approx(stats.gamma(2).sf(3), abs=0.02)
    assert fit.correlation().loc["rate[2]", "total"] == pytest.approx((30 / 37) ** 0.5, abs=0.03)
    for draws in (500, 10_000):  # from the kept draws, and from chains that go on
        total = fit.to_datatree(draws).posterior["total"].values.ravel()
        assert stats.kstest(total, stats.gamma(37).cdf).statistic < 0.04
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(fit)).summary(), fit.summary())


def test_the_answer_depends_on_the_seed_and_not_on_the_cores(monkeypatch):
    for cores in ("1", "4"):
        monkeypatch.setenv("OMP_NUM_THREADS", cores)
        again = bb.approximate(gammas(), "hamiltonian")
        pd.testing.assert_frame_equal(again.summary(), gamma_fit().summary(), check_exact=True)
    assert not bb.approximate(gammas(), "hamiltonian", seed=1).summary().equals(again.summary())


@pytest.mark.slow
def test_the_error_falls_as_one_over_the_root_of_the_draws():
    def scaled_error(tolerance):
        """The root mean square error of the means, in sds; and that times the root of the draws."""
        fits = [
            bb.approximate(gammas(), "hamiltonian", tolerance=tolerance, seed=s) for s in range(4)
        ]
        errors = np.array([(f.summary()["mean"] - TRUTH.mean()) / TRUTH.std() for f in fits])
        error = np.sqrt(np.square(errors).mean())
        return error, error * np.mean([fit.diagnostics["draws"] for fit in fits]) ** 0.5

    (rough, first), (fine, second) = scaled_error(0.08), scaled_error(0.005)
    assert fine < 1.5 * 0.005 and fine < rough / 2
    assert 0.5 < first / second < 2


def test_a_budget_that_ends_the_run_is_kept_and_is_a_doubt():
    fit = bb.approximate(gammas(), "hamiltonian", tolerance=1e-4, max_evaluations=60_000)
    assert codes(fit) == ["tolerance"]
    assert fit.evaluations < 70_000
    with pytest.raises(bb.NotApplicable, match="max_evaluations"):
        bb.approximate(gammas(), "hamiltonian", max_evaluations=1000)


@pytest.mark.slow
def test_the_units_of_the_variables_do_not_matter():
    sds = np.array([1e-6, 1.0, 1e6])
    with pm.Model() as model:
        x = pm.Flat("x", shape=3)
        pm.Normal("y", x, sds, observed=[0.002, -40.0, 3e8])
    fit = bb.approximate(model, "hamiltonian")
    assert fit.trusted, fit.reason
    assert np.abs((fit.summary()["mean"] - [0.002, -40.0, 3e8]) / sds).max() < 0.1
    np.testing.assert_allclose(fit.summary()["sd"], sds, rtol=0.1)


@cache
def _contaminated():
    with pm.Model() as model:
        x = pm.Normal("x", shape=12)
        other = pm.Data("other", np.ones(3))
        share, centre, sd = other[0], other[1], other[2]
        mixture = pm.NormalMixture.dist(
            pm.math.stack([1 - share, share]),
            pm.math.stack([0.0, centre]),
            pm.math.stack([1.0, sd]),
        )
        pm.Potential("swap", pm.logp(mixture, x[7]) - pm.logp(pm.Normal.dist(), x[7]))
    return model


def contaminated(share, centre, sd):
    """Standard normals, but for a second component of one. No start lies near that."""
    pm.set_data({"other": np.array([share, centre, sd])}, _contaminated())
    return _contaminated()


def test_a_mode_that_no_chain_enters_is_a_doubt_unless_it_has_no_mass():
    [doubt, *_] = bb.approximate(contaminated(0.002, 40, 1), "hamiltonian").doubts
    assert (doubt.code, doubt.label) == ("other_mode", "x[7]")
    assert bb.approximate(contaminated(1e-9, 40, 1), "hamiltonian").trusted


def test_chains_in_separate_modes_are_a_doubt_about_the_whole_fit():
    start = {"x": np.where(np.arange(12) == 7, 40.0, 0.0)}
    fit = bb.approximate(contaminated(0.5, 40, 1), "hamiltonian", initvals=start)
    assert codes(fit)[0] == "other_mode"
    assert fit.trusted_variables == ()


def test_a_tail_that_no_chain_reaches_is_a_doubt():
    fit = bb.approximate(contaminated(1e-6, 0, 2000), "hamiltonian")
    assert [(doubt.code, doubt.confined_to) for doubt in fit.doubts] == [("tails", ("x[7]",))]


@pytest.mark.slow
def test_a_funnel_that_no_map_undoes_is_a_doubt():
    with pm.Model() as model:
        # Its width follows a radius, and so no single coordinate.
        plane = pm.Normal("plane", shape=2)
        pm.Normal("x", 0, pm.math.exp(-4 * (plane**2).sum()), shape=10)
    fit = bb.approximate(model, "hamiltonian", max_evaluations=400_000)
    assert {"divergences", "mixing"} & set(codes(fit))
    assert fit.trusted_variables == ()


@pytest.mark.slow
def test_a_long_tail_in_the_neck_of_a_funnel_is_reached():
    # Twenty centred effects under a vague prior on their precision, as in the BUGS examples.
    y = 0.35 * stats.norm.ppf((np.arange(20) + 0.5) / 20)
    with pm.Model() as model:
        precision = pm.Gamma("precision", 0.001, 0.001)
        pm.Normal("y", pm.Normal("effect", 0, tau=precision, shape=20), 0.25, observed=y)
    logs = np.linspace(-3, 11, 4001)
    sds = np.sqrt(0.25**2 + np.exp(-logs))
    heights = stats.norm.logpdf(y[:, None], 0, sds).sum(axis=0) + 0.001 * (logs - np.exp(logs))
    total, first, second = (integrate.trapezoid(np.exp(heights + k * logs), logs) for k in range(3))
    mean, sd = first / total, np.sqrt(second / total - (first / total) ** 2)
    fit = bb.approximate(model, "hamiltonian")
    assert fit.trusted and not fit.withheld, fit.reason
    assert fit.summary().loc["precision", ["mean", "sd"]].tolist() == pytest.approx(
        [mean, sd], abs=0.1 * sd
    )


@cache
def with_transforms():
    with pm.Model() as model:
        x = pm.Normal("x", 0.5)
        pm.Deterministic("inverse", 1 / x)
        pm.Deterministic("odds", pm.math.exp(x))
    return model


@pytest.mark.parametrize("method", ["auto", "hamiltonian"])
def test_only_a_moment_that_does_not_exist_is_withheld(method):
    fit = bb.approximate(with_transforms(), method)
    assert fit.trusted, fit.reason
    assert fit.withheld == ("inverse",)
    found, odds = fit.summary(), stats.lognorm(1, scale=np.exp(0.5))
    assert found.loc["inverse", ["mean", "sd"]].isna().all()
    assert found.loc["odds", "sd"] == pytest.approx(odds.std(), rel=0.1)
    # 1 / x is above q where x lies between 0 and 1 / q, and likewise below.
    low, high = 1 / stats.norm(0.5).ppf(stats.norm(0.5).cdf(0) + np.array([-0.05, 0.05]))
    quantiles = found.loc["inverse", ["q05", "q95"]].tolist()
    assert quantiles == pytest.approx([low, high], abs=0.15 * (high - low) / 2)


@pytest.mark.slow
def test_discrete_variables_are_summed_out_and_given_back():
    y = np.array([-1.0, 0.5, 3.0])
    with pm.Model() as model:
        label = pm.Bernoulli("label", 0.5, shape=3)
        pm.Normal("y", pm.Normal("shift", 2, 0.5) * label, 1, observed=y)
    shift = np.linspace(-2, 6, 2001)[:, None]
    on, off = stats.norm.pdf(y, shift), stats.norm.pdf(y)
    weights = stats.norm.pdf(shift[:, 0], 2, 0.5) * (on + off).prod(axis=1)
    fit = bb.approximate(model, "hamiltonian")
    assert fit.trusted, fit.reason
    expected = weights @ (on / (on + off)) / weights.sum()
    assert fit.summary(["label"])["mean"].tolist() == pytest.approx(expected, abs=0.02)
    assert fit.log_evidence == pytest.approx(np.log(weights.sum() * 0.004 / 8), abs=0.05)


@pytest.mark.slow
def test_a_batch_runs_chains_on_each_data_set():
    sets = {name: {"shapes": SHAPES * times} for name, times in {"few": 1, "many": 10}.items()}
    fits = bb.approximate_many(gammas(), sets, "hamiltonian")
    assert fits["many"].trusted
    assert fits["many"].summary().loc["total", "mean"] == pytest.approx(370, abs=0.1 * 370**0.5)


@pytest.mark.slow
@pytest.mark.parametrize(("others", "seed"), [(1, 0), (60, 2)])
def test_a_light_regime_that_chains_seldom_enter_is_found(others, seed):
    """In about 1% of this posterior nobody is cured. The truth is from a long run of NUTS."""
    mean, sd = StoredTruth.of("unseen_cure").moments["cured"]
    with model_of("unseen_cure") as model:
        pm.Normal("unrelated", shape=others)
    fit = bb.approximate(model, "hamiltonian", seed=seed)
    found = fit.summary().loc["cured", ["mean", "sd"]].tolist()
    assert not fit.trusted or found == pytest.approx([mean, sd], abs=0.1 * sd)
