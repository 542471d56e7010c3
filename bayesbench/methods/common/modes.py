"""Finds a target's modes from a fixed spread of starts."""

import math
from dataclasses import dataclass

import numpy as np

from bayesbench.errors import ModelError, NotApplicable
from bayesbench.methods.common.propriety import require_proper
from bayesbench.numerics import Array, newton
from bayesbench.numerics.elliptical import Frame, squared_norm
from bayesbench.target import Target

DEFAULT_STARTS = 8
# Climbs that end within this many sds of each other have found the same mode.
SAME_MODE = 0.5


@dataclass(frozen=True)
class Mode:
    """A summit with its modal dispersion. `flaw` says why a Gaussian does not belong there."""

    frame: Frame
    log_density: float
    flaw: str = ""

    @property
    def log_mass(self) -> float:
        """Laplace's integral: g(m) (2 pi)^(d/2) |V|^(1/2)."""
        dim = len(self.frame.centre)
        return self.log_density + dim / 2 * math.log(2 * math.pi) + self.frame.log_volume

    def squared_distance(self, points: Array) -> Array:
        return squared_norm(self.frame.standardise(points))


def find_modes(target: Target, starts: int = DEFAULT_STARTS) -> list[Mode]:
    """Distinct summits, flawless ones first and then the heaviest.

    Raises ModelError if the posterior is improper or unidentified.
    """
    candidates = _finite_starts(target, starts)
    modes = _summits(target, newton.ascend(target, candidates[:1]), [])
    if len(candidates) > 1:
        known = [mode for mode in modes if not mode.flaw]

        def nearly_there(points: Array, values: Array) -> Array:
            """Whether a climb is on the Gaussian slope of the mode that is already known."""
            distance = known[0].squared_distance(points)
            drop = known[0].log_density - values
            return (distance < 4 + target.dim) & (np.abs(drop - distance / 2) < 0.1 + distance / 8)

        others = newton.ascend(target, candidates[1:], 100, nearly_there if known else None)
        modes = _summits(target, others, modes)
    if not modes:
        raise NotApplicable("The density has no finite derivatives at any start.")
    modes.sort(key=lambda mode: (bool(mode.flaw), -mode.log_mass))
    require_proper(target, modes[0].frame, modes[0].log_density, singular=bool(modes[0].flaw))
    return modes


def require_smooth(modes: list[Mode]) -> Mode:
    """The main mode, for a method that needs a Gaussian there."""
    if modes[0].flaw:
        raise NotApplicable(f"{modes[0].flaw} Try `importance` or `nested`.")
    return modes[0]


def _finite_starts(target: Target, count: int) -> Array:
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


def _summits(target: Target, ascent: newton.Ascent, known: list[Mode]) -> list[Mode]:
    modes = list(known)
    for row in np.lexsort((-ascent.values, ~ascent.stationary)):
        point = ascent.points[row]
        if ascent.abandoned[row] or not np.isfinite(ascent.values[row]):
            continue
        if not any(mode.squared_distance(point) < SAME_MODE**2 for mode in modes if not mode.flaw):
            modes.append(_mode(target, ascent, row))
    return modes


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
