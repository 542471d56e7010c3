"""What a check measured, and the doubt that the verdict may make of it."""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto


class Question(Enum):
    """What the checks ask of an answer."""

    EFFORT = "Are there enough points?"
    MASS = "Is there mass where there are none?"
    MODES = "Is there another mode?"
    INNER = "Is the inner integral right?"
    FINISHED = "Is it finished?"


class Check(StrEnum):
    """Each value is the `code` of the doubts that the check leads to."""

    question: Question

    def __new__(cls, code: str, question: Question = Question.FINISHED) -> "Check":
        check = str.__new__(cls, code)
        check._value_, check.question = code, question
        return check

    ORDER = "order", Question.EFFORT
    REWEIGHTING = "reweighting", Question.EFFORT
    SCATTER = "scatter", Question.EFFORT
    FEW_POINTS = "few_points", Question.EFFORT
    PARETO = "pareto", Question.EFFORT
    DRAWS = "draws", Question.EFFORT
    QUANTILES = "quantiles", Question.EFFORT
    MIXING = "mixing", Question.EFFORT
    EDGE = "edge", Question.EFFORT
    SPACING = "spacing", Question.EFFORT
    EVIDENCE = "evidence", Question.EFFORT
    MISFIT = "misfit", Question.EFFORT

    TAILS = "tails", Question.MASS
    FAR_POINTS = "far_points", Question.MASS
    CROSS_CHECK = "cross_check", Question.MASS
    WALL = "wall", Question.MASS
    DIVERGENCES = "divergences", Question.MASS

    SEARCH = "search", Question.MODES
    OTHER_MODE = "other_mode", Question.MODES
    OVERLAP = "overlap", Question.MODES
    INNER_MODE = "inner_mode", Question.MODES

    INNER_ERROR = "inner_error", Question.INNER
    INNER_TAILS = "inner_tails", Question.INNER
    SUPPLIED = "supplied", Question.INNER

    NO_ESTIMATE = "no_estimate", Question.FINISHED
    TOLERANCE = "tolerance", Question.FINISHED
    TIME = "time", Question.FINISHED
    UNCHECKED = "unchecked", Question.FINISHED
    METHOD = "method", Question.FINISHED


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
