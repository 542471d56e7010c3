"""What a sampler is asked for, and what it returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from bayesbench.core.errors import ModelError
from bayesbench.model.target import Target
from bayesbench.numerics import Array
from bayesbench.numerics.product import batches


@dataclass(frozen=True)
class ChainPlan:
    """One attempt. Each chain takes `draws` draws and keeps one in `thin`.

    NUTS is stopped once it has used `seconds` of CPU time.
    """

    chains: int
    draws: int
    tune: int
    target_accept: float
    seed: int
    thin: int = 1
    seconds: float = np.inf
    adaptation: str = "diag"


@dataclass(frozen=True)
class Chains:
    """`points` is (chain, draw, dim). Divergences and E-BFMI are from before any thinning."""

    points: Array
    seconds: float | None = None
    stats: dict[str, Array] = field(default_factory=dict)
    divergences: int | None = None
    bfmi: float | None = None
    evaluations: int | None = None
    note: str = ""
    # Some chains stuck where there is no mass, and the sampler will not start there again.
    trapped: bool = False
    # The time ran out, and these are the chains that had finished.
    stopped: bool = False


class Sampler(Protocol):
    """Compiled once, and run for each attempt."""

    name: str
    compile_seconds: float

    def run(self, plan: ChainPlan) -> Chains: ...


def values_at(target: Target, points: Array, labels: Sequence[str], seed: int = 0) -> Array:
    """The scalars with these labels at (chain, draw, dim) points, as (chain, draw, label).

    Discrete variables are drawn given each point.
    """
    position = {label: column for column, label in enumerate(target.labels)}
    if absent := [label for label in labels if label not in position]:
        raise ModelError(
            f"reference_model() has no {absent[0]!r}. It needs every scored variable, under the "
            "same name and with the same coords."
        )
    columns = [position[label] for label in labels]
    rows = points.reshape(-1, target.dim)
    values = np.empty((len(rows), len(columns)))
    rng, plain = np.random.default_rng(seed), target.without_discrete()
    for batch in batches(len(rows), max(1, 2**21 // target.layout.size)):
        scalars = plain.scalars(rows[batch])
        if (given := target.conditionals) is not None:
            drawn = given.draw(rows[batch], np.arange(len(scalars)), rng)
            scalars[:, given.columns] = np.where(drawn.usable[:, None], drawn.scalars, np.nan)
        values[batch] = scalars[:, columns]
    return values.reshape(*points.shape[:2], -1)
