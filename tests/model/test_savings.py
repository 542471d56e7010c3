"""The rewrites that spare work leave a logistic density as it is."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from pytensor.graph import FunctionGraph
from scipy import special

from bayesbench.graphs.conversions import REWRITES
from bayesbench.graphs.polynomial import kind
from bayesbench.graphs.savings import SAVINGS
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
