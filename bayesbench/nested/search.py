"""Finds the modes of the outer variables, and prepares their marginal for a rule."""

from dataclasses import replace
from functools import partial

import numpy as np

from bayesbench.core.density import Density
from bayesbench.core.errors import NotApplicable
from bayesbench.integrate.modes import Mode, ModeSearch, find_modes, finite_starts, with_modes
from bayesbench.nested import warp
from bayesbench.nested.inner import AXIS_RADIUS
from bayesbench.nested.marginal import Exact, Marginal
from bayesbench.numerics import Array, newton
from bayesbench.numerics.elliptical import Frame
from bayesbench.verdict.modes import other_modes
from bayesbench.verdict.trust import fails

QUASI_NEWTON_STEPS, NEWTON_STEPS = 60, 12
# BFGS hands over to Newton's method once a step promises less than this.
SMALL_GAIN = 0.01
# The step that shows its first curvatures, and the shares of a step that it tries.
PROBE, SHORTER_STEPS = 0.2, 3.0 ** -np.arange(8)
# The step of its differences, and the squared distance from the latent mode that those need.
STEP, FOR_DIFFERENCES = 3e-4, 1e-10
# After so many evaluations, a climb that does not come to rest ends the search.
PATIENCE = 30_000
# Shares of the way from a start to a mode, at which the path between them is looked at.
PATH = np.array([0, 0.3, 0.6, 0.85])
# In sds. A straight line predicts the conditional mode well only this near.
LINEAR_RANGE = 3.0
# This far below the highest log density, a rough value serves.
NO_MASS = 16.0
NO_LATENT_MODE = "The search for the mode of the latent variables failed."

# The end of a climb, and the integral that starts its inner searches from there.
type Top = tuple[newton.Ascent, Exact]


def _predicted(frame: Frame, coefficients: Array, points: Array) -> Array:
    """Conditional modes as a straight-line function of the outer point, in the frame's sds."""
    scores = np.clip(frame.standardise(points), -LINEAR_RANGE, LINEAR_RANGE)
    return coefficients[0] + scores @ coefficients[1:]


def _strides(marginal: Marginal) -> Array:
    return np.where(marginal.transformed, 3, np.inf)


def _newton(marginal: Marginal, start: Array) -> newton.Ascent:
    """It stops within a tenth of an sd."""
    search = newton.Search(1e-2, (2.5, 1, 0.3), _strides(marginal), 1e-4)
    return newton.ascend(marginal, start[None], NEWTON_STEPS, search)


@np.errstate(all="ignore")
def climbed(exact: Exact, point: Array) -> Top:
    """BFGS and then Newton's method. Each inner search starts from the last latent mode.

    The outer sds differ by orders of magnitude, so BFGS starts from each coordinate's curvature.
    SciPy's takes up to three times the points, as its line search asks for gradients too.
    """
    axes, strides = np.eye(len(point)), _strides(Marginal(exact))
    known = int(exact.inner.split.quadratic)
    modes, slope, step = exact.modes(point[None], FOR_DIFFERENCES), 0 * point, 0 * point
    for number in range(QUASI_NEWTON_STEPS * modes.found[0]):
        exact, before = exact.starting_at(modes.centres), slope
        # The point itself comes again, with the determinant from after its last step.
        beside = exact.modes(point + STEP * np.vstack([0 * point, axes])[known:], FOR_DIFFERENCES)
        logs = np.r_[modes.log_integrals[:known], beside.log_integrals]
        slope = (logs[1:] - logs[0]) / STEP
        if not number:
            rises = exact.log_density(point + np.copysign(PROBE, slope) * axes) - logs[0]
            curvatures = np.nan_to_num(2 * np.abs(rises / PROBE - np.abs(slope)) / PROBE, posinf=0)
            inverse = np.diag(1 / (np.maximum(curvatures, np.abs(slope)) + 1e-9))
        elif (bend := step @ (change := before - slope)) > 0:
            inverse *= max(1, bend / (change @ inverse @ change))  # BFGS is slow to lengthen steps
            turn = axes - np.outer(step, change) / bend
            inverse = turn @ inverse @ turn.T + np.outer(step, step) / bend
        if not SMALL_GAIN < slope @ (step := inverse @ slope) < np.inf:
            break
        step /= max(1, np.abs(step / np.maximum(strides, np.abs(point) / 2)).max())
        for shorter in np.outer(SHORTER_STEPS, step):
            modes = exact.modes(point + shorter[None], FOR_DIFFERENCES)
            if modes.log_integrals[0] > logs[0]:
                point, step = point + shorter, shorter
                break
        else:
            break
    return _newton(Marginal(exact), point), exact


def first_search(laplace: Exact) -> tuple[ModeSearch, list[Top]]:
    """From the first start alone."""
    marginal = Marginal(laplace)
    if not marginal.dim:
        return ModeSearch([], 0), []
    marginal.context.announce("searching for modes")
    top = climbed(laplace, finite_starts(marginal, 1)[0])
    return ModeSearch(with_modes(marginal, top[0], []), 1), [top]


def whole_search(laplace: Exact, first: list[Top]) -> tuple[ModeSearch, Top]:
    """A start from which a straight path to a known mode is uphill all the way has reached it."""
    marginal, tops, first = Marginal(laplace), [*map(_floored, first)], [*first]
    patience = marginal.context.evaluations + PATIENCE

    def climb(_: Density, starts: Array) -> newton.Ascent:
        ends, starts, tried = [top for top, _ in first], starts[len(first) :], 0
        first.clear()
        while len(starts):
            if tried == len(tops):
                tops.append(_floored(climbed(laplace, starts[0])))
                ends, starts = [*ends, tops[-1][0]], starts[1:]
                if not ends[-1].stationary[0] and marginal.context.evaluations > patience:
                    raise NotApplicable("Laplace's marginal has peaks that are not smooth.")
            (top, near), tried = tops[tried], tried + 1
            reached = _uphill(near, starts, top)
            ends += [replace(top, merged=np.ones(1, bool))] * int(reached.sum())
            starts = starts[~reached]
        parts = zip(*(vars(end).values() for end in ends), strict=True)
        return newton.Ascent(*map(np.concatenate, parts))

    search = find_modes(Marginal(tops[0][1]), climb=climb)
    return search, min(tops, key=lambda top: abs(top[0].values[0] - search.modes[0].log_density))


def _floored(top: Top) -> Top:
    return top[0], replace(top[1], floor=top[0].values[0] - NO_MASS)


def _uphill(near: Exact, starts: Array, top: newton.Ascent) -> Array:
    if not len(starts) or not top.stationary[0]:
        return np.zeros(len(starts), bool)
    points = starts + PATH[:, None, None] * (top.points - starts)
    heights = near.log_density(np.vstack(points)).reshape(len(PATH), -1)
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
    home = replace(exact, floor=-np.inf).modes(axis_points(search)[:1])
    if not home.found[0]:
        raise NotApplicable(NO_LATENT_MODE)
    return replace(exact.starting_at(home.centres), floor=home.log_integrals[0] - NO_MASS)


def recentred(marginal: Marginal, search: ModeSearch) -> ModeSearch:
    """The search was of Laplace's marginal. A better inner integral moves the mode."""
    main, *others = search.modes
    moved = with_modes(marginal, _newton(marginal, main.frame.centre), [])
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
        exact = replace(exact, guess=partial(_predicted, frame, slopes))
    return replace(exact, eager=True), search


def _in_scores(stretch: warp.Warp, mode: Mode) -> Mode:
    scores = stretch.scores(mode.frame.centre[None])
    [logs] = stretch.log_slopes(scores)
    frame = Frame(scores[0], mode.frame.scale * np.exp(-logs)[:, None])
    return replace(mode, frame=frame, log_density=mode.log_density + logs.sum())
