"""What a method returns."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

from bayesbench.core.findings import Check, Finding, Form
from bayesbench.core.posteriors import Posterior

UNCHECKED = "The method makes no check of its own answer."


@dataclass(frozen=True)
class Answer:
    """A posterior, with what is known of its accuracy.

    The built-in methods cannot vouch for themselves. They give the `forms` of the answer and the
    `findings` of its checks, and the verdict decides. A method of your own gives `doubts`.

    Args:
        posterior: A `Gaussian`, `WeightedPoints` or `Draws`.
        log_evidence: The log of the integral of the target's density, if the method gives it.
        doubts: The reasons not to trust it. None at all promises means within 0.1 sd and sds
            within 10%, so a method that makes no check leaves the default.
        diagnostics: Figures for people to read. They steer nothing.

    Example:
        >>> bb.Answer(points, doubts=["Too few points."] if ess < 2000 else [])  # doctest: +SKIP
    """

    posterior: Posterior
    _: KW_ONLY
    log_evidence: float | None = None
    doubts: Sequence[str] = (UNCHECKED,)
    diagnostics: Mapping[str, Any] = field(default_factory=dict)
    forms: Sequence[Form] = ()
    findings: Sequence[Finding] = ()
    # A bound on the error of `log_evidence`, where the method's own work gives one.
    evidence_error: float | None = None
    # The labels whose mean or sd does not exist, or rests on a tail that no sample reaches.
    withheld: tuple[str, ...] = ()

    def noting(self, *findings: Finding, **diagnostics: Any) -> "Answer":
        return replace(
            self,
            findings=(*self.findings, *findings),
            diagnostics={**self.diagnostics, **diagnostics},
        )

    def size_of(self, *checks: Check) -> float:
        """The worst finding of these checks, or zero if there is none."""
        return max((found.size for found in self.findings if found.check in checks), default=0.0)
