"""Defensive importance sampling (Hesterberg, 1995): a proposal that also goes where little is."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from bayesbench.core.density import Density
from bayesbench.integrate.importance.student_mixture import Proposal, apart, by_probing, prior_frame
from bayesbench.integrate.modes import Mode
from bayesbench.numerics import Array, weighted
from bayesbench.numerics.elliptical import Frame
from bayesbench.numerics.weighted import Sample

DEGREES_OF_FREEDOM = 6.0
# Shares of the points: the core, three wider copies of it, the prior's scale, and other modes.
CORE, WIDER, PRIOR, OTHER_MODES = 0.5, (0.2, 0.12, 0.06), 0.12, 0.15
MOST_OTHER_MODES, DEEPEST_MODE = 6, 25.0


class LogDensity(Protocol):
    def log_density(self, points: Array) -> Array: ...


def _wider(frame: Frame) -> list[Frame]:
    # In many dimensions, copies that differ much in width no longer overlap.
    step = 2.5 ** min(1, np.sqrt(3 / len(frame.centre)))
    return [frame.widened(step**power) for power in (1, 2, 3)]


def widened_copies(frame: Frame) -> Proposal:
    shares = np.array([CORE, *WIDER])
    return Proposal((frame, *_wider(frame)), shares / shares.sum(), DEGREES_OF_FREEDOM)


def defended(density: Density, core: Proposal, modes: list[Mode]) -> Proposal:
    """`core`, with wider copies, the spread of the starts and every mode that was found."""
    frames = [*core.frames, *_wider(core.main_frame)]
    shares = [*CORE * core.shares, *WIDER, PRIOR]
    rest = [mode for mode in modes[1:] if mode.log_density > modes[0].log_density - DEEPEST_MODE]
    others = [mode.frame.widened(1.5) for mode in rest if not mode.defect][:MOST_OTHER_MODES]
    irregular = sorted((mode for mode in rest if mode.defect), key=lambda mode: -mode.log_density)
    others += [by_probing(density, mode) for mode in apart(density, irregular)]
    shares += [OTHER_MODES / max(len(others), 1)] * len(others)
    frames += [prior_frame(density), *others]
    return Proposal(tuple(frames), np.array(shares) / sum(shares), DEGREES_OF_FREEDOM)


@dataclass(frozen=True)
class WideSample:
    """Points from a mixture that may grow. Each is weighed against the whole mixture."""

    proposal: Proposal
    points: Array
    heights: Array
    log_proposal: Array

    @classmethod
    def drawn(cls, density: LogDensity, proposal: Proposal, size: int, seed: int) -> "WideSample":
        points, log_proposal = proposal.draw(size, seed)
        return cls(proposal, points, density.log_density(points), log_proposal)

    @property
    def weights(self) -> Array:
        return weighted.normalise(self.heights - self.log_proposal)[0]

    def towards(
        self, density: LogDensity, emphases: list[Array], size: int, seed: int
    ) -> "WideSample":
        """With `size` more points, from a component fitted to each of these weightings."""
        main, dim = self.proposal.main_frame, self.points.shape[1]
        standard, frames = main.standardise(self.points), []
        for emphasis in emphases:
            weights = emphasis / emphasis.sum()
            mean, covariance = weighted.covariance(Sample(standard, weights))
            # Few points say little of a shape, so the main one fills in.
            trust = 1 / (1 + (dim + 2) / weighted.effective_size(weights))
            root = np.linalg.cholesky(trust * covariance + (1 - trust) * np.eye(dim))
            frames.append(Frame(main.place(mean), main.scale @ root))
        added = Proposal(tuple(frames), np.full(len(frames), 1 / len(frames)), self.proposal.dof)
        more, share = added.points(size, seed), size / (size + len(self.points))
        points = np.concatenate([self.points, more])
        earlier = np.concatenate([self.log_proposal, self.proposal.log_density(more)])
        shares = np.concatenate([self.proposal.shares * (1 - share), added.shares * share])
        return WideSample(
            replace(added, frames=self.proposal.frames + added.frames, shares=shares),
            points,
            np.concatenate([self.heights, density.log_density(more)]),
            np.logaddexp(earlier + np.log1p(-share), added.log_density(points) + np.log(share)),
        )
