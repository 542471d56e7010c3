"""The rewrites that spare work leave a density as it is."""

import jax
import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from pytensor.graph import FunctionGraph
from scipy import special, stats

from bayesbench.core.jax_scope import jax_scope
from bayesbench.graphs.conversions import REWRITES
from bayesbench.graphs.polynomial import kind
from bayesbench.graphs.savings import SAVINGS
from bayesbench.graphs.special import log_gamma, power
from bayesbench.model.compiled import target_of

DOSE, SEEN = np.array([-800.0, -2.0, 0.0, 1.5, 800.0]), np.array([1, 0, 1, 1, 0])


def test_a_bernoulli_takes_one_softplus_and_no_sigmoid():
    logit = pt.vector("logit")
    fgraph = FunctionGraph([logit], [pm.logp(pm.Bernoulli.dist(logit_p=logit), SEEN)], clone=True)
    REWRITES.rewrite(fgraph)
    SAVINGS.rewrite(fgraph)
    kinds = [kind(node) for node in fgraph.apply_nodes]
    assert (kinds.count("Softplus"), kinds.count("Sigmoid")) == (1, 0)


@pytest.mark.slow
def test_the_density_and_its_slope_are_the_closed_forms_however_far_out():
    with pm.Model() as model:
        pm.Bernoulli("seen", logit_p=pt.sqrt(pm.Flat("square")) * DOSE, observed=SEEN)
    values, slopes = target_of(model).gradient(np.array([[4.0], [-1.0]]))
    expected = special.log_expit((2 * SEEN - 1) * 2 * DOSE).sum()
    np.testing.assert_allclose(values, [expected, -np.inf], rtol=1e-14)
    np.testing.assert_allclose(slopes[0], (SEEN - special.expit(2 * DOSE)) @ DOSE / 4, rtol=1e-14)


@jax_scope()
def with_derivatives(function, *inputs):
    """The values, and two derivatives in the first input."""
    slope = jax.grad(function)
    return jax.jit(jax.vmap(lambda *x: (function(*x), slope(*x), jax.grad(slope)(*x))))(*inputs)


@pytest.mark.slow
def test_log_gamma_and_its_derivatives_are_scipys():
    positive = np.r_[np.geomspace(1e-30, 1e12, 300), np.arange(0.5, 12, 0.5)]
    x = np.r_[positive, -np.linspace(0.03, 30.03, 301), -0.5, -1.5]
    values, slopes, curvatures = with_derivatives(log_gamma, np.r_[x, 0, -3, np.nan])
    np.testing.assert_allclose(values[:-3], special.gammaln(x), rtol=1e-14, atol=2e-14)
    np.testing.assert_allclose(slopes[:-3], special.digamma(x), rtol=1e-13, atol=1e-13)
    np.testing.assert_allclose(
        curvatures[: len(positive)], special.polygamma(1, positive), rtol=1e-11
    )
    np.testing.assert_array_equal(values[-3:], [np.inf, np.inf, np.nan])


@pytest.mark.slow
def test_a_power_is_numpys_at_every_sign_and_at_zero():
    grid = np.meshgrid([-2.5, -1, 0, 1e-9, 1, 3.7, np.inf, np.nan], [-3, -0.5, 0, 1, 2, 2.5, 40])
    base, exponent = (axis.ravel() for axis in grid)
    values, slopes, _ = with_derivatives(power, base, exponent)
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(values, base**exponent, rtol=1e-13)
        expected, usual = exponent * base ** (exponent - 1), np.isfinite(base) & (base != 0)
    np.testing.assert_allclose(np.asarray(slopes)[usual], expected[usual], rtol=1e-13)


@pytest.mark.slow
def test_what_follows_from_the_data_alone_is_computed_once_for_each_data_set():
    """A Hill curve with a placebo, on enough rows for our own power."""
    rng = np.random.default_rng(0)
    with pm.Model() as model:
        dose, seen = pm.Data("dose", np.ones(80) * (np.arange(80) > 0)), pm.Data("y", np.arange(80))
        pm.Poisson("seen", 1 + dose ** pm.Flat("hill"), observed=seen)
    first = target_of(model)
    dose, seen = np.r_[0, rng.uniform(0, 3, 79)], rng.poisson(3, 80)
    pm.set_data({"dose": dose, "y": seen}, model)
    target = target_of(model)
    assert target.compiled is first.compiled
    with jax_scope():
        assert "lgamma" not in str(jax.make_jaxpr(target.jax_log_density)(np.ones(1)))
    [value], [[slope]] = target.gradient(np.array([[1.5]]))
    rate = 1 + dose**1.5
    assert value == pytest.approx(stats.poisson.logpmf(seen, rate).sum(), rel=1e-13)
    assert slope == pytest.approx((seen / rate - 1) @ special.xlogy(rate - 1, dose), rel=1e-12)
