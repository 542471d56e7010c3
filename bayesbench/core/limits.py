"""The limits on density evaluations and on dense matrices, checked before any is made."""

from decimal import Decimal

from bayesbench.core.errors import NotApplicable

MAX_EVALUATIONS = 10_000_000
MOST_DENSE_DIMENSIONS = 1000


def require_affordable(points: int, limit: int) -> None:
    if points > limit:
        count = f"{points:,}" if points < 10**15 else f"{Decimal(points):.1e}"
        raise NotApplicable(
            f"This rule needs {count} evaluations, and the limit (max_evaluations) is {limit:,}."
        )


def require_dense(dim: int, limit: int = MOST_DENSE_DIMENSIONS) -> None:
    if dim > limit:
        raise NotApplicable(
            f"The model has {dim:,} dimensions, and the limit for a dense Hessian is {limit:,}. "
            "Try `nested`."
        )
