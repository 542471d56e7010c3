"""Frozen models and those of `pymc.dims`, against the closed form of a normal mean."""

import subprocess
import sys

import numpy as np
import pymc as pm
import pytest
from pymc.model.transform import optimization
from scipy import stats

import bayesbench as bb

pytestmark = pytest.mark.slow

DIMS_AFTER_A_FIT = """
import numpy as np, pymc as pm, bayesbench as bb
from scipy import stats
with pm.Model() as plain:
    pm.Normal("x")
bb.approximate(plain, "laplace")

import pymc.dims as pmd
with pm.Model(coords={"k": ["a", "b"]}) as model:
    y = pmd.Data("y", np.array([1.0, 3.0]), dims="k")
    pmd.HalfNormal("unused", 1)
    pmd.Normal("obs", pmd.Normal("mu", 0, 1, dims="k"), 1, observed=y)
fit = bb.approximate(model)
assert fit.evidence_trusted and fit.diagnostics["backend"] == "jax", fit
assert abs(fit.summary().loc["mu[b]", "mean"] - 1.5) < 0.01
tree = fit.to_datatree(5, 2, log_likelihood=True)
terms = stats.norm.logpdf(3, tree.posterior["mu"].sel(k="b"))
assert np.allclose(tree.log_likelihood["obs"].sel(k="b"), terms)
assert tree.observed_data["obs"].sel(k="b") == 3
"""


@pytest.mark.parametrize("freeze", ["freeze_model", "freeze_dims_and_data"])
def test_a_frozen_model(freeze):
    with pm.Model(coords={"row": range(3)}) as model:
        y = pm.Data("y", np.array([1.0, 2.0, 3.0]), dims="row")
        pm.Normal("obs", pm.Normal("mu", 0, 1), 1, observed=y, dims="row")
    with getattr(optimization, freeze)(model):
        tree = bb.sample(log_likelihood=True)
    mu = tree.posterior["mu"]
    assert tree.posterior.attrs["trusted"]
    assert (float(mu.mean()), float(mu.std())) == pytest.approx((1.5, 0.5), abs=0.02)
    np.testing.assert_allclose(tree.log_likelihood["obs"].sel(row=2), stats.norm.logpdf(3, mu))


def test_dims_imported_after_a_first_fit():
    subprocess.run([sys.executable, "-c", DIMS_AFTER_A_FIT], check=True)
