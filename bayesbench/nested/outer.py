"""Prepares a marginal for its outer rule: its modes, its scale, its warm start and its scalars."""

from dataclasses import replace

import numpy as np

from bayesbench.core.errors import NotApplicable
from bayesbench.integrate.modes import Mode, ModeSearch
from bayesbench.nested import warp
from bayesbench.nested.marginal import Marginal
from bayesbench.nested.outer_search import NO_MASS, LinearGuess, find_outer_modes
from bayesbench.nested.split import NO_GROUP
from bayesbench.numerics import Array
from bayesbench.numerics.elliptical import Frame
from bayesbench.verdict.modes import other_modes
from bayesbench.verdict.trust import fails

# In sds. The warm start and the inner order are fitted this far from the mode along each axis.
PROBE_RADIUS = 2.0
# With more scalars than this, the outer rule watches those that respond most to its points.
MOST_WATCHED, RESPONSIVE = 8192, 1024


def prepared[M: Marginal](marginal: M) -> tuple[M, ModeSearch]:
    if not marginal.dim:
        return marginal, ModeSearch([], 0)
    marginal.context.announce("searching for modes")
    everything = marginal.layout.size <= MOST_WATCHED
    search = find_outer_modes(marginal if everything else marginal.watching(np.arange(1)))
    main = search.modes[0]
    marginal = _warm(marginal.at(floor=main.log_density - NO_MASS), search)
    if not everything:
        marginal = marginal.watching(_most_responsive(marginal, axis_probes(search)))
    if main.defect or fails(other_modes(main, search.others)):
        return marginal, search
    marginal = marginal.warped(warp.fitted(marginal.log_density, main.frame, main.log_density))
    centre = np.zeros(marginal.dim)
    frame = Frame(centre, main.frame.scale / main.frame.sd[:, None])
    main = replace(main, frame=frame, log_density=marginal.log_density(centre[None])[0])
    if not np.isfinite(main.log_density):
        raise NotApplicable("The search for the mode of the latent variables failed.")
    search = replace(search, modes=[main, *(_in_scores(marginal, mode) for mode in search.others)])
    return _warm(marginal, search), search


def axis_probes(search: ModeSearch) -> Array:
    """The main mode, and a point on each side of it along each axis."""
    if not search.modes:
        return np.empty((1, 0))
    frame = search.modes[0].frame
    axes = PROBE_RADIUS * np.eye(len(frame.centre))
    return frame.place(np.concatenate([axes[:1] * 0, axes, -axes]))


def _warm[M: Marginal](marginal: M, search: ModeSearch) -> M:
    if marginal.split.quadratic and marginal.warm_start:
        return marginal
    points = axis_probes(search)
    if marginal.warm_start is None:
        top = marginal.summits(points[:1])
        marginal = marginal.at(lambda _: top.centres)
    summits = marginal.summits(points)
    if not (found := np.isfinite(summits.heights)).any():
        return marginal
    frame = search.modes[0].frame
    return marginal.at(LinearGuess.through(frame, points[found], summits.centres[found]))


def _most_responsive(marginal: Marginal, points: Array) -> Array:
    """An error of the outer rule reaches those scalars first."""
    given = marginal.sample_at(points, np.ones(len(points)))
    assert given.variances is not None
    with np.errstate(all="ignore"):
        sds = np.sqrt(given.variances)
        response = (np.ptp(given.values, axis=0) + np.ptp(sds, axis=0)) / sds.mean(axis=0)
    response = np.where(marginal.covered, np.nan_to_num(response), -1)
    # The outer variables' own scalars may be many, and must leave room for the others.
    is_outer = marginal.split.scalar_groups == NO_GROUP
    order = np.argsort(-response, kind="stable")
    chosen = [order[is_outer[order] == kind][:RESPONSIVE] for kind in (True, False)]
    return np.sort(np.concatenate(chosen))


def _in_scores(marginal: Marginal, mode: Mode) -> Mode:
    assert marginal.warp is not None
    scores = marginal.warp.scores(mode.frame.centre[None])
    [logs] = marginal.warp.log_slopes(scores)
    frame = Frame(scores[0], mode.frame.scale * np.exp(-logs)[:, None])
    return replace(mode, frame=frame, log_density=mode.log_density + logs.sum())
