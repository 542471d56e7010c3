"""The box that `grid` integrates over: given for some scalars, and found for the rest."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from bayesbench.core.errors import BayesBenchError, NotApplicable
from bayesbench.integrate.modes import Mode
from bayesbench.integrate.quadrature.product_rule import reordered
from bayesbench.model.supports import Support, supports
from bayesbench.model.target import Target
from bayesbench.numerics import Array, sobol
from bayesbench.numerics.elliptical import Frame

# The fall of the log density, from its peak, that every found side must reach.
LEAST_DROP = 9.0
# In modal sds. The small ones are for a wall, beside which the curvature says nothing.
RADII = np.concatenate([np.geomspace(1e-4, 2, 20, endpoint=False), np.geomspace(2, 2e3, 70)])
FACE_POINTS, WIDENING, MOST_WIDENINGS = 128, 1.12, 40
# A node on a bound of the support has no coordinate, so it moves in by this share of the box.
INSET = 1e-11


@dataclass(frozen=True)
class Side:
    """The given ends of one coordinate's scalar, on its own scale."""

    low: float
    high: float
    support: Support

    def coordinate(self, values: Array) -> tuple[Array, Array]:
        inset = max(INSET * (self.high - self.low), np.spacing(max(abs(self.low), abs(self.high))))
        return self.support.coordinate(np.clip(values, self.low + inset, self.high - inset))

    def log_slopes(self, values: Array) -> Array:
        return self.coordinate(values)[1]


@dataclass(frozen=True)
class GridBox:
    """`ends` has a row for each axis. The first axes are the `given` scalars, on their own scale.

    The others are in sds about the mode, each conditional on the axes before it. `frame` has the
    target's coordinates in the `order` of the axes.
    """

    frame: Frame
    order: Array
    given: list[Side]
    ends: Array

    @property
    def log_volume(self) -> float:
        return float(np.log(np.diag(self.frame.scale)[len(self.given) :]).sum())

    def place(self, values: Array) -> Array:
        count, standard = len(self.given), values.copy()
        for index, side in enumerate(self.given):
            standard[:, index] = side.coordinate(values[:, index])[0]
        own = standard[:, :count].copy()
        inverse = self.frame.inverse[:count, :count]
        standard[:, :count] = (own - self.frame.centre[:count]) @ inverse.T
        points = self.frame.place(standard)
        points[:, :count] = own
        return points[:, np.argsort(self.order)]

    def locate(self, target: Target, mode: Mode) -> tuple[Array, Array]:
        """A mode's place on each axis, and its sd along each with the others held still."""
        count = len(self.given)
        frame = reordered(mode.frame, self.order)
        centre = self.frame.standardise(frame.centre)
        steps = self.frame.scale.copy()
        steps[:, :count] = steps[:, :count] @ self.frame.inverse[:count, :count]
        if count:
            columns = target.elementwise[self.order[:count]]
            centre[:count] = target.scalars(mode.frame.centre[None])[0, columns]
        for index, side in enumerate(self.given):
            steps[:, index] *= np.exp(side.support.coordinate(centre[index])[1])
        return centre, 1 / np.linalg.norm(frame.inverse @ steps, axis=0)


def read_sides(target: Target, box: Mapping[str, tuple[float, float]]) -> dict[int, Side]:
    """By coordinate. A label's own entry overrides that of its variable."""
    found = supports(target) if box else []
    sides = {}
    for name in sorted(box, key=lambda name: name not in target.layout.shapes):
        for column in target.layout.columns(name).ravel():
            if column not in target.elementwise:
                raise NotApplicable(
                    f"The box cannot bound {name!r}, which is not a free variable with fixed "
                    "bounds of its own. Leave it out, and its side is found from the posterior."
                )
            index = int(np.argmax(target.elementwise == column))
            least, most = sorted((found[index].start, found[index].end))
            low, high = max(box[name][0], least), min(box[name][1], most)
            if not low < high:
                raise BayesBenchError(
                    f"The box for {name!r} is {box[name]}. It should be (low, high), and "
                    f"overlap the support, which is ({least:g}, {most:g})."
                )
            sides[index] = Side(low, high, found[index])
    return sides


def find_box(target: Target, modes: list[Mode], sides: dict[int, Side], nodes: int) -> GridBox:
    """A box around `modes`, wider for more `nodes`, so that its error falls with the rule's."""
    order = np.array([*sides, *(index for index in range(target.dim) if index not in sides)])
    given = list(sides.values())
    ends = np.array([[side.low, side.high] for side in given] + [[0, 0]] * len(order[len(given) :]))
    box = GridBox(reordered(modes[0].frame, order), order, given, ends.astype(float))
    if len(given) == target.dim:
        return box

    def matters(points: Array, radii: Array) -> Array:
        drops = modes[0].log_density - target.log_density(box.place(points.reshape(-1, target.dim)))
        # A long tail is followed past the least drop only as far as the nodes can spare.
        wanted = np.where(np.abs(radii) < 0.3 * nodes, 2.6 * np.sqrt(nodes), 0)
        return drops.reshape(points.shape[:-1]) < np.maximum(LEAST_DROP, wanted)

    centres = np.array([box.locate(target, mode)[0] for mode in modes])
    found = np.arange(len(given), target.dim)
    ends = box.ends.copy()
    ends[found] = _along_rays(matters, centres, found)
    return replace(box, ends=_widened(matters, ends, found, target.context.stream(3)))


def _along_rays(matters: Callable[..., Array], centres: Array, found: Array) -> Array:
    """For each found axis, the ends by which every ray from a mode has ceased to matter."""
    signs = np.array([-1, 1])
    steps = np.eye(centres.shape[1])[found, None, None] * (signs[:, None] * RADII)[..., None]
    inside = matters(centres[:, None, None, None] + steps, RADII)
    # The first radius that does not matter: much farther out, a density may be rounding error.
    beyond = np.cumprod(inside, axis=-1).sum(axis=-1)
    reached = centres[:, found, None] + signs * RADII[np.minimum(beyond, len(RADII) - 1)]
    return signs * (signs * reached).max(axis=0)


def _widened(matters: Callable[..., Array], ends: Array, found: Array, seed: int) -> Array:
    """Moves each face out until no point on it matters, which follows a curved ridge."""
    cube = sobol.uniform(FACE_POINTS if len(ends) > 1 else 1, len(ends), seed)
    for _ in range(MOST_WIDENINGS):
        faces = np.tile(ends[:, 0] + cube * (ends[:, 1] - ends[:, 0]), (len(found), 2, 1, 1))
        faces[np.arange(len(found)), :, :, found] = ends[found, :, None]
        moving = matters(faces, ends[found, :, None]).any(axis=-1)
        if not moving.any():
            break
        ends[found] *= np.where(moving, WIDENING, 1)
    return ends
