"""Finds a target's modes from a fixed spread of starts."""

import math
from dataclasses import dataclass, replace

import numpy as np

from bayesbench.core.errors import ModelError, NotApplicable
from bayesbench.model.target import Target
from bayesbench.numerics import Array, newton
from bayesbench.numerics.elliptical import Frame, squared_norm
from bayesbench.search.propriety import require_proper

# Starts of the first search, by the cost of an evaluation. A second summit calls for more.
CHEAP, COSTLY = 2_000, 100_000
# Climbs that end within this many sds of each other have found the same mode.
SAME_MODE = 0.5


@dataclass(frozen=True)
class Mode:
    """A summit with its modal dispersion. `flaw` says why a Gaussian does not belong there."""

    frame: Frame
    log_density: float
    flaw: str = ""
    hits: int = 1

    @property
    def log_mass(self) -> float:
        """Laplace's integral: g(m) (2 pi)^(d/2) |V|^(1/2)."""
        dim = len(self.frame.centre)
        return self.log_density + dim / 2 * math.log(2 * math.pi) + self.frame.log_volume

    def squared_distance(self, points: Array) -> Array:
        return squared_norm(self.frame.standardise(points))


def find_modes(target: Target, starts: int | None = None) -> list[Mode]:
    """Distinct summits, flawless ones first and then the heaviest.

    Raises ModelError if the posterior is improper or unidentified.
    """
    rough = target.search.arrived > newton.NEAR  # its derivatives are dear, as well as rough
    costly = target.cost >= COSTLY
    most = 16 if costly or rough else len(target.starts)
    few = 3 if costly else 4 if rough else 8 if target.cost * target.dim > CHEAP else 16
    first = starts or (most if target.rugged and not (costly or rough) else few)
    candidates = finite_starts(target, first)
    iterations = 40 if rough else 200
    if costly and starts is None:
        modes = _climb(target, candidates[:1], [], iterations)
        modes = _climb(target, _beyond_valleys(target, candidates[1:], modes), modes, iterations)
    else:
        modes = _climb(target, candidates, [], iterations)
    if starts is None and first < most and sum(not mode.flaw for mode in modes) > 1:
        more = finite_starts(target, most)[len(candidates) :]
        modes = _climb(target, more, modes, 40 if rough else 100)
    if not modes:
        raise NotApplicable("The density has no finite derivatives at any start.")
    if not all(mode.flaw for mode in modes):
        modes = [mode for mode in modes if not mode.flaw or not _is_noise(target, mode)]
    modes.sort(key=lambda mode: (bool(mode.flaw), -mode.log_mass))
    if not target.surely_proper:
        require_proper(target, modes, candidates)
    return modes


def require_smooth(modes: list[Mode]) -> Mode:
    """The main mode, for a method that needs a Gaussian there."""
    if modes[0].flaw:
        raise NotApplicable(f"{modes[0].flaw} Try `importance` or `nested`.")
    return modes[0]


def finite_starts(target: Target, count: int) -> Array:
    starts = target.starts
    finite = np.isfinite(target.log_density(starts[:count]))
    if finite.all():
        return starts[:count]
    for spread in (1, 4, 30, 1e3, 1e6, 0.1):
        wider = starts[0] + spread * (starts - starts[0])
        found = wider[np.isfinite(target.log_density(wider))]
        if len(found):
            return found[:count]
    raise ModelError(
        f"The density of {target.culprit(starts[0])} is zero or undefined at every start tried. "
        "Check that the data lie in its support, or give the free variables an initval."
    )


def _beyond_valleys(target: Target, starts: Array, modes: list[Mode]) -> Array:
    """The starts from which a straight line to the known mode is not uphill all the way."""
    if not modes or modes[0].flaw:
        return starts
    centre = modes[0].frame.centre
    points = centre + np.array([1, 0.7, 0.4, 0.15])[:, None, None] * (starts - centre)
    heights = target.log_density(points.reshape(-1, target.dim)).reshape(4, -1)
    uphill = (heights[1:] > heights[:-1]).all(axis=0) & (heights[-1] < modes[0].log_density)
    return starts[~uphill]


def _climb(target: Target, starts: Array, known: list[Mode], iterations: int) -> list[Mode]:
    """`known`, with the summits that these starts add to it."""
    modes = list(known)
    ascent = newton.ascend(target, starts, iterations, target.search, merge=True)
    for row in np.lexsort((-ascent.values, ~ascent.stationary, ascent.merged)):
        if not np.isfinite(ascent.values[row]):
            continue
        point = ascent.points[row]
        distances = [np.inf if mode.flaw else mode.squared_distance(point) for mode in modes]
        if (ascent.merged[row] and modes) or min(distances, default=np.inf) < SAME_MODE**2:
            nearest = int(np.argmin(distances))
            modes[nearest] = replace(modes[nearest], hits=modes[nearest].hits + 1)
        else:
            modes.append(_mode(target, ascent, row))
    return modes


def _is_noise(target: Target, mode: Mode) -> bool:
    """Whether a summit is rounding error, as where log-gamma terms of 1e25 should cancel."""
    centre = mode.frame.centre
    steps = np.diag(1e-9 * np.abs(centre))[np.argsort(-np.abs(centre))[:8]]
    points = centre + np.arange(-1, 3)[:, None, None] * steps
    heights = target.log_density(points.reshape(-1, target.dim)).reshape(4, -1)
    with np.errstate(invalid="ignore"):
        second, third = np.diff(heights, 2, axis=0)[0], np.diff(heights, 3, axis=0)[0]
        return bool((np.isfinite(third) & (np.abs(third) > 0.1 + 0.01 * np.abs(second))).any())


def _mode(target: Target, ascent: newton.Ascent, row: int) -> Mode:
    units, eigenvalues, vectors = newton.curvature(ascent.hessians[row])
    flaw = ""
    if not ascent.stationary[row]:
        flaw = "The density has no smooth peak: it rises to a wall, to a kink or without end."
    elif eigenvalues[0] < 10 * newton.SINGULAR:
        name = target.coordinates.name_at(int(np.argmax(np.abs(vectors[:, 0]))))
        flaw = f"The density has no curvature along {name!r} at its peak."
    sizes = np.abs(eigenvalues)
    root = vectors / np.sqrt(np.where(sizes < 10 * newton.SINGULAR, 1, sizes))
    # QR gives the Cholesky factor of root root' without squaring its condition number.
    lower = np.linalg.qr(root.T, mode="r").T
    scale = lower * np.sign(np.diag(lower)) / units[:, None]
    return Mode(Frame(ascent.points[row], scale), float(ascent.values[row]), flaw)
