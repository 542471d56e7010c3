import arviz as az
import numpy as np
import pymc as pm
import pytensor
import pytest

import bayesbench as bb
from bayesbench.methods.peers import _adapter

EXTRAS = ["extras_laplace", "extras_pathfinder", "extras_dadvi"]
ELSEWHERE = "pymc-extras is only in .venv-peers, which `make peers` builds"


def model():
    """The posterior is N((1, -0.5), I / 2) for x, and N(0, 0.3^2) for log s."""
    with pm.Model(coords={"side": ["left", "right"]}) as built:
        pm.LogNormal("s", 0, 0.3)
        x = pm.Normal("x", dims="side")
        pm.Deterministic("total", x.sum())
        pm.Normal("y", x, observed=[2.0, -1.0])
    return built


def fit_and_spy(monkeypatch, method, owner, name, **options):
    """Our approximation, and what the package's own function returned inside it."""
    function, returned = getattr(owner, name), []

    def spy(*arguments, **keywords):
        returned.append(function(*arguments, **keywords))
        return returned[0]

    monkeypatch.setattr(owner, name, spy)
    # Interpreted, since compiling every contestant would take minutes.
    with pytensor.config.change_flags(cxx="", linker="vm"):
        return bb.approximate(model(), method, **options), returned[0]


def test_advi_is_scored_on_the_gaussian_that_it_fitted(monkeypatch):
    fit, fitted = fit_and_spy(monkeypatch, "pymc_advi", pm, "fit", steps=300)
    summary = fit.summary()
    np.testing.assert_allclose(summary["mean"][["x[left]", "x[right]"]], fitted.mean_data["x"])
    sd = summary["sd"][["x[left]", "x[right]"]]
    np.testing.assert_allclose(sd, fitted.std_data["x"], rtol=0.01)
    assert np.log(summary.at["s", "q50"]) == pytest.approx(
        fitted.mean_data["s_log__"].item(), abs=0.01
    )
    assert not fit.trusted


@pytest.mark.parametrize("method", EXTRAS)
def test_an_extras_method_is_scored_on_its_own_draws(method, monkeypatch):
    inference = pytest.importorskip("pymc_extras", reason=ELSEWHERE).inference
    fit, tree = fit_and_spy(monkeypatch, method, inference, method.replace("extras", "fit"))
    own = az.summary(tree, var_names=["s", "x", "total"], kind="stats", round_to="none")
    np.testing.assert_allclose(fit.summary().loc[own.index, "mean"], own["mean"])
    assert own.at["x[left]", "mean"] == pytest.approx(1, abs=0.35)
    assert (fit.trusted, fit.evaluations) == (False, 0)


@pytest.mark.parametrize("method", EXTRAS)
def test_without_pymc_extras_the_reason_is_the_install_command(method, monkeypatch):
    monkeypatch.setattr(_adapter, "find_spec", lambda name: None)
    with pytest.raises(bb.NotApplicable, match="pip install 'pymc-extras"):
        bb.approximate(model(), method)
