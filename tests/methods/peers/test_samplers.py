"""The rival samplers, on a posterior that is known, with a counter in its density."""

import jax
import numpy as np
import nutpie
import pymc as pm
import pytest
from nutpie.compiled_pyfunc import from_pyfunc

import bayesbench as bb
from bayesbench.methods.peers import (
    _adapter,
    _chains,
    blackjax_chees,
    blackjax_mclmc,
    numpyro_nuts,
    walnutpie,
)
from bayesbench.model.compiled import target_of
from bayesbench.model.target import Target

SDS = np.array([0.5, 1.0, 3.0])
RIVALS = ["blackjax_chees", "blackjax_mclmc", "numpyro_nuts", "walnutpie"]


@pytest.fixture(scope="module")
def model():
    with pm.Model() as built:
        pm.Normal("x", 1.0, SDS)
    return built


def assert_right(fit):
    summary = fit.summary()
    np.testing.assert_allclose((summary["mean"] - 1) / SDS, 0, atol=0.2)
    np.testing.assert_allclose(summary["sd"], SDS, rtol=0.15)


@pytest.mark.slow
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
    for module in (blackjax_chees, numpyro_nuts, walnutpie):
        monkeypatch.setattr(module, "WARM_UP", 100)
    monkeypatch.setattr(blackjax_mclmc, "FEWEST_TUNED_STEPS", 1)
    chains = 16 if "chees" in method else 4
    fit = bb.approximate(model, method, draws=800 // chains)
    # Each start is first tried without a gradient. BlackJAX's count of its tuning may lack a step.
    lacking = len(calls) + chains - fit.evaluations
    assert lacking in ((0, 2 * chains) if "mclmc" in method else (0,))
    assert_right(fit)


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


@pytest.mark.parametrize("method", RIVALS)
def test_without_its_package_a_rival_names_the_extra(method, model, monkeypatch):
    monkeypatch.setattr(_adapter, "find_spec", lambda name: None)
    with pytest.raises(bb.NotApplicable, match=r"pip install .*\[samplers\]"):
        bb.approximate(model, method)
