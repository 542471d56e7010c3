"""What the two ways of integrating latent variables have in common."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bayesbench.core.answer import Answer
from bayesbench.core.errors import NotApplicable
from bayesbench.core.findings import Check, Finding, Form
from bayesbench.core.gaussians import Mixture
from bayesbench.core.posteriors import Posterior, Quadrature
from bayesbench.latent.joint import JointPosterior
from bayesbench.latent.marginal import Precision, marginalise
from bayesbench.latent.outer_search import LinearGuess, find_outer_modes, polished
from bayesbench.latent.split import Split
from bayesbench.methods.refinement import rising
from bayesbench.model.target import Target
from bayesbench.numerics import Array, weighted
from bayesbench.numerics.weighted import Sample
from bayesbench.search.modes import Survey, with_summits
from bayesbench.verdict.inner import inner_modes, inner_tails
from bayesbench.verdict.thresholds import TRUSTED_ERROR
from bayesbench.verdict.trust import examined, failed, fails
from bayesbench.verdict.weights import Scatter

# Outer points are dear, so product rules give way to Sobol points sooner, and those start fewer.
LARGEST_PRODUCT, FIRST_POINTS = 400, 256
# In sds. The warm start and the inner order are fitted this far from the mode along each axis.
PROBE_RADIUS = 2.0


class _Given(Posterior):
    def __init__(self, sample: Sample) -> None:
        self._sample = sample

    def sample(self, target: object) -> Sample:
        return self._sample


class Nesting:
    """Subclasses settle `marginal`'s precision and leave their `findings` on it."""

    def __init__(self, full: Target, split: Split, tolerance: float, budget: int) -> None:
        self.full, self.tolerance, self.budget = full, tolerance, budget
        self.marginal = marginalise(full, split, Precision())
        self.findings: list[Finding] = []
        self.diagnostics: dict[str, object] = {"latent": list(split.latent)}
        self.survey = Survey([], 0)
        if self.marginal.dim:
            self.survey = find_outer_modes(self.marginal)
            points = self.axis_probes()
            summits = self.marginal.summits(points)
            if (found := np.isfinite(summits.heights)).any():
                frame = self.survey.modes[0].frame
                guess = LinearGuess.through(frame, points[found], summits.centres[found])
                self.marginal = self.marginal.at(guess)
        if full.context.best is None and full.context.max_seconds is not None:
            frames = [mode.frame for mode in self.survey.modes[:1]]
            first = Mixture(frames, np.ones(1)) if frames else _lone_point()
            full.context.best = Answer(self.joint(first, 0), forms=[Form.NESTED])

    @property
    def centre(self) -> Array:
        return self.axis_probes()[:1]

    def axis_probes(self) -> Array:
        """The main mode, and a point on each side of it along each axis."""
        if not self.marginal.dim:
            return np.empty((1, 0))
        axes = PROBE_RADIUS * np.eye(self.marginal.dim)
        return self.survey.modes[0].frame.place(np.concatenate([axes[:1] * 0, axes, -axes]))

    def recentre(self) -> None:
        """The search was of Laplace's marginal. A better inner integral moves the mode."""
        main, *others = self.survey.modes
        moved = with_summits(self.marginal, polished(self.marginal, main.frame.centre), [])
        if moved and not moved[0].flaw:
            # The other modes keep their masses relative to this one.
            rise = moved[0].log_density - main.log_density
            others = [replace(mode, log_density=mode.log_density + rise) for mode in others]
            self.survey = replace(self.survey, modes=[replace(moved[0], hits=main.hits), *others])

    @property
    def sound(self) -> bool:
        """Whether the inner integral has passed its checks so far."""
        return not any(map(fails, self.findings))

    @property
    def pilot(self) -> int:
        return max(64, 1 << (24 * self.marginal.dim).bit_length())

    def joint(self, outer: Quadrature | Mixture, effort: int) -> JointPosterior:
        """`effort` counts the doublings of the number of draws."""
        raise NotImplementedError

    def draws_of(self, posterior: JointPosterior) -> tuple[Sample, Array] | None:
        """The draws that some moments rest on, and which moments."""
        raise NotImplementedError

    def answer(self) -> Answer | None:
        """By outer rules of rising effort. None if not even the first is within the budget."""
        marginal, context = self.marginal, self.full.context
        if not marginal.dim:
            [log_evidence] = marginal.log_density(self.centre)
            if np.isinf(log_evidence):
                raise NotApplicable("The search for the mode of the latent variables failed.")
            return self.completed(Answer(_lone_point(), log_evidence=log_evidence))
        # More outer points cannot mend the inner integral, so they only need to match it.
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
                context.best = self._with_latent(outer, 0)

        outer = rising.first_within(rising.rising(marginal, self.survey, effort), tolerance, keep)
        return outer and self.completed(outer)

    def _with_latent(self, outer: Answer, effort: int) -> Answer:
        assert isinstance(outer.posterior, Quadrature)
        return replace(
            outer,
            posterior=self.joint(outer.posterior, effort),
            forms=[*outer.forms, Form.NESTED],
            findings=[*self.findings, *outer.findings],
        ).noting(
            **self.diagnostics, outer_rule=outer.diagnostics.get("chosen", "given"), chosen="nested"
        )

    def completed(self, outer: Answer) -> Answer:
        """The answer for all the variables, from that for the outer ones."""
        context = self.full.context
        context.announce("drawing the latent variables")
        for effort in range(self.most_doublings + 1):
            answer, before = self._with_latent(outer, effort), context.evaluations
            if failed(answer):
                return answer
            context.best = answer
            assert isinstance(answer.posterior, JointPosterior)
            answer = answer.noting(*self._scatter(answer.posterior))
            affordable = 3 * context.evaluations - 2 * before <= self.budget
            if answer.size_of(Check.DRAWS) <= self.tolerance or not affordable:
                break
        return examined(answer, self._around(answer.posterior))

    @property
    def most_doublings(self) -> int:
        """Of the draws, within a bound on the memory that they take."""
        return int(np.clip(np.log2(2**13 / self.full.layout.size) // 1, 0, 4))

    def _scatter(self, posterior: JointPosterior) -> Iterator[Finding]:
        if (drawn := self.draws_of(posterior)) is None:
            yield Finding(Check.DRAWS, 0.0)
            return
        sample, among = drawn
        moments = weighted.moments([sample])
        # A zero sd leaves out the scalars that do not rest on the draws.
        moments = moments._replace(sd=np.where(among, moments.sd, 0))
        scatter = Scatter.of(self.full, _Given(sample), moments, np.ones(len(sample.weights), bool))
        yield scatter.error(Check.DRAWS)
        yield scatter.far_points()

    def _around(self, posterior: Posterior) -> Iterator[Finding]:
        home = self.marginal.summits(self.centre)
        yield inner_modes(self.marginal, self.centre, home)
        yield inner_tails(self.marginal, self.centre, home, posterior.moments(self.full))


def _lone_point() -> Quadrature:
    """The outer posterior where there is no outer variable."""
    point, one = np.empty((1, 0)), np.ones(1)
    return Quadrature(point, one, lambda _: Sample(point, one))
