"""A latent field: Laplace's method with as many corrections as annealing shows it to need.

The log integral may get its next term, and a smooth surface fitted to what annealing finds. The
draws come from the shifted and skewed Gaussian, or from Hamiltonian chains.
"""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from bayesbench.core.findings import Check, Finding
from bayesbench.core.limits import MOST_DENSE_DIMENSIONS
from bayesbench.core.posteriors import Quadrature
from bayesbench.integrate.importance.student_mixture import adapt, proposal_at
from bayesbench.integrate.propriety import require_falling
from bayesbench.model.target import Target
from bayesbench.nested.field.annealing import Annealed
from bayesbench.nested.field.arms import field_arms
from bayesbench.nested.field.checks import (
    anchor_quantiles,
    field_modes,
    field_scatter,
    field_tails,
    net_of_noise,
)
from bayesbench.nested.field.draws import FieldPosterior, Size
from bayesbench.nested.field.hamiltonian import Sampler
from bayesbench.nested.field.marginal import FieldMarginal
from bayesbench.nested.field.trials import FieldProbes, Surface, probe_rows
from bayesbench.nested.inner import Nesting
from bayesbench.nested.joint import JointPosterior
from bayesbench.nested.marginal import FOR_DERIVATIVES, FOR_LAPLACE, Precision
from bayesbench.nested.marginalise import marginalise
from bayesbench.nested.outer import axis_probes
from bayesbench.nested.split import Split, structure_of
from bayesbench.numerics import Array, product, weighted
from bayesbench.numerics.elliptical import Frame
from bayesbench.numerics.sizes import power_of_two
from bayesbench.verdict.comparison import worst_of
from bayesbench.verdict.thresholds import (
    COUPLED_NOISE_ALLOWED,
    EVIDENCE_STANDARD_ERRORS,
    LARGEST_PROBED_FIELD,
    TRUSTED_ERROR,
)
from bayesbench.verdict.trust import fails

# Temperatures, and the leapfrog steps at each, in the order in which they are tried.
SCHEDULES = ((3, 3), (8, 3), (20, 3), (48, 4), (128, 5))
# The shortest is for a Gaussian so close that its own log weights have at most this sd.
NEARLY_GAUSSIAN = 0.7
LONGEST_BURN_IN = 24
PILOT_ROUNDS = 4
# Outer points and draws behind the latent moments, and the numbers that they may hold and touch.
FEWEST_ANCHORS, FIRST_ANCHORS, MOST_ANCHORS, MOST_DRAWS = 32, 64, 2048, 2**16
HELD_ELEMENTS, TOUCHED_ELEMENTS = 2**21, 2**28
# With a factor this large, the fewest anchors are tried first.
DEAR_ROW = 2**16
# A correction whose sd is above this moves the outer posterior away from the probes.
# It need only be known to this share before the probes follow.
LARGE_CORRECTION, CLEAR_SHARE = 0.5, 0.1


class _Choice(NamedTuple):
    """A way to take the log integral. `error` bounds the shift, in sds, of any posterior mean."""

    name: str
    error: float
    next_term: bool
    correction: Callable[[Array], Array]
    level_error: float


class Field(Nesting[FieldMarginal]):
    def __init__(self, full: Target, split: Split, tolerance: float, budget: int) -> None:
        self.sampler = Sampler(0, 0)
        marginal = marginalise(full, split, Precision())
        assert isinstance(marginal, FieldMarginal)
        super().__init__(marginal, tolerance, budget)
        self.diagnostics |= {"field_size": split.blocks.size, "sparse": marginal.field.is_sparse}
        if not full.surely_proper:
            self._require_proper()
        if split.quadratic:
            self._confirm_quadratic()
            return
        full.context.announce("annealing the latent variables")
        probes, steps, moved = self._settle_integral(may_move=True)
        if moved:
            del probes  # whose chains may be large
            self.recentre()
            probes, steps, _ = self._settle_integral(may_move=False)
        if self.sound:
            self._settle_draws(probes, steps + 1)

    def _require_proper(self) -> None:
        """A flat prior leaves a search to stop far out, where the density only seems to peak."""
        home, parts = self.marginal.summits(self.centre), self.full.coordinates.slices
        flat = [
            np.arange(parts[name].start, parts[name].stop)
            for name in self.marginal.split.latent
            if name in structure_of(self.full).flat
        ]
        if flat and len(coordinates := np.concatenate(flat)) <= MOST_DENSE_DIMENSIONS:
            [whole] = self.marginal.field.join(home.outer, home.centres)
            for rows in product.batches(len(coordinates), max(1, 2**18 // self.full.dim)):
                require_falling(self.full, whole, coordinates[rows])

    def _confirm_quadratic(self) -> None:
        """The graph says that Laplace's method is exact. The density must bear that out."""
        field, rng = self.marginal.field, np.random.default_rng(self.full.context.stream(6))
        standard = rng.standard_normal((16, field.size))
        remainder, _ = field.remainder(self.marginal.summits(self.centre), 2 * standard)
        how = "between the Gaussian and the density"
        self.findings = [Finding(Check.INNER_ERROR, float(np.abs(remainder).max()), how=how)]
        self.diagnostics["inner"] = "exact"

    def _probes(self) -> tuple[FieldProbes, Frame | None]:
        """At points of the outer rule to come, so that their densities serve twice."""
        marginal, stream = self.marginal, self.full.context.stream
        if not marginal.dim:
            return FieldProbes(marginal, self.centre), None
        first = proposal_at(marginal, self.search.modes)
        proposal = adapt(marginal.log_density, first, self.pilot, PILOT_ROUNDS, stream(10))
        points, log_proposal = proposal.draw(self.pilot, stream())
        weights, _ = weighted.normalise(marginal.log_density(points) - log_proposal)
        frame = proposal.main_frame
        rows = probe_rows(frame.standardise(points), np.nan_to_num(weights, nan=1), stream(6))
        return FieldProbes(marginal, points[rows]), frame

    def _settle_integral(self, may_move: bool) -> tuple[FieldProbes, int, bool]:
        """Anneals for longer until some choice is within the tolerance, or the budget is spent.

        It also says whether the correction moves the outer posterior, so that all must be redone.
        """
        probes, frame = self._probes()
        schedules = SCHEDULES[0 if probes.misfit() <= NEARLY_GAUSSIAN else 1 :]
        for number, (temperatures, steps) in enumerate(schedules):
            annealed = probes.anneal(temperatures, steps)
            choice = self._choose(probes, frame, annealed)
            following = schedules[min(number + 1, len(schedules) - 1)]
            left = self.budget - self.full.evaluations
            # Only noise falls with longer annealing, and at best in proportion to its length.
            noise = annealed.noise()[1]
            hopeless = noise > 2 * TRUSTED_ERROR * schedules[-1][0] / temperatures
            settled = choice.error <= self.tolerance or (
                choice.error <= 0.75 * TRUSTED_ERROR
                and (temperatures > 8 or noise < choice.error / 2)
            )
            spread = float(np.std(annealed.log_ratios)) if np.isfinite(choice.error) else 0.0
            moved = may_move and spread > LARGE_CORRECTION and choice.error < CLEAR_SHARE * spread
            if moved or settled or hopeless or probes.cost_of(*following) > left / 2:
                break
        self.level_error = choice.level_error
        converged = FOR_DERIVATIVES if choice.next_term else FOR_LAPLACE
        self.marginal = self.marginal.at(
            next_term=choice.next_term, correction=choice.correction, converged=converged
        )
        how = "between the expansion in the latent variables and annealing"
        self.findings = [Finding(Check.INNER_ERROR, choice.error, how=how)]
        self.diagnostics |= {"inner": choice.name, "temperatures": temperatures}
        return probes, steps, moved

    def _choose(self, probes: FieldProbes, frame: Frame | None, annealed: Annealed) -> _Choice:
        """The cheapest choice that is within the tolerance, or else the best."""
        ratios, (level_noise, noise) = annealed.log_ratios, annealed.noise()
        if not np.isfinite(ratios + probes.next_terms).all():
            return _Choice("laplace", np.inf, False, lambda points: np.zeros(len(points)), np.inf)
        # For the evidence, the next term has no noise, and serves wherever annealing bears it out.
        level = probes.next_terms.mean()
        if abs(level - ratios.mean()) > COUPLED_NOISE_ALLOWED * level_noise:
            level = ratios.mean()
        unsure = float(np.hypot(level - ratios.mean(), EVIDENCE_STANDARD_ERRORS * level_noise))
        ratios = ratios + (level - ratios.mean())
        rest = ratios - probes.next_terms

        def constant(name: str, next_term: bool, left: Array) -> _Choice:
            return _Choice(name, float(left.std()), next_term, _constant(left.mean()), unsure)

        def smooth(name: str, next_term: bool, values: Array, error: float) -> list[_Choice]:
            if frame is None:
                return []
            surface, miss = Surface.fit(frame, probes.points, values)
            return [_Choice(name, float(np.hypot(miss, error)), next_term, surface, unsure)]

        choices = [
            constant("laplace", False, ratios),
            *smooth("laplace and annealing", False, ratios, noise),
            *smooth("smoothed next term", False, probes.next_terms + rest.mean(), rest.std()),
            constant("next term", True, rest),
            *smooth("next term and annealing", True, rest, noise),
        ]
        within = [choice for choice in choices if choice.error <= self.tolerance]
        # The next term makes every outer point dearer, so it must be clearly better.
        return within[0] if within else min(choices, key=lambda c: c.error * (1 + c.next_term / 3))

    def _settle_draws(self, probes: FieldProbes, steps: int) -> None:
        def finding_of(sizes: Array, how: str) -> Finding:
            among = np.isin(np.arange(self.full.layout.size), probes.compared)
            spread = np.zeros(len(among))
            spread[among] = sizes.max(axis=0)
            return worst_of(Check.INNER_ERROR, self.full, spread, among, how)

        sizes, noise = probes.gaussian_errors(steps, self.tolerance)
        finding = finding_of(net_of_noise(sizes, noise), "between the Gaussian and chains")
        # The allowance for noise can hide much of a quantile's gap, so no more slack is given.
        if finding.size > self.tolerance:
            errors = islice(probes.remaining_errors(steps), LONGEST_BURN_IN)
            # Chains that have met differ by nothing, so no noise is allowed for here.
            for count, (sizes, _) in enumerate(errors, 1):
                finding = finding_of(
                    sizes, f"between chains after {count} transitions and annealed ones"
                )
                self.sampler = Sampler(count, steps)
                if finding.size <= max(self.tolerance, 0.75 * TRUSTED_ERROR):
                    break
        self.findings.append(finding)
        self.diagnostics["transitions"] = self.sampler.burn_in

    def joint(self, outer: Quadrature) -> JointPosterior:
        dear = self.marginal.field.row_size > DEAR_ROW
        anchors = FEWEST_ANCHORS if dear else min(FIRST_ANCHORS, self._most_anchors)
        return FieldPosterior(self.marginal, outer, self.sampler, Size(anchors, 1))

    @property
    def _most_anchors(self) -> int:
        return power_of_two(HELD_ELEMENTS // self.full.layout.size, FEWEST_ANCHORS, MOST_ANCHORS)

    def scatter(self, posterior: FieldPosterior) -> Iterator[Finding]:
        return field_scatter(posterior)

    def enlarged(self, posterior: FieldPosterior, factor: float) -> JointPosterior | None:
        """More anchors mend the part of the error that is not due to the draws at each."""
        _, errors, of_draws = posterior.estimate
        errors, of_draws = (
            np.nan_to_num(part[self.full.covered]) ** 2 for part in (errors, of_draws)
        )
        (anchors, rounds), wanted = posterior.size, max(errors.max(), 1e-12) / factor / 1.5
        if not np.isfinite(factor):
            return None
        # Chains cost a few evaluations for each draw, and their burn-in for each anchor.
        burn_in, steps = self.sampler
        left = (self.budget - self.full.evaluations) // (16 * max(1, steps))
        most = max(1, min(self._most_anchors, left // (3 * burn_in + 1)) // anchors)
        needed = max(3 * (errors - of_draws).max() / wanted, 4 * fails(anchor_quantiles(posterior)))
        more = power_of_two(int(needed), 1, power_of_two(most, 1, most))
        left -= more * anchors * burn_in
        draws = min(min(MOST_DRAWS, TOUCHED_ELEMENTS // self.full.layout.size) // 16, left)
        rounds_wanted = int(rounds * max(1, 1.5 * factor / more) + 0.5)
        size = Size(anchors * more, min(rounds_wanted, draws // (anchors * more)))
        if size.anchors * size.rounds < 1.5 * anchors * rounds:
            return None
        return posterior.resized(size)

    def around(self, posterior: FieldPosterior) -> Iterator[Finding]:
        probes = self.marginal.summits(axis_probes(self.search), FOR_DERIVATIVES)
        yield field_modes(self.marginal, probes[:1])
        moments = posterior.moments(self.full)
        yield field_tails(self.marginal, probes, moments)
        if not self.marginal.split.quadratic and self.marginal.field.size <= LARGEST_PROBED_FIELD:
            yield field_arms(self.marginal, probes[:1], moments)


def _constant(value: float) -> Callable[[Array], Array]:
    return lambda points: np.full(len(points), value)
