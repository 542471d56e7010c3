"""Looks for a light mode of a few entries that must move together, such as one subject's rates.

No scan along one coordinate passes through it, and dispersed chains leave it on their way in. So
the short variables are held at a draw, and the entries of the long ones climb from far apart. An
entry that ends where no draw has been is put into the main mode, with those that it pulls along.
"""

from dataclasses import dataclass

import numpy as np

from bayesbench.core.findings import Check, Finding
from bayesbench.integrate.chains.climbing import climb
from bayesbench.integrate.chains.dynamics import CHAINS, Dynamics
from bayesbench.integrate.chains.posterior import ChainDraws
from bayesbench.numerics import Array, weighted
from bayesbench.verdict.mass.beyond_chains import LONGEST_SCALE

# Starts are so many times as widely spread as all the entries of their variable.
DISPERSION = 3.0
LARGEST_CLUSTER, MOST_WEIGHED = 6, 8
# In the units of a climb: the step of a difference of gradients.
STEP = 1e-3
# At a peak, Newton's method promises less than this rise. Two peaks are so many sds apart.
AT_REST, APART = 0.5, 4.0
# The mass is weighed at one draw of the short variables, and its mean may be several times more.
MARGIN = 5.0


@dataclass(frozen=True)
class _Slice:
    """The density in the `free` coordinates, in `units` about `base`."""

    dynamics: Dynamics
    base: Array
    units: Array
    free: Array

    def place(self, standard: Array) -> Array:
        return self.base + standard * self.units

    def slopes(self, standard: Array) -> tuple[Array, Array]:
        heights, gradients = self.dynamics.slopes(self.place(standard))
        return heights, np.where(self.free, gradients * self.units, 0)

    def climbed(self, starts: Array) -> Array:
        return climb(self.slopes, starts, np.full(len(starts), np.inf))

    def peak(self, near: Array, cluster: Array) -> tuple[float, Array]:
        """Laplace's log mass over a cluster, and its precision. NaN unless there is a peak."""
        steps = np.vstack([0 * near, STEP * (np.arange(len(near)) == cluster[:, None])])
        heights, gradients = self.slopes(near + steps)
        slope = gradients[0, cluster]
        precision = np.nan_to_num(slope - gradients[1:, cluster]) / STEP
        sizes, vectors = np.linalg.eigh(precision := precision / 2 + precision.T / 2)
        rise = (np.square(slope @ vectors) / sizes).sum() / 2
        mass = heights[0] + rise - np.log(sizes).sum() / 2
        return (float(mass) if rise < AT_REST else np.nan), precision


@np.errstate(all="ignore")
def local_modes(draws: ChainDraws, rng: np.random.Generator) -> Finding:
    """The share of a coordinate's variance that the weightiest such mode would add."""
    layout, values = draws.dynamics.density.coordinates, draws.points.values
    mean, sd = weighted.moments([draws.points])
    starts, free = np.tile(values[-1], (CHAINS, 1)), np.zeros(len(mean), bool)
    for part in layout.slices.values():
        if (length := part.stop - part.start) > LONGEST_SCALE:
            spread = DISPERSION * np.sqrt(mean[part].var() + np.square(sd[part]).mean())
            starts[1:, part] = rng.normal(mean[part].mean(), spread, (CHAINS - 1, length))
            free[part] = True
    worst = Finding(Check.OTHER_MODE, 0.0)
    if not free.any():
        return worst
    given = _Slice(draws.dynamics, values[-1], draws.tuning.units, free)
    low, high = values.min(axis=0), values.max(axis=0)

    def distances(ends: Array) -> Array:
        """In sds, of the entries that lie beyond every draw."""
        points = given.place(ends)
        return np.where((points < low) | (points > high), np.abs(points - mean) / sd, 0)

    ends = given.climbed((starts - given.base) / given.units)
    home, ends = ends[0], ends[1:][np.isfinite(given.slopes(ends[1:])[0])]
    rivals = _transplanted(given, home, ends, distances(ends) > 0)
    if not len(rivals):
        return worst
    rivals = given.climbed(rivals)
    far = distances(rivals)
    promise = given.slopes(rivals)[0] + 2 * np.log(far.max(axis=1))
    for row in np.argsort(-promise)[: min(MOST_WEIGHED, np.isfinite(promise).sum())]:
        move, leader = rivals[row] - home, far[row].argmax()
        cluster = np.argsort(-np.abs(move))[: min(LARGEST_CLUSTER, free.sum())]
        (mass, precision), (usual, _) = (given.peak(at, cluster) for at in (rivals[row], home))
        odds = np.exp(np.minimum(mass - usual, 50))
        share = MARGIN * odds * far[row, leader] ** 2
        if share > worst.size and move[cluster] @ precision @ move[cluster] > APART**2:
            how = f"{100 * odds / (1 + odds):.2g}%"
            worst = Finding(Check.OTHER_MODE, float(share), layout.labels[leader], how)
    return worst


def _transplanted(given: _Slice, home: Array, ends: Array, strayed: Array) -> Array:
    """For the entries that strayed least far: `home`, with each one's cluster from its end."""
    gaps = np.where(strayed, np.abs(ends - home), np.inf)
    entries = np.argsort(gaps.min(axis=0, initial=np.inf))[: min(CHAINS, strayed.any(0).sum())]
    if not len(entries):
        return ends[:0]
    moves = ends[gaps[:, entries].argmin(axis=0)] - home
    alone = np.arange(len(home)) == entries[:, None]
    # An entry pulls on its partners when it leaves either peak without them.
    out, back, there = (
        given.slopes(home + moves * share)[1] for share in (alone, ~alone, np.ones_like(alone))
    )
    pulls = np.nan_to_num((np.abs(out) + np.abs(back - there)) * np.abs(moves))
    pulls[alone] = np.inf
    pulled = pulls >= np.maximum(np.sort(pulls)[:, -LARGEST_CLUSTER:][:, :1], APART)
    return home + moves * pulled
