"""What the two ways of integrating latent variables have in common."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from bayesbench.core.answer import Answer
from bayesbench.core.errors import NotApplicable
from bayesbench.core.findings import Check, Finding, Form
from bayesbench.core.posteriors import Quadrature, WeightedPoints
from bayesbench.integrate.modes import with_modes
from bayesbench.nested.joint import JointPosterior
from bayesbench.nested.marginal import Marginal
from bayesbench.nested.outer import axis_probes, prepared
from bayesbench.nested.outer_search import polished
from bayesbench.numerics import Array, sobol
from bayesbench.numerics.weighted import Sample
from bayesbench.refinement import rising
from bayesbench.verdict.thresholds import TRUSTED_ERROR
from bayesbench.verdict.trust import examined, failed, fails

# Outer points are dear, so product rules give way to Sobol points sooner, and those start fewer.
LARGEST_PRODUCT, FIRST_POINTS = 700, 256


class Nesting[M: Marginal]:
    """Subclasses settle `marginal`'s precision and leave their `findings` on it."""

    def __init__(self, marginal: M, tolerance: float, budget: int) -> None:
        self.full, self.tolerance, self.budget = marginal.full, tolerance, budget
        self.findings: list[Finding] = []
        # A bound on the error of the log integrals that is the same at every outer point.
        self.level_error = 0.0
        self.diagnostics: dict[str, object] = {"latent": list(marginal.split.latent)}
        self.marginal, self.search = prepared(marginal)
        context = marginal.context
        if context.best is None and context.max_seconds is not None:
            first = _lone_point()
            for mode in self.search.modes[:1]:
                standard = sobol.normal(FIRST_POINTS // 2, marginal.dim, context.stream())
                first = WeightedPoints(mode.frame.place(standard))
            context.best = Answer(self.joint(first), forms=[Form.NESTED])

    @property
    def centre(self) -> Array:
        return axis_probes(self.search)[:1]

    def recentre(self) -> None:
        """The search was of Laplace's marginal. A better inner integral moves the mode."""
        main, *others = self.search.modes
        moved = with_modes(self.marginal, polished(self.marginal, main.frame.centre), [])
        if moved and not moved[0].defect:
            # The other modes keep their masses relative to this one.
            rise = moved[0].log_density - main.log_density
            others = [replace(mode, log_density=mode.log_density + rise) for mode in others]
            self.search = replace(self.search, modes=[replace(moved[0], hits=main.hits), *others])

    @property
    def sound(self) -> bool:
        """Whether the inner integral has passed its checks so far."""
        return not any(map(fails, self.findings))

    @property
    def pilot(self) -> int:
        return max(64, 1 << (24 * self.marginal.dim).bit_length())

    def joint(self, outer: Quadrature) -> JointPosterior:
        """With the fewest draws that may serve."""
        raise NotImplementedError

    def scatter(self, posterior: Any) -> Iterator[Finding]:
        """Of the draws that some moments rest on."""
        raise NotImplementedError

    def enlarged(self, posterior: Any, factor: float) -> JointPosterior | None:
        """With up to `factor` times the draws. None if no more are affordable."""
        raise NotImplementedError

    def around(self, posterior: Any) -> Iterator[Finding]:
        """Of what lies beyond the inner points."""
        raise NotImplementedError

    def answer(self) -> Answer | None:
        """By outer rules of rising effort. None if not even the first is within the budget."""
        marginal, context = self.marginal, self.full.context
        if not marginal.dim:
            [log_evidence] = marginal.log_density(self.centre)
            if np.isinf(log_evidence):
                raise NotApplicable("The search for the mode of the latent variables failed.")
            return self.completed(
                Answer(_lone_point(), log_evidence=log_evidence, evidence_error=0.0)
            )
        # More outer points cannot mend the inner integral, so then a rough answer will do.
        tolerance = self.tolerance if self.sound else max(self.tolerance, 2 * TRUSTED_ERROR)
        effort = rising.Effort(
            tolerance,
            self.budget,
            marginal.evaluations_each,
            LARGEST_PRODUCT,
            FIRST_POINTS,
            self.pilot,
        )

        def keep(outer: Answer) -> None:
            if context.max_seconds is not None:
                context.best = self._with_latent(outer)

        answers = islice(rising.rising(marginal, self.search, effort), None if self.sound else 1)
        outer = rising.first_within(answers, tolerance, keep)
        return outer and self.completed(outer)

    def _with_latent(self, outer: Answer) -> Answer:
        assert isinstance(outer.posterior, Quadrature)
        return replace(
            outer,
            posterior=self.joint(outer.posterior),
            evidence_error=None
            if outer.evidence_error is None
            else outer.evidence_error + self.level_error,
            forms=[*outer.forms, Form.NESTED],
            findings=[*self.findings, *outer.findings],
        ).noting(
            **self.diagnostics, outer_rule=outer.diagnostics.get("chosen", "given"), chosen="nested"
        )

    def completed(self, outer: Answer) -> Answer:
        """The answer for all the variables, from that for the outer ones."""
        context = self.full.context
        context.announce("drawing the latent variables")
        bare = self._with_latent(outer)
        if failed(bare):
            return bare
        context.best, posterior = bare, bare.posterior
        while True:
            answer = replace(bare, posterior=posterior).noting(*self.scatter(posterior))
            factor = (answer.size_of(Check.DRAWS) / self.tolerance) ** 2
            factor = max(factor, 2 * failed(answer, Check.QUANTILES))
            if factor <= 1 or (larger := self.enlarged(posterior, factor)) is None:
                return examined(answer, self.around(posterior))
            context.best, posterior = answer, larger


def _lone_point() -> Quadrature:
    """The outer posterior where there is no outer variable."""
    point, one = np.empty((1, 0)), np.ones(1)
    return Quadrature(point, one, lambda _: Sample(point, one))
