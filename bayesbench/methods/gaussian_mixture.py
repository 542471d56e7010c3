"""A Gaussian at each mode, weighted by its mass.

g(x) ~ sum_i g(m_i) exp(-(x - m_i)' V_i^-1 (x - m_i) / 2), with V_i the modal dispersion at m_i.
Then Z ~ sum_i s_i, with s_i = g(m_i) (2 pi)^(d/2) |V_i|^(1/2), and mode i has weight s_i / Z.
"""

from typing import Annotated

from pydantic import Field

from bayesbench.core.answer import Answer
from bayesbench.model.target import Target
from bayesbench.refinement.gaussians import at_modes
from bayesbench.refinement.search import searched

NEGLIGIBLE_LOG_MASS = -30.0
MOST_STARTS = 64


def approximate(
    target: Target, *, starts: Annotated[int, Field(ge=1, le=MOST_STARTS)] | None = None
) -> Answer:
    search = searched(target, starts or MOST_STARTS)
    floor = search.smooth_mode().log_mass + NEGLIGIBLE_LOG_MASS
    return at_modes(
        target, search, [m for m in search.modes if not m.defect and m.log_mass > floor]
    )
