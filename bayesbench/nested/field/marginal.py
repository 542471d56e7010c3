"""The marginal over a latent field: Laplace's method, with or without its next term."""

import numpy as np

from bayesbench.model.target import Target
from bayesbench.nested.blocks import FieldSummits
from bayesbench.nested.field import expansion
from bayesbench.nested.marginal import BATCH_ELEMENTS, Marginal, Precision, WarmStart, cold_start
from bayesbench.nested.split import Split
from bayesbench.numerics import Array, product


class FieldMarginal(Marginal):
    def __init__(
        self, full: Target, split: Split, precision: Precision, warm_start: WarmStart | None
    ) -> None:
        from bayesbench.nested.field.planning import field_density

        self.field = field_density(full, split.outer, split.blocks[0], cold_start(full))
        super().__init__(full, split, self.field, precision, warm_start)

    @property
    def evaluations_each(self) -> int:
        return 3 + 2 * expansion.PAIRS * self.precision.next_term

    def batches(self, count: int, points_each: int = 1) -> list[slice]:
        points = max(points_each, 2 * expansion.PAIRS * self.precision.next_term)
        each = max(points * max(self.field.size, self.full.layout.size), self.field.row_size)
        return list(product.batches(count, max(1, BATCH_ELEMENTS // each)))

    def integrals(self, summits: FieldSummits) -> tuple[Array, Array, Array]:
        logs = summits.log_integrals.copy()
        if self.precision.next_term and (alive := logs > self.precision.floor).any():
            field = expansion.Whitened(self.field, summits[alive])
            logs[alive] += expansion.next_term(field, self.context.stream(4))
        return np.where(np.isfinite(logs), logs, -np.inf), summits.means, summits.variances
