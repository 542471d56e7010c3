"""The posterior that a run of chains gives, and the evidence by bridge sampling."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesbench.core.density import Density
from bayesbench.core.posteriors import Posterior, most_rows
from bayesbench.integrate.bridge import bridge
from bayesbench.integrate.chains.adaptation import Tuning
from bayesbench.integrate.chains.dynamics import CHAINS, WINDOW, Dynamics
from bayesbench.integrate.chains.tally import LEVELS
from bayesbench.integrate.chains.tilt import Tilt
from bayesbench.numerics import Array, weighted
from bayesbench.numerics.elliptical import log_normal
from bayesbench.numerics.product import batches
from bayesbench.numerics.weighted import Moments, Sample

# The draws behind an evidence double between these counts, until its standard error is this small.
BRIDGE_DRAWS, WANTED_EVIDENCE_ERROR = (2**12, 2**14, 2**16), 0.015
# The bound on its error has so many of them.
EVIDENCE_STANDARD_ERRORS = 3.0


@dataclass(frozen=True, eq=False)
class ChainDraws(Posterior):
    """`points` are the weighted draws that were kept, and the estimates are those of all.

    `effective` is the least effective sample size of a mean. Fresh draws are `thinning`
    iterations apart, and so nearly independent.
    """

    dynamics: Dynamics
    tuning: Tuning
    points: Sample
    known: Moments
    at_levels: Array
    effective: float
    thinning: int

    on_points = True

    @property
    def draw_cost(self) -> float:  # type: ignore[override]
        return self.tuning.leaps * self.thinning

    def moments(self, target: Density) -> Moments:
        return self.known

    def rule(self, target: Density) -> Iterator[Sample]:
        return self._at(target, self.points)

    def sample(self, target: Density) -> Sample:
        points, weights, most = self.points.values, self.points.weights, most_rows(target)
        if len(weights) > most:
            rows = weighted.resample(weights, most, target.context.stream(2))
            points, weights = points[rows], np.full(most, 1 / most)
        return target.sample_at(points, weights)

    def quantiles(self, target: Density, probabilities: Array) -> Array:
        known = np.isclose(probabilities[:, None], LEVELS, rtol=1e-12)
        found = self.at_levels[known.argmax(axis=1)]
        if (new := ~known.any(axis=1)).any():
            after = np.searchsorted(LEVELS, probabilities[new])
            edges = np.pad(
                self.at_levels, ((1, 1), (0, 0)), constant_values=((-np.inf, np.inf), (0, 0))
            )
            # They may come from fewer draws than the known ones, and must not cross those.
            drawn = super().quantiles(target, probabilities[new])
            found[new] = np.clip(drawn, edges[after], edges[after + 1])
        return found

    def kept_draws(self, target: Density, count: int, seed: int) -> tuple[Sample, float] | None:
        if count * self.points.weights.max() > 1 + 1e-9:
            return None
        rows = weighted.resample(self.points.weights, count, seed)
        sample = target.sample_at(self.points.values[rows], np.full(count, 1 / count))
        return sample, min(count, self.effective)

    def draws(self, target: Density, count: int, seed: int) -> Sample:
        windows = self._windows(-(-count // CHAINS) * CHAINS * self.thinning, seed)
        kept = [window[self.thinning - 1 :: self.thinning] for window in windows]
        points = np.concatenate(kept).reshape(-1, target.dim)[-count:]
        return target.sample_at(points, np.full(count, 1 / count))

    def log_evidence(self, target: Density) -> tuple[float, float] | None:
        """Between the posterior and the map's image of a standard normal, on fresh draws."""
        transport, found = self.tuning.transport, None
        rng = np.random.default_rng(target.context.stream(41))

        def log_ratios(z: Array) -> Array:
            with np.errstate(all="ignore"):
                points, log_volumes = transport.forward(z)
            heights = target.log_density(points) + log_volumes
            return np.nan_to_num(heights - log_normal(z), nan=-np.inf, neginf=-np.inf)

        at_draws, at_normal = np.empty((0, CHAINS)), np.empty(0)
        for count in BRIDGE_DRAWS:
            for points in self._windows(count - at_draws.size, target.context.stream(count)):
                z = transport.inverse(points.reshape(-1, target.dim))
                at_draws = np.vstack([at_draws, log_ratios(z).reshape(-1, CHAINS)])
                at_normal = np.r_[at_normal, log_ratios(rng.standard_normal(z.shape))]
            found = bridge(at_draws.T, at_normal)
            # Four times the draws only halve an error, so a hopeless one is left as it is.
            if found is None or not 1 < found.standard_error / WANTED_EVIDENCE_ERROR < 8:
                break
        return found and (found.log, EVIDENCE_STANDARD_ERRORS * found.standard_error)

    @cached_property
    def _untilted(self) -> Tuning:
        return replace(self.tuning, tilt=Tilt.none(self.points.values.shape[1]))

    def _windows(self, count: int, seed: int) -> Iterator[Array]:
        """Chains that start from the kept draws, and so need no warm-up."""
        rng, iterations = np.random.default_rng(seed), -(-count // CHAINS)
        points = self.points.values[weighted.resample(self.points.weights, CHAINS, seed)]
        for done in range(0, iterations, WINDOW):
            lengths = self.tuning.lengths(rng, min(WINDOW, iterations - done))
            window = self._untilted.run(self.dynamics, points, rng, lengths)
            points = window.points[-1]
            yield window.points

    @staticmethod
    def _at(target: Density, points: Sample) -> Iterator[Sample]:
        for rows in batches(len(points.weights), max(1, 2**21 // target.layout.size)):
            yield target.sample_at(points.values[rows], points.weights[rows])
