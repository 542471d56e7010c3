"""Sleep deprivation: reaction times of 18 subjects, with correlated intercepts and slopes.

reaction ~ N(a + b days, sd sigma), where each subject's (a, b) is normal about beta with sds tau
and correlation rho, written non-centred. beta ~ N((250, 0), sd (100, 50)); tau and sigma are
half-normal with scales (50, 20) and 50; rho is uniform. Six parameters govern 36 latent ones.
"""

import pymc as pm

from bayesbench.cases.common.r_data import r_data

SOURCE = "Belenky et al. (2003); data in lme4"
DIFFICULTY = "hard"
REAL_DATA = True
REFERENCE = {"target_accept": 0.9}


def model() -> pm.Model:
    tests = r_data("lme4", "sleepstudy")
    subject, subjects = tests["Subject"].factorize(sort=True)
    with pm.Model(coords={"subject": subjects, "term": ["intercept", "days"]}) as study:
        beta = pm.Normal("beta", [250.0, 0.0], [100.0, 50.0], dims="term")
        tau = pm.HalfNormal("tau", [50.0, 20.0], dims="term")
        rho = pm.Uniform("rho", -1.0, 1.0)
        sigma = pm.HalfNormal("sigma", 50.0)
        z = pm.Normal("z", dims=("subject", "term"))
        tilted = rho * z[:, 0] + pm.math.sqrt(1 - rho**2) * z[:, 1]
        intercept = pm.Deterministic("intercept", beta[0] + tau[0] * z[:, 0], dims="subject")
        slope = pm.Deterministic("slope", beta[1] + tau[1] * tilted, dims="subject")
        line = intercept[subject] + slope[subject] * tests["Days"].to_numpy(float)
        pm.Normal("reaction", line, sigma, observed=tests["Reaction"].to_numpy())
    return study
