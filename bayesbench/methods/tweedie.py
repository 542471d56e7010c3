"""Tweedie's formula: moments of a natural parameter from the marginal density of the data.

For p(x | eta) = h(x) exp(eta x - phi(eta)) and m(x) the marginal, E[eta | x] and Var[eta | x] are
the first and second derivatives of log m(x) - log h(x) with respect to x. For counts, the moments
of the rate exp(eta) follow from m(x + 1) and m(x + 2) (Robbins's formula).

Normal (with known sd), Poisson and binomial observations are recognised in the model. Scalars that
are a straight-line function of one natural parameter or Poisson rate get a mean and an sd. The
others get nothing, and then the answer is not trusted. There are no quantiles and no draws.

`tweedie` is a pm.Model of the marginal (docs/conditional.md), whose few free variables are
integrated with `nodes` on each axis, at a cost linear in the data. Without it, m is Laplace's
approximation as a function of x, which has the cost and the limits of `tierney_kadane`.
"""

from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import Field, PositiveInt

from bayesbench.core.answer import Answer
from bayesbench.core.density import Density
from bayesbench.core.errors import NotApplicable
from bayesbench.core.findings import Check, Finding, Form
from bayesbench.core.limits import MAX_EVALUATIONS, require_dense
from bayesbench.core.marginals import Marginals
from bayesbench.integrate.quadrature import fully_exponential
from bayesbench.model.target import Target
from bayesbench.numerics import Array, weighted
from bayesbench.numerics.affine import Links, affine_links
from bayesbench.numerics.weighted import Moments, Sample
from bayesbench.refinement.controlled import controlled
from bayesbench.refinement.search import searched
from bayesbench.supplied.checks import checked
from bayesbench.supplied.closed_forms import mix
from bayesbench.supplied.posterior import MixedPosterior
from bayesbench.supplied.stretched_trapezoid import outer_rule
from bayesbench.verdict.comparison import shift
from bayesbench.verdict.trust import failed

if TYPE_CHECKING:
    from bayesbench.supplied.exponential_family import Observed

# The near points find the straight lines, and the far ones show whether they curve.
NEAR_POINTS = 8
SPREADS = np.repeat([0.5, 3.0, 10.0, 100.0], NEAR_POINTS)


def approximate(
    target: Target,
    *,
    tweedie: Any = None,
    nodes: Annotated[int, Field(ge=5)] | None = None,
    max_evaluations: PositiveInt = MAX_EVALUATIONS,
) -> Answer:
    target.require_continuous("`tweedie`")
    if tweedie is None:
        require_dense(target.dim)
    observed, links = _recognise(target)
    if tweedie is None:
        return _from_laplace(target, observed, links)

    from bayesbench.model.views import on_own_scale
    from bayesbench.supplied.factorisation import Factorisation

    parts = Factorisation(target, tweedie, "tweedie")
    rule = outer_rule(parts.outer, nodes, parts.row_size(), max_evaluations)
    found = [moments for one in observed for moments in one.moments(parts.outer, rule.points)]
    means, sds = (np.hstack(side)[:, links.sources] for side in zip(*found, strict=True))
    given = Moments(*np.full((2, len(rule.points), target.layout.size), np.nan))
    given.mean[:, links.columns] = links.intercepts + links.slopes * means
    given.sd[:, links.columns] = np.abs(links.slopes) * sds
    posterior = _Mixed(rule.weights, given, links, observed)

    answer = Answer(
        posterior,
        log_evidence=rule.log_evidence,
        forms=[Form.SUPPLIED],
        findings=_left_out(target, links),
        diagnostics={"marginal": "supplied"},
    )
    if parts.missing:
        defect = (
            "The supplied marginal cannot be checked against the model without the conditional "
            f"distribution of {parts.missing[0]!r}."
        )
        return answer.noting(Finding.failed(Check.SUPPLIED, defect))
    if failed(answer):
        return answer
    control = MixedPosterior(parts, rule, on_own_scale(target))
    how = "between the formula and the conditional results"
    return checked(
        answer.noting(shift(Check.ORDER, target, posterior.known, control.known, how)), control
    )


def _recognise(target: Target) -> tuple[list["Observed"], Links]:
    from bayesbench.supplied.exponential_family import observed_families

    rng = np.random.default_rng(target.context.stream(3))
    offsets = rng.normal(size=(len(SPREADS), target.dim))
    scattered = target.starts[0] + SPREADS[:, None] * offsets
    if not (observed := observed_families(target, scattered)):
        raise NotApplicable(
            "Tweedie's formula needs observations that are normal with a known sd, Poisson or "
            "binomial."
        )
    quantities = np.hstack([values for one in observed for values in one.quantities()])
    links = affine_links(target.scalars(scattered), quantities, NEAR_POINTS)
    if not len(links.columns):
        raise NotApplicable(
            f"No variable is the natural parameter of {observed[0].name!r}. "
            "Name it with pm.Deterministic."
        )
    return observed, links


def _sources(observed: list["Observed"]) -> tuple[Array, Array]:
    """For each quantity: the number of its observation, and whether it is a rate."""
    numbers, rates, start = [], [], 0
    for one in observed:
        for kind in range(len(one.quantities())):
            numbers.append(start + np.arange(len(one.data)))
            rates.append(np.full(len(one.data), kind == 1))
        start += len(one.data)
    return np.concatenate(numbers), np.concatenate(rates)


def _left_out(target: Target, links: Links) -> list[Finding]:
    absent = np.setdiff1d(np.flatnonzero(target.covered), links.columns)
    return [
        Finding.failed(
            Check.NO_ESTIMATE,
            f"The formula says nothing of {label}, which is no natural parameter.",
            label,
        )
        for label in (target.labels[column] for column in absent[:1])
    ]


def _from_laplace(target: Target, observed: list["Observed"], links: Links) -> Answer:
    """Moving x by t multiplies the integrand of m / h by exp(t eta), so this is a tilt."""
    fully_exponential.require_small(
        target, len(links.columns), "Supply the marginal with tweedie=."
    )
    search = searched(target)
    mode = search.smooth_mode()
    is_rate = _sources(observed)[1][links.sources]
    moments = fully_exponential.laplace_moments(target, mode, links.columns, by_ratio=is_rate)
    answer = Answer(Marginals(moments), log_evidence=mode.log_mass, forms=[Form.EXPANSION])
    return controlled(target, search, answer.noting(*_left_out(target, links), marginal="laplace"))


class _Mixed(Marginals):
    """Adds correlations, which are the mixed derivatives of log m."""

    def __init__(
        self, weights: Array, given: Moments, links: Links, observed: list["Observed"]
    ) -> None:
        super().__init__(mix(weights, given))
        self.weights, self.given = weights, given
        self.signs, self.numbers, self.rates = np.full((3, given.mean.shape[1]), np.nan)
        self.signs[links.columns] = np.sign(links.slopes)
        numbers, rates = _sources(observed)
        self.numbers[links.columns] = numbers[links.sources]
        self.rates[links.columns] = rates[links.sources]

    def correlation(self, target: Density, columns: Array) -> Array:
        _, between = weighted.covariance(Sample(self.given.mean[:, columns], self.weights))
        sds = self.given.sd[:, columns] * self.signs[columns]
        numbers, rates = self.numbers[columns], self.rates[columns]
        # The marginal does not say how a rate varies with its own logarithm.
        within = np.where(np.equal.outer(rates, rates), (sds.T * self.weights) @ sds, np.nan)
        covariance = between + np.where(np.equal.outer(numbers, numbers), within, 0)
        return covariance / np.outer(self.known.sd[columns], self.known.sd[columns])
