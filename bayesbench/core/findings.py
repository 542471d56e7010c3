"""What a check measured, and the doubt that the verdict may make of it."""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto


class Check(StrEnum):
    """Each value is the `code` of the doubts that the check leads to."""

    SEARCH = auto()
    OTHER_MODE = auto()
    TAILS = auto()
    WALL = auto()
    CROSS_CHECK = auto()
    ORDER = auto()
    REWEIGHTING = auto()
    OVERLAP = auto()
    EDGE = auto()
    SPACING = auto()
    PARETO = auto()
    FEW_POINTS = auto()
    SCATTER = auto()
    FAR_POINTS = auto()
    EVIDENCE = auto()
    MISFIT = auto()
    SUPPLIED = auto()
    INNER_ERROR = auto()
    INNER_MODE = auto()
    INNER_TAILS = auto()
    DRAWS = auto()
    QUANTILES = auto()
    NO_ESTIMATE = auto()
    TOLERANCE = auto()
    TIME = auto()
    UNCHECKED = auto()
    METHOD = auto()


class Form(Enum):
    """How a posterior was computed, which decides the checks that it needs."""

    GAUSSIANS = auto()
    EXPANSION = auto()
    RULE = auto()
    BOX = auto()
    POINTS = auto()
    SURROGATE = auto()
    SUPPLIED = auto()
    NESTED = auto()
    CHAINS = auto()


@dataclass(frozen=True)
class Finding:
    """One measurement, of which more is worse. `label` is the scalar at which it is worst.

    `how` completes the check's usual message. `defect` replaces it where there is no figure.
    `confined_to` has the labels of all the scalars that fail, if the others are unaffected.
    """

    check: Check
    size: float
    label: str | None = None
    how: str = ""
    defect: str = ""
    confined_to: tuple[str, ...] = ()

    @classmethod
    def failed(cls, check: Check, defect: str, label: str | None = None) -> "Finding":
        return cls(check, float("inf"), label, defect=defect)


@dataclass(frozen=True)
class Doubt:
    """A reason not to trust a fit. `size` is the figure behind it, and `advice` what to try.

    `confined_to` has the labels that it concerns. It is empty for a doubt about the whole fit.
    """

    code: str
    label: str | None
    size: float
    message: str
    advice: str
    confined_to: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.message} {self.advice}".strip()
