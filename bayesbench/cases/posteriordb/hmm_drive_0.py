"""A two-state hidden Markov model of a basketball player's drive to the hoop.

The states start with equal weight, and the transition rows theta1 and theta2 are Dirichlet. In
state k, inverse speed and distance are exponential with rates phi_k and lambda_k. Both pairs are
positive and increasing, with N(0, 1) and N(3, 1) priors. A local mode traps a single search.
"""

from typing import Any

import pymc as pm
import pytensor
import pytensor.tensor as pt

from bayesbench.cases.common.clone import read_data, stan_draws

SOURCE = "posteriordb; SportVU tracking data"
DIFFICULTY = "hard"
REAL_DATA = True
# With the default warm-up, some chains are still in the local mode when their draws begin.
REFERENCE = {"sampler": "stan", "tune": 2000, "target_accept": 0.9, "budget_seconds": 300}


reference_draws = stan_draws


def model(posterior: str) -> pm.Model:
    data = read_data(posterior)
    increasing = pm.distributions.transforms.Ordered(positive=True)
    with pm.Model() as drive:
        theta1 = pm.Dirichlet("theta1", data["alpha"][0].astype(float))
        theta2 = pm.Dirichlet("theta2", data["alpha"][1].astype(float))
        emission: Any = 0.0
        for name, observed in (("phi", data["u"]), ("lambda", data["v"])):
            rate = pm.Normal(name, [0.0, 3.0], 1.0, transform=increasing, initval=[1.0, 3.0])
            emission += pt.log(rate)[:, None] - rate[:, None] * observed
        pm.Potential("likelihood", _forward(emission[0], emission[1], theta1[0], theta2[0]))
    return drive


def _forward(log_first: Any, log_second: Any, stay: Any, back: Any) -> Any:
    """The log likelihood, from each state's log emission densities and its way to the first."""

    def predict(share: Any, chance: Any, stay: Any, back: Any) -> Any:
        first, second = chance * share, (1 - chance) * (1 - share)
        return (first * stay + second * back) / (first + second)

    # Each pair of emission densities is scaled to sum to one, so that nothing underflows.
    shares = pt.sigmoid(log_first - log_second)
    half = pt.constant(0.5, dtype="float64")
    later = pytensor.scan(
        predict,
        sequences=[shares[:-1]],
        outputs_info=[half],
        non_sequences=[stay, back],
        return_updates=False,
    )
    chances = pt.concatenate([half[None], later])
    return pt.logaddexp(pt.log(chances) + log_first, pt.log1p(-chances) + log_second).sum()
