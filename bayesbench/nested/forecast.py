"""Whether `nested` applies to a model and what it will cost, from the structure alone."""

from collections.abc import Sequence
from dataclasses import dataclass

from bayesbench.core.errors import NotApplicable
from bayesbench.core.limits import MOST_DENSE_DIMENSIONS
from bayesbench.model.target import Target
from bayesbench.nested.routes import FEW_OUTER
from bayesbench.nested.split import find_field, structure_of

# Directions that one gradient's work carries in a vector, and the gradients in a sparse Hessian.
DIRECTIONS, SPARSE_HESSIAN = 3, 8
# Of the chains that correct a field. They seldom serve unless the model is generalised linear, and
# no more than a few latent variables have priors that are not Gaussian.
CHAINS, HOPELESS_CHAINS, FEW_OTHERS = 20_000, 1_000_000, 24


@dataclass(frozen=True)
class Forecast:
    """`gradients` is the work of a fit, in gradients of the target, to within a factor of a few.

    The latent variables are `exact` if their conditional posterior is Gaussian, and `gaussian` if
    their prior is. A model is `hierarchical` if an outer variable sets their spread.
    """

    outer: int
    latent: int
    exact: bool
    gaussian: bool
    hierarchical: bool
    gradients: int


def forecast(target: Target, latent: Sequence[str] | None = None) -> Forecast | None:
    """None where `nested` would decline. Nothing is compiled or evaluated."""
    try:
        split = find_field(target, latent)
    except NotApplicable:
        return None
    structure, outer, size = structure_of(target), len(split.outer), split.blocks.size
    # A dense field shows as a matrix among the arrays behind one evaluation.
    dense = size <= MOST_DENSE_DIMENSIONS and target.cost >= size**2 / 4
    hessian = max(SPARSE_HESSIAN, dense * size // DIRECTIONS)
    # The search, and then a surrogate.
    points = 1 if not outer else 60 * outer + 40 * 2**outer
    gaussian = set(split.latent) <= set(structure.gaussian)
    gradients = 3 * hessian * points
    if not split.quadratic:
        sizes = {name: target.coordinates.columns(name).size for name in split.latent}
        others = sum(sizes[name] for name in sizes if name not in structure.gaussian)
        may_be_groups = target.dim - max(sizes.values()) <= FEW_OUTER
        hopeless = not structure.generalised_linear or (others > FEW_OTHERS and not may_be_groups)
        gradients = 2 * gradients + (HOPELESS_CHAINS if hopeless else CHAINS)
    return Forecast(outer, size, split.quadratic, gaussian, structure.hierarchical, gradients)
