"""Tierney and Kadane's fully exponential Laplace approximation.

E[h] ~ L(h g) / L(g), where L is Laplace's integral at the integrand's own mode, and likewise
E[h^2]. The errors of the two integrals nearly cancel, which leaves O(1/n^2) where the mode has
O(1/n). For a scalar that changes sign, the mean and the variance are the derivatives at t = 0 of
log L(exp(t h) g). Quantiles come from Laplace's marginal density of each scalar.

The integrals are over PyMC's transformed coordinates, and the answer depends on that choice. There
are no options, no correlations and no draws. Each scalar costs about 60 Hessians, so the method
declines past 60 dimensions or 400 scalars. Its verdict comes from a small importance sample, which
never enters the answer.
"""

import numpy as np

from bayesbench.core.answer import Answer
from bayesbench.core.findings import Check, Finding, Form
from bayesbench.core.marginals import Marginals
from bayesbench.integrate.quadrature import fully_exponential
from bayesbench.model.target import Target
from bayesbench.numerics import Array, ridges
from bayesbench.numerics.elliptical import Frame
from bayesbench.numerics.weighted import Moments
from bayesbench.refinement.controlled import controlled
from bayesbench.refinement.search import searched


def approximate(target: Target) -> Answer:
    target.require_continuous("`tierney_kadane`")
    fully_exponential.require_small(target, target.layout.size, "Try `importance` or `nested`.")
    search = searched(target)
    mode = search.smooth_mode()
    columns = np.arange(target.layout.size)
    moments = fully_exponential.laplace_moments(
        target, mode, columns, by_ratio=np.ones(len(columns), bool)
    )
    posterior = _LaplaceMarginals(target, mode.frame, moments)
    broken = [
        Finding.failed(
            Check.NO_ESTIMATE, f"Laplace's marginal density of {label} breaks down.", label
        )
        for column, ridge in posterior.ridges.items()
        if ridge is None and target.covered[column] and (label := target.labels[column])
    ]
    answer = Answer(posterior, log_evidence=mode.log_mass, forms=[Form.EXPANSION])
    return controlled(target, search, answer).noting(*broken[:1], modes=len(search.modes))


class _LaplaceMarginals(Marginals):
    def __init__(self, target: Target, frame: Frame, moments: Moments) -> None:
        from bayesbench.model.scalar_derivatives import scalar_derivatives

        super().__init__(moments)
        self.target, self.frame = target, frame
        varying = np.flatnonzero(moments.sd != 0)

        def derivatives(standard: Array, which: Array) -> list[Array]:
            points, scale = frame.place(standard), frame.scale
            both = target.derivatives(points), scalar_derivatives(target, points, varying[which])
            return [
                part
                for value, gradient, hessian in both
                for part in (value, gradient @ scale, scale.T @ hessian @ scale)
            ]

        traced = ridges.trace(derivatives, len(varying), target.dim)
        self.ridges = dict(zip(varying.tolist(), traced, strict=True))

    def quantiles_of(self, columns: Array, probabilities: Array) -> Array:
        result = super().quantiles_of(columns, probabilities)
        for place, column in enumerate(columns):
            if column not in self.ridges:
                result[:, place] = self.known.mean[column]
            elif ridge := self.ridges[column]:
                points = self.frame.place(ridge.points_at(probabilities))
                result[:, place] = self.target.scalars(points)[:, column]
        return result
