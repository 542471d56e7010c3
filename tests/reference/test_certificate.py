from dataclasses import replace

import numpy as np
import pytest

from bayesbench.bench.reference.certificate import Certificate
from bayesbench.bench.reference.chains import ChainPlan
from bayesbench.bench.reference.escalation import Allowance, first_plan, next_plan
from bayesbench.bench.reference.scored import Scored
from bayesbench.bench.reference.summary import caveats, diagnose, estimate

CLEAN = Certificate(10_000, rhat=1.001, ess_bulk=12e3, ess_tail=11e3, divergences=0, bfmi=0.9)
PLAN = ChainPlan(chains=8, draws=4000, tune=500, target_accept=0.8, seed=0)
ROOMY = Allowance.of(8, dim=3, scalars=3)


def summarise(*arguments, **options):
    return estimate(*arguments, **options).join(diagnose(*arguments, **options))


def after(remaining=1e3, limits=ROOMY, **faults):
    return next_plan(PLAN, replace(CLEAN, **faults), 1.0, remaining, limits, first=False)


@pytest.mark.parametrize(
    ("fault", "miss"),
    [
        ({"rhat": 1.01}, "rhat"),
        ({"ess_bulk": 9999}, "ess"),
        ({"ess_tail": 9999}, "ess"),
        ({"divergences": 1}, "divergences"),
        ({"bfmi": 0.3}, "bfmi"),
    ],
)
def test_each_diagnostic_alone_loses_the_certificate(fault, miss):
    assert not CLEAN.misses
    assert list(replace(CLEAN, **fault).misses) == [miss]


def test_each_miss_has_its_remedy():
    assert after(ess_tail=2500).draws >= 4 * PLAN.draws
    assert after(divergences=2).target_accept == 0.9
    assert after(bfmi=0.1) is None
    assert after(rhat=2.0, ess_bulk=9) is None


def test_attempts_stay_within_the_budget():
    assert after(remaining=0.5, ess_bulk=100) is None
    assert after(remaining=2.0, ess_bulk=100).draws + 500 <= 2 * 4500
    # The pilot's 750 steps took 7.5 s, so 120 s pays for 1500 steps in each of 8 chains.
    assert first_plan(PLAN, 7.5, 120, ROOMY).draws == pytest.approx(1000, abs=1)


def test_a_large_model_is_thinned_to_fit_in_memory():
    plan = after(limits=Allowance.of(8, dim=2000, scalars=4000), ess_bulk=1000)
    assert plan.draws > PLAN.draws
    assert plan.chains * (plan.draws // plan.thin) * 6000 * 8 < 0.7e9


@pytest.mark.parametrize("scale", [1e-20, 1.0, 1e100])
def test_monte_carlo_errors_match_the_normal_formulas_on_any_scale(scale):
    draws = scale * np.random.default_rng(0).standard_normal((4, 2500, 1))
    row = summarise(draws, Scored(["x"], [])).loc["x"] / scale
    assert row["mcse_mean"] == pytest.approx(0.01, rel=0.1)
    assert row["mcse_sd"] == pytest.approx(0.01 / np.sqrt(2), rel=0.1)
    assert row["mcse_q50"] == pytest.approx(0.01 * np.sqrt(np.pi / 2), rel=0.3)


def test_an_error_that_particles_share_is_counted():
    offsets = np.array([-1, 1] * 4)[:, None, None] * 0.05
    draws = np.random.default_rng(0).standard_normal((8, 4000, 1)) + offsets
    row = summarise(draws, Scored(["x"], []), particles=True).loc["x"]
    assert row["mcse_mean"] > 0.9 * 0.05 / np.sqrt(8)
    assert row["ess_bulk"] < 10_000


def test_an_sd_that_does_not_exist_is_pointed_out():
    rng = np.random.default_rng(0)
    draws = np.stack([rng.exponential(size=(4, 2500)), rng.standard_cauchy((4, 2500))], axis=2)
    [caveat] = caveats(summarise(draws, Scored(["skewed", "wild"], [])))
    assert "sd of wild" in caveat
    assert not list(caveats(summarise(draws, Scored(["skewed", "wild"], ["wild"]))))
