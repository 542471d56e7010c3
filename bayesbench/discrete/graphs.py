"""Takes the discrete variables out of a model's graphs, and keeps what gives them back."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph.replace import graph_replace

from bayesbench.core.errors import ModelError
from bayesbench.discrete.pieces import apart_from_checks
from bayesbench.discrete.reporting import Reporting
from bayesbench.discrete.summation import Summation
from bayesbench.discrete.variables import Variables
from bayesbench.discrete.windows import Reach
from bayesbench.graphs.rewriting import following
from bayesbench.numerics import Array

if TYPE_CHECKING:
    from bayesbench.model.graph import ModelGraph


class DiscreteGraphs:
    """`terms` and `reported` are graphs of the continuous variables alone. A reported variable that
    follows a discrete one is zero there, so what works on those graphs takes it for a constant.

    `joint_terms` and `joint_reported` are as PyMC has them, less the predicted variables' terms.
    """

    def __init__(
        self,
        model: pm.Model,
        graph: "ModelGraph",
        start: dict[str, Array],
        reaches: Mapping[str, Reach],
    ) -> None:
        self.variables = variables = Variables(model, graph, start)
        terms, names = variables.written(graph.terms), list(graph.term_names)
        for rv in variables.predicted:
            place = names.index(rv.name)
            _, walls = apart_from_checks(terms[place], [*graph.value_variables, *variables.inputs])
            terms[place] = pt.zeros(())
            terms, names = [*terms, *walls], names + [rv.name] * len(walls)
        self.joint_terms, self.joint_names = terms, names
        self.joint_reported = reported = variables.written(graph.variables)
        moving = following(variables.inputs, reported)
        followers = {n: g for n, g in zip(graph.names, reported, strict=True) if g in moving}
        if bounded := [name for name in graph.value_names if name in followers]:
            raise ModelError(
                f"The bounds of {bounded[0]!r} depend on a discrete variable. Write it as a "
                "Deterministic that stretches a free variable with fixed bounds."
            )
        self.whole = frozenset(n for n, g in followers.items() if not g.dtype.startswith("float"))

        self.summation = None
        if variables.summed:
            self.summation = Summation(model, variables, terms, names, reaches)
            terms, names = self.summation.terms, self.summation.term_names
        self.reporting = Reporting(model, variables, self.summation, followers)
        shapes = self.reporting.layout.shapes
        self.terms, self.term_names = self._with_shapes(terms), names
        self.reported = self._with_shapes(
            [
                pt.constant(np.zeros(shapes[name])) if name in shapes else variable
                for name, variable in zip(graph.names, reported, strict=True)
            ]
        )

    @property
    def name(self) -> str:
        """Of one discrete variable, for a message."""
        return next(iter(self.variables.layout.shapes))

    def _with_shapes(self, graphs: list[Any]) -> list[Any]:
        """All that is left of the discrete variables in these graphs is their shapes."""
        blanks = {v: pt.constant(np.zeros(v.type.shape, int)) for v in self.variables.inputs}
        return graph_replace(graphs, blanks, strict=False)
