"""Old Faithful: a mixture of two normals for 272 waits between eruptions.

The weights are Dirichlet(2, 2), and the sds half-normal with scale 10 minutes. The means are
N(70, sd 20) and increasing; that prior is not renormalised, so the evidence is half that of the
unordered model. The main mode is close to Gaussian, and a search has to find it.
"""

import pymc as pm

from bayesbench.cases.common.r_data import r_data

SOURCE = "Azzalini and Bowman (1990); data in R's datasets"
DIFFICULTY = "moderate"
REAL_DATA = True


def model() -> pm.Model:
    waits = r_data("datasets", "faithful")["waiting"].to_numpy(float)
    ordered = pm.distributions.transforms.ordered
    with pm.Model(coords={"wait": ["short", "long"]}) as geyser:
        weight = pm.Dirichlet("weight", [2.0, 2.0], dims="wait")
        mu = pm.Normal("mu", 70.0, 20.0, dims="wait", transform=ordered, initval=[60.0, 80.0])
        sigma = pm.HalfNormal("sigma", 10.0, dims="wait")
        pm.NormalMixture("minutes", weight, mu, sigma, observed=waits)
    return geyser
