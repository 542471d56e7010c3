"""Nested Laplace from end to end, for one way to integrate the latent variables.

The cheap checks come first, and after a doubt only a rough answer is made.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from bayesbench.core.answer import Answer
from bayesbench.core.errors import NotApplicable
from bayesbench.core.findings import Check, Finding, Form
from bayesbench.core.limits import require_affordable
from bayesbench.core.posteriors import Quadrature, WeightedPoints
from bayesbench.integrate.importance.student_mixture import adapt, proposal_at
from bayesbench.integrate.modes import ModeSearch
from bayesbench.nested import search as outer
from bayesbench.nested.correction import fitted_correction
from bayesbench.nested.inner import AXIS_RADIUS, DEAR, Inner, Modes, Schedule
from bayesbench.nested.marginal import Exact, Marginal
from bayesbench.nested.posterior import NestedPosterior, outer_of
from bayesbench.nested.rivals import rival_modes
from bayesbench.nested.split import NO_GROUP
from bayesbench.nested.surrogate import interpolated
from bayesbench.nested.tally import Tally, spread_out, tallied
from bayesbench.numerics import Array, sobol, weighted
from bayesbench.numerics.sizes import power_of_two
from bayesbench.numerics.weighted import Sample
from bayesbench.refinement import rising
from bayesbench.verdict import thresholds as limit
from bayesbench.verdict.comparison import promised, worst_of
from bayesbench.verdict.modes import other_modes
from bayesbench.verdict.thresholds import TRUSTED_ERROR
from bayesbench.verdict.trust import examined, failed, fails

# Outer points are dear, so product rules give way to Sobol points sooner, and those start fewer.
LARGEST_PRODUCT, FIRST_EXACT, FIRST_ON_SURROGATE = 700, 256, 2048
# No fit takes fewer outer points than this, times the square of one more than their dimension.
FEWEST_POINTS = 12
# An outer density that needs more points at the usual tolerance is better left to chains.
USUAL_POINTS, USUAL_TOLERANCE = 2**15, 0.02
# The outer rule's checks watch the outer scalars, and so many of those that respond most to them.
WATCHED, ALL_WATCHED = 32, 8192
# Outer points: of a trial of chains, of the first draws, and the most, with the numbers they hold.
TRIAL_POINTS, FIRST_POINTS, MOST_POINTS, HELD_ELEMENTS = 8, 32, 4096, 2**25
# Errors of draws are two standard errors, of the worst scalar, so they may pass the tolerance.
SLACK = 1.5
MOST_ROUNDS = 8
# In sds. A better inner integral that moves the outer posterior further calls for a new centre.
LARGE_MOVE = 0.4
# In sds. A second latent mode, or a scalar's long tail, may show only this far along an outer axis.
FAR_RADIUS = 3.5
UNSETTLED = "between the Gaussian and chains that have not yet settled"

type Rule = Callable[[Marginal, ModeSearch], Answer]


@dataclass(frozen=True)
class Effort:
    tolerance: float
    budget: int

    def more_points(self, inner: Inner, tally: Tally, error: float, growth: int = 8) -> int:
        """For an error that falls with the root of their number. Zero if it cannot fall enough."""
        have, target = len(tally), inner.target
        each = inner.evaluations() + inner.evaluations(tally.schedule)
        room = have + (self.budget - target.evaluations) // each
        most = min(MOST_POINTS, HELD_ELEMENTS // target.layout.size, room)
        goal = max(self.tolerance, min(SLACK * self.tolerance, 0.8 * TRUSTED_ERROR))
        if error <= goal or not have * (error / TRUSTED_ERROR) ** 2 < 2 * most:
            return 0
        more = int(min(have * max(1.1 * (error / goal) ** 2, 1.3), most, growth * have)) - have
        return more if more >= have // 4 else 0


@dataclass(frozen=True)
class Stage:
    """The marginal as it is known so far, and what was found on the way."""

    marginal: Marginal
    search: ModeSearch
    tally: Tally
    findings: tuple[Finding, ...]

    @property
    def sound(self) -> bool:
        return not any(map(fails, self.findings))

    def noting(self, *findings: Finding) -> "Stage":
        return replace(self, findings=(*self.findings, *findings))


def integrated(inner: Inner, effort: Effort, rule: Rule | None = None) -> Answer | None:
    """By outer rules of rising effort, or by the given one. None if the budget allows no rule."""
    stage = _settled(_searched(Exact(inner)), effort)
    plain = stage.marginal
    if rule is None and stage.sound:
        stage = _economised(stage, effort)
    if inner.schedules and stage.sound:
        stage, move = _corrected(stage, effort)
        if move > LARGE_MOVE and stage.sound:
            stage = replace(stage, search=outer.recentred(stage.marginal, stage.search))
            if stage.marginal.source is not plain.source:
                corrected = Marginal(plain.exact, None, stage.marginal.correction, plain.unseen)
                stage = replace(stage, marginal=corrected)  # which frees the old surrogate
                stage = _economised(stage, effort)
    answer = _outer_answer(stage, effort, rule)
    return answer and _completed(stage, answer, effort)


def _landmarks(search: ModeSearch, radius: float) -> Array:
    """The main outer mode, points around it, and the next few modes."""
    others = [mode.frame.centre for mode in search.modes[1:4]]
    return np.vstack([outer.axis_points(search, radius), *others])


def _homes(exact: Exact, search: ModeSearch, radius: float = AXIS_RADIUS) -> Modes:
    modes = replace(exact, floor=-np.inf).modes(_landmarks(search, radius))
    return modes[modes.found]


def _at_the_mode(exact: Exact, search: ModeSearch) -> Tally:
    centres = np.tile(outer.axis_points(search)[:1], (2, 1))
    return _tallied(exact, Sample(centres, np.full(2, 0.5)), None)


def _looked_at(laplace: Exact, search: ModeSearch) -> Stage:
    exact = outer.near_the_mode(laplace, search)
    tally = _at_the_mode(exact, search)
    if len(exact.inner.split.blocks) == 1:  # in groups, one node gives no variance
        _keep_first(Marginal(exact), search, tally)
    rivals = Finding(Check.INNER_MODE, 0)
    if not exact.inner.split.quadratic:
        rivals = rival_modes(exact.inner, _homes(exact, search, FAR_RADIUS), tally.units.scale)
    return Stage(Marginal(exact), search, tally, (rivals,))


def _searched(laplace: Exact) -> Stage:
    """Latent modes are looked for after one climb. Over several, the outer search would be long."""
    search, tops = outer.first_search(laplace)
    if not tops:
        return _looked_at(laplace, search)
    [(top, first)] = tops
    stage = _looked_at(first, search) if outer.has_one_mode(search) else None
    if stage and not stage.sound:
        return stage
    search, (best, near) = outer.whole_search(laplace, tops)
    if stage and best is top and outer.has_one_mode(search):
        return replace(stage, search=search)
    return _looked_at(near, search)


def _settled(stage: Stage, effort: Effort) -> Stage:
    """With the inner rule that serves, in the coordinates that suit an outer one."""
    exact, search, tally = stage.marginal.exact, stage.search, stage.tally
    inner, homes = exact.inner, _homes(exact, search)
    refined, findings = inner.refined(homes, effort.tolerance)
    if stage.sound:
        points = FEWEST_POINTS * (stage.marginal.dim + 1) ** 2
        require_affordable(inner.target.evaluations + points * refined.evaluations(), effort.budget)
    if refined is not inner:
        gaps = refined.log_integrals(homes) - homes.log_integrals
        if search.modes and stage.sound and np.ptp(gaps) / AXIS_RADIUS > LARGE_MOVE:
            search = outer.recentred(Marginal(replace(exact, inner=refined)), search)
            refined, findings = inner.refined(_homes(exact, search), effort.tolerance)
        exact = replace(exact, inner=refined)
        _keep_first(Marginal(exact), search, tally := _at_the_mode(exact, search))
    exact, search = outer.prepared(exact, search)
    unseen = np.nan_to_num(tally.excess[1] - tally.excess[0] ** 2).clip(0) * tally.units.scale**2
    marginal = Marginal(exact, unseen=np.where(refined.exact, 0, unseen))
    return Stage(marginal, search, tally, (*stage.findings, *findings))


def _tallied(
    exact: Exact, points: Sample, schedule: Schedule | None, earlier: Tally | None = None
) -> Tally:
    rng = np.random.default_rng([exact.inner.target.context.stream(6), len(earlier or ())])
    if (tally := tallied(exact, points, schedule, rng, earlier)) is None:
        raise NotApplicable(outer.NO_LATENT_MODE)
    return tally


def _keep_first(marginal: Marginal, search: ModeSearch, tally: Tally) -> None:
    """Laplace's method twice over, if time may run out and there is one smooth mode."""
    context, rule = marginal.context, _lone_point()
    if context.max_seconds is None or context.best is not None:
        return
    if marginal.dim:
        if not outer.has_one_mode(search):
            return
        count = power_of_two(8 * marginal.dim)
        standard = sobol.balanced_normal(count, marginal.dim, context.stream())
        rule = WeightedPoints(search.modes[0].frame.place(standard))
    context.keep(Answer(NestedPosterior(outer_of(marginal, rule), tally), forms=[Form.NESTED]))


def _economised(stage: Stage, effort: Effort) -> Stage:
    """On a surrogate, where that saves work and passes its tests."""
    marginal, search = stage.marginal, stage.search
    if marginal.inner.work < DEAR or not outer.has_one_mode(search):
        return stage
    frame = search.modes[0].frame
    if not (found := interpolated(marginal, frame, effort.tolerance, effort.budget)):
        return stage
    finding = Finding(Check.ORDER, found[1], how="between the surrogate and fresh points")
    return replace(stage, marginal=found[0]).noting(finding)


def _pilot_size(marginal: Marginal) -> int:
    return max(64, 1 << (24 * marginal.dim).bit_length())


def _importance(marginal: Marginal, search: ModeSearch, rounds: int = 4) -> tuple[Array, Array]:
    """A rough sample of the outer posterior, and its log weights."""
    pilot, stream = _pilot_size(marginal), marginal.context.stream
    first = proposal_at(marginal, search.modes)
    proposal = adapt(marginal.log_density, first, pilot, rounds, stream(10))
    size = 2 * pilot if marginal.source is marginal.exact else FIRST_ON_SURROGATE
    points, log_proposal = proposal.draw(size, stream())
    return points, marginal.log_density(points) - log_proposal


def _pool(marginal: Marginal, search: ModeSearch) -> Sample:
    """From which to choose outer points."""
    if not marginal.dim:
        return Sample(np.empty((1, 0)), np.ones(1))
    pool = weighted.from_logs(*_importance(marginal, search))
    return Sample(pool.values[pool.weights > 0], pool.weights[pool.weights > 0])


def _annealed(stage: Stage, pool: Sample, effort: Effort) -> tuple[Stage, Sample]:
    """With the shortest chains that forget their start. Each length is tried at a few points."""
    exact, inner, context = stage.marginal.exact, stage.marginal.inner, stage.marginal.context
    context.announce("annealing the latent variables")
    count, aimed = max(FIRST_POINTS, 8 * stage.marginal.dim), pool
    trial = spread_out(pool, TRIAL_POINTS, context.stream(11))
    tally, bias = stage.tally, Finding.failed(Check.INNER_ERROR, "The budget allows no chains.")
    for schedule in inner.schedules:
        if context.evaluations + count * inner.evaluations(schedule) > effort.budget:
            break
        is_last = schedule == inner.schedules[-1]
        enough = max(effort.tolerance, TRUSTED_ERROR / (1 if is_last else 2))
        if (tally := _tallied(exact, trial, schedule)).bias <= enough:
            tally, aimed = _aimed(tally, pool)
            rest = spread_out(aimed, count - TRIAL_POINTS, context.stream(12))
            tally = _tallied(exact, rest, schedule, tally)
        bias = Finding(Check.INNER_ERROR, tally.bias, how=UNSETTLED)
        if bias.size <= enough:
            break
    return replace(stage, tally=tally).noting(bias), aimed


def _aimed(trial: Tally, pool: Sample) -> tuple[Tally, Sample]:
    """Laplace's error grows with a field, and may move the posterior off the trial's points."""
    if 0 < 2 * pool.values.shape[1] <= len(trial):
        correction, error, move = fitted_correction(trial, pool)
        if move > max(LARGE_MOVE, 2 * error):
            logs = np.log(pool.weights) + correction(pool.values)
            return trial.corrected(correction), weighted.from_logs(pool.values, logs)
    return trial, pool


def _corrected(stage: Stage, effort: Effort) -> tuple[Stage, float]:
    """With the correction that chains find, and how far that moves the outer posterior."""
    marginal, context = stage.marginal, stage.marginal.context
    stage, pool = _annealed(stage, _pool(marginal, stage.search), effort)
    if not marginal.dim or len(tally := stage.tally) < FIRST_POINTS / 2:
        return stage, 0.0
    for left in reversed(range(MOST_ROUNDS)):
        correction, error, move = fitted_correction(tally, pool)
        if error < max(move / 2, 2 * TRUSTED_ERROR):  # or else it would do more harm than good
            tally = tally.corrected(correction)
        marginal = Marginal(marginal.exact, marginal.source, tally.correction, marginal.unseen)
        if not (more := left and stage.sound and effort.more_points(marginal.inner, tally, error)):
            break
        pool = _pool(marginal, stage.search)
        points = spread_out(pool, more, context.stream(11 + len(tally)))
        tally = _tallied(marginal.exact, points, tally.schedule, tally)
    finding = Finding(Check.INNER_ERROR, error, how="between Laplace's method and what chains find")
    return replace(stage, marginal=marginal, tally=tally).noting(finding), move


def _watched(stage: Stage) -> Marginal:
    """An error of the outer rule reaches first the scalars that respond most to its points."""
    marginal = stage.marginal
    # A surrogate has been tested on every scalar, and nothing else has.
    if marginal.layout.size <= (ALL_WATCHED if marginal.source is marginal.exact else WATCHED):
        return marginal
    points = _landmarks(stage.search, FAR_RADIUS)
    weights = weighted.from_logs(points, marginal.log_density(points) / 4).weights  # far ones count

    @np.errstate(all="ignore")
    def response_of(part: Marginal) -> Array:
        mean, sd = weighted.moments([given := part.sample_at(points, weights)])
        return given.weights @ (given.squared_offsets(mean) / sd**2 - 1) ** 2

    response = np.hstack([*map(response_of, marginal.in_parts(marginal.columns))])
    order = np.argsort(-np.where(marginal.covered, np.nan_to_num(response), -1), kind="stable")
    is_outer = marginal.inner.split.scalar_groups[order] == NO_GROUP
    return marginal.watching(np.union1d(order[is_outer][: 4 * WATCHED], order[~is_outer][:WATCHED]))


def _outer_answer(stage: Stage, effort: Effort, rule: Rule | None) -> Answer | None:
    marginal, context = stage.marginal, stage.marginal.context
    if not marginal.dim:
        [log_evidence] = marginal.log_density(np.empty((1, 0)))
        return Answer(_lone_point(), log_evidence=log_evidence, evidence_error=0.0)
    if rule is not None:
        return rule(_watched(stage), stage.search)
    if not stage.sound:  # More outer points cannot mend the inner integral.
        points, logs = _importance(marginal, stage.search, rounds=0)
        evidence = weighted.normalise(logs)[1] - np.log(len(logs))
        rough = Answer(WeightedPoints(points, logs), log_evidence=evidence)
        return rough.noting(chosen="importance")
    most = int(USUAL_POINTS * max(1, USUAL_TOLERANCE / effort.tolerance) ** 2)
    if marginal.source is marginal.exact:
        each, first = marginal.inner.evaluations(), FIRST_EXACT
        budget = min(effort.budget, context.evaluations + most * each)
    else:
        budget, each, first = context.evaluations + min(most, effort.budget), 1, FIRST_ON_SURROGATE
    sizes = budget, each, LARGEST_PRODUCT, first, _pilot_size(marginal)
    answers = rising.rising(_watched(stage), stage.search, rising.Effort(effort.tolerance, *sizes))
    return rising.first_within(answers, effort.tolerance, lambda _: None)


def _completed(stage: Stage, answer: Answer, effort: Effort) -> Answer:
    """The answer for all the variables, from that for the outer ones."""
    marginal, tally, inner = stage.marginal, stage.tally, stage.marginal.inner
    context, exact = marginal.context, marginal.exact
    context.announce("drawing the latent variables")
    assert isinstance(answer.posterior, Quadrature)
    mixed = outer_of(Marginal(exact, marginal.source, marginal.correction), answer.posterior)
    sound = stage.sound and not failed(answer)
    # Whatever takes over should know of other modes, if the marginal is good enough to show them.
    others = [mode for mode in stage.search.others if not mode.defect]
    if others and stage.sound and not sound:
        stage = stage.noting(other_modes(stage.search.modes[0], others))

    def more(count: int, earlier: Tally | None) -> Tally:
        points = spread_out(mixed.dense, count, context.stream(13 + len(earlier or ())))
        schedule = earlier.schedule._replace(bridged=0) if earlier and earlier.schedule else None
        return _tallied(exact, points, schedule, earlier)

    known = inner.split.quadratic and inner.split.linear and not np.abs(tally.excess).max() > 1e-6
    if tally.schedule is None and not known:
        tally = more(FIRST_POINTS * (4 if inner.work < DEAR else 1), None)
    for left in reversed(range(MOST_ROUNDS)):
        posterior = NestedPosterior(mixed, tally)
        joint = _joint(stage, answer, posterior)
        context.keep(joint)
        if not sound:
            return joint
        count = effort.more_points(inner, tally, (scatter := posterior.scatter()).size)
        if not count and not fails(scatter):
            quantiles, noise = posterior.quantile_errors()
            if fails(quantiles) and noise > quantiles.size / 2:
                share = TRUSTED_ERROR / limit.TRUSTED_QUANTILE_ERROR
                # The worst of many noises is from a few far draws, and falls faster than a root.
                count = effort.more_points(inner, tally, share * quantiles.size, growth=2)
        if not (count and left):
            break
        tally = more(count, tally)
    bias = Finding(Check.INNER_ERROR, tally.bias, how=UNSETTLED)  # now at all the points
    joint = examined(joint, chain([bias], _tails(stage, posterior)))
    # Once all else has passed, the noise in one scalar is no concern of the others.
    confine = not failed(joint)
    return joint.noting(posterior.scatter(confine), posterior.quantile_errors(confine)[0])


def _tails(stage: Stage, posterior: NestedPosterior) -> Iterator[Finding]:
    """Away from the outer mode a tail may be far heavier, and a curved arm may exist only there."""
    inner, moments = posterior.inner, posterior.moments(posterior.inner.target)
    if inner.split.quadratic and inner.split.linear:
        yield Finding(Check.INNER_TAILS, 0.0)
        return
    among = promised(inner.target, moments) & (inner.split.scalar_groups >= 0)
    for central, *sides in inner.tails(_homes(stage.marginal.exact, stage.search), moments, among):
        shares = central + limit.SIDE_MASS * sum(np.maximum(side - central, 0) for side in sides)
        yield worst_of(Check.INNER_TAILS, inner.target, shares, among)


def _joint(stage: Stage, answer: Answer, posterior: NestedPosterior) -> Answer:
    inner, schedule, marginal = posterior.inner, posterior.tally.schedule, stage.marginal
    level, noise = posterior.tally.level() if schedule else (0.0, 0.0)
    notes = {"latent": list(inner.split.latent), **inner.diagnostics}
    if schedule:
        notes |= {"inner": "laplace and annealing", "transitions": schedule.temperatures}
    notes["surrogate"] = marginal.source is not marginal.exact
    notes["outer_rule"] = answer.diagnostics.get("chosen", "given")
    if answer.log_evidence is not None:
        answer = replace(answer, log_evidence=answer.log_evidence + level)
    if (error := answer.evidence_error) is not None:
        answer = replace(answer, evidence_error=error + limit.EVIDENCE_STANDARD_ERRORS * noise)
    forms, findings = [*answer.forms, Form.NESTED], [*stage.findings, *answer.findings]
    answer = replace(answer, posterior=posterior, forms=forms, findings=findings)
    return answer.noting(**notes, chosen="nested")


def _lone_point() -> Quadrature:
    """The outer posterior where there is no outer variable."""
    point: Array = np.empty((1, 0))
    return Quadrature(point, np.ones(1), lambda _: Sample(point, np.ones(1)))
