"""A Gaussian at each mode, weighted by its mass.

g(x) ~ sum_i g(m_i) exp(-(x - m_i)' V_i^-1 (x - m_i) / 2), with V_i the modal dispersion at m_i.
Then Z ~ sum_i s_i, with s_i = g(m_i) (2 pi)^(d/2) |V_i|^(1/2), and mode i has weight s_i / Z.
"""

from typing import Annotated, cast

import numpy as np
import scipy
from pydantic import Field

from bayesbench.core.answer import Answer
from bayesbench.core.posteriors import Gaussian, WeightedPoints
from bayesbench.model.target import Target
from bayesbench.numerics import Array, sobol, weighted
from bayesbench.numerics.elliptical import Frame, log_normal
from bayesbench.numerics.pareto import pareto_k
from bayesbench.search.modes import Mode, find_modes, require_smooth
from bayesbench.verdict import checks

POINTS, CHECK_POINTS, REACH = 4096, 1024, 3.0
NEGLIGIBLE_LOG_MASS = -30.0
MOST_OVERLAP = 0.02
FEWEST_STARTS, MOST_STARTS = 8, 64
# Up to this cost of a Hessian the search uses every start, unless told otherwise.
AFFORDABLE = 20_000


def approximate(
    target: Target, *, starts: Annotated[int, Field(ge=1, le=MOST_STARTS)] | None = None
) -> Answer:
    if starts is None and target.cost * target.dim <= AFFORDABLE:
        starts = MOST_STARTS
    found = find_modes(target, starts)
    main = require_smooth(found)
    modes = [m for m in found if not m.flaw and m.log_mass - main.log_mass > NEGLIGIBLE_LOG_MASS]
    frames = [mode.frame for mode in modes]
    shares, log_evidence = weighted.normalise(np.array([mode.log_mass for mode in modes]))

    # The check: how far the mixture's own points move when weighted by the true density.
    points, log_weights = _spread(frames, shares, sobol.normal(CHECK_POINTS, target.dim))
    log_parts = np.log(shares)[:, None] + [
        log_normal(frame.standardise(points)) - frame.log_volume for frame in frames
    ]
    log_mixture = scipy.special.logsumexp(log_parts, axis=0)
    own = np.repeat(np.arange(len(modes)), CHECK_POINTS), np.arange(len(points))
    overlap = max(0.0, 1 - np.exp(log_weights + log_parts[own] - log_mixture).sum() / CHECK_POINTS)
    log_ratios = target.log_density(points) - log_mixture
    shift = checks.change(
        target,
        WeightedPoints(points, log_weights).moments(target),
        WeightedPoints(points, log_weights + log_ratios).moments(target),
    )
    doubts = checks.other_modes([main, *(mode for mode in found if mode.flaw)])
    if overlap > MOST_OVERLAP:
        doubts.append(
            f"The modes overlap (by {overlap:.0%} of the mass), so their masses cannot be added."
        )
    doubts = (
        doubts
        or checks.unsettled(shift, "when the mixture is reweighted to the posterior")
        or _each_mode(target, modes, log_ratios.reshape(len(modes), -1))
        or checks.unfinished_search(found)
    )
    if starts and starts < FEWEST_STARTS:
        doubts.append(f"Fewer than {FEWEST_STARTS} starts may miss a mode.")
    diagnostics = {
        "modes": len(modes),
        "weights": shares.tolist(),
        "overlap": overlap,
        "reweighting_shift": shift.size,
    }
    return Answer(
        Mixture(frames, shares), log_evidence=log_evidence, doubts=doubts, diagnostics=diagnostics
    )


def _spread(frames: list[Frame], shares: Array, standard: Array) -> tuple[Array, Array]:
    """The same standard points in every Gaussian, and the log of its share for each."""
    points = np.concatenate([frame.place(standard) for frame in frames])
    return points, np.repeat(np.log(shares), len(standard))


def _each_mode(target: Target, modes: list[Mode], log_ratios: Array) -> list[str]:
    """Whether the density near any mode has a longer tail than its Gaussian."""
    for mode, ratios in zip(modes, log_ratios, strict=True):
        if mode is not modes[0] and not checks.other_modes([modes[0], mode]):
            continue
        # Weights that hardly vary have no tail worth the name, whatever shape is fitted to it.
        uneven = weighted.normalise(ratios)[0].max() * len(ratios) > 2
        if uneven and (doubts := checks.uneven_weights(pareto_k(ratios))):
            return doubts
        moments = Gaussian(mode.frame.centre, mode.frame.covariance).moments(target)
        basin = cast(Target, _Basin(target, modes, mode))
        if doubts := checks.heavy_tails(basin, mode.frame, moments, REACH):
            return doubts
    return []


class _Basin:
    """The target, with no density within 6 sds of a mode other than `own`."""

    def __init__(self, target: Target, modes: list[Mode], own: Mode) -> None:
        self.target, self.own = target, own
        self.others = [mode for mode in modes if mode is not own]

    def __getattr__(self, name: str) -> object:
        return getattr(self.target, name)

    def log_density(self, points: Array) -> Array:
        values, distances = self.target.log_density(points), self.own.squared_distance(points)
        for other in self.others:
            values[other.squared_distance(points) < np.minimum(36, distances)] = -np.inf
        return values


class Mixture(WeightedPoints):
    """Normal distributions on R^d, with `shares` that sum to one."""

    def __init__(self, frames: list[Frame], shares: Array) -> None:
        self.frames, self.shares = frames, shares
        standard = sobol.balanced_normal(POINTS, len(frames[0].centre))
        super().__init__(*_spread(frames, shares, standard))

    def quantiles(self, target: Target, probabilities: Array) -> Array:
        """Exact for scalars that follow one coordinate, and from the points for the others."""
        result = super().quantiles(target, probabilities)
        centres = np.array([frame.centre for frame in self.frames])[:, None]
        sds = np.array([frame.sd for frame in self.frames])[:, None]
        wanted = np.concatenate([probabilities, 1 - probabilities])[:, None]
        each = centres + sds * scipy.special.ndtri(wanted)
        low, high = each.min(axis=0), each.max(axis=0)
        for _ in range(50):
            middle = (low + high) / 2
            cdf = np.tensordot(self.shares, scipy.special.ndtr((middle - centres) / sds), 1)
            low, high = np.where(cdf < wanted, [middle, high], [low, middle])
        own = target.elementwise[target.elementwise >= 0]
        # A transform may be decreasing, so the side is found from the values.
        ends = np.sort(target.scalars(low)[:, own].reshape(2, len(probabilities), len(own)), 0)
        result[:, own] = np.where(probabilities[:, None] < 0.5, *ends)
        return result
