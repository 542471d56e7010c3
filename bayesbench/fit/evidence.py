"""Puts the question of a fit's evidence to the verdict, with more work where it needs that."""

from bayesbench.core.errors import ModelError, NotApplicable
from bayesbench.integrate.importance.student_mixture import adapt, proposal_at
from bayesbench.integrate.modes import find_modes
from bayesbench.model.normalised import is_normalised
from bayesbench.model.target import Target
from bayesbench.numerics import Array
from bayesbench.refinement.fixed import ADAPTATION_ROUNDS, pilot_size
from bayesbench.verdict.effort.evidence import error_against, is_small

# Of the importance sample that checks an evidence, and the most dimensions in which it can.
CONTROL_POINTS, MOST_DIMENSIONS = 2**14, 200


def evidence_holds(target: Target, log_evidence: float, error: float) -> bool:
    """`error` is the method's own figure."""
    if target.compiled.graph.walls:  # which cut the prior's mass
        return False
    if not target.part("normalised", lambda: is_normalised(target.frozen.model)):
        return False
    if is_small(error) or target.dim > MOST_DIMENSIONS:
        return is_small(error)
    try:
        with target.running_method():
            log_ratios = _control(target)
    except (ModelError, NotApplicable):
        return False
    return is_small(error_against(log_evidence, log_ratios))


def _control(target: Target) -> Array:
    """Log weights of an importance sample. It needs no scalars, of which there may be very many."""
    stream = target.context.stream
    first = proposal_at(target, find_modes(target).modes)
    pilot = max(pilot_size(target.dim), CONTROL_POINTS // 4)
    proposal = adapt(target.log_density, first, pilot, ADAPTATION_ROUNDS, stream(100))
    points, log_proposal = proposal.draw(CONTROL_POINTS, stream(99))
    return target.log_density(points) - log_proposal
