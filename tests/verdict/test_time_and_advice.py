"""`max_seconds` holds in every stage, and a doubt advises only what is left to try."""

import time

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from pytensor.compile.ops import wrap_py

import bayesbench as bb
from bayesbench.core import context
from bayesbench.core.kernel import Kernel
from tests.methods.known import known


def codes(fit):
    return [doubt.code for doubt in fit.doubts]


def test_a_slow_density_is_stopped_within_the_search_and_no_number_is_made_up(monkeypatch):
    calls = []

    @wrap_py(itypes=[pt.dvector], otypes=[pt.dscalar])
    def simulator(theta):
        calls.append(theta)
        return np.array(-np.logaddexp(0, -3 * theta).sum())

    with pm.Model() as model:
        pm.Potential("like", simulator(pm.Normal("theta", shape=3)))
    assert bb.approximate(model, "laplace").evaluations > 100
    calls.clear()
    start = time.monotonic()

    class Clock:
        """Each call of the density takes 20 ms by it."""

        monotonic = staticmethod(lambda: start + 0.02 * len(calls))

    monkeypatch.setattr(context, "time", Clock)
    fit = bb.approximate(model, max_seconds=2)
    assert codes(fit) == ["time"]
    assert 2 < 0.02 * len(calls) < 5
    assert fit._table.shape == (3, 5) and np.isnan(fit._table).all()


@pytest.mark.slow
def test_a_batch_of_slow_searches_of_a_field_is_stopped_between_two_of_them(monkeypatch):
    rng = np.random.default_rng(0)
    group = np.repeat(np.arange(3000), 3)
    y = rng.normal(rng.normal(size=3000)[group])
    with pm.Model() as model:
        effect = pm.Normal("effect", 0, pm.HalfNormal("spread"), shape=3000)
        pm.Normal("y", effect[group], pm.HalfNormal("noise"), observed=y)
    assert bb.approximate(model, "nested").trusted
    calls, once, start = [], Kernel._once, time.monotonic()

    class Clock:
        """Each call of compiled code takes a second by it."""

        monotonic = staticmethod(lambda: start + len(calls))

    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setattr(Kernel, "_once", lambda *given: calls.append(1) or once(*given))
    monkeypatch.setattr(context, "time", Clock)
    for limit in (20, 40, 60):
        calls.clear()
        start = time.monotonic()
        assert "time" in codes(bb.approximate(model, "nested", max_seconds=limit))
        assert len(calls) <= limit + 4


def test_advice_names_only_options_that_the_method_has_and_methods_not_yet_tried():
    case = known("bioassay")
    [doubt] = case.fit("gauss_hermite", nodes=3).doubts
    assert (doubt.code, doubt.advice) == ("order", "Raise `nodes`, or try `auto`.")
    [doubt, *_] = case.fit("laplace").doubts
    assert (doubt.code, doubt.advice) == ("reweighting", "Try `auto`.")
    starved = case.fit("auto", max_evaluations=700)
    assert starved.doubts and "`max_evaluations`" in starved.reason
    assert "`auto`" not in starved.reason and "`points`" not in starved.reason
