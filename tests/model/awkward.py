"""Models with the features that a target has to get right."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph import Apply, Op


def transforms():
    """Transforms that change dimension or follow another variable, dims and imputed data."""
    with pm.Model(coords={"side": ["left", "right"]}) as model:
        top = pm.HalfNormal("top", 2.0)
        pm.Uniform("under", 0.0, top)
        pm.Dirichlet("shares", np.array([1.0, 2.0, 3.0]))
        chol, _, _ = pm.LKJCholeskyCov("chol", n=2, eta=2.0, sd_dist=pm.Exponential.dist(1.0))
        pair = pm.MvNormal("pair", np.zeros(2), chol=chol, dims="side")
        pm.ZeroSumNormal("balanced", shape=3)
        pm.Normal("y", pair[0], top, observed=np.ma.masked_invalid([0.3, np.nan, -1.0]))
        pm.Bernoulli("hit", logit_p=pair * np.array([1.0, 30.0]), observed=[1, 0])
        pm.Potential("pull", -(top**2))
    return model


class Cube(Op):
    """An operation with no JAX version and no gradient."""

    __props__ = ()

    def make_node(self, x):
        x = pt.as_tensor(x)
        return Apply(self, [x], [x.type()])

    def perform(self, node, inputs, outputs):
        outputs[0][0] = np.asarray(inputs[0] ** 3)


def black_box():
    with pm.Model() as model:
        x = pm.Normal("x", 0.0, 1.0)
        pm.Normal("other", x, 2.0)
        pm.Normal("y", Cube()(x) / 10 + x, 0.5, observed=1.2)
    return model
