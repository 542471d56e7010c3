"""Gauss-Hermite rules and importance sampling at a given effort, each with its checks."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from bayesbench.core.answer import Answer
from bayesbench.core.density import Density
from bayesbench.core.errors import NotApplicable
from bayesbench.core.findings import Finding, Form
from bayesbench.core.posteriors import Posterior, RenewedPoints
from bayesbench.integrate.importance.student_mixture import Proposal, adapt, proposal_at
from bayesbench.integrate.modes import ModeSearch
from bayesbench.integrate.quadrature import adaptive_hermite
from bayesbench.numerics import Array, hermite, weighted
from bayesbench.numerics.elliptical import Frame
from bayesbench.numerics.weighted import Sample
from bayesbench.verdict.comparison import against_lower_orders
from bayesbench.verdict.effort.evidence import error_of_weights
from bayesbench.verdict.effort.weights import Scatter, few_points
from bayesbench.verdict.mass.surroundings import Surroundings
from bayesbench.verdict.trust import estimated_error, examined

ADAPTATION_ROUNDS, LARGEST_PILOT = 12, 2**13
# A Student-t has stray points far out, but too few of them to integrate there. The reach of a
# point set is where this many of its first points lie beyond.
STRAY_POINTS, FIRST_POINTS = 8, 4096


def by_product_rule(density: Density, search: ModeSearch, nodes: int) -> Answer:
    frame = search.smooth_mode().frame
    density.context.announce(f"integrating with {nodes} nodes on each axis")

    def rule_of(order: int) -> Posterior:
        return adaptive_hermite.integrate(density.log_density, frame, order)[0]

    rule, log_evidence = adaptive_hermite.integrate(density.log_density, frame, nodes)
    # One odd order and one even.
    lower = min(nodes - 2, round(0.7 * nodes))
    order = against_lower_orders(density, rule.moments(density), nodes, (lower, lower + 1), rule_of)
    answer = Answer(rule, log_evidence=log_evidence, forms=[Form.RULE], findings=[order])
    return examined(answer, around_rule(density, search, rule, frame, nodes))


def around_rule(
    density: Density, search: ModeSearch, rule: Posterior, frame: Frame, nodes: int
) -> Surroundings:
    return Surroundings(density, search, rule, hermite.reach(nodes), search.others, frame)


def pilot_size(dim: int) -> int:
    """Enough points to fit a covariance."""
    return max(256, 1 << (48 * dim).bit_length())


def by_importance(density: Density, search: ModeSearch, points: int) -> Answer:
    density.context.announce(f"weighing {points:,} points")
    pilot, stream = (
        max(pilot_size(density.dim), min(points // 4, LARGEST_PILOT)),
        density.context.stream,
    )
    first = proposal_at(density, search.modes)
    proposal = adapt(density.log_density, first, pilot, ADAPTATION_ROUNDS, stream(10))
    drawn, log_proposal = proposal.draw(points, stream())
    return weighed(density, search, proposal, drawn, density.log_density(drawn) - log_proposal)


def weighed(
    density: Density,
    search: ModeSearch,
    proposal: Proposal,
    points: Array,
    log_ratios: Array,
    wanted: float = np.inf,
) -> Answer:
    """An answer whose estimated error is above `wanted` is spared the other checks."""
    weights, log_total = weighted.normalise(log_ratios)
    if not np.isfinite(log_total):
        raise NotApplicable("The density is zero at every point of the proposal.")

    def propose(count: int, seed: int) -> Sample:
        drawn, log_proposal = proposal.draw(count, seed)
        return weighted.from_logs(drawn, density.log_density(drawn) - log_proposal)

    posterior = RenewedPoints(points, log_ratios, propose, proposed=True)
    scatter = Scatter.of(density, posterior, posterior.moments(density), weights != 0)
    answer = Answer(
        posterior,
        log_evidence=log_total - np.log(len(points)),
        evidence_error=error_of_weights(weights),
        forms=[Form.POINTS],
        # Where a few points have all the weight, their scatter says nothing of the error.
        findings=[few_points(weights), scatter.error(at_least=float(weights.max()))],
        diagnostics={"ess": weighted.effective_size(weights), "components": len(proposal.frames)},
    )
    if estimated_error(answer) > wanted:
        return answer

    def surroundings() -> Iterator[Finding]:
        radii = np.abs(proposal.main_frame.standardise(points[:FIRST_POINTS])).max(axis=1)
        reach = np.sort(radii)[-STRAY_POINTS]
        yield from Surroundings(density, search, posterior, reach, [], proposal, len(points))

    return examined(answer, chain(scatter.tails_of(log_ratios), surroundings()))
