"""A mixture of Student-t densities, adapted to a posterior by weighting its own points."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bayesbench.core.density import Density
from bayesbench.core.errors import NotApplicable
from bayesbench.integrate.modes import Mode
from bayesbench.numerics import Array, sobol, weighted
from bayesbench.numerics.elliptical import Frame, log_student_at, squared_norm
from bayesbench.numerics.weighted import Sample

DEGREES_OF_FREEDOM = (3.0, 6.0, 12.0, 30.0)
MOST_MODES, MOST_SPLIT_COMPONENTS = 32, 8
# Effective sample size over size: good enough to stop adapting, and too poor to learn from.
GOOD, POOR = 0.6, 0.08


@dataclass(frozen=True)
class Proposal:
    frames: tuple[Frame, ...]
    shares: Array
    dof: float = 12.0

    @property
    def main_frame(self) -> Frame:
        return self.frames[int(np.argmax(self.shares))]

    def log_parts(self, points: Array) -> Array:
        """(components, points): the log of each component's share times its density."""
        return self.log_parts_at(self.squared_distances(points))

    def squared_distances(self, points: Array) -> Array:
        """(components, points). NumPy is several times faster along the long axis."""
        columns = np.ascontiguousarray(points.T)
        squares = np.empty((len(self.frames), len(points)))
        for row, frame in zip(squares, self.frames, strict=True):
            standard = frame.inverse @ (columns - frame.centre[:, None])
            np.einsum("in,in->n", standard, standard, out=row)
        return squares

    def log_parts_at(self, squares: Array) -> Array:
        levels = np.log(self.shares) - [frame.log_volume for frame in self.frames]
        return levels[:, None] + log_student_at(squares, self.dof, len(self.frames[0].centre))

    def log_density(self, points: Array) -> Array:
        return _log_sum(self.log_parts(points))

    def draw(self, size: int, seed: int, skip: int = 0) -> tuple[Array, Array]:
        """Points `skip` to `size` of the sequence, and their log densities."""
        points = self.points(size, seed, skip)
        return points, self.log_density(points)

    def points(self, size: int, seed: int, skip: int = 0) -> Array:
        dim = len(self.frames[0].centre)
        if len(self.frames) == 1:
            return self.frames[0].place(sobol.student(size, dim, self.dof, seed)[skip:])
        # A Sobol coordinate picks the component, so that any leading run is a fair sample.
        standard, levels = sobol.student_and_level(size, dim, self.dof, seed, skip)
        picks = np.searchsorted(np.cumsum(self.shares)[:-1], levels)
        points = np.empty_like(standard)
        for component, frame in enumerate(self.frames):
            rows = np.flatnonzero(picks == component)
            points[rows] = frame.place(standard.take(rows, axis=0))
        return points


def _log_sum(parts: Array) -> Array:
    if len(parts) == 1:
        return parts[0]
    peak = parts.max(axis=0)
    return peak + np.log(np.exp(parts - peak).sum(axis=0))


def proposal_at(density: Density, modes: list[Mode]) -> Proposal:
    """A component for each mode that could matter, and rough ones where no peak is smooth."""
    smooth = [mode for mode in modes if not mode.defect]
    smooth = [mode for mode in smooth if mode.log_mass > smooth[0].log_mass - 20][:MOST_MODES]
    frames = [mode.frame for mode in smooth]
    shares = [max(np.exp(mode.log_mass - smooth[0].log_mass), 0.05) for mode in smooth]
    floor = smooth[0].log_density - 5 if smooth else -np.inf
    irregular = [mode for mode in modes if mode.defect and mode.log_density > floor]
    if irregular:
        irregular.sort(key=lambda mode: -mode.log_density)
        frames += [by_probing(density, mode) for mode in apart(density, irregular)]
        frames.append(prior_frame(density))
        shares += [1.0] * (len(frames) - len(shares))
    return Proposal(tuple(frames), np.array(shares) / sum(shares), 6.0 if irregular else 12.0)


def prior_frame(density: Density) -> Frame:
    """Wide enough for the starts, half of which are draws from the prior."""
    starts = density.starts
    widths = np.maximum(_spread(starts), _between(starts, 0.05) / 3)
    return Frame(starts[0], np.diag(widths))


def _spread(points: Array) -> Array:
    return _between(points, 0.25) / 1.35


def _between(points: Array, tail: float) -> Array:
    """The distance between two quantiles of each column, in a tenth of `np.quantile`'s time."""
    ordered = np.sort(points, axis=0)
    place, share = divmod(tail * (len(points) - 1), 1)
    outer, inner = (ordered[-1 - k] - ordered[k] for k in (int(place), math.ceil(place + share)))
    return outer + share * (inner - outer)


def apart(density: Density, modes: list[Mode]) -> list[Mode]:
    """The highest few that are not the same place, on the scale of the starts."""
    kept: list[Mode] = []
    unit = _spread(density.starts) if modes else 1
    for mode in modes:
        gaps = [squared_norm((mode.frame.centre - k.frame.centre) / unit) for k in kept]
        if min(gaps, default=1) > 0.01 and len(kept) < 4:
            kept.append(mode)
    return kept


def by_probing(density: Density, mode: Mode) -> Frame:
    """Scales from how far each coordinate can move before the density falls by one unit of log."""
    unit = _spread(density.starts)
    # A search by halves for the power of two at which it first falls on both sides.
    low, high = np.full(density.dim, -32), np.full(density.dim, 32)
    for _ in range(6):
        middle = (low + high) // 2
        steps = np.diag(unit * 2.0**middle)
        heights = density.log_density(mode.frame.centre + np.concatenate([steps, -steps]))
        fallen = heights.reshape(2, -1).max(axis=0) < mode.log_density - 1
        low, high = np.where(fallen, low, middle), np.where(fallen, middle, high)
    return Frame(mode.frame.centre, np.diag(unit * 2.0 ** np.where(high < 32, high - 0.5, 0)))


def adapt(
    log_density: Callable[[Array], Array], proposal: Proposal, size: int, rounds: int, seed: int
) -> Proposal:
    """Refit until the weights are even, splitting components where one shape does not fit."""
    best, best_efficiency, last = proposal, 0.0, 0.0
    for number in range(rounds):
        points, log_proposal = proposal.draw(size, seed + number + 1)
        log_ratios = log_density(points) - log_proposal
        weights, log_total = weighted.normalise(log_ratios)
        if not np.isfinite(log_total):
            raise NotApplicable("The density is zero at every point of the proposal.")
        efficiency = weighted.effective_size(weights) / size
        if efficiency < POOR:
            weights = _tempered(log_ratios, POOR * size)
        stalled = POOR / 4 < efficiency < min(GOOD, 1.3 * last)
        fitted = _refit(proposal, points, weights, steps=1)
        if stalled:
            fitted = _refit(_split(fitted, size * efficiency, seed), points, weights, steps=8)
        proposal, last = _with_best_tails(fitted, points, weights, log_proposal), efficiency
        # Poor efficiencies are mostly luck, so a later proposal is preferred to a lucky one.
        if efficiency > 0.7 * best_efficiency or best_efficiency < POOR:
            best, best_efficiency = proposal, max(efficiency, best_efficiency)
        if efficiency > GOOD:
            break
    return best


def _tempered(log_ratios: Array, wanted: float) -> Array:
    """Weights flattened until enough points count: a step towards the posterior, not a leap."""
    wanted = min(wanted, np.isfinite(log_ratios).sum() / 2)
    low, high = -40.0, 0.0
    for _ in range(12):
        middle = (low + high) / 2
        weights, _ = weighted.normalise(np.exp(middle) * log_ratios)
        low, high = (middle, high) if weighted.effective_size(weights) > wanted else (low, middle)
    return weighted.normalise(np.exp(low) * log_ratios)[0]


def _refit(proposal: Proposal, points: Array, weights: Array, steps: int) -> Proposal:
    """Weighted EM steps. Each component keeps some of its old shape, as if from a few points."""
    dim = points.shape[1]
    for _ in range(steps):
        parts = proposal.log_parts(points) if len(proposal.frames) > 1 else np.zeros((1, 1))
        frames, shares = [], []
        for frame, own in zip(
            proposal.frames, np.exp(parts - _log_sum(parts)) * weights, strict=True
        ):
            if (share := own.sum()) < 1e-9:
                continue
            own = own / share
            mean, covariance = weighted.covariance(Sample(frame.standardise(points), own))
            trust = 1 / (1 + (dim + 2) / weighted.effective_size(own))
            blended = trust * covariance + (1 - trust) * np.eye(dim)
            frames.append(Frame(frame.place(mean), frame.scale @ np.linalg.cholesky(blended)))
            # A light component far away can hold much of a variance, so it keeps some points.
            shares.append(max(share, 0.1 / len(proposal.frames)))
        proposal = Proposal(tuple(frames), np.array(shares) / sum(shares), proposal.dof)
    return proposal


def _split(proposal: Proposal, effective_points: float, seed: int) -> Proposal:
    """Each component as two, if there are points enough to fit them. EM then pulls them apart."""
    dim, count = len(proposal.frames[0].centre), 2 * len(proposal.frames)
    if count > MOST_SPLIT_COMPONENTS or effective_points < count * 8 * (dim + 2):
        return proposal
    frames = []
    for frame, direction in zip(proposal.frames, sobol.normal(8, dim, seed), strict=False):
        offset = 0.6 * direction / np.linalg.norm(direction)
        frames.append(Frame(frame.place(offset), frame.scale * 0.85))
        frames.append(Frame(frame.place(-offset), frame.scale * 1.05))
    return Proposal(tuple(frames), np.repeat(proposal.shares / 2, 2), proposal.dof)


def _with_best_tails(
    proposal: Proposal, points: Array, weights: Array, log_source: Array
) -> Proposal:
    """The degrees of freedom that give the least variance of weights, with far points stressed."""
    squares, dim = proposal.squared_distances(points), points.shape[1]
    with np.errstate(divide="ignore"):
        # Second moments weigh a point by its squared distance, and their variance squares that.
        stress = 2 * np.log(weights) + log_source + 2 * np.log1p(squares.min(axis=0) / dim)
    choices = [replace(proposal, dof=dof) for dof in DEGREES_OF_FREEDOM]
    costs = [weighted.normalise(stress - _log_sum(p.log_parts_at(squares)))[1] for p in choices]
    return choices[int(np.argmin(costs))]
