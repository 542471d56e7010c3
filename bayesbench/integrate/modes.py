"""Finds a density's modes from a seeded spread of starts, as many whatever they cost."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bayesbench.core.density import Density
from bayesbench.core.errors import ModelError, NotApplicable
from bayesbench.core.limits import require_dense
from bayesbench.integrate.propriety import require_proper
from bayesbench.numerics import Array, newton, product
from bayesbench.numerics.elliptical import Frame, squared_norm

# Starts of the first search. A rugged model or a second mode calls for all that there are.
USUAL_STARTS = 16
# Climbs that end within this many sds of each other have found the same mode.
SAME_MODE = 0.5

type Climb = Callable[[Density, Array], newton.Ascent]


@dataclass(frozen=True)
class Mode:
    """A mode with its modal dispersion. `defect` says why a Gaussian does not belong there."""

    frame: Frame
    log_density: float
    defect: str = ""
    hits: int = 1

    @property
    def log_mass(self) -> float:
        """Laplace's integral: g(m) (2 pi)^(d/2) |V|^(1/2)."""
        dim = len(self.frame.centre)
        return self.log_density + dim / 2 * math.log(2 * math.pi) + self.frame.log_volume

    def squared_distance(self, points: Array) -> Array:
        return squared_norm(self.frame.standardise(points))


@dataclass(frozen=True)
class ModeSearch:
    """Distinct modes, regular ones first and then the heaviest, and the starts behind them."""

    modes: list[Mode]
    starts: int

    @property
    def others(self) -> list[Mode]:
        return self.modes[1:]

    def smooth_mode(self) -> Mode:
        """The main mode, for a method that needs a Gaussian there."""
        if self.modes[0].defect:
            raise NotApplicable(f"{self.modes[0].defect} Try `importance` or `nested`.")
        return self.modes[0]


def by_newton(density: Density, starts: Array) -> newton.Ascent:
    return newton.ascend(density, starts, merge=True)


def find_modes(density: Density, starts: int | None = None, climb: Climb = by_newton) -> ModeSearch:
    """Raises ModelError if the posterior is improper or unidentified."""
    require_dense(density.dim)
    density.context.announce("searching for modes")
    most = len(density.starts)
    count = starts or (most if density.rugged else USUAL_STARTS)
    candidates = finite_starts(density, count)
    modes = with_modes(density, climb(density, candidates), [])
    if starts is None and count < most and sum(not mode.defect for mode in modes) > 1:
        count = most
        if len(more := finite_starts(density, most)[len(candidates) :]):
            modes = with_modes(density, climb(density, more), modes)
    if not modes:
        raise NotApplicable("The density has no finite derivatives at any start.")
    if not all(mode.defect for mode in modes):
        modes = [mode for mode in modes if not mode.defect or not _is_noise(density, mode)]
    modes.sort(key=lambda mode: (bool(mode.defect), -mode.log_mass))
    if not density.surely_proper:
        top = max(mode.log_density for mode in modes)
        tied = np.array([mode.frame.centre for mode in modes if mode.log_density > top - 1e-7])
        require_proper(density, modes[0].frame, not modes[0].defect, tied, candidates)
    return ModeSearch(modes, count)


def finite_starts(density: Density, count: int) -> Array:
    starts = density.starts
    finite = np.isfinite(density.log_density(starts[:count]))
    if finite.all():
        return starts[:count]
    for spread in (1, 4, 30, 1e3, 1e6, 0.1):
        wider, found = starts[0] + spread * (starts - starts[0]), starts[:0]
        # No more than are needed, since a point of a marginal may take seconds.
        for rows in product.batches(len(wider), count):
            if len(found) < count:
                finite = np.isfinite(density.log_density(wider[rows]))
                found = np.vstack([found, wider[rows][finite]])
        if len(found):
            return found[:count]
    raise ModelError(
        f"The density of {density.culprit(starts[0])} is zero or undefined at every start tried. "
        "Check that the data lie in its support, or give the free variables an initval."
    )


def with_modes(density: Density, ascent: newton.Ascent, known: list[Mode]) -> list[Mode]:
    """`known`, with the modes that these climbs add to it."""
    modes = list(known)
    order = np.lexsort((-ascent.values, ~ascent.stationary, ascent.merged))
    order = order[np.isfinite(ascent.values[order])]
    # From each mode to the end of each climb.
    distances = [_distances(mode, ascent.points) for mode in modes]
    hits = [mode.hits for mode in modes]
    for row in order.tolist():
        gaps = [to_ends[row] for to_ends in distances]
        if gaps and (ascent.merged[row] or min(gaps) < SAME_MODE**2):
            hits[gaps.index(min(gaps))] += 1
        else:
            modes.append(_mode(density, ascent, row))
            distances.append(_distances(modes[-1], ascent.points))
            hits.append(1)
    return [replace(mode, hits=count) for mode, count in zip(modes, hits, strict=True)]


def _distances(mode: Mode, points: Array) -> list[float]:
    with np.errstate(all="ignore"):
        return [math.inf] * len(points) if mode.defect else mode.squared_distance(points).tolist()


def _is_noise(density: Density, mode: Mode) -> bool:
    """Whether a mode is rounding error, as where log-gamma terms of 1e25 should cancel."""
    centre = mode.frame.centre
    steps = np.diag(1e-9 * np.abs(centre))[np.argsort(-np.abs(centre))[:8]]
    points = centre + np.arange(-1, 3)[:, None, None] * steps
    heights = density.log_density(points.reshape(-1, density.dim)).reshape(4, -1)
    with np.errstate(invalid="ignore"):
        second, third = np.diff(heights, 2, axis=0)[0], np.diff(heights, 3, axis=0)[0]
        return bool((np.isfinite(third) & (np.abs(third) > 0.1 + 0.01 * np.abs(second))).any())


def _mode(density: Density, ascent: newton.Ascent, row: int) -> Mode:
    units, eigenvalues, vectors = newton.curvature(ascent.hessians[row])
    defect = ""
    if not ascent.stationary[row]:
        defect = "The density has no smooth peak: it rises to a wall, to a kink or without end."
    elif eigenvalues[0] < 10 * newton.SINGULAR:
        name = density.coordinates.name_at(int(np.argmax(np.abs(vectors[:, 0]))))
        defect = f"The density has no curvature along {name!r} at its peak."
    sizes = np.abs(eigenvalues)
    root = vectors / np.sqrt(np.where(sizes < 10 * newton.SINGULAR, 1, sizes))
    # QR gives the Cholesky factor of root root' without squaring its condition number.
    lower = np.linalg.qr(root.T, mode="r").T
    scale = lower * np.sign(np.diag(lower)) / units[:, None]
    return Mode(Frame(ascent.points[row], scale), float(ascent.values[row]), defect)
