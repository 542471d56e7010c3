"""The posterior that conditional results give: closed forms, mixed over an outer rule."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import scipy

from bayesbench.core.density import Density
from bayesbench.core.marginals import Marginals
from bayesbench.core.posteriors import LARGEST_SAMPLE
from bayesbench.model.target import Target
from bayesbench.numerics import Array, product, sobol, weighted
from bayesbench.numerics.sizes import power_of_two
from bayesbench.numerics.weighted import Moments, Sample
from bayesbench.supplied.closed_forms import Independent, mix
from bayesbench.supplied.stretched_trapezoid import OuterRule

if TYPE_CHECKING:
    from bayesbench.supplied.factorisation import Factorisation

SAMPLE_POINTS = 2**13


class MixedPosterior(Marginals):
    """Scalars are of three kinds. Inner variables are mixtures of closed forms. Those that the
    outer variables fix come from the rule. Deterministics of inner variables are `sampled`.

    `natural` is the target without transforms.
    """

    def __init__(self, parts: "Factorisation", rule: OuterRule, natural: Target) -> None:
        self.parts, self.outer_rule, self.natural = parts, rule, natural
        self.layout = layout = parts.target.layout
        self.sampled, inner = np.zeros((2, layout.size), bool)
        for mask, names in ((self.sampled, parts.depending_on_inner()), (inner, parts.inner)):
            for name in names:
                mask[layout.slices[name]] = True
        self.fixed = ~self.sampled & ~inner
        self.size = power_of_two(LARGEST_SAMPLE // layout.size, 256, SAMPLE_POINTS)

        self.seed = parts.target.context.stream(2)
        self.forms, self.given = self.given_outer(rule.points)
        super().__init__(mix(rule.weights, self.given))
        if self.sampled.any():
            for known, found in zip(self.known, weighted.moments([self.joint]), strict=True):
                known[self.sampled] = found[self.sampled]

    def given_outer(self, points: Array) -> tuple[dict[str, Independent], Moments]:
        """The inner variables' distributions, and the moments of all but the sampled scalars."""
        _, forms = self.parts.given(points)
        given = Moments(*np.zeros((2, len(points), self.layout.size)))
        given.mean[:, self.fixed] = self._fixed_at(points)
        for name, form in forms.items():
            part = self.layout.slices[name]
            given.mean[:, part], given.sd[:, part] = form.moments()
        return forms, given

    def _natural_points(self, outer_points: Array, inner: dict[str, Array]) -> Array:
        outer = self.parts.outer
        shared = outer.layout.split(outer.scalars(outer_points)) if self.parts.shared else {}
        return self.natural.coordinates.join(shared | inner, (len(outer_points),))

    def _fixed_at(self, outer_points: Array) -> Array:
        if not self.fixed.any():
            return np.empty((len(outer_points), 0))
        return self.natural.scalars(self._natural_points(outer_points, {}))[:, self.fixed]

    def draw(self, outer_points: Array, cube: Array) -> Array:
        """Points of `natural`, with the inner variables at the conditional quantiles `cube`."""
        _, forms = self.parts.given(outer_points)
        uniforms = self.natural.coordinates.slices
        inner = {name: form.place(cube[:, uniforms[name]]) for name, form in forms.items()}
        return self._natural_points(outer_points, inner)

    @cached_property
    def between_nodes(self) -> Sample:
        cube = sobol.uniform(self.size, self.parts.outer.dim, self.seed)
        spread = self.outer_rule.spread(cube)
        alive = spread.weights > 0
        return Sample(self._fixed_at(spread.values[alive]), spread.weights[alive])

    @cached_property
    def joint(self) -> Sample:
        return self.draws(self.parts.target, self.size, self.seed)

    def draws(self, target: Density, count: int, seed: int) -> Sample:
        outer_dim = self.parts.outer.dim
        dim = outer_dim + self.natural.dim
        even = min(dim, scipy.stats.qmc.Sobol.MAXDIM)
        rest = np.random.default_rng(seed).random((count, dim - even))
        cube = np.hstack([sobol.uniform(count, even, seed), rest])
        spread = self.outer_rule.spread(cube[:, :outer_dim])
        alive = spread.weights > 0
        points, cube = spread.values[alive], cube[alive, outer_dim:]
        rows = [
            self.natural.scalars(self.draw(points[part], cube[part]))
            for part in product.batches(len(points), max(1, 2**21 // self.parts.row_size()))
        ]
        return Sample(np.concatenate(rows), spread.weights[alive])

    def sample(self, target: Density) -> Sample:
        return self.joint

    def exact_tails(self, target: Density) -> Array:
        return ~self.sampled & ~self.fixed

    def quantiles_of(self, columns: Array, probabilities: Array) -> Array:
        result = super().quantiles_of(columns, probabilities)
        for name, form in self.forms.items():
            chosen, entries = self._within(name, columns)
            if len(entries):
                weights = self.outer_rule.weights
                result[:, chosen] = form.mixture_quantiles(weights, entries, probabilities)
        if (chosen := self.fixed[columns]).any():
            places = np.cumsum(self.fixed)[columns[chosen]] - 1
            result[:, chosen] = _quantiles(self.between_nodes, places, probabilities)
        if (chosen := self.sampled[columns]).any():
            result[:, chosen] = _quantiles(self.joint, columns[chosen], probabilities)
        return result

    def correlation(self, target: Density, columns: Array) -> Array:
        if self.sampled[columns].any():
            joint = self.joint
            _, covariance = weighted.covariance(Sample(joint.values[:, columns], joint.weights))
        else:
            weights = self.outer_rule.weights
            _, covariance = weighted.covariance(Sample(self.given.mean[:, columns], weights))
            for name, form in self.forms.items():
                chosen, entries = self._within(name, columns)
                covariance[np.ix_(chosen, chosen)] += form.mean_covariance(weights, entries)
        sd = np.where(self.known.varying[columns], np.sqrt(np.diag(covariance)), np.nan)
        return covariance / np.outer(sd, sd)

    def _within(self, name: str, columns: Array) -> tuple[Array, Array]:
        """Which of `columns` belong to a variable, and their places in it."""
        part = self.layout.slices[name]
        chosen = (part.start <= columns) & (columns < part.stop)
        return chosen, columns[chosen] - part.start


def _quantiles(sample: Sample, columns: Array, probabilities: Array) -> Array:
    return weighted.quantiles(Sample(sample.values[:, columns], sample.weights), probabilities)
