"""Observations of a natural exponential family, p(x | eta) = h(x) exp(eta x - phi(eta))."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.abstract import _logprob
from pytensor.graph.traversal import ancestors
from scipy.special import digamma, polygamma

from bayesbench.core.errors import BayesBenchError, NotApplicable
from bayesbench.model.target import Target
from bayesbench.numerics import Array
from bayesbench.numerics.weighted import Moments


@dataclass(frozen=True)
class Family:
    """`split` turns PyMC's parameters into eta and the one that must be known.

    `base` gives the first two derivatives of log h, from the data and that known parameter.
    """

    split: Callable[..., tuple[Any, Any]]
    base: Callable[[Array, Array], tuple[Array, Array]]


FAMILIES = {
    "normal": Family(
        lambda mean, sd: (mean / sd.astype("float64") ** 2, sd),
        lambda x, sd: (-x / sd**2, -1 / sd**2),
    ),
    "poisson": Family(
        lambda rate: (pt.log(rate), pt.ones(())),
        lambda x, _: (-digamma(x + 1), -polygamma(1, x + 1)),
    ),
    "binomial": Family(
        lambda n, p: (pt.log(p) - pt.log1p(-p), n),
        lambda x, n: (
            digamma(n - x + 1) - digamma(x + 1),
            -polygamma(1, x + 1) - polygamma(1, n - x + 1),
        ),
    ),
}


@dataclass(frozen=True)
class Observed:
    """One observed variable, flattened. `natural` holds eta at each of the points."""

    name: str
    family: str
    data: Array
    known: Array
    natural: Array

    def quantities(self) -> list[Array]:
        """What the marginal gives moments of, at each point: eta, and for counts exp(eta)."""
        with np.errstate(over="ignore"):
            return [self.natural, *([np.exp(self.natural)] if self.family == "poisson" else [])]

    def moments(self, marginal: Target, points: Array) -> list[Moments]:
        """Those moments given each outer point, from the marginal's dependence on the data."""
        key = ("marginal of", self.name)
        data, first, second, *ahead = marginal.evaluate(key, lambda: self._graphs(marginal), points)
        if not np.array_equal(data[0], self.data):
            raise BayesBenchError(f"The data of {self.name!r} in `tweedie` are not the model's.")
        base_first, base_second = FAMILIES[self.family].base(self.data, self.known)
        # Rounding can take a variance of nothing below zero.
        found = [Moments(first - base_first, np.sqrt(np.maximum(second - base_second, 0)))]
        if self.family == "poisson":
            # Robbins: E[exp(k eta)] = m(x + k) h(x) / (m(x) h(x + k)), with h(x) = 1 / x!.
            mean = (self.data + 1) * np.exp(ahead[0])
            square = (self.data + 1) * (self.data + 2) * np.exp(ahead[1])
            found.append(Moments(mean, np.sqrt(np.maximum(square - mean**2, 0))))
        return found

    def _graphs(self, marginal: Target) -> list[Any]:
        model: pm.Model = marginal.frozen.model
        variable = next((rv for rv in model.observed_RVs if rv.name == self.name), None)
        if variable is None:
            raise BayesBenchError(f"`tweedie` has no observed variable {self.name!r}.")
        data = pt.as_tensor(model.rvs_to_values[variable]).astype("float64").copy()

        def log_marginal(values: Any) -> Any:
            # pm.logp would round a count, and the formula differentiates between counts.
            return _logprob(variable.owner.op, (values,), *variable.owner.inputs)

        here = log_marginal(data)
        if here.ndim != data.ndim:
            raise NotApplicable(
                f"In `tweedie`, the entries of {self.name!r} must be independent given the free "
                "variables. Make what they share a free variable."
            )
        first = pt.grad(here.sum(), data)
        second = pt.grad(first.sum(), data, disconnected_inputs="ignore")
        ahead = [log_marginal(data + k) - here for k in (1, 2) if self.family == "poisson"]
        return [
            graph.ravel() for graph in model.replace_rvs_by_values([data, first, second, *ahead])
        ]


def observed_families(target: Target, points: Array) -> list[Observed]:
    """The model's observed variables that belong to one of FAMILIES."""
    model, found = target.frozen.model, []
    for variable in model.observed_RVs:
        if (family := getattr(variable.owner.op, "name", "")) not in FAMILIES:
            continue
        natural, known = FAMILIES[family].split(*variable.owner.op.dist_params(variable.owner))
        if not set(model.free_RVs).isdisjoint(ancestors([known])):
            continue

        def graphs(parts: Any = (model.rvs_to_values[variable], known, natural)) -> list[Any]:
            flat = [part.astype("float64").ravel() for part in pt.broadcast_arrays(*parts)]
            return model.replace_rvs_by_values(flat)

        data, fixed, values = target.evaluate(("natural", variable.name), graphs, points)
        found.append(Observed(variable.name, family, data[0], fixed[0], values))
    return found
