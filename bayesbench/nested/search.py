"""Finds the modes of the outer variables, and prepares their marginal for a rule."""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from bayesbench.core.density import Density
from bayesbench.core.errors import NotApplicable
from bayesbench.integrate.modes import Mode, ModeSearch, find_modes, finite_starts, with_modes
from bayesbench.nested import warp
from bayesbench.nested.inner import AXIS_RADIUS, DEAR
from bayesbench.nested.marginal import Exact, Marginal
from bayesbench.numerics import Array, newton
from bayesbench.numerics.elliptical import Frame
from bayesbench.verdict.modes import other_modes
from bayesbench.verdict.trust import fails

QUASI_NEWTON_STEPS, NEWTON_STEPS = 60, 12
# BFGS hands over to Newton's method once a step gains less than this.
SMALL_GAIN = 0.01
# The step of its differences, and the squared distance from the latent mode that those need.
STEP, FOR_DIFFERENCES = 3e-4, 1e-10
# Newton steps that bring a start onto its own ridge, and the work that all the starts may take.
FIRST_STEPS, FIRST_WORK, LEAST_WORK = 4, 2e7, 1e4
# After so many evaluations, a climb that does not come to rest ends the search.
PATIENCE = 30_000
# Shares of the way from a mode to a start, at which the path between them is looked at.
PATH = np.array([1, 0.7, 0.4, 0.15])
# In sds. A straight line predicts the conditional mode well only this near.
LINEAR_RANGE = 3.0
# This far below the highest log density, a rough value serves.
NO_MASS = 16.0
NO_LATENT_MODE = "The search for the mode of the latent variables failed."

# The end of a climb, and the integral that starts its inner searches from there.
type Top = tuple[newton.Ascent, Exact]


@dataclass(frozen=True)
class LinearGuess:
    """Conditional modes as a straight-line function of the outer point, in the frame's sds."""

    frame: Frame
    coefficients: Array

    def __call__(self, points: Array) -> Array:
        scores = np.clip(self.frame.standardise(points), -LINEAR_RANGE, LINEAR_RANGE)
        return self.coefficients[0] + scores @ self.coefficients[1:]


def _newton(marginal: Marginal, starts: Array, steps: int) -> newton.Ascent:
    """It stops within a tenth of an sd."""
    strides = np.where(marginal.transformed, 3, np.inf)
    return newton.ascend(marginal, starts, steps, newton.Search(1e-2, (2.5, 1, 0.3), strides, 1e-4))


def climbed(exact: Exact, start: Array) -> Top:
    """BFGS and then Newton's method. Each inner search starts from the highest mode so far."""
    highest, last, quadratic = -np.inf, -np.inf, exact.inner.split.quadratic

    def cost(point: Array) -> tuple[float, Array]:
        nonlocal exact, highest, start
        modes = exact.modes(point[None], FOR_DIFFERENCES)
        near, logs = exact.starting_at(modes.centres), modes.log_integrals
        if modes.found[0]:
            # The point itself comes again, with the determinant from after its last step.
            steps = STEP * np.eye(len(point) + 1, len(point), -1)[int(quadratic) :]
            logs = np.r_[logs, near.modes(point + steps, FOR_DIFFERENCES).log_integrals]
        if not np.isfinite(logs).all():
            # A finite cost lets the line search step back.
            return 1e3 - max(highest, -1e300), np.zeros(len(point))
        value, *beside = logs[-len(point) - 1 :]
        if value > highest:
            exact, highest, start = near, value, point.copy()
        return -value, (value - np.array(beside)) / STEP

    def stop_when_slow(_: Array) -> None:
        nonlocal last
        if highest < last + SMALL_GAIN:
            raise StopIteration
        last = highest

    options = {"maxiter": QUASI_NEWTON_STEPS}
    with np.errstate(all="ignore"):
        scipy.optimize.minimize(
            cost, start, jac=True, method="L-BFGS-B", callback=stop_when_slow, options=options
        )
    return _newton(Marginal(exact), start[None], NEWTON_STEPS), exact


def first_search(laplace: Exact) -> tuple[ModeSearch, list[Top]]:
    """From the first start alone."""
    marginal = Marginal(laplace)
    if not marginal.dim:
        return ModeSearch([], 0), []
    marginal.context.announce("searching for modes")
    top = climbed(laplace, finite_starts(marginal, 1)[0])
    return ModeSearch(with_modes(marginal, top[0], []), 1), [top]


def whole_search(laplace: Exact, first: list[Top]) -> tuple[ModeSearch, Exact]:
    """A start from which a straight path to a known mode is uphill all the way has reached it.

    From far below, such a path may pass beside another mode. So starts first climb a little.
    """
    marginal, inner, tops, first = Marginal(laplace), laplace.inner, [*first], [*first]
    points = FIRST_STEPS * ((marginal.dim + 1) ** 2 + 3) * inner.evaluations()
    worthwhile = marginal.dim > 1 and (inner.work < DEAR or marginal.rugged)
    count = int(FIRST_WORK / points / (inner.work + LEAST_WORK)) * worthwhile
    patience = marginal.context.evaluations + PATIENCE

    def climb(_: Density, starts: Array) -> newton.Ascent:
        ends, starts, tried = [top for top, _ in first], starts[len(first) :].copy(), 0
        first.clear()
        if count:
            starts[:count] = _newton(marginal, starts[:count], FIRST_STEPS).points
        while len(starts):
            if tried == len(tops):
                tops.append(climbed(laplace, starts[0]))
                ends, starts = [*ends, tops[-1][0]], starts[1:]
                if not ends[-1].stationary[0] and marginal.context.evaluations > patience:
                    raise NotApplicable("Laplace's marginal has peaks that are not smooth.")
            (top, near), tried = tops[tried], tried + 1
            reached = _uphill(near, starts, top)
            ends += [replace(top, merged=np.ones(1, bool))] * int(reached.sum())
            starts = starts[~reached]
        parts = zip(*(vars(end).values() for end in ends), strict=True)
        return newton.Ascent(*map(np.concatenate, parts))

    search = find_modes(marginal, climb=climb)
    return search, min(tops, key=lambda top: abs(top[0].values[0] - search.modes[0].log_density))[1]


def _uphill(near: Exact, starts: Array, top: newton.Ascent) -> Array:
    if not len(starts) or not top.stationary[0]:
        return np.zeros(len(starts), bool)
    points = top.points + PATH[:, None, None] * (starts - top.points)
    heights = replace(near, floor=top.values[0] - NO_MASS).log_density(np.vstack(points))
    heights = heights.reshape(len(PATH), -1)
    rising = (heights[1:] >= heights[:-1] - SMALL_GAIN).all(axis=0)
    return rising & (heights[-1] < top.values + SMALL_GAIN)


def axis_points(search: ModeSearch, radius: float = AXIS_RADIUS) -> Array:
    """The main mode, and a point on each side of it along each axis."""
    if not search.modes:
        return np.empty((1, 0))
    frame = search.modes[0].frame
    axes = radius * np.eye(len(frame.centre))
    return frame.place(np.concatenate([axes[:1] * 0, axes, -axes]))


def near_the_mode(exact: Exact, search: ModeSearch) -> Exact:
    home = exact.modes(axis_points(search)[:1])
    if not home.found[0]:
        raise NotApplicable(NO_LATENT_MODE)
    return replace(exact.starting_at(home.centres), floor=home.log_integrals[0] - NO_MASS)


def recentred(marginal: Marginal, search: ModeSearch) -> ModeSearch:
    """The search was of Laplace's marginal. A better inner integral moves the mode."""
    main, *others = search.modes
    moved = with_modes(marginal, _newton(marginal, main.frame.centre[None], NEWTON_STEPS), [])
    if not moved or moved[0].defect:
        return search
    # The other modes keep their masses relative to this one.
    rise = moved[0].log_density - main.log_density
    others = [replace(mode, log_density=mode.log_density + rise) for mode in others]
    return replace(search, modes=[replace(moved[0], hits=main.hits), *others])


def has_one_mode(search: ModeSearch) -> bool:
    """One that is smooth, and no other that matters."""
    modes = search.modes
    return bool(modes) and not modes[0].defect and not fails(other_modes(modes[0], search.others))


def prepared(exact: Exact, search: ModeSearch) -> tuple[Exact, ModeSearch]:
    """In normal scores if there is one mode, and with a prediction of each latent mode."""
    if has_one_mode(search):
        main = search.modes[0]
        [top] = exact.log_density(main.frame.centre[None])
        stretch = warp.fitted(exact.log_density, main.frame, top)
        exact, centre = replace(exact, warp=stretch), np.zeros(len(main.frame.centre))
        frame = Frame(centre, main.frame.scale / main.frame.sd[:, None])
        main = replace(main, frame=frame, log_density=exact.log_density(centre[None])[0])
        if not np.isfinite(main.log_density):
            raise NotApplicable(NO_LATENT_MODE)
        search = replace(search, modes=[main, *(_in_scores(stretch, m) for m in search.others)])
    if search.modes and not exact.inner.split.quadratic:
        frame, points = search.modes[0].frame, axis_points(search)
        modes = exact.modes(points)
        design = np.column_stack([np.ones(len(points)), frame.standardise(points)])[modes.found]
        slopes = np.linalg.pinv(design) @ modes.centres[modes.found]
        exact = replace(exact, guess=LinearGuess(frame, slopes))
    return replace(exact, eager=True), search


def _in_scores(stretch: warp.Warp, mode: Mode) -> Mode:
    scores = stretch.scores(mode.frame.centre[None])
    [logs] = stretch.log_slopes(scores)
    frame = Frame(scores[0], mode.frame.scale * np.exp(-logs)[:, None])
    return replace(mode, frame=frame, log_density=mode.log_density + logs.sum())
