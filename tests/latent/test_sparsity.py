"""The pattern and the Hessian that are read from the graph, against dense derivatives."""

import jax
import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import bayesbench as bb
from bayesbench.core.jax_scope import jax_scope
from bayesbench.model.compiled import target_of
from bayesbench.nested.field import planning
from bayesbench.nested.field.predictors import LONGEST_ROW
from bayesbench.nested.field.slopes import Slopes
from bayesbench.nested.field.sparsity import find_sparsity
from bayesbench.nested.field.traced import TracedField
from bayesbench.nested.split import find_field

LEVELS, ROWS = 40, 150
RING = np.roll(np.eye(LEVELS, dtype=int), 1, 0) + np.roll(np.eye(LEVELS, dtype=int), -1, 0)
GAPS = np.linspace(0.5, 2, LEVELS)
START = {"init_dist": pm.Normal.dist(), "shape": LEVELS}
PRIORS = {
    "centred": lambda n, sd: pm.Normal(n, 0, sd, shape=LEVELS),
    "scaled": lambda n, sd: sd * pm.Normal(n, shape=LEVELS),
    "ar2": lambda n, sd: pm.AR(n, rho=[0.5 / (1 + sd), 0.2], sigma=sd, **START),
    "walk": lambda n, sd: pm.GaussianRandomWalk(n, sigma=sd, **START),
    "uneven steps": lambda n, sd: (0.1 + sd * np.sqrt(GAPS) * pm.Normal(n, shape=LEVELS)).cumsum(),
    "second differences": lambda n, sd: 0.02 * (sd * pm.Normal(n, shape=LEVELS)).cumsum().cumsum(),
    "icar": lambda n, sd: sd * pm.ICAR(n, W=RING),
    "car": lambda n, sd: pm.CAR(n, np.zeros(LEVELS), RING, 0.8, sd),
    "zero sum": lambda n, sd: pm.ZeroSumNormal(n, sd, shape=LEVELS),
    "pairs": lambda n, sd: (
        pm.MvNormal(n, 0, chol=sd * np.tri(2), shape=(LEVELS, 2)) @ np.array([1, 0.3])
    ),
    "student": lambda n, sd: pm.StudentT(n, 4, sigma=sd, shape=LEVELS),
}
LIKELIHOODS = {
    "poisson": lambda a, b, y: pm.Poisson("y", pt.exp(a + b), observed=y),
    "spread": lambda a, b, y: pm.Normal("y", a, pt.exp(b / 3), observed=y),
    "product": lambda a, b, y: pm.Bernoulli("y", logit_p=a * pt.exp(b / 3), observed=y > 1),
}


def composed(first, second, likelihood, seed):
    rng = np.random.default_rng(seed)
    with pm.Model() as model:
        sd, beta = pm.LogNormal("sd", -1, 0.3), pm.Normal("beta", shape=2)
        a, b = (
            PRIORS[kind](name, sd)[rng.integers(LEVELS, size=ROWS)]
            for name, kind in (("a", first), ("b", second))
        )
        LIKELIHOODS[likelihood](a + rng.normal(size=(ROWS, 2)) @ beta, b, rng.poisson(2, ROWS))
    return model


priors = st.sampled_from(list(PRIORS))


@pytest.mark.slow
@settings(derandomize=True, max_examples=1, deadline=None)
@given(priors, priors, st.sampled_from(list(LIKELIHOODS)), st.integers(0, 100))
@example("ar2", "zero sum", "spread", 0)
@example("uneven steps", "icar", "poisson", 1)
@example("car", "pairs", "product", 2)
@example("second differences", "student", "poisson", 3)
@example("walk", "scaled", "product", 4)
def test_the_sparse_hessian_is_the_dense_one(first, second, likelihood, seed):
    target, rng = target_of(composed(first, second, likelihood, seed)), np.random.default_rng(seed)
    split = find_field(target, ["beta", "a", "b"])
    latent = split.blocks[0]
    program, data = planning.program_of(target, split), target.data
    with jax_scope():
        slopes = Slopes(program, (np.array([0.3]), np.zeros(latent.size), data), LONGEST_ROW)
        plan, basis = find_sparsity(
            slopes,
            np.repeat([0, 1], [2, latent.size - 2])
            + (latent >= target.coordinates.slices["b"].start),
        )
        outer, point = np.array([-0.7]), rng.normal(0, 0.1, latent.size)
        found = jax.jit(lambda at: TracedField(program, plan, outer, data).derivatives(at))
        values, border, constraints = map(np.asarray, found(point)[2])
    size, rows, columns = plan.sparse_size, plan.arrow.rows, plan.arrow.columns
    extended = np.zeros((len(border),) * 2)
    extended[rows, columns] = extended[columns, rows] = values
    extended[:, size:], extended[size:] = border, border.T
    extension = np.vstack([np.eye(latent.size), -constraints[: latent.size].T])

    whole = np.empty((1, target.dim))
    whole[0, split.outer], whole[0, latent] = outer, basis @ point
    dense = -basis.T @ target.derivatives(whole)[2][0][np.ix_(latent, latent)] @ basis
    np.testing.assert_allclose(
        extension.T @ extended @ extension, dense, atol=1e-9 * np.abs(dense).max()
    )
    assert len(values) < size**2 / 5


@pytest.mark.long
def test_the_sparse_path_gives_the_dense_paths_answer(monkeypatch):
    sparse = bb.approximate(composed("uneven steps", "zero sum", "poisson", 0), "nested", nodes=7)
    monkeypatch.setattr(planning, "SMALL_FIELD", 1000)
    dense = bb.approximate(composed("uneven steps", "zero sum", "poisson", 0), "nested", nodes=7)
    assert sparse.trusted and dense.trusted
    assert sparse.diagnostics["sparse"] and not dense.diagnostics["sparse"]
    assert sparse.log_evidence == pytest.approx(dense.log_evidence, abs=0.05)
    gaps = (sparse.summary() - dense.summary()).div(dense.summary()["sd"], axis=0).abs().max()
    assert gaps[["mean", "sd"]].max() < 0.03 and gaps.max() < 0.1


@pytest.mark.slow
def test_a_large_dense_field_is_refused_with_the_reason():
    with pm.Model() as model:
        x = pm.Normal("x", 0, pm.HalfNormal("s"), shape=1200)
        pm.Normal("y", pm.math.logsumexp(x), observed=3.0)
    with pytest.raises(
        bb.NotApplicable, match=r"1,200 latent .* limit is 1,000, and are not sparse"
    ):
        bb.approximate(model, "nested")
