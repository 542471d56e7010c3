"""Puts the question of a fit's evidence to the verdict, with more work where it needs that."""

from bayesbench.core.errors import BayesBenchError
from bayesbench.methods.refinement.fixed import by_importance
from bayesbench.model.normalised import prior_is_normalised
from bayesbench.model.snapshot import Snapshot
from bayesbench.search.modes import find_modes
from bayesbench.verdict.evidence import error_against, is_small

# Of the importance sample that checks an evidence, and the most dimensions in which it can.
CONTROL_POINTS, MOST_DIMENSIONS = 2**14, 200


def evidence_holds(snapshot: Snapshot, log_evidence: float | None, error: float) -> bool:
    """`error` is the method's own figure."""
    target = snapshot.target
    if log_evidence is None:
        return False
    with snapshot.restored():
        if not target.part("normalised", lambda: prior_is_normalised(target.model)):
            return False
        if is_small(error) or target.dim > MOST_DIMENSIONS:
            return is_small(error)
        try:
            with target.running_method():
                control = by_importance(target, find_modes(target), CONTROL_POINTS)
        except BayesBenchError:
            return False
    return is_small(error_against(log_evidence, control))
