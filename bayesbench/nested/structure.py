"""Reads from a model's graph which of its variables form a latent field."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pymc as pm
from pytensor.graph.traversal import walk

from bayesbench.graphs.polynomial import LINEAR, Dependence, kind
from bayesbench.model.graph import ModelGraph

# A longer vector is latent whatever its prior, since outer variables must be few.
LONGEST_OUTER_VECTOR = 6
# Variables that scale others are made outer, unless that would take more coordinates than this.
MOST_SCALING_COORDINATES = 12
KINKS = frozenset(("Abs", "Sign", "Maximum", "Minimum", "ScalarMaximum", "ScalarMinimum"))


@dataclass(frozen=True)
class Structure:
    """`gaussian` are the latent variables whose prior is Gaussian given the rest.

    A model is `hierarchical` if an outer variable sets the spread of latent ones.
    """

    latent: tuple[str, ...]
    gaussian: tuple[str, ...]
    hierarchical: bool
    # Those whose prior does not depend on their value.
    flat: tuple[str, ...]
    # Whether each likelihood sees the latent variables through one linear predictor.
    generalised_linear: bool


def _dependence(graph: ModelGraph, outputs: Sequence[Any]) -> Dependence:
    return Dependence(outputs, dict(zip(graph.value_variables, graph.value_names, strict=True)))


def read_degrees(graph: ModelGraph, names: Sequence[str]) -> tuple[bool, bool, tuple[str, ...]]:
    """Whether the log density is quadratic in these variables, and the scalars linear; and those
    of them in which the log density is not quadratic even while the others stay put."""
    dependence = _dependence(graph, [*graph.terms, *graph.variables])

    def degree(outputs: Sequence[Any], names: Collection[str]) -> float:
        degrees = dependence.degrees(names)
        return max(degrees.get(output, 0) for output in outputs)

    curved = tuple(name for name in names if degree(graph.terms, [name]) > 2)
    return degree(graph.terms, names) <= 2, degree(graph.variables, names) <= 1, curved


def read_structure(model: pm.Model, graph: ModelGraph) -> Structure:
    """Latent are the Gaussian variables, and the smooth ones that are unbounded or long.

    Of those, any that scale more numerous ones are outer after all, as a log sd is.
    """
    sizes = {name: part.stop - part.start for name, part in graph.coordinates.slices.items()}
    priors = dict(zip(graph.term_names, graph.terms, strict=True))
    terms = _dependence(graph, graph.terms)
    gaussian = {name for name in sizes if terms.degrees([name]).get(priors.get(name), 0) <= 2}
    latent = gaussian | {
        name
        for name, size in sizes.items()
        if (size > LONGEST_OUTER_VECTOR or model.rvs_to_transforms[model[name]] is None)
        and not _has_kink(Dependence([priors[name]], terms.leaves), name)
    }

    def size_of(names: Collection[str]) -> int:
        return sum(sizes[name] for name in names)

    while scaling := next(
        (
            factors & latent
            for scaled, factors in terms.scalings(latent)
            if 0 < size_of(factors & latent) <= MOST_SCALING_COORDINATES
            and size_of(factors & latent) < size_of(scaled - factors)
        ),
        None,
    ):
        latent -= scaling

    outer = set(sizes) - latent
    # The likelihood's own formula is left out here: dividing residuals by an sd is no hierarchy.
    parameters = [given for rv in model.observed_RVs for given in rv.owner.inputs]
    predictors = Dependence([*parameters, *model.potentials], {model[name]: name for name in sizes})
    hierarchical = any(terms.names(priors.get(name)) & outer for name in latent) or any(
        factors & outer for _, factors in predictors.scalings(latent)
    )
    ordered = tuple(name for name in sizes if name in latent)
    flat = tuple(name for name in ordered if not terms.degrees([name]).get(priors.get(name)))
    normal = tuple(name for name in ordered if name in gaussian)
    linear = _is_generalised_linear(model, predictors.degrees(latent))
    return Structure(ordered, normal, hierarchical, flat, linear)


def _is_generalised_linear(model: pm.Model, degrees: Mapping[Any, float]) -> bool:
    def below(outputs: Sequence[Any], is_passed: Callable[[Any], bool]) -> list[Any]:
        reached = walk(outputs, lambda found: found.owner.inputs if is_passed(found) else [])
        return [found for found in reached if found in degrees and not is_passed(found)]

    # A Potential is a sum of terms, and those that are quadratic count as priors.
    terms = below(model.potentials, lambda v: degrees.get(v, 0) > 2 and kind(v.owner) in LINEAR)
    likelihoods = [[term] for term in terms if degrees[term] > 2]
    likelihoods += [rv.owner.inputs for rv in model.observed_RVs]
    return all(len(below(each, lambda v: degrees.get(v, 0) > 1)) <= 1 for each in likelihoods)


def _has_kink(prior: Dependence, name: str) -> bool:
    return any(kind(node) in KINKS and name in prior.names(node.outputs[0]) for node in prior.nodes)
