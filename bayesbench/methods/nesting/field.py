"""A latent field: Laplace's method with as many corrections as annealing shows it to need.

The log integral may get its next term, and a smooth surface fitted to what annealing finds. The
draws come from the shifted Gaussian, or from Hamiltonian chains that start there.
"""

from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

import numpy as np

from bayesbench.core.findings import Check, Finding
from bayesbench.core.gaussians import Mixture
from bayesbench.core.posteriors import Quadrature
from bayesbench.importance.student_mixture import adapt, proposal_at
from bayesbench.latent.annealing import Annealed
from bayesbench.latent.field_draws import FieldPosterior
from bayesbench.latent.field_probes import FieldProbes, Surface, probe_count
from bayesbench.latent.hamiltonian import Chains, Sampler
from bayesbench.latent.joint import JointPosterior
from bayesbench.latent.marginal import FOR_DERIVATIVES, FOR_LAPLACE
from bayesbench.latent.split import Split
from bayesbench.methods.nesting.inner import Nesting
from bayesbench.model.target import Target
from bayesbench.numerics import Array, weighted
from bayesbench.numerics.elliptical import Frame
from bayesbench.numerics.weighted import Sample
from bayesbench.verdict.comparison import worst_of
from bayesbench.verdict.thresholds import COUPLED_NOISE_ALLOWED, MOST_COUPLED_NOISE, TRUSTED_ERROR

# Temperatures, and the leapfrog steps at each, in the order in which they are tried.
SCHEDULES = ((8, 3), (32, 4), (128, 5))
LONGEST_BURN_IN = 24
PILOT_ROUNDS = 4
# A correction whose sd is above this moves the outer posterior away from the probes.
LARGE_CORRECTION = 0.5


class _Choice(NamedTuple):
    """A way to take the log integral. `error` bounds the shift, in sds, of any posterior mean."""

    name: str
    error: float
    next_term: bool
    correction: Callable[[Array], Array]


class Field(Nesting):
    def __init__(self, full: Target, split: Split, tolerance: float, budget: int) -> None:
        self.sampler = Sampler(0, 0)
        super().__init__(full, split, tolerance, budget)
        self.diagnostics["field_size"] = split.blocks.size
        if split.quadratic:
            self._confirm_quadratic()
            return
        full.context.announce("annealing the latent variables")
        probes, annealed, steps, spread = self._settle_integral()
        if spread > LARGE_CORRECTION:
            self.recentre()
            probes, annealed, steps, _ = self._settle_integral()
        if self.sound:
            self._settle_draws(probes, annealed.chains, steps + 1)

    def _confirm_quadratic(self) -> None:
        """The graph says that Laplace's method is exact. The density must bear that out."""
        probes = FieldProbes(self.marginal, self.centre)
        standard = np.random.default_rng(probes.seed).standard_normal((16, probes.size))
        remainder, _ = probes.at_modes.remainder(2 * standard)
        how = "between the Gaussian and the density"
        self.findings = [Finding(Check.INNER_ERROR, float(np.abs(remainder).max()), how=how)]
        self.diagnostics["inner"] = "exact"

    def _probes(self) -> tuple[FieldProbes, Frame | None]:
        """At points of the outer rule to come, so that their densities serve twice."""
        marginal, stream = self.marginal, self.full.context.stream
        if not marginal.dim:
            return FieldProbes(marginal, self.centre), None
        first = proposal_at(marginal, self.survey.modes)
        proposal = adapt(marginal.log_density, first, self.pilot, PILOT_ROUNDS, stream(10))
        points, log_proposal = proposal.draw(self.pilot, stream())
        weights, _ = weighted.normalise(marginal.log_density(points) - log_proposal)
        rows = weighted.resample(
            np.nan_to_num(weights, nan=1), probe_count(marginal.dim), stream(6)
        )
        return FieldProbes(marginal, points[np.unique(rows)]), proposal.main_frame

    def _settle_integral(self) -> tuple[FieldProbes, Annealed, int, float]:
        """Anneals for longer until some choice is within the tolerance, or the budget is spent."""
        probes, frame = self._probes()
        for number, (temperatures, steps) in enumerate(SCHEDULES):
            annealed = probes.anneal(temperatures, steps)
            choice = self._choose(probes, frame, annealed)
            following = SCHEDULES[min(number + 1, len(SCHEDULES) - 1)]
            left = self.budget - self.full.evaluations
            # Only noise falls with longer annealing, and it falls by half.
            noise, halvings = annealed.noise()[1], len(SCHEDULES) - 1 - number
            hopeless = noise > 2 * TRUSTED_ERROR * 4**halvings
            settled = choice.error <= self.tolerance or (
                choice.error <= 0.75 * TRUSTED_ERROR and (number or noise < choice.error / 2)
            )
            if settled or hopeless or probes.cost_of(*following) > left / 2:
                break
        arrived = FOR_DERIVATIVES if choice.next_term else FOR_LAPLACE
        self.marginal = self.marginal.at(
            next_term=choice.next_term, correction=choice.correction, arrived=arrived
        )
        how = "between the expansion in the latent variables and annealing"
        self.findings = [Finding(Check.INNER_ERROR, choice.error, how=how)]
        self.diagnostics |= {"inner": choice.name, "temperatures": temperatures}
        return probes, annealed, steps, float(np.std(annealed.log_ratios)) if self.sound else 0.0

    def _choose(self, probes: FieldProbes, frame: Frame | None, annealed: Annealed) -> _Choice:
        """The cheapest choice that is within the tolerance, or else the best."""
        ratios, (level_noise, noise) = annealed.log_ratios, annealed.noise()
        if not np.isfinite(ratios + probes.next_terms).all():
            return _Choice("laplace", np.inf, False, lambda points: np.zeros(len(points)))
        # For the evidence, the next term has no noise, and serves wherever annealing bears it out.
        level = probes.next_terms.mean()
        if abs(level - ratios.mean()) > COUPLED_NOISE_ALLOWED * level_noise:
            level = ratios.mean()
        choices = []
        for name, next_term in (("laplace", False), ("next term", True)):
            terms = probes.next_terms * next_term
            left = ratios - terms + (level - ratios.mean())
            choices.append(_Choice(name, float(left.std()), next_term, _constant(left.mean())))
            if frame is not None:
                surface, miss = Surface.fit(frame, probes.points, left)
                choices.append(
                    _Choice(f"{name} and annealing", np.hypot(miss, noise), next_term, surface)
                )
        within = [choice for choice in choices if choice.error <= self.tolerance]
        # The next term makes every outer point dearer, so it must be clearly better.
        return within[0] if within else min(choices, key=lambda c: c.error * (1 + c.next_term / 3))

    def _settle_draws(self, probes: FieldProbes, settled: Chains, steps: int) -> None:
        finding = self._net(
            probes.gaussian_errors(settled, steps), "between the Gaussian and chains"
        )
        if finding.size > self.tolerance:
            errors = islice(probes.remaining_errors(settled, steps), LONGEST_BURN_IN)
            for count, found in enumerate(errors, 1):
                # Chains that have met differ by nothing, so no noise is allowed for here.
                sizes = found[0].max(axis=0)
                how = f"between chains after {count} transitions and annealed ones"
                finding = worst_of(Check.INNER_ERROR, self.full, sizes, self.full.covered, how)
                self.sampler = Sampler(count, steps)
                if finding.size <= max(self.tolerance, 0.75 * TRUSTED_ERROR):
                    break
        self.findings.append(finding)
        self.diagnostics["transitions"] = self.sampler.burn_in

    def _net(self, found: tuple[Array, Array], how: str) -> Finding:
        sizes, noise = found
        net = sizes - np.minimum(COUPLED_NOISE_ALLOWED * noise, MOST_COUPLED_NOISE)
        return worst_of(Check.INNER_ERROR, self.full, net.max(axis=0), self.full.covered, how)

    def joint(self, outer: Quadrature | Mixture, effort: int) -> JointPosterior:
        rounds = FieldPosterior.fewest_rounds(self.marginal.split.blocks.size) << effort
        return FieldPosterior(self.marginal, outer, self.sampler, rounds)

    def draws_of(self, posterior: JointPosterior) -> tuple[Sample, Array]:
        return posterior.shape_sample(self.full), ~posterior.is_outer


def _constant(value: float) -> Callable[[Array], Array]:
    return lambda points: np.full(len(points), value)
