"""Answers of rising cost, and the choice among them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from bayesbench.core.answer import Answer
from bayesbench.core.context import Context
from bayesbench.core.density import Density
from bayesbench.core.findings import Check, Finding, Form
from bayesbench.integrate.importance.defensive import WideSample, defended
from bayesbench.integrate.importance.student_mixture import Proposal, adapt, proposal_at
from bayesbench.integrate.modes import ModeSearch
from bayesbench.integrate.quadrature import adaptive_hermite
from bayesbench.numerics.sizes import power_of_two
from bayesbench.numerics.weighted import Moments
from bayesbench.refinement import fixed
from bayesbench.verdict.comparison import largest, shift
from bayesbench.verdict.mass.cross_check import cross_check, wide_sample_size
from bayesbench.verdict.modes import other_modes
from bayesbench.verdict.thresholds import GROUNDED, SECOND_LOOK, SURROUNDINGS, TRUSTED_ERROR
from bayesbench.verdict.trust import (
    doubts_about,
    doubts_about_modes,
    estimated_error,
    examined,
    failed,
    fails,
)

ORDERS = (3, 4, 5, 7, 10, 14, 20, 28, 40, 56)
# Doubles in a set of points.
LARGEST_POINT_SET = 2**24
FEWEST_POINTS, LARGEST_REFIT, CHECKING_POINTS = 64, 2**15, 512
# In so few dimensions, wide components added to a proposal still have points near any mass.
FILLED_DIMENSIONS = 3
# Effective size over size, below which the proposal is fitted again.
EVEN_WEIGHTS = 0.4
# No more effort can mend these.
LASTING = (Check.SEARCH, Check.WALL)
# These call for points in other places, and not just for more of them.
MISSED_MASS = (Check.TAILS, Check.PARETO, Check.FAR_POINTS)


@dataclass(frozen=True)
class Effort:
    """Work stops when the fit's evaluations would pass `budget`. One point costs `each` of them.

    A product rule with more than `largest_product` points does no better than Sobol points.
    """

    tolerance: float
    budget: int
    each: int = 1
    largest_product: int = 3000
    first_points: int = 1024
    pilot: int | None = None

    def points_left(self, context: Context) -> int:
        """Less those that the last answer's checks will want, as far as a small budget allows."""
        spared = min(CHECKING_POINTS, self.budget // self.each // 8)
        return (self.budget - context.evaluations) // self.each - spared


def rising(density: Density, search: ModeSearch, effort: Effort) -> Iterator[Answer]:
    main, troubled = search.modes[0], True
    if not main.defect and not fails(other_modes(main, search.others)):
        troubled = False
        for answer in _product_rules(density, search, effort):
            yield answer
            troubled = True
            if failed(answer, *LASTING):
                return
            if _contradicted(answer, effort.tolerance):
                break
    yield from _point_sets(density, search, effort, troubled and density.dim <= FILLED_DIMENSIONS)


def _product_rules(density: Density, search: ModeSearch, effort: Effort) -> Iterator[Answer]:
    frame = search.modes[0].frame
    earlier: list[Moments] = []
    evidences: list[float] = []
    for nodes in ORDERS:
        # No answer comes before the third order.
        size = max(nodes, ORDERS[2]) ** density.dim
        if size > min(effort.largest_product, effort.points_left(density.context)):
            return
        density.context.announce(f"integrating with {nodes} nodes on each axis")
        rule, log_evidence = adaptive_hermite.integrate(density.log_density, frame, nodes)
        moments = rule.moments(density)
        if len(earlier) > 1:
            how = f"between {nodes} nodes and fewer"
            before, last = (shift(Check.ORDER, density, low, moments, how) for low in earlier[-2:])
            # An order that is two steps back is expected to be at least twice as far off.
            order = largest([last, Finding(Check.ORDER, before.size / 2, before.label, how)])
            answer = Answer(
                rule,
                log_evidence=log_evidence,
                evidence_error=max(abs(log_evidence - low) for low in evidences[-2:]),
                forms=[Form.RULE],
                findings=[order],
            )
            if order.size <= effort.tolerance:
                answer = examined(answer, fixed.around_rule(density, search, rule, frame, nodes))
            yield answer.noting(chosen="gauss_hermite", nodes=nodes)
            frame = adaptive_hermite.refitted(rule, frame)
        earlier.append(moments)
        evidences.append(log_evidence)


def _point_sets(
    density: Density, search: ModeSearch, effort: Effort, defensive: bool
) -> Iterator[Answer]:
    context, tolerance = density.context, effort.tolerance
    pilot = effort.pilot or fixed.pilot_size(density.dim)
    rounds = int(np.clip(effort.points_left(context) // (4 * pilot), 0, fixed.ADAPTATION_ROUNDS))
    context.announce("fitting a proposal")
    first = proposal_at(density, search.modes)
    proposal = core = adapt(density.log_density, first, pilot, rounds, context.stream(10))
    if defensive:
        proposal = defended(density, core, search.modes)
    size = min(max(effort.first_points, 2 * pilot), power_of_two(effort.points_left(context)))
    points, log_ratios = np.empty((0, density.dim)), np.empty(0)
    while size >= FEWEST_POINTS:
        context.announce(f"weighing {size:,} points")
        drawn, log_proposal = proposal.draw(size, context.stream(), skip=len(points))
        points = np.concatenate([points, drawn])
        log_ratios = np.concatenate([log_ratios, density.log_density(drawn) - log_proposal])
        most = power_of_two(
            min(effort.points_left(context) + size, LARGEST_POINT_SET // density.dim)
        )
        wanted = tolerance if most > size else np.inf
        answer = fixed.weighed(density, search, proposal, points, log_ratios, wanted)
        yield answer.noting(chosen="importance", points=size)
        error = estimated_error(answer)
        if failed(answer, *LASTING) or most <= size:
            return

        refitted, room = proposal, effort.points_left(context) > 8 * size
        uneven = answer.size_of(Check.FEW_POINTS) ** -2 < EVEN_WEIGHTS * size
        if room and size < LARGEST_REFIT and not defensive and (uneven or error > 4 * tolerance):
            refitted = core = adapt(density.log_density, core, size, 4, context.stream(size))
        elif size >= LARGEST_REFIT and error * np.sqrt(size / most) > 4 * TRUSTED_ERROR:
            return  # Even the whole budget would leave the error far too large.
        missed = failed(answer, *MISSED_MASS) or _contradicted(answer, tolerance)
        if room and (missed or (defensive and error > 2 * tolerance)):
            refitted, defensive = _into_the_tails(density, search, core, answer, size), True
        if refitted is not proposal:
            proposal, points, log_ratios = refitted, points[:0], log_ratios[:0]
        most = power_of_two(effort.points_left(context) + len(points))
        larger = min((2 if error < 1.6 * tolerance else 4) * size, most)
        if larger <= size:
            return
        size = min(larger, power_of_two(LARGEST_POINT_SET // density.dim))


def _into_the_tails(
    density: Density, search: ModeSearch, core: Proposal, answer: Answer, size: int
) -> Proposal:
    """The mixture that the cross-check ends with, which has components wherever it found mass."""
    wide = defended(density, core, search.modes)
    wider = WideSample.drawn(
        density, wide, wide_sample_size(density.dim, size), density.context.stream(size + 9)
    )
    return cross_check(density, answer.posterior, wider, eager=True)[1].proposal


def _contradicted(answer: Answer, tolerance: float) -> bool:
    """Whether the cross-check fails, or passes but shows a real error beyond the tolerance."""
    found = answer.size_of(Check.CROSS_CHECK)
    return failed(answer, Check.CROSS_CHECK) or found > max(tolerance, SECOND_LOOK)


def meets(answer: Answer, tolerance: float) -> bool:
    """Past the error that is trusted, a loose tolerance is met by an untrusted answer."""
    error = estimated_error(answer)
    sound = not doubts_about(answer) and not _contradicted(answer, tolerance)
    return error <= tolerance and (error > TRUSTED_ERROR or sound)


def first_within(
    answers: Iterable[Answer], tolerance: float, keep: Callable[[Answer], None]
) -> Answer | None:
    """The first answer that meets `tolerance`, or else the best one, marked as falling short.

    `keep` is given each answer that is the best so far.
    """
    best, missed = None, list[Finding]()
    for answer in answers:
        if meets(answer, tolerance):
            return answer
        # Small estimates from little effort can be luck, so a later answer gets the benefit.
        if best is None or _shortfall(answer) <= 2 * _shortfall(best):
            best, missed = answer, []
            if _shortfall(answer) < GROUNDED and not failed(answer, Check.FEW_POINTS):
                keep(answer)
        else:
            missed += [f for f in answer.findings if fails(f) and f.check in SURROUNDINGS]
    if best is None or failed(best):
        return best
    # Mass that a later answer was found to miss is missing from this one too.
    if missed or estimated_error(best) <= tolerance:
        return best.noting(*missed[:1])
    return best.noting(Finding(Check.TOLERANCE, estimated_error(best), how=f"{tolerance:g}"))


def first_trusted(answers: Iterable[Answer], tolerance: float = 0.0) -> Answer | None:
    """Of the finished answers of different routes; or else the one that seems nearest."""
    seen = []
    for answer in answers:
        if not doubts_about(answer) or meets(answer, tolerance):
            return answer
        seen.append(answer)
    # With too few effective points, an answer's estimate of its own error means nothing.
    best = min(
        seen,
        key=lambda a: (failed(a, Check.FEW_POINTS), not _is_partly_trusted(a), _shortfall(a)),
        default=None,
    )
    # What one route has shown of the modes holds for the answer of any other.
    modes = [found for other in seen if other is not best for found in doubts_about_modes(other)]
    return best and best.noting(*modes)


def _is_partly_trusted(answer: Answer) -> bool:
    return all(doubt.confined_to for doubt in doubts_about(answer))


def _shortfall(answer: Answer) -> float:
    return max(estimated_error(answer), answer.size_of(Check.CROSS_CHECK))
