"""Integrates a target with a given effort, or with as much as a tolerance needs."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from bayesbench.core.answer import Answer
from bayesbench.importance.self_normalised import judge
from bayesbench.importance.student_mixture import Proposal, adapt, proposal_at
from bayesbench.model.target import Target
from bayesbench.numerics import Array, hermite
from bayesbench.numerics.elliptical import Frame
from bayesbench.numerics.weighted import Moments
from bayesbench.quadrature import adaptive_hermite
from bayesbench.search.modes import COSTLY, Mode, require_smooth
from bayesbench.verdict import checks
from bayesbench.verdict.tail_chase import SUSPECT_KURTOSIS, chase_tails

ORDERS = (3, 4, 5, 7, 10, 14, 20, 28, 40, 56)
# A product rule with more points than this does no better than Sobol points.
LARGEST_PRODUCT = 3000
FEWEST_POINTS = 1024
# Doubles in a set of points.
LARGEST_POINT_SET = 2**24


def noted(answer: Answer, doubts: list[str], **diagnostics: Any) -> Answer:
    return replace(
        answer,
        doubts=[*doubts, *answer.doubts],
        diagnostics={**answer.diagnostics, **diagnostics},
    )


def error_of(answer: Answer) -> float:
    return answer.diagnostics.get("error_estimate", np.inf)


def by_product_rule(target: Target, modes: list[Mode], nodes: int) -> Answer:
    frame = require_smooth(modes).frame
    rule, log_evidence = adaptive_hermite.integrate(target.log_density, frame, nodes)
    answer = Answer(rule, log_evidence=log_evidence, doubts=[])
    if nodes < 5:
        answer = noted(answer, ["Fewer than 5 nodes leave no lower order to check against."])
    else:
        # Two lower orders, one odd and one even, since one alone can agree by chance.
        lower = min(nodes - 2, round(0.7 * nodes))
        rules = [
            adaptive_hermite.integrate(target.log_density, frame, n)[0] for n in (lower, lower + 1)
        ]
        moments = rule.moments(target)
        change = max(checks.change(target, rough.moments(target), moments) for rough in rules)
        answer = _checked(target, answer, frame, nodes, change, checks.TRUSTED_ERROR)
    return noted(answer, checks.other_modes(modes), modes=len(modes))


def _checked(
    target: Target,
    answer: Answer,
    frame: Frame,
    nodes: int,
    change: checks.Change,
    tolerance: float,
) -> Answer:
    doubts = checks.unsettled(change, f"between {nodes} nodes and fewer")
    if not doubts and change.size <= tolerance:
        reach = hermite.rule(nodes)[0][-1] + 0.5
        doubts = checks.heavy_tails(target, frame, answer.posterior.moments(target), max(reach, 3))
    return noted(answer, doubts, error_estimate=change.size)


def by_importance(target: Target, modes: list[Mode], points: int) -> Answer:
    pilot = max(_pilot_size(target), min(points // 4, 2**13))
    proposal = adapt(target.log_density, proposal_at(target, modes), pilot, rounds=12)
    drawn, log_proposal = proposal.draw(points)
    answer = _judged(target, proposal, drawn, target.log_density(drawn) - log_proposal)
    return noted(
        answer, checks.unfinished_search(modes), modes=len(modes), components=len(proposal.frames)
    )


def _pilot_size(target: Target) -> int:
    return max(256, 1 << (48 * target.dim).bit_length())


def _judged(
    target: Target, proposal: Proposal, points: Array, log_ratios: Array, wanted: float = np.inf
) -> Answer:
    answer = judge(target, points, log_ratios, proposal.main_frame, wanted)
    if answer.doubts or answer.diagnostics["kurtosis"] < SUSPECT_KURTOSIS:
        return answer
    return noted(answer, chase_tails(target, proposal, answer, min(len(points), 2**13)))


def rising(target: Target, modes: list[Mode], tolerance: float, budget: int) -> Iterator[Answer]:
    """Answers of rising cost, until the next would take `target.evaluations` past `budget`."""
    if not modes[0].flaw and not checks.other_modes(modes) and 5**target.dim <= LARGEST_PRODUCT:
        yield from _product_rules(target, modes, tolerance, budget)
    yield from _point_sets(target, modes, tolerance, budget)


def _product_rules(
    target: Target, modes: list[Mode], tolerance: float, budget: int
) -> Iterator[Answer]:
    frame = modes[0].frame
    # Where points are dear, a posterior so Gaussian that 2 and 3 nodes agree is taken as it is.
    orders = (2, *ORDERS) if target.cost >= COSTLY else ORDERS
    earlier: list[Moments] = []
    for nodes in orders:
        size = nodes**target.dim
        if size > LARGEST_PRODUCT or target.evaluations + size > budget:
            return
        rule, log_evidence = adaptive_hermite.integrate(target.log_density, frame, nodes)
        moments = rule.moments(target)
        if len(earlier) > 1 or (earlier and orders[0] == 2):
            last = checks.change(target, earlier[-1], moments)
            before = checks.change(target, earlier[-2], moments) if len(earlier) > 1 else last
            change = max(last, before._replace(size=before.size / 2))
            answer = Answer(rule, log_evidence=log_evidence, doubts=[])
            answer = _checked(target, answer, frame, nodes, change, tolerance)
            yield noted(answer, [], chosen="gauss_hermite", nodes=nodes, modes=len(modes))
            frame = adaptive_hermite.refitted(rule, frame)
        earlier.append(moments)


def _point_sets(
    target: Target, modes: list[Mode], tolerance: float, budget: int
) -> Iterator[Answer]:
    pilot = _pilot_size(target)
    rounds = int(np.clip((budget - target.evaluations) // (4 * pilot), 0, 12))
    proposal = adapt(target.log_density, proposal_at(target, modes), pilot, rounds)
    size = min(max(FEWEST_POINTS, 2 * pilot), _fitting(budget - target.evaluations))
    points, log_ratios = np.empty((0, target.dim)), np.empty(0)
    while size >= 64:
        drawn, log_proposal = proposal.draw(size, skip=len(points))
        points = np.concatenate([points, drawn])
        log_ratios = np.concatenate([log_ratios, target.log_density(drawn) - log_proposal])
        answer = _judged(
            target, proposal, points, log_ratios, tolerance if size < 2**13 else np.inf
        )
        yield noted(
            answer,
            checks.unfinished_search(modes),
            chosen="importance",
            points=size,
            components=len(proposal.frames),
            modes=len(modes),
        )
        if checks.unfinished_search(modes):
            return
        left = budget - target.evaluations
        uneven = answer.diagnostics["ess"] < 0.4 * size or error_of(answer) > 4 * tolerance
        if uneven and left > 8 * size and size < 2**15:
            proposal = adapt(target.log_density, proposal, size, rounds=4, seed=size)
            points, log_ratios = points[:0], log_ratios[:0]
        growth = 2 if error_of(answer) < 1.6 * tolerance else 4
        most = min(budget - target.evaluations + len(points), LARGEST_POINT_SET // target.dim)
        if (larger := min(growth * size, _fitting(most))) <= size:
            return
        size = larger


def _fitting(count: int) -> int:
    """The largest power of two up to `count`: Sobol points are balanced at those sizes."""
    return 1 << max(count, 1).bit_length() - 1


def meets(answer: Answer, tolerance: float) -> bool:
    """Past the error that is trusted, a loose tolerance is met by an untrusted answer."""
    error = error_of(answer)
    return error <= tolerance and (not answer.doubts or error > checks.TRUSTED_ERROR)


def first_within(answers: Iterator[Answer], tolerance: float) -> Answer | None:
    """The first answer that meets `tolerance`, or else the best one, marked as falling short."""
    best = None
    for answer in answers:
        if meets(answer, tolerance):
            return answer
        # Small estimates from little effort can be luck, so a later answer gets the benefit.
        if best is None or error_of(answer) <= 2 * error_of(best):
            best = answer
    if best is None or best.doubts:
        return best
    shortfall = f"an estimated error of {error_of(best):.2g} sd, above {tolerance:g}"
    return noted(best, [f"The budget ran out with {shortfall}."])
