"""The marginal over independent groups: adaptive Gauss-Hermite quadrature within each."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from bayesbench.model.target import Target
from bayesbench.nested.blocks import GroupSummits
from bayesbench.nested.marginal import BATCH_ELEMENTS, Marginal, Precision, WarmStart
from bayesbench.nested.split import MANY_GROUPS, Split
from bayesbench.numerics import Array, hermite, product


@dataclass(frozen=True)
class Conditionals:
    """The latent variables given each outer point, as points with masses (rows, points, groups)."""

    latent: Array
    masses: Array
    log_integrals: Array


@lru_cache
def inner_rule(nodes: int, size: int) -> tuple[Array, Array]:
    """Standard nodes (nodes^size, 1, size) and their log weights."""
    roots, log_weights = hermite.rule(nodes)
    points = product.ProductGrid([roots] * size)[:]
    return points[:, None], product.log_product_weights([log_weights] * size)


class GroupMarginal(Marginal):
    def __init__(
        self, full: Target, split: Split, precision: Precision, warm_start: WarmStart | None
    ) -> None:
        from bayesbench.nested.groups.density import GroupDensity

        self.groups = GroupDensity(full, split.outer, split.blocks, split.term_groups)
        super().__init__(full, split, self.groups, precision, warm_start)

    @property
    def evaluations_each(self) -> int:
        return 3 + int(self.precision.nodes ** self.split.blocks.shape[1])

    def batches(self, count: int, points_each: int = 1) -> list[slice]:
        points = max(self.precision.nodes ** self.split.blocks.shape[1], points_each)
        each = points * max(self.full.dim, self.full.layout.size)
        return list(product.batches(count, max(1, BATCH_ELEMENTS // each)))

    def conditionals(self, summits: GroupSummits) -> Conditionals:
        standard, log_weights = inner_rule(self.precision.nodes, self.split.blocks.shape[1])
        latent = summits.place(standard)
        values = self.groups.values(summits.outer, latent)
        with np.errstate(all="ignore"):
            logs = values[:, :, :-1] + log_weights[:, None]
            peaks = logs.max(axis=1, keepdims=True)
            masses = np.exp(logs - peaks)
            totals = masses.sum(axis=1, keepdims=True)
            groups = (np.log(totals) + peaks)[:, 0] + summits.log_volumes
            whole = groups.sum(axis=1) + values[:, :, -1].max(axis=1)
            whole[~np.isfinite(whole + summits.heights)] = -np.inf
            return Conditionals(latent, masses / totals, whole)

    def integrals(self, summits: GroupSummits) -> tuple[Array, Array, Array]:
        """The moments are zero for a scalar that depends on several groups."""
        given, groups = self.conditionals(summits), self.split.scalar_groups
        values = self.groups.scalars(summits.outer, given.latent)
        masses, middle = given.masses[:, :, np.maximum(groups, 0)], values[:, values.shape[1] // 2]
        with np.errstate(all="ignore"):
            offsets = np.where(masses > 0, values - middle[:, None], 0)
            shift = np.einsum("nks,nks->ns", masses, offsets)
            variances = np.einsum("nks,nks,nks->ns", masses, offsets, offsets) - shift**2
        shared = groups == MANY_GROUPS
        means, variances = np.where(shared, 0, [middle + shift, np.maximum(variances, 0)])
        return given.log_integrals, means, variances
