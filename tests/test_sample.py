"""`bb.sample`, and what a long fit shows."""

import io
import threading

import numpy as np
import pymc as pm
import pytest
from rich.console import Console
from scipy import stats

import bayesbench as bb
from bayesbench.fit import progress
from tests.two_arms import TREATED_IS_BETTER, ab_test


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


def test_a_posterior_with_no_variance_goes_to_nuts(capsys):
    with pm.Model() as model:
        x = pm.StudentT("x", nu=1.5, initval=0.1)
        pm.Bernoulli("y", 0.5 + 1e-6 * pm.math.tanh(x), observed=[0, 1])
    tree = bb.sample(model, cores=1, progressbar=False, log_likelihood=True)
    np.testing.assert_allclose(tree.log_likelihood["y"], np.full((4, 1000, 2), -np.log(2)), 1e-3)
    [line] = [line for line in capsys.readouterr().err.splitlines() if "bayesbench" in line]
    attrs = tree.posterior.attrs
    assert attrs["method"] == "nuts" and "diverging" in tree.sample_stats
    assert "NUTS" in line and attrs["reason"] in line and attrs["reason"]
    assert stats.kstest(tree.posterior["x"].values.ravel(), stats.t(1.5).cdf).statistic < 0.1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": None}, "no model"),
        ({"model": "y ~ x"}, "got str"),
        ({"tuning": 5}, "'tune'"),
        ({"random_seed": -1}, "random_seed="),
        ({"random_seed": "a"}, "random_seed="),
        ({"draws": 0}, "draws="),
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
