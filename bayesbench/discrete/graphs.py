"""Takes the discrete variables out of a model's graphs, and keeps what gives them back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.graph.replace import graph_replace

from bayesbench.core.errors import Unsupported
from bayesbench.discrete.pieces import apart_from_checks
from bayesbench.discrete.reporting import Reporting
from bayesbench.discrete.summation import Summation
from bayesbench.discrete.variables import Variables
from bayesbench.discrete.windows import Reach
from bayesbench.graphs.rewriting import following


@dataclass(frozen=True)
class DiscreteGraphs:
    """`terms` and `reported` are graphs of the continuous variables alone. A reported variable that
    follows a discrete one is zero there, so what works on those graphs takes it for a constant.

    `joint_terms` and `joint_reported` are as PyMC has them, less the predicted variables' terms.
    `whole` names the reported variables that are integers.
    """

    variables: Variables
    summation: Summation | None
    reporting: Reporting
    terms: list[Any]
    term_names: list[str]
    reported: list[Any]
    joint_terms: list[Any]
    joint_names: list[str]
    joint_reported: list[Any]
    whole: frozenset[str]

    @property
    def name(self) -> str:
        """Of one discrete variable, for a message."""
        return next(iter(self.variables.layout.shapes))


def summed_out(
    variables: Variables,
    term_names: Sequence[str],
    reported: Mapping[str, Any],
    reaches: Mapping[str, Reach],
) -> DiscreteGraphs:
    graph = variables.graph
    terms, names = variables.written(graph.terms), list(term_names)
    for rv in variables.predicted:
        place = names.index(rv.name)
        _, walls = apart_from_checks(terms[place], [*graph.value_variables, *variables.inputs])
        terms[place] = pt.zeros(())
        terms, names = [*terms, *walls], names + [rv.name] * len(walls)
    joint = dict(zip(reported, variables.written(list(reported.values())), strict=True))
    moving = following(variables.inputs, list(joint.values()))
    followers = {name: variable for name, variable in joint.items() if variable in moving}
    if bounded := [name for name in graph.coordinates.shapes if name in followers]:
        raise Unsupported(
            f"The bounds of {bounded[0]!r} depend on a discrete variable. Write it as a "
            "Deterministic that stretches a free variable with fixed bounds."
        )
    summation = Summation(variables, terms, names, reaches) if variables.summed else None
    reporting = Reporting(variables, summation, followers)
    zeros = {name: pt.constant(np.zeros(shape)) for name, shape in reporting.layout.shapes.items()}
    # All that is left of the discrete variables in these graphs is their shapes.
    blanks = {v: pt.constant(np.zeros(v.type.shape, int)) for v in variables.inputs}
    return DiscreteGraphs(
        variables=variables,
        summation=summation,
        reporting=reporting,
        terms=graph_replace(summation.terms if summation else terms, blanks, strict=False),
        term_names=summation.term_names if summation else names,
        reported=graph_replace(list((joint | zeros).values()), blanks, strict=False),
        joint_terms=terms,
        joint_names=names,
        joint_reported=list(joint.values()),
        whole=frozenset(n for n, g in followers.items() if not g.dtype.startswith("float")),
    )
