"""Trust rests on findings, and a check that is missing is a doubt."""

import time
from dataclasses import replace

import pandas as pd
import pymc as pm
import pytest

import bayesbench as bb
from bayesbench.core.findings import Check, Finding
from bayesbench.methods import find_method
from bayesbench.model.compiled import target_of
from bayesbench.verdict.thresholds import LIMITS, REQUIRED
from bayesbench.verdict.trust import doubts_about
from bayesbench.verdict.wording import Untried
from tests.methods.known import known


@pytest.mark.parametrize(
    ("name", "method"),
    [
        ("bioassay", "auto"),
        ("bioassay", "importance"),
        ("bioassay", "grid"),
        ("eight_schools", "nested"),
        ("bioassay", "hamiltonian"),
    ],
)
def test_an_answer_loses_its_trust_with_any_one_check(name, method):
    answer = find_method(method).function(target_of(known(name).model))
    assert not doubts_about(answer)
    required = {check for form in answer.forms for check in REQUIRED[form]}
    assert len(required) >= 6
    for check in required:
        kept = [found for found in answer.findings if found.check != check]
        [doubt] = doubts_about(replace(answer, findings=kept))
        assert doubt.code == "unchecked" and check in doubt.message
        [doubt] = doubts_about(answer.noting(Finding(check, float("nan"))))
        assert doubt.code == check


def test_every_check_has_a_limit_and_advice():
    assert set(LIMITS) == set(Check) - {Check.UNCHECKED, Check.METHOD}
    assert all(Untried(auto=False).advice(check) for check in LIMITS)


@pytest.mark.parametrize(
    ("name", "method"), [("bioassay", "importance"), ("eight_schools", "auto")]
)
def test_the_seed_decides_every_random_choice(name, method):
    first, other, again = (known(name).fit(method, seed=seed).summary() for seed in (1, 2, 1))
    pd.testing.assert_frame_equal(first, again, check_exact=True)
    assert not first.equals(other)


@pytest.mark.parametrize("name", ["bioassay", "eight_schools"])
def test_out_of_time_the_best_answer_so_far_comes_with_a_doubt(name):
    case, stages = known(name), []

    def slowly(stage):
        stages.append(stage)
        time.sleep(0.02)

    fit = case.fit("auto", max_seconds=0.01, progress=slowly)
    assert "time" in [doubt.code for doubt in fit.doubts]
    assert "searching for modes" in stages and "checking the tails" not in stages
    assert case.error(fit) < 1


def test_the_promise_covers_only_the_variables_asked_for():
    with pm.Model() as model:
        pm.Deterministic("inverse", 1 / pm.Normal("x", 0.5))
    assert bb.approximate(model, "importance").doubts[0].label == "inverse"
    fit = bb.approximate(model, "importance", variables=["x"])
    assert fit.trusted and list(fit.summary().index) == ["x"]
