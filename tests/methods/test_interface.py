"""Every method on every case with a known answer."""

import json

import numpy as np
import pandas as pd
import pytest

import bayesbench as bb
from bayesbench.model.compiled import target_of
from tests.methods.known import CASES, HARD, METHODS, known

PROMISE = 0.1


def assert_interface(fit, method, target):
    summary = fit.summary()
    assert fit.method == method
    assert list(summary.columns) == ["mean", "sd", "q05", "q50", "q95"]
    assert list(summary.index) == target.labels
    assert not (summary["sd"] < 0).any()
    assert not ((summary["q05"] > summary["q50"]) | (summary["q50"] > summary["q95"])).any()
    assert fit.log_evidence is None or np.isfinite(fit.log_evidence)
    assert fit.trusted is (fit.reason == "")
    assert fit.evaluations > 0
    assert fit.seconds >= 0 and fit.compile_seconds >= 0
    assert json.loads(json.dumps(fit.diagnostics, default=float))["backend"] == "jax"


def assert_promise(fit, case):
    """A scalar with no listed moments has none, unless it is a constant."""
    summary = fit.summary().dropna(subset=["mean", "sd"], how="all")
    means, sds = case.answer["mean"], case.answer["sd"]
    assert len(summary)
    for label, found in summary.iterrows():
        if label in means:
            assert abs(found["mean"] - means[label]) <= PROMISE * sds[label], label
            assert abs(found["sd"] / sds[label] - 1) <= PROMISE, label
        elif label.partition("[")[0] in case.case.value("VARIABLES", case.model.named_vars):
            assert found["sd"] <= 1e-9 * abs(found["mean"]), f"{label} has no moments"


# `make check` scores the quick suite's cases too. Chains compile a program of their own, so they
# meet only the hardest cases.
PAIRS = [
    pytest.param(name, method, marks=() if name in (*HARD, "bioassay") else pytest.mark.long)
    for name in CASES
    for method in METHODS
    if method != "hamiltonian" or name in HARD
]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "method"), PAIRS)
def test_a_method_declines_or_keeps_its_promise(name, method):
    case = known(name)
    try:
        fit = case.fit(method)
    except bb.NotApplicable as declined:
        assert str(declined).endswith("."), "a reason is a sentence"
        assert method != "auto"
        return
    except bb.ModelError as refused:
        assert case.answer.get("refuse", "no refusal") in str(refused)
        return
    assert "refuse" not in case.answer
    assert_interface(fit, method, target_of(case.model))
    if fit.trusted:
        assert_promise(fit, case)

    again = case.fit(method)
    pd.testing.assert_frame_equal(again.summary(), fit.summary(), check_exact=True)
    for field in ("log_evidence", "reason", "evaluations"):
        assert getattr(again, field) == getattr(fit, field)


@pytest.mark.parametrize("method", sorted(set(METHODS) - {"conditional", "tweedie", "nested"}))
def test_a_general_method_accepts_and_trusts_a_gaussian_posterior(method):
    """Declining or doubting everything would pass the test above."""
    case = known("unscaled_predictors")
    fit = case.fit(method)
    assert fit.trusted, fit.reason
    assert case.error(fit) < 0.03
    assert case.evidence_error(fit) < 0.01
