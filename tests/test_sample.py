"""`bb.sample`, and what a long fit shows."""

import io
import threading
import warnings
from functools import partial, wraps

import arviz as az
import numpy as np
import pymc as pm
import pytest
from rich.console import Console

import bayesbench as bb
from bayesbench.core.findings import Check, Finding
from bayesbench.fit import progress, sampling
from tests.failing_models import index_out_of_range
from tests.two_arms import CONTROL, TREATED_IS_BETTER, ab_test

pytestmark = pytest.mark.filterwarnings("error::bayesbench.BayesBenchWarning")
# PyMC's own NUTS, run by Python, which needs no compilation.
UNCOMPILED = {"compile_kwargs": {"mode": "FAST_COMPILE"}, "cores": 1, "progressbar": False}


@pytest.fixture(scope="module")
def model():
    return ab_test()


def test_a_trusted_fit_gives_the_draws(model, capsys):
    with model:
        tree = bb.sample(2000, chains=2, tune=500, target_accept=0.9, random_seed=3)
    assert capsys.readouterr().err == (
        "bayesbench: drawing from auto (gauss_hermite), which is trusted.\n"
    )
    p = tree.posterior["p"].values
    assert p.shape == (2, 2000, 2) and tree.posterior.attrs["method"] == "auto"
    assert np.mean(p[..., 1] > p[..., 0]) == pytest.approx(TREATED_IS_BETTER, abs=0.015)
    assert (bb.sample(model, 2000, 2, random_seed=3).posterior["p"] == p).all()
    other = bb.sample(model, 2000, 2, random_seed=np.random.default_rng(3), var_names=["p"])
    assert (other.posterior["p"] != p).all() and other.posterior.attrs["trusted"]


def test_a_number_in_the_first_place_is_the_draws(model):
    assert bb.sample(200, model=model, max_treedepth=12).posterior["p"].shape == (4, 200, 2)
    with pytest.raises(bb.BayesBenchError, match="draws= is given twice"):
        bb.sample(200, 300, model=model)


def test_without_a_seed_each_call_gives_other_draws(model):
    first, second = (bb.sample(model, 50).posterior for _ in range(2))
    assert (first["p"] != second["p"]).all()
    again = bb.sample(model, 50, random_seed=first.attrs["random_seed"]).posterior
    assert (again["p"] == first["p"]).all()


def test_draws_without_a_trajectory_have_no_divergences(model, tmp_path):
    tree = bb.sample(model, 50, 2, idata_kwargs={"log_likelihood": ["sales"]})
    tree.to_netcdf(tmp_path / "draws.nc")
    diverging = tree.sample_stats["diverging"]
    assert diverging.sizes == {"chain": 2, "draw": 50} and diverging.dtype == bool
    assert not diverging.any() and tree.log_likelihood["sales"].shape == (2, 50, 2)


def test_a_broken_model_is_not_sampled(monkeypatch):
    monkeypatch.setattr(pm, "sample", wraps(pm.sample)(lambda **_: pytest.fail("NUTS ran.")))
    with pytest.raises(bb.ModelError, match="out of range"):
        bb.sample(index_out_of_range.model())


def test_initvals_point_at_a_narrow_mode():
    with pm.Model():
        x = pm.Normal("x")
        wide, narrow = (pm.logp(pm.Normal.dist(*at), x) for at in ((0, 1), (7.3, 1e-4)))
        pm.Potential("mixed", pm.math.logaddexp(np.log(0.6), np.log(0.4) + narrow - wide))
        tree = bb.sample(chains=2, initvals=[{"x": 7.3}, {"x": 7.3001}], random_seed=0)
    assert tree.posterior.attrs["trusted"]
    assert (tree.posterior["x"] > 7).mean() == pytest.approx(0.4, abs=0.03)


def test_a_doubt_that_nuts_cannot_mend_gets_a_warning(model, monkeypatch):
    def doubted(target):
        found = Finding.failed(Check.SEARCH, "There is a far mode.")
        return bb.Answer(bb.Gaussian([-2.5, -2.3], np.eye(2) / 64), findings=[found], doubts=())

    told = {}
    clean = az.from_dict({"posterior": {"p": np.random.default_rng(0).random((4, 1000, 2))}})
    monkeypatch.setattr(pm, "sample", wraps(pm.sample)(lambda **given: told.update(given) or clean))
    monkeypatch.setattr(sampling, "approximate", partial(bb.approximate, method=doubted))
    with pytest.warns(bb.BayesBenchWarning, match="may miss a mode.*There is a far mode"):
        bb.sample(model, initvals={"p": 0.1})
    assert told["initvals"] == {"p": 0.1}


def test_what_only_pymcs_own_sampling_gives_makes_it_run(model, capsys):
    seen = []
    tree = bb.sample(
        model,
        20,
        chains=1,
        tune=30,
        callback=lambda trace, draw: seen.append(draw.tuning),
        discard_tuned_samples=False,
        idata_kwargs={"coords": {"arm": ["A", "B"]}, "include_transformed": True},
        compute_convergence_checks=False,
        **UNCOMPILED,
    )
    assert "running NUTS, as asked" in capsys.readouterr().err
    assert seen == [True] * 30 + [False] * 20 and tree.warmup_posterior.sizes["draw"] == 30
    assert tree.posterior["p_logodds__"].size == 40 and list(tree.posterior["arm"]) == ["A", "B"]
    assert tree.posterior.attrs["method"] == "nuts" and "callback" in tree.posterior.attrs["reason"]


def test_a_backend_and_a_step_are_used(model):
    recorded = []

    class Backend(pm.backends.NDArray):
        def record(self, point, *others, **options):
            recorded.append(point)
            super().record(point, *others, **options)

    with model, pytest.warns(bb.BayesBenchWarning, match="effective sample size is only"):
        step = pm.Slice(compile_kwargs={"mode": "FAST_COMPILE"})
        trace = Backend()
        tree = bb.sample(60, chains=1, tune=10, step=step, trace=trace, random_seed=0, **UNCOMPILED)
    assert len(recorded) == 70 and "nstep_in" in tree.sample_stats
    assert not tree.sample_stats["diverging"].any()
    assert tree.posterior["p"][..., 0].mean() == pytest.approx(CONTROL.mean(), abs=CONTROL.std())


@pytest.mark.slow
def test_the_draws_of_a_fallback_are_diagnosed(capsys):
    with pm.Model() as funnel:
        scale = pm.Normal("scale", 0, 5, initval=0.1)
        pm.Deterministic("twice", 2 * pm.Normal("x", 0, pm.math.exp(scale), shape=3))
        pm.Bernoulli("y", 0.5 + 1e-6 * pm.math.tanh(scale), observed=[0, 1])
    options = {"tune": 50, "max_treedepth": 4, "cores": 1, "progressbar": False, "random_seed": 0}
    with warnings.catch_warnings(record=True, action="always") as caught:
        tree = bb.sample(
            funnel, 300, var_names=["twice"], log_likelihood=True, max_seconds=1e-9, **options
        )
    [warning] = [str(found.message) for found in caught if found.category is bb.BayesBenchWarning]
    assert f"divergences ({int(tree.sample_stats['diverging'].sum()):,})" in warning
    assert "R-hat is" in warning and "max_treedepth" in warning
    assert tree.sample_stats["depth"].max() == 4 and list(tree.posterior) == ["twice"]
    np.testing.assert_allclose(tree.log_likelihood["y"], np.full((4, 300, 2), -np.log(2)), 1e-3)
    [line] = [line for line in capsys.readouterr().err.splitlines() if "bayesbench" in line]
    attrs = tree.posterior.attrs
    assert (attrs["method"], attrs["trusted"]) == ("nuts", 0)
    assert "NUTS" in line and attrs["reason"] in line and attrs["reason"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": None}, "no model"),
        ({"model": "y ~ x"}, "got str"),
        ({"tuning": 5}, "'tune'"),
        ({"random_seed": -1}, "random_seed="),
        ({"random_seed": "a"}, "random_seed="),
        ({"draws": 0}, "draws="),
        ({"var_names": ["q"]}, "'p'"),
        ({"initvals": {"p": [0.5, 2]}}, "outside its support"),
        ({"return_inferencedata": False}, "return_inferencedata"),
        ({"idata_kwargs": {"log_likelyhood": True}}, "'log_likelihood'"),
        ({"idata_kwargs": {"log_likelihood": ["p"]}}, "'sales'"),
        ({"idata_kwargs": {"log_prior": True}, "nuts_sampler": "nutpie"}, "log_prior"),
        ({"nuts_sampler": "stan"}, "nuts_sampler='stan'"),
        ({"target_accept": 0.9, "nuts": {"target_accept": 0.8}}, "target_accept= is given twice"),
        ({"include_response_params": True}, "include_response_params= is an argument of Bambi"),
    ],
)
def test_bad_input_is_named(model, arguments, message):
    with pytest.raises(bb.BayesBenchError, match=message):
        bb.sample(**{"model": model, **arguments})


def test_one_long_stage_is_shown_and_an_interrupt_leaves_nothing_behind(model, monkeypatch):
    written = threading.Event()

    class Screen(io.StringIO):
        def write(self, text):
            if "bayesbench: compiling the model" in text:
                written.set()
            return super().write(text)

    def interrupted(target):
        assert written.wait(30)
        raise KeyboardInterrupt

    screen = Screen()
    terminal = Console(file=screen, force_terminal=True, _environ={"TERM": "xterm"})
    monkeypatch.setattr(progress, "Console", lambda **_: terminal)
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0.01)
    with pytest.raises(KeyboardInterrupt):
        bb.approximate(model, interrupted)
    assert screen.getvalue().rfind("\x1b[?25h") > screen.getvalue().rfind("\x1b[?25l")  # the cursor
    assert bb.approximate(model, progress=False).trusted
