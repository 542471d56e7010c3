"""Many short Hamiltonian chains, in the coordinates of a map fitted to their draws and gradients.

With x = T(z) for a map T that makes z nearly a standard normal, the chains sample
p(T(z)) |det T'(z)|. The error of a mean falls as one over the root of the number of draws.
"""

from pydantic import PositiveFloat, PositiveInt

from bayesbench.core.answer import Answer
from bayesbench.core.limits import MAX_EVALUATIONS
from bayesbench.integrate.modes import find_modes
from bayesbench.model.target import Target
from bayesbench.verdict.trust import failed

# Dimensions, beyond which Newton's search costs more than the chains.
MOST_SEARCHED = 100

SEEDED, FAMILY = True, "chains"


def approximate(
    target: Target,
    *,
    tolerance: PositiveFloat = 0.02,
    max_evaluations: PositiveInt = MAX_EVALUATIONS,
) -> Answer:
    from bayesbench.refinement.sampling import sampled  # which loads JAX

    *_, answer = sampled(target, tolerance, max_evaluations)
    assert isinstance(answer, Answer)
    if failed(answer) and not target.surely_proper and target.dim <= MOST_SEARCHED:
        find_modes(target)  # which refuses an improper posterior, a likely cause
    return answer
