"""Integrates the latent variables out of a target, as TMB turns one objective into another."""

from bayesbench.model.target import Target
from bayesbench.nested.field.marginal import FieldMarginal
from bayesbench.nested.groups.marginal import GroupMarginal
from bayesbench.nested.marginal import Marginal, Precision, WarmStart
from bayesbench.nested.split import Split


def marginalise(
    target: Target, split: Split, precision: Precision, warm_start: WarmStart | None = None
) -> Marginal:
    """`warm_start` guesses the conditional modes at some outer points. It only saves work."""
    kind = FieldMarginal if split.is_field else GroupMarginal
    return kind(target, split, precision, warm_start)
