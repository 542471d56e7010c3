"""A mixture of Student-t densities, adapted to a posterior by weighting its own points."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayesbench.errors import NotApplicable
from bayesbench.methods.common.modes import Mode
from bayesbench.numerics import Array, sobol, weighted
from bayesbench.numerics.elliptical import Frame, log_student
from bayesbench.numerics.weighted import Sample


@dataclass(frozen=True)
class Proposal:
    frames: tuple[Frame, ...]
    shares: Array
    dof: float

    def log_parts(self, points: Array) -> Array:
        """(components, points): the log of each component's share times its density."""
        logs = [log_student(f.standardise(points), self.dof) - f.log_volume for f in self.frames]
        return np.log(self.shares)[:, None] + logs

    def draw(self, size: int, seed: int = 0) -> tuple[Array, Array]:
        standard = sobol.student(size, len(self.frames[0].centre), self.dof, seed)
        [frame] = self.frames
        return frame.place(standard), log_student(standard, self.dof) - frame.log_volume


def proposal_at(modes: list[Mode]) -> Proposal:
    return Proposal((modes[0].frame,), np.ones(1), 7.0)


def adapt(log_density: Callable[[Array], Array], proposal: Proposal, size: int) -> Proposal:
    for round_number in range(1, 4):
        points, log_proposal = proposal.draw(size, round_number)
        weights, log_total = weighted.normalise(log_density(points) - log_proposal)
        if not np.isfinite(log_total):
            raise NotApplicable("The density is zero at every point of the proposal.")
        [frame] = proposal.frames
        mean, covariance = weighted.covariance(Sample(frame.standardise(points), weights))
        count = weighted.effective_size(weights)
        blended = (count * covariance + len(mean) * np.eye(len(mean))) / (count + len(mean))
        moved = Frame(frame.place(mean), frame.scale @ np.linalg.cholesky(blended))
        proposal = Proposal((moved,), proposal.shares, proposal.dof)
    return proposal
