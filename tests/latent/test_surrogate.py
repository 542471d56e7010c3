"""The surrogate, on outer densities whose moments a fine grid gives."""

from dataclasses import replace
from functools import cache

import numpy as np
import pymc as pm
import pytest
from scipy import special, stats

from bayesbench.model.compiled import target_of
from bayesbench.nested.field.planning import field_of
from bayesbench.nested.marginal import Exact, Marginal
from bayesbench.nested.split import find_field
from bayesbench.nested.surrogate import interpolated
from bayesbench.numerics import weighted
from bayesbench.numerics.elliptical import Frame

AXIS = np.linspace(-14, 14, 141)
GRID = np.stack(np.meshgrid(AXIS, AXIS), axis=-1).reshape(-1, 2)


@cache
def flat_outer():
    with pm.Model() as model:
        t = pm.Flat("t", shape=2)
        pm.Normal("x", pm.math.tanh(t[0]) + t[1] / 2, pm.math.exp(t[0] / 20))
    return model


def errors_of(log_density):
    """None if the surrogate is refused, and else its largest error and its number of points."""
    target = target_of(flat_outer())
    exact = replace(Exact(field_of(target, find_field(target, ["x"]))), eager=True)
    marginal = Marginal(exact, correction=log_density)
    found = interpolated(marginal, Frame(np.zeros(2), np.eye(2)), 0.02, 10**6)
    if found is None:
        return None
    surrogate = found[0]
    sample = surrogate.sample_at(GRID, special.softmax(surrogate.log_density(GRID)))
    mean, sd = weighted.moments([sample])

    weights = special.softmax(log_density(GRID))
    means = np.column_stack([GRID, np.tanh(GRID[:, 0]) + GRID[:, 1] / 2])
    within = np.r_[0, 0, weights @ np.exp(GRID[:, 0] / 10)]
    true_sd = np.sqrt(weights @ (means - weights @ means) ** 2 + within)
    errors = np.abs([mean - weights @ means, sd - true_sd]) / true_sd
    return errors.max(), len(surrogate.source.points)


def skewed(t):
    return stats.loggamma.logpdf(np.log(9) + t[:, 0] / 3, 9) - (t[:, 1] - t[:, 0] / 5) ** 2 / 2


@pytest.mark.slow
def test_a_smooth_density_takes_few_points():
    error, points = errors_of(skewed)
    assert error < 0.005
    assert points < 150


@pytest.mark.parametrize(("share", "distance"), [(0.3, 2.6), (0.03, 7.0)])
def test_a_second_mode_is_taken_in_if_it_is_within_reach(share, distance):
    def two_modes(t):
        second = stats.norm.logpdf(t, [distance, 0], 0.5 + distance / 30).sum(axis=1) + np.log(
            share
        )
        return np.logaddexp(stats.norm.logpdf(t).sum(axis=1), second)

    found = errors_of(two_modes)
    assert found[0] < 0.02 if distance < 4 else found is None


def test_a_tail_beyond_its_reach_has_it_refused():
    assert errors_of(lambda t: stats.t.logpdf(t[:, 0], 4) - t[:, 1] ** 2 / 2) is None
