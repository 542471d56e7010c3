"""An A/B test with flat priors, whose posterior is two independent Beta distributions."""

import pymc as pm
from scipy import stats

CONTROL, TREATED = stats.beta(1 + 61, 1 + 812 - 61), stats.beta(1 + 74, 1 + 790 - 74)
TREATED_IS_BETTER = CONTROL.expect(TREATED.sf)


def ab_test():
    with pm.Model(coords={"arm": ["control", "treated"]}) as model:
        visits = pm.Data("visits", [812, 790], dims="arm")
        p = pm.Beta("p", 1, 1, dims="arm")
        pm.Binomial("sales", visits, p, observed=[61, 74], dims="arm")
    return model
