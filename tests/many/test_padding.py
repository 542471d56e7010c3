"""The padded graphs against PyMC's own on the true data, both evaluated by NumPy."""

import numpy as np
import pymc as pm
import pymc.dims as pmd
import pytensor.tensor as pt
import pytest
from scipy import stats

from bayesbench.batch.padded import PaddedGraph, Padding
from bayesbench.batch.padding import Unpaddable
from bayesbench.graphs.interpreter import Interpreter
from bayesbench.graphs.rewriting import plain
from bayesbench.model.frozen import freeze
from bayesbench.model.graph import graph_of

NAMES = ("x", "X", "k", "y", "counts", "Y", "flag")
PADDING = Padding(((tuple((name, 0) for name in NAMES), 16),), NAMES)


def data(rows):
    rng = np.random.default_rng(rows)
    return {
        "x": rng.normal(1, 1, rows),
        "X": rng.normal(size=(rows, 2)),
        "k": rng.integers(0, 2, rows, np.int32),
        "y": rng.gamma(2, size=rows),
        "counts": rng.integers(0, 2, rows, np.int32),
        "Y": rng.normal(size=(rows, 2)),
        "flag": rng.random(rows) < 0.5,
    }


def regression(mean):
    return lambda m: pm.Normal("out", mean(m), m.s, observed=m.y, dims="row")


def potential(term):
    return lambda m: pm.Potential("out", term(m))


SAFE = {
    "standardised": regression(lambda m: m.b[0] * (m.x - m.x.mean()) / m.x.std()),
    "centred columns": regression(lambda m: (m.X - m.X.mean(axis=0)) @ m.b + pt.dot(m.X, m.b)),
    "centred mean": regression(lambda m: pt.exp(m.b[0] * m.x) - pt.exp(m.b[0] * m.x).mean()),
    "range": regression(lambda m: m.b[0] * (m.x - m.x.min()) / (m.x.max() - m.x.min())),
    "groups": regression(lambda m: m.b[m.k] + m.X[:, 1] + pt.switch(m.flag, m.s, 0)),
    "trend": regression(lambda m: m.b[0] * pt.arange(m.x.shape[0]) / m.dim_lengths["row"]),
    "stacked": regression(lambda m: pt.stack([pt.ones(m.x.shape[0]), m.x], axis=1) @ m.b),
    "running sum": regression(lambda m: pt.cumsum(m.s * m.x) - pt.cumsum(m.x).max()),
    "ends": regression(lambda m: m.b[0] * (m.x - m.x[0]) / m.x[-1] + m.x[-2] + m.x[:2].sum()),
    "sum": potential(lambda m: -pt.sum((m.y - m.s) ** 2) - m.y.shape[0] * pt.log(m.s)),
    "rows": potential(lambda m: pm.logp(pm.Gamma.dist(2, m.s), m.y) + pt.ones_like(m.x)),
    "inner products": potential(lambda m: -m.b @ (m.X.T @ m.X) @ m.b + pt.dot(m.x, m.y) * m.s),
    "product": potential(lambda m: pt.log(pt.prod(pt.sigmoid(m.s * m.x)))),
    "pairs": potential(lambda m: -m.s * (m.x[:, None] - m.x[None, :]) ** 2),
    "log-sum-exp": potential(lambda m: -pt.logsumexp(m.s * m.x)),
    "lags": potential(lambda m: -((m.y[2:] - m.b[0] * m.y[1:-1] - m.b[1] * m.y[:-2]) ** 2)),
    "AR": lambda m: pm.AR("out", m.b, m.s, init_dist=pm.Normal.dist(), observed=m.y),
    "categorical": lambda m: pm.Categorical("out", logit_p=m.X * m.b, observed=m.counts),
    "ordered": lambda m: pm.OrderedLogistic("out", m.x * m.s, [-1, 1], observed=m.counts),
    "mixture": lambda m: pm.NormalMixture("out", [0.3, 0.7], m.b, m.s, observed=m.y),
    "inflated": lambda m: pm.ZeroInflatedPoisson("out", 0.5, pt.exp(m.x * m.s), observed=m.counts),
    "censored": lambda m: pm.Censored("out", pm.Normal.dist(m.x * m.s), 0, None, observed=m.y),
    "multivariate": lambda m: pm.MvNormal("out", m.b, np.eye(2) * m.s, observed=m.Y),
}
UNSAFE = {
    "median": regression(lambda m: m.b[0] * (m.x - pt.median(m.x))),
    "reversed": regression(lambda m: m.b[0] * m.x[::-1]),
    "looked up": regression(lambda m: m.b[0] * m.x[m.k - 1]),
    "joined": potential(lambda m: -m.s * pt.concatenate([m.x, m.y]) ** 2),
    "effect for each row": regression(lambda m: pm.Normal("effect", dims="row")),
    "process": lambda m: pm.MvNormal("out", 0, pt.diag(m.s + m.x**2), observed=m.y),
}


def build(add):
    with pm.Model(coords={"row": range(5)}) as model:
        for name, values in data(5).items():
            pm.Data(name, values, dims=("row", None)[: values.ndim])
        pm.Normal("b", shape=2)
        pm.HalfNormal("s")
        add(model)
    return model


@pytest.mark.slow
@pytest.mark.parametrize("name", SAFE)
def test_spare_rows_change_no_density(name):
    model = build(SAFE[name])
    graph = graph_of(freeze(model))
    padded = PaddedGraph(graph, PADDING)
    both = plain(graph.of_point([graph.log_density, padded.graph.log_density]))
    evaluate = Interpreter([graph.point], both, ["true", "padded"])
    for rows in (max(2, padded.fewest_rows), 7, 16):
        for variable, values in data(rows).items():
            model[variable].set_value(values)
        model.dim_lengths["row"].set_value(rows)
        true, found = evaluate(
            {**padded.inputs(freeze(model).data), graph.point: np.array([0.3, -0.4, 0.2])}
        )
        assert np.isfinite(true)
        assert found == pytest.approx(true, rel=1e-12)


@pytest.mark.parametrize("name", UNSAFE)
def test_what_spare_rows_would_change_is_refused(name):
    model = build(UNSAFE[name])
    with pytest.raises(Unpaddable):
        PaddedGraph(graph_of(freeze(model)), PADDING)


def test_data_with_named_dims_are_padded_too():
    with pm.Model(coords={"row": range(3)}) as model:
        y = pmd.Data("y", np.array([1.0, 2.0, 6.0]), dims="row")
        pmd.Normal("out", pmd.Normal("b") * y.mean(), 1, observed=y, dims="row")
    graph = graph_of(freeze(model))
    padded = PaddedGraph(graph, Padding((((("y", 0),), 8),), ("y",)))
    evaluate = Interpreter([graph.point], plain(graph.of_point([padded.graph.log_density])), ["y"])
    [found] = evaluate({**padded.inputs(freeze(model).data), graph.point: np.ones(1)})
    assert found == pytest.approx(stats.norm.logpdf([1, -2, -1, 3]).sum())
