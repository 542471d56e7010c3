"""Integrates the latent variables out of a target, as TMB turns one objective into another."""

from bayesbench.latent.field_marginal import FieldMarginal
from bayesbench.latent.group_marginal import GroupMarginal
from bayesbench.latent.marginal import Marginal, Precision, WarmStart
from bayesbench.latent.split import Split
from bayesbench.model.target import Target


def marginalise(
    target: Target, split: Split, precision: Precision, warm_start: WarmStart | None = None
) -> Marginal:
    """`warm_start` guesses the conditional modes at some outer points. It only saves work."""
    kind = FieldMarginal if split.is_field else GroupMarginal
    return kind(target, split, precision, warm_start)
