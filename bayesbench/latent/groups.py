"""Independent groups: quadrature within each, at each outer point."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bayesbench.core.answer import Answer
from bayesbench.core.posteriors import Quadrature
from bayesbench.importance.self_normalised import sampling_error
from bayesbench.latent import inner_order
from bayesbench.latent.collapsed import Collapsed
from bayesbench.latent.group_draws import GroupedPosterior
from bayesbench.latent.split import Split
from bayesbench.methods.refinement import rising
from bayesbench.model.target import Target
from bayesbench.numerics.weighted import Sample
from bayesbench.search.modes import find_modes
from bayesbench.verdict import checks


class Groups:
    def __init__(
        self, full: Target, split: Split, tolerance: float, inner_nodes: int | None
    ) -> None:
        self.full, self.tolerance = full, tolerance
        first = inner_nodes or inner_order.ORDERS[split.blocks.shape[1]][0]
        self.outer = Collapsed(full, split, first)
        modes = find_modes(self.outer) if self.outer.dim else []
        self.inner = inner_order.settle(self.outer, modes, tolerance, inner_nodes)
        self.modes = self.inner.modes

    def rising(self, budget: int) -> Answer | None:
        if not self.outer.dim:
            return self.completed(self._with_no_outer())
        points = (budget - self.full.evaluations) // self.outer.evaluations_each
        # More outer points cannot mend the inner rule, so they only need to match it.
        tolerance = max(self.tolerance, self.inner.error if self.inner.doubts else 0)
        answers: Iterator[Answer] = rising.rising(
            self.outer, self.modes, tolerance, self.outer.evaluations + points
        )
        answer = rising.first_within(answers, tolerance)
        return answer and self.completed(answer)

    def _with_no_outer(self) -> Answer:
        point, one = np.empty((1, 0)), np.ones(1)
        rule = Quadrature(point, one, lambda: Sample(point, one))
        [log_evidence] = self.outer.log_density(point)
        return Answer(rule, log_evidence=log_evidence, doubts=[], diagnostics={"error_estimate": 0})

    def completed(self, outer: Answer) -> Answer:
        """The answer for all the variables, from that for the outer ones."""
        assert isinstance(outer.posterior, Quadrature)
        doubts = [*self.inner.doubts, *self.outer.lost_points(self.modes), *outer.doubts]
        error = max(rising.error_of(outer), self.inner.error)
        rows = 4096
        while True:
            posterior = GroupedPosterior(self.outer, outer.posterior, rows, trusted=not doubts)
            if not posterior.shared.any():
                break
            drawn, restless = self._error_of_draws(posterior)
            capped = len(posterior.sample(self.full).weights) < rows / 2 or rows >= 2**16
            if drawn.size <= self.tolerance or capped or doubts:
                doubts += restless or checks.unsettled(drawn, "between parts of the draws")
                error = max(error, drawn.size)
                break
            rows *= 4
        groups, size = self.outer.split.blocks.shape
        diagnostics = {
            **outer.diagnostics,
            "outer_rule": outer.diagnostics.get("chosen", "given"),
            "chosen": "nested",
            "latent": list(self.outer.split.latent),
            "groups": groups,
            "group_size": size,
            "inner_nodes": self.outer.nodes,
            "error_estimate": error,
        }
        return replace(outer, posterior=posterior, doubts=doubts, diagnostics=diagnostics)

    def _error_of_draws(self, posterior: GroupedPosterior) -> tuple[checks.Change, list[str]]:
        moments = posterior.moments(self.full)
        # A zero sd leaves out the scalars that the quadratures give.
        moments = moments._replace(sd=np.where(posterior.shared, moments.sd, 0))
        rows = np.ones(len(posterior.sample(self.full).weights), bool)
        spread = sampling_error(self.full, posterior, moments, rows)
        return spread.error, spread.doubts
