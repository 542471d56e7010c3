"""Lake Huron: a stationary second-order autoregression of 98 yearly water levels.

The two partial autocorrelations are uniform on (-1, 1), which covers the stationary region, and
the likelihood includes the first two years. mean ~ N(580, sd 10) feet; sigma is half-normal with
scale 2. The mean is ill determined near a unit root, which gives it heavy tails.
"""

import pymc as pm

from bayesbench.cases.common.r_data import r_data

SOURCE = "Brockwell and Davis (1991); data in R's datasets"
DIFFICULTY = "moderate"
REAL_DATA = True
REFERENCE = {"target_accept": 0.95}


def model() -> pm.Model:
    level = r_data("datasets", "LakeHuron")["value"].to_numpy()
    with pm.Model(coords={"lag": [1, 2]}) as lake:
        mean = pm.Normal("mean", 580.0, 10.0)
        partial = pm.Uniform("partial", -1.0, 1.0, dims="lag")
        sigma = pm.HalfNormal("sigma", 2.0)
        one, two = partial[0], partial[1]
        phi = pm.Deterministic("phi", pm.math.stack([one * (1 - two), two]), dims="lag")
        gap = level - mean
        second_sd = sigma / pm.math.sqrt(1 - two**2)
        pm.Normal("first", mean, second_sd / pm.math.sqrt(1 - one**2), observed=level[0])
        pm.Normal("second", mean + one * gap[0], second_sd, observed=level[1])
        pm.Normal("later", mean + phi[0] * gap[1:-1] + phi[1] * gap[:-2], sigma, observed=level[2:])
    return lake
