"""Bayes estimators: for each entry of a variable, the value of least posterior expected cost."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import scipy

from bayesbench.core.density import Density
from bayesbench.core.errors import BayesBenchError, NotApplicable, unknown, warn
from bayesbench.core.posteriors import Posterior
from bayesbench.fit.decisions import MODE_PROBABILITIES, least_cost, mode_of
from bayesbench.fit.draws import Stream
from bayesbench.fit.quantiles import quantiles_of
from bayesbench.numerics import Array, weighted
from bayesbench.numerics.weighted import Sample

type Loss = str | Callable[[Any, Any], Any]


class Estimate(float):
    """A number, which also carries its posterior expected cost."""

    expected_cost: float


class EstimateArray(np.ndarray):
    """An array, which also carries the posterior expected cost of each entry."""

    expected_cost: Array


@dataclass(frozen=True)
class _Entries:
    """The marginal posteriors of some scalars. Each estimator gives values and their costs."""

    posterior: Posterior
    target: Density
    stream: Stream
    columns: Array

    def quantiles(self, probabilities: Array) -> Array:
        if self.posterior.exact_tails(self.target)[self.columns].all():
            return quantiles_of(self.stream, self.columns, probabilities)
        return self.posterior.quantiles(self.target, probabilities)[:, self.columns]

    @cached_property
    def dense(self) -> Sample:
        """The method's own draws, or else its quantiles, evenly spaced in normal scores."""
        if (sample := self.posterior.sample(self.target)) is not None:
            return Sample(sample.values[:, self.columns], sample.weights)
        scores = np.linspace(-4.5, 4.5, 900)
        weights, _ = weighted.normalise(-(scores**2) / 2)
        return Sample(self.quantiles(scipy.special.ndtr(scores)), weights)

    def quadratic(self) -> tuple[Array, Array]:
        mean, sd = self.posterior.moments(self.target)
        return mean[self.columns], sd[self.columns] ** 2

    def absolute(self) -> tuple[Array, Array]:
        median, cost = self.quantile(0.5)
        return median, 2 * cost

    def quantile(self, probability: float) -> tuple[Array, Array]:
        [best] = quantiles_of(self.stream, self.columns, np.array([probability]))
        shortfall = self.dense.values - best
        return best, self.dense.weights @ (shortfall * (probability - (shortfall < 0)))

    def zero_one(self) -> tuple[Array, Array]:
        if self.target.layout.is_whole[self.columns].all():
            counted = [weighted.masses(own, self.dense.weights) for own in self.dense.values.T]
            best, cost = np.transpose([(at[m.argmax()], 1 - m.max()) for at, m in counted])
            return best, cost
        quantiles = self.quantiles(MODE_PROBABILITIES)
        modes = np.array([mode_of(column) for column in quantiles.T])
        # Only an atom can be hit exactly.
        return modes, 1 - np.mean(quantiles == modes, axis=0)

    def linex(self, asymmetry: float) -> tuple[Array, Array]:
        # The cost is smooth, so a quadrature's own nodes serve better than its draws.
        rule = [
            Sample(b.values[:, self.columns], b.weights) for b in self.posterior.rule(self.target)
        ]
        values = np.concatenate([batch.values for batch in rule or [self.dense]])
        weights = np.concatenate([batch.weights for batch in rule or [self.dense]])
        mean = weights @ values
        exponents = -asymmetry * (values - mean)
        logs = scipy.special.logsumexp(exponents, b=weights[:, None], axis=0)
        # A product rule has a whole face of points at its farthest value.
        farthest = np.abs(weights @ (exponents >= 0.999 * exponents.max(axis=0)))
        share = farthest * np.exp(exponents.max(axis=0) - logs)
        if (share > np.maximum(0.05, 3 * farthest)).any():
            raise NotApplicable(
                f"With asymmetry={asymmetry}, the expected cost lies in a tail beyond the method's "
                "points, and may be infinite. Use a smaller asymmetry, or more points."
            )
        return mean - logs / asymmetry, logs

    def own(self, loss: Callable[[Any, Any], Any]) -> tuple[Array, Array]:
        found = [least_cost(loss, values, self.dense.weights) for values in self.dense.values.T]
        best, cost = np.transpose(found)
        return best, cost


# Each named loss, with the option that it needs.
LOSSES: dict[str, tuple[Callable[..., tuple[Array, Array]], str | None]] = {
    "quadratic": (_Entries.quadratic, None),
    "absolute": (_Entries.absolute, None),
    "zero_one": (_Entries.zero_one, None),
    "quantile": (_Entries.quantile, "probability"),
    "linex": (_Entries.linex, "asymmetry"),
}
OPTIONS: dict[str, tuple[str, Callable[[float], bool]]] = {
    "probability": ("strictly between 0 and 1", lambda value: 0 < value < 1),
    "asymmetry": ("finite and not 0", lambda value: math.isfinite(value) and value != 0),
}


def estimate(
    stream: Stream, name: str, loss: Loss, options: dict[str, Any], withheld: Array
) -> Estimate | EstimateArray:
    """`withheld` marks the scalars whose moments are withheld."""
    estimator, arguments = _estimator(loss, options)
    layout = stream.target.layout
    columns = layout.columns(name)
    if (heavy := withheld[columns.ravel()]).any():
        why = (
            f"The mean of {layout.labels[columns.ravel()[heavy][0]]} is withheld, for heavy tails."
        )
        if estimator in (_Entries.quadratic, _Entries.linex):
            raise NotApplicable(f'{why} The "absolute" loss gives its median.')
        if estimator is _Entries.own:
            warn(f"{why} Unless the loss is bounded, its expectation may not exist either.")
    entries = _Entries(stream.posterior, stream.target, stream, columns.ravel())
    values, costs = estimator(entries, *arguments) if columns.size else np.empty((2, 0))
    if estimator in (_Entries.absolute, _Entries.quantile):  # whose costs are means
        costs = np.where(heavy, np.nan, costs)
    if (absent := np.isnan(values)).any():
        raise NotApplicable(
            f"This method does not give enough of {layout.labels[columns.ravel()[absent][0]]} "
            "for that loss. Its summary shows what it gives."
        )
    if not columns.ndim:
        number = Estimate(values[0])
        number.expected_cost = float(costs[0])
        return number
    array = values.reshape(columns.shape).view(EstimateArray)
    array.expected_cost = costs.reshape(columns.shape)
    return array


def _estimator(loss: Loss, options: dict[str, Any]) -> tuple[Callable[..., Any], list[Any]]:
    if callable(loss):
        estimator, needed, arguments = _Entries.own, None, [loss]
    elif (key := str(loss).casefold().replace("-", "_")) in LOSSES:
        (estimator, needed), arguments = LOSSES[key], []
    else:
        raise unknown("loss", str(loss), LOSSES)
    for option, value in options.items():
        if value is not None and option != needed:
            raise BayesBenchError(f"{option}= does not apply to this loss.")
    if needed:
        value, (rule, holds) = options[needed], OPTIONS[needed]
        if not isinstance(value, Real) or not holds(float(value)):
            raise BayesBenchError(f"The {loss} loss needs {needed}=, {rule}, and got {value!r}.")
        return estimator, [float(value)]
    return estimator, arguments
