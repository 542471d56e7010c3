"""Reads from a model's graph which of its variables form a latent field."""

from collections.abc import Collection
from dataclasses import dataclass

import pymc as pm

from bayesbench.graphs.polynomial import Dependence, kind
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


def _of_terms(graph: ModelGraph) -> Dependence:
    return Dependence(graph.terms, dict(zip(graph.value_variables, graph.value_names, strict=True)))


def is_quadratic(graph: ModelGraph, names: Collection[str]) -> bool:
    """Whether the log density is quadratic in these variables, where Laplace's method is exact."""
    degrees = _of_terms(graph).degrees(names)
    return all(degrees.get(term, 0) <= 2 for term in graph.terms)


def read_structure(model: pm.Model, graph: ModelGraph) -> Structure:
    """Latent are the Gaussian variables, and the smooth ones that are unbounded or long.

    Of those, any that scale more numerous ones are outer after all, as a log sd is.
    """
    sizes = {name: part.stop - part.start for name, part in graph.coordinates.slices.items()}
    priors, terms = dict(zip(graph.term_names, graph.terms, strict=True)), _of_terms(graph)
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
    return Structure(ordered, tuple(n for n in ordered if n in gaussian), hierarchical, flat)


def _has_kink(prior: Dependence, name: str) -> bool:
    return any(kind(node) in KINKS and name in prior.names(node.outputs[0]) for node in prior.nodes)
