"""`initvals` are starts of every search."""

from functools import cache

import numpy as np
import pymc as pm
import pytest

import bayesbench as bb


@cache
def needle():
    """Half of the mass lies in a mode at 40, which is too far and too narrow to be found."""
    with pm.Model() as model:
        x = pm.Flat("x")
        scale = pm.LogNormal("scale", 0, 0.1, shape=2)
        pm.Deterministic("twice", 2 * scale)
        wide, narrow = pm.logp(pm.Normal.dist(0, 1), x), pm.logp(pm.Normal.dist(40, 1e-3), x)
        pm.Potential("both", pm.math.logaddexp(wide, narrow))
        pm.Potential("wall", pm.math.switch(x < 100, 0, -np.inf))
    return model


def starts_with(initvals):
    def method(target):
        found.append(target.starts)
        return bb.Gaussian(np.zeros(3), np.eye(3))

    found = []
    bb.approximate(needle(), method, initvals=initvals)
    return found[0]


def test_a_mode_that_the_user_points_at_is_not_missed():
    fit = bb.approximate(needle(), "laplace", initvals={"x": 40})
    assert "other_mode" in [doubt.code for doubt in fit.doubts]


def test_every_form_that_pymc_takes_leads_the_starts():
    like_find_map = {"x": 1, "scale": [2, 3], "scale_log__": np.log([2, 3]), "twice": [4, 6]}
    given = [{needle()["x"]: 5}, None, {"scale_log__": [1, 2]}, like_find_map, {"x": 5}]
    starts, usual = starts_with(given), starts_with(None)
    default = usual[0, 1]
    assert np.allclose(starts[:3], [[5, default, default], [0, 1, 2], [1, *np.log([2, 3])]])
    assert np.array_equal(starts[3:], usual)


@pytest.mark.parametrize(
    ("initvals", "words"),
    [
        ({"scales": 1}, "nearest valid one is 'scale'"),
        ({"twice": [1, 1]}, "'twice', which is not a free variable"),
        ({"scale": [1, 1, 1]}, r"shape \(3,\), and its shape is \(2,\)"),
        ({"scale": [1, -1]}, "'scale' outside its support"),
        ({"x": np.nan}, "'x' outside its support"),
        ({"x": "far"}, "no number"),
        ({"x": 200}, "density of 'wall' is zero"),
        (3, "initvals=3"),
    ],
)
def test_bad_initvals_are_refused_by_name(initvals, words):
    with pytest.raises(bb.BayesBenchError, match=words):
        starts_with(initvals)
