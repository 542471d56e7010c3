"""Standard normals, of which one has a rare, wide component.
Whether it is noticed must not depend on its position."""

import pymc as pm


def model() -> pm.Model:
    with pm.Model() as m:
        x = pm.Normal("x", shape=100)
        wide = pm.logp(pm.NormalMixture.dist([0.999, 0.001], mu=[0, 0], sigma=[1, 100]), x[1])
        pm.Potential("swap", wide - pm.logp(pm.Normal.dist(), x[1]))
    return m


EXPECT = {
    "log_evidence": 0.0,
    "mean": {"x[0]": 0.0, "x[1]": 0.0},
    "sd": {"x[0]": 1.0, "x[1]": 3.31647403},
    "hard": True,
}
