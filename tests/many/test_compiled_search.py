"""No answer depends on whether the search has been compiled."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest

import bayesbench as bb
from bayesbench.model.compiled import target_of
from bayesbench.numerics import newton
from bayesbench.search import compiled_climb

# The square of `a` is seen through noise, so the posterior has one summit or two.
ONE_SUMMIT, TWO_SUMMITS = np.array([-1.0, -2.0, 0.2]), np.array([8.0, 9.0, 10.0])


@pytest.fixture(scope="module")
def model():
    with pm.Model() as model:
        a, noise = pm.Normal("a", 0.1, 2), pm.Gamma("noise", 8, 8)
        pm.Normal("seen", a**2, noise, observed=pm.Data("y", ONE_SUMMIT))
    return model


def test_the_search_is_compiled_only_when_it_will_pay_and_changes_nothing(model, monkeypatch):
    built, in_python = [], []
    build, ascend = compiled_climb._compile, newton.ascend_rows
    monkeypatch.setattr(compiled_climb, "_compile", lambda *a: built.append(a) or build(*a))

    def fits():
        for y in (ONE_SUMMIT, TWO_SUMMITS):
            pm.set_data({"y": y}, model)
            in_python.clear()
            yield bb.approximate(model), len(in_python)

    before = list(fits())
    assert not built
    target_of(model).compiled.fits_to_come = 10**6
    bb.approximate(model)
    assert len(built) == 1
    monkeypatch.setattr(
        newton, "ascend_rows", lambda *a, **k: in_python.append(a) or ascend(*a, **k)
    )
    after = list(fits())
    assert [climbs > 0 for _, climbs in after] == [False, True]
    for (old, _), (new, _) in zip(before, after, strict=True):
        pd.testing.assert_frame_equal(new.summary(), old.summary(), rtol=1e-7)
        assert (new.trusted, new.evaluations) == (old.trusted, old.evaluations)
        assert new.log_evidence == pytest.approx(old.log_evidence, abs=1e-9)


def test_the_searches_so_far_count_towards_the_compilation():
    assert not compiled_climb._Account(searches=10, rounds=80).repays(2.0, to_come=0)
    assert compiled_climb._Account(searches=1000, rounds=8000).repays(2.0, to_come=0)
