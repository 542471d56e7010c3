"""Completes a method's answer with the discrete variables that its density had summed out."""

from collections.abc import Callable
from dataclasses import replace

from bayesbench.core.answer import Answer
from bayesbench.core.findings import Check
from bayesbench.discrete.posterior import WithDiscrete
from bayesbench.discrete.windows import MOST_WIDENINGS
from bayesbench.model.compiled import remember, widened
from bayesbench.model.target import Target
from bayesbench.numerics.weighted import resample
from bayesbench.verdict.effort.discrete import estimates, overflowing, truncation
from bayesbench.verdict.thresholds import BLOCKS, HEAVIEST_WINDOW_EDGE
from bayesbench.verdict.trust import failed, fails


def with_discrete(target: Target, run: Callable[[Target], Answer]) -> tuple[Target, Answer]:
    """Runs the method again, on a target with wider sums, for as long as they cut mass off."""
    context = target.context
    for left in range(MOST_WIDENINGS, -1, -1):
        answer = run(target)
        # Draws of the model's own variables bring their discrete ones with them.
        if target.conditionals is None or answer.posterior.has_discrete:
            return target, answer
        context.announce("drawing the discrete variables")
        posterior = WithDiscrete(target, answer.posterior)
        if not (narrow := _cut_short(target, posterior)):
            if left < MOST_WIDENINGS:
                remember(target)  # so that later fits start from it
            break
        context.announce(f"widening the sum over {narrow[0]!r}")
        if not left or failed(answer, Check.TIME) or not (wider := widened(target, narrow)):
            return target, replace(answer, posterior=posterior).noting(truncation(narrow[0]))
        # The budget is for each attempt, so that the answer does not depend on those before.
        target, context.evaluations = wider, 0

    findings = list(estimates(target, posterior))
    if any(map(fails, findings)) and posterior.renews and not failed(answer):
        posterior = WithDiscrete(target, answer.posterior, pooled=BLOCKS)
        findings = list(estimates(target, posterior))
    return target, replace(answer, posterior=posterior).noting(*findings)


def _cut_short(target: Target, posterior: WithDiscrete) -> list[str]:
    joint, moments = posterior.joint, posterior.moments(target)
    narrow = overflowing(target, joint.values, joint.edges, joint.sample.weights)
    points = joint.points[joint.owners[resample(joint.sample.weights, 16, 0)]]
    return narrow or posterior.conditionals.growing(points, moments, HEAVIEST_WINDOW_EDGE)
