"""The summed density and the conditional moments at one point, against sums written out by hand."""

from itertools import product

import jax
import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import stats
from scipy.special import expit, logsumexp, softmax

import bayesbench as bb
from bayesbench.core.jax_scope import jax_scope
from bayesbench.discrete.elimination import Backward, Elimination
from bayesbench.discrete.scopes import Scopes
from bayesbench.graphs.interpreter import Interpreter
from bayesbench.graphs.rewriting import plain
from bayesbench.model.compiled import target_of
from tests.hard_models import discrete_latent


def assert_sums_to(target, point, states, log_joint, name):
    """`states` has a row for each joint state of the variable `name`."""
    point, masses = np.array([point], float), softmax(log_joint)
    assert target.log_density(point) == pytest.approx([logsumexp(log_joint)], abs=1e-8)
    sample, columns = target.sample_at(point, np.ones(1)), target.layout.columns(name)
    mean = masses @ states
    assert sample.values[0, columns] == pytest.approx(mean, abs=1e-8)
    assert sample.variances[0, columns] == pytest.approx(masses @ (states - mean) ** 2, abs=1e-8)


@pytest.mark.slow
def test_a_thousand_labels_cost_three_passes():
    y = np.random.default_rng(0).normal(0, 2, 1000)
    with pm.Model() as model:
        centres = pm.Normal("centres", shape=3)
        label = pm.Categorical("label", [0.2, 0.3, 0.5], shape=1000)
        pm.Normal("y", centres[label], 1, observed=y)
        pm.Deterministic("own", centres[label])
    target, point = target_of(model), np.array([[-2.0, 0.1, 1.5]])
    each = stats.norm.logpdf(y[:, None], point) + np.log([0.2, 0.3, 0.5])
    masses = softmax(each, axis=1)
    [value], [gradient] = target.gradient(point)
    assert value == pytest.approx(logsumexp(each, axis=1).sum() + stats.norm.logpdf(point).sum())
    assert gradient == pytest.approx((masses * (y[:, None] - point)).sum(axis=0) - point[0])
    scalars = target.layout.split(target.scalars(point)[0])
    assert scalars["label"] == pytest.approx(masses @ [0, 1, 2])
    assert scalars["own"] == pytest.approx(masses @ point[0])
    assert target.cost <= 4 * 3000


@pytest.mark.slow
def test_a_second_change_point_that_is_bounded_by_the_first():
    y, time = np.array([0.1, -0.3, 0.2, 1.9, 2.2, 1.4, -1.0, -0.7, -1.2]), np.arange(9)
    with pm.Model() as model:
        level = pm.Normal("level", shape=3)
        first = pm.DiscreteUniform("first", 1, 7)
        second = pm.DiscreteUniform("second", first + 1, 8)
        later = pm.math.switch(time < second, level[1], level[2])
        pm.Normal("y", pm.math.switch(time < first, level[0], later), 1, observed=y)
    point = np.array([0.0, 1.5, -0.5])
    pairs = np.array([(a, b) for a in range(1, 8) for b in range(a + 1, 9)])
    means = point[(time >= pairs[:, :, None]).sum(axis=1)]
    log_joint = stats.norm.logpdf(y, means).sum(axis=1) - np.log(7 * (8 - pairs[:, 0]))
    log_joint += stats.norm.logpdf(point).sum()
    assert_sums_to(target_of(model), point, pairs[:, 1], log_joint, "second")


@pytest.mark.slow
def test_indicators_that_meet_in_every_row_are_summed_jointly():
    rng = np.random.default_rng(1)
    x, y, point = rng.normal(size=(20, 6)), rng.normal(size=20), rng.normal(size=6) / 2
    with pm.Model() as model:
        included = pm.Bernoulli("included", 0.3, shape=6)
        pm.Normal("y", x @ (included * pm.Normal("slope", shape=6)), 1, observed=y)
    states = np.array(list(product([0, 1], repeat=6)))
    log_joint = stats.norm.logpdf(y, (states * point) @ x.T).sum(axis=1)
    log_joint += stats.bernoulli.logpmf(states, 0.3).sum(axis=1) + stats.norm.logpdf(point).sum()
    assert_sums_to(target_of(model), point, states, log_joint, "included")


@pytest.mark.slow
def test_a_chain_of_labels_matches_the_forward_algorithm():
    y, moves = np.random.default_rng(2).normal(0.5, 1, 75), np.array([[0.9, 0.1], [0.3, 0.7]])
    with pm.Model() as model:
        state = pm.Bernoulli("state", 0.5, shape=75)
        pm.Potential("moves", pt.log(pt.as_tensor(moves)[state[:-1], state[1:]]).sum())
        pm.Normal("y", state * pm.Normal("gap"), 1, observed=y)
    emissions = stats.norm.pdf(y[:, None], [0, 1.3]) / 2
    forward = emissions[0]
    for emission in emissions[1:]:
        forward = forward @ moves * emission
    target, point = target_of(model), np.array([[1.3]])
    assert target.log_density(point) == pytest.approx(np.log(forward.sum() * stats.norm.pdf(1.3)))
    last = target.scalars(point)[0, target.layout.columns("state[74]")]
    assert last == pytest.approx(forward[1] / forward.sum())


@pytest.mark.slow
def test_new_data_get_sums_of_their_own():
    with pm.Model() as model:
        site = pm.Data("site", [0, 0, 1, 2])
        present = pm.Bernoulli("present", 0.6, shape=3)
        chance = present[site] * pm.math.sigmoid(pm.Normal("logit"))
        pm.Bernoulli("seen", chance, observed=[0, 1, 0, 0])
    before = target_of(model)
    pm.set_data({"site": [1, 2, 1, 1]}, model)
    states = np.array(list(product([0, 1], repeat=3)))
    for target, sites in ((before, [0, 0, 1, 2]), (target_of(model), [1, 2, 1, 1])):
        log_joint = stats.bernoulli.logpmf([0, 1, 0, 0], states[:, sites] * expit(0.4)).sum(axis=1)
        log_joint += stats.bernoulli.logpmf(states, 0.6).sum(axis=1) + stats.norm.logpdf(0.4)
        assert_sums_to(target, [0.4], states, log_joint, "present")


def huge():
    pm.Normal("y", pm.Poisson("count", 1e9), observed=1e9)


def sliced():
    pm.Normal("y", pt.arange(9.0)[: pm.DiscreteUniform("count", 1, 8)].std(), observed=1.0)


def bounded():
    pm.Uniform("share", 0, 1 + pm.Poisson("count", 3))


@pytest.mark.parametrize(
    ("variables", "message"),
    [(huge, "'count' are too many"), (sliced, "'count'.*switch"), (bounded, "bounds of 'share'")],
)
def test_what_cannot_be_summed_is_refused_by_name(variables, message):
    with pm.Model() as model:
        variables()
    with pytest.raises(bb.ModelError, match=message):
        bb.approximate(model)


def test_too_many_entries_in_one_term_are_refused_by_name():
    with pytest.raises(bb.ModelError, match="'faulty' meet in one term"):
        bb.approximate(discrete_latent.model())


TABLE = np.random.default_rng(3).normal(size=(3, 3, 3))
EXPRESSIONS = {
    "lookup": lambda z: pt.as_tensor(TABLE)[z[0], :, z[1]],
    "lookup in what moves": lambda z: (TABLE[0, :2] * z)[np.arange(2), z[:, 0]],
    "one index": lambda z: (TABLE[0, :2] + z)[:, z[0, 0]],
    "by rows": lambda z: z @ TABLE[0],
    "by columns": lambda z: pt.dot(TABLE[0, :, :2], z),
    "softmax": lambda z: pt.special.softmax(z * 1.0, axis=1),
    "stacked": lambda z: pt.concatenate([z.T.ravel()[::2], z.max(axis=0), pt.stack([z[0, 0], 1])]),
    "added up": lambda z: pt.zeros(3)[[0, 0, 2]].inc(z[0])[[1]].set(z[1, 1]),
    "masked": lambda z: pt.switch(np.eye(2, 3), z, z[::-1]),
    "running": lambda z: pt.cumsum(z, axis=0)[-1],
    "repeated": lambda z: pt.repeat(z, 2, axis=0) + pt.zeros_like(z).sum(),
}


@pytest.mark.parametrize("name", EXPRESSIONS)
def test_scopes_are_the_entries_that_change_a_result(name):
    z, rng = pt.tensor(dtype="int64", shape=(2, 3)), np.random.default_rng(0)
    interpreter = Interpreter([z], plain([EXPRESSIONS[name](z)]), [name])
    scopes = Scopes(interpreter, {z: np.zeros((2, 3), int)}, [z])
    found = [set() for _ in range(scopes.marks[0].size)]
    for base, entry in product(rng.integers(3, size=(25, 6)), range(6)):
        moved = (base + (np.arange(6) == entry)) % 3
        before, after = (interpreter({z: at.reshape(2, 3)})[0] for at in (base, moved))
        for place in np.flatnonzero(before != after):
            found[place].add(entry)
    assert [set(scopes.sets[mark]) for mark in scopes.marks[0].ravel()] == found


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_elimination_matches_a_sum_over_every_joint_state(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(2, 4, 7)
    scopes = [rng.choice(7, (1, rng.integers(1, 4)), replace=False) for _ in range(7)]
    with np.errstate(divide="ignore"):  # some states are impossible
        tables = [np.log(rng.poisson(3, (*sizes[scope[0]], 1)) + 0.0) for scope in scopes]
    states = np.array(list(product(*map(range, sizes))))
    log_joint = sum(t[(*states[:, s[0]].T, 0)] for s, t in zip(scopes, tables, strict=True))
    plan = Elimination(sizes, scopes, 1000)
    with jax_scope():
        sums, conditionals = jax.jit(lambda t: (plan.log_sums(t), plan.conditionals(t)))(tables)
    assert np.sum(np.array(sums)) == pytest.approx(logsumexp(log_joint))

    drawn = Backward(plan, [np.array(c)[None] for c in conditionals], np.zeros(20_000, int), rng)
    masses = softmax(log_joint)
    assert drawn.chances(drawn.states, drawn.states + 1).prod(axis=1) == pytest.approx(
        masses[np.ravel_multi_index(drawn.states.T, sizes)]
    )
    assert drawn.states.mean(axis=0) == pytest.approx(masses @ states, abs=0.025)
