"""`max_seconds` holds in every stage, and a doubt advises only what is left to try."""

import time

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.compile.ops import wrap_py

import bayesbench as bb
from bayesbench.core import context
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


def test_advice_names_only_options_that_the_method_has_and_methods_not_yet_tried():
    case = known("bioassay")
    [doubt] = case.fit("gauss_hermite", nodes=3).doubts
    assert (doubt.code, doubt.advice) == ("order", "Raise `nodes`, or try `auto`.")
    [doubt, *_] = case.fit("laplace").doubts
    assert (doubt.code, doubt.advice) == ("reweighting", "Try `auto`.")
    starved = case.fit("auto", max_evaluations=700)
    assert starved.doubts and "`max_evaluations`" in starved.reason
    assert "`auto`" not in starved.reason and "`points`" not in starved.reason
