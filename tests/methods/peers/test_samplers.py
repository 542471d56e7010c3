"""The rival samplers, on a posterior that is known, with a counter in its density."""

import jax
import numpy as np
import nutpie
import pymc as pm
import pytest
from nutpie.compiled_pyfunc import from_pyfunc
from pytensor.compile.maker import FunctionMaker

import bayesbench as bb
from bayesbench.methods.peers import (
    _adapter,
    _chains,
    blackjax_chees,
    blackjax_mclmc,
    numpyro_nuts,
)
from bayesbench.model.compiled import target_of
from bayesbench.model.target import Target
from tests.methods.peers import test_peers

SDS = np.array([0.5, 1.0, 3.0])
RIVALS = ["blackjax_chees", "blackjax_mclmc", "numpyro_nuts"]


@pytest.fixture(scope="module")
def model():
    with pm.Model() as built:
        pm.Normal("x", 1.0, SDS)
    return built


@pytest.fixture(scope="module")
def bounded():
    """With nutpie's compilation of it, which takes seconds."""
    return (built := test_peers.model()), nutpie.compile_pymc_model(built)


def assert_right(fit):
    summary = fit.summary()
    np.testing.assert_allclose((summary["mean"] - 1) / SDS, 0, atol=0.2)
    np.testing.assert_allclose(summary["sd"], SDS, rtol=0.15)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:This fit is not trusted")  # the chains are short
@pytest.mark.parametrize("method", RIVALS)
def test_a_rival_is_right_and_counts_every_gradient(method, model, monkeypatch):
    calls, program = [], Target.program.fget

    def counted(target):
        density, data = program(target)

        def log_density(point, data):
            jax.debug.callback(lambda _: calls.append(1), point)
            return density(point, data)

        return log_density, data

    monkeypatch.setattr(Target, "program", property(counted))
    for module in (blackjax_chees, numpyro_nuts):
        monkeypatch.setattr(module, "WARM_UP", 100)
    monkeypatch.setattr(blackjax_mclmc, "FEWEST_TUNED_STEPS", 1)
    chains = 16 if "chees" in method else 4
    fit = bb.approximate(model, method, draws=800 // chains)
    # Each start is first tried without a gradient. BlackJAX's count of its tuning may lack a step.
    lacking = len(calls) + chains - fit.evaluations
    assert lacking in ((0, 2 * chains) if "mclmc" in method else (0,))
    assert_right(fit)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["nutpie_low_rank", "pymc_nuts", "walnutpie"])
def test_a_rival_on_nutpies_density_is_right_and_trusted(method, bounded, monkeypatch):
    monkeypatch.setattr(nutpie, "compile_pymc_model", lambda *_, **__: bounded[1])
    create = FunctionMaker.create
    fit = bb.approximate(bounded[0], method)
    summary = fit.summary().loc[["s", "x[left]", "x[right]", "total"]]
    np.testing.assert_allclose(summary["mean"], [np.exp(0.045), 1, -0.5, 0.5], atol=0.07)
    np.testing.assert_allclose(summary["sd"], [0.321, 0.707, 0.707, 1], rtol=0.1)
    assert fit.trusted, fit.reason
    assert fit.evaluations > 4 * 1400  # a gradient or more for each step, the warm-up's too
    assert FunctionMaker.create is create


def test_nutpies_count_lacks_only_its_search_for_a_step(model, monkeypatch):
    calls = []

    def density(point):
        calls.append(1)
        return -0.5 * np.sum(((point - 1) / SDS) ** 2), (1 - point) / SDS**2

    def expand(*seeds):
        return lambda point: {"x": np.array(point)}

    compiled = from_pyfunc(3, lambda: density, expand, [np.dtype(float)], [(3,)], ["x"])
    monkeypatch.setattr(nutpie, "compile_pymc_model", lambda model: compiled)
    fit = bb.approximate(model, "nutpie_low_rank", draws=400)
    assert 0.99 * len(calls) < fit.evaluations <= len(calls)
    assert fit.trusted, fit.reason
    assert_right(fit)


@pytest.mark.parametrize(
    ("draws", "shift", "divergences", "reason"),
    [(1000, 0, 0, ""), (1000, 1, 0, "R-hat"), (150, 0, 0, "ESS"), (1000, 0, 2, "2 of the")],
)
def test_the_verdict_is_that_of_the_usual_diagnostics(model, draws, shift, divergences, reason):
    points = np.random.default_rng(0).normal(size=(4, draws, 3))
    points[0, :, 2] += shift
    doubts = " ".join(_chains.judged_points(target_of(model), points, divergences).doubts)
    assert reason in doubts and bool(doubts) == bool(reason)


@pytest.mark.parametrize("method", [*RIVALS, "walnutpie"])
def test_without_its_package_a_rival_names_the_extra(method, model, monkeypatch):
    monkeypatch.setattr(_adapter, "find_spec", lambda name: None)
    with pytest.raises(bb.NotApplicable, match=r"pip install .*\[samplers\]"):
        bb.approximate(model, method)
