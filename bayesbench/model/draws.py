"""A posterior that is given as draws of the model's own variables."""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np

from bayesbench.core.density import Density
from bayesbench.core.errors import BayesBenchError, unknown
from bayesbench.core.posteriors import Posterior
from bayesbench.model.target import Target
from bayesbench.numerics.weighted import Sample


class Draws(Posterior):
    """Equally weighted draws, for your own method to return.

    Args:
        variables: The draws of each variable by name, on its own scale, along the first axis.
            Deterministics that are left out are computed from the free variables.

    Example:
        >>> bb.Draws({"mu": mu_draws, "sigma": sigma_draws})  # doctest: +SKIP
    """

    has_discrete = True

    def __init__(self, variables: Mapping[str, Any]) -> None:
        self.variables = {name: np.array(draws, float) for name, draws in variables.items()}
        if not self.variables:
            raise BayesBenchError("Draws takes a mapping with the draws of at least one variable.")

    def sample(self, target: Density) -> Sample:
        from bayesbench.model.deterministics import missing_deterministics

        shapes = target.layout.shapes
        count = len(np.atleast_1d(next(iter(self.variables.values()))))
        for name, draws in self.variables.items():
            if name not in shapes:
                raise unknown("variable", name, shapes)
            if draws.shape != (count, *shapes[name]):
                raise BayesBenchError(
                    f"The draws of {name!r} have shape {draws.shape}, not {(count, *shapes[name])}."
                )
        variables = self.variables | missing_deterministics(cast(Target, target), self.variables)
        return Sample(target.layout.join(variables, (count,)), np.full(count, 1 / count))
