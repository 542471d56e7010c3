"""Where the time of a refit goes, by cProfile."""

from collections import Counter
from collections.abc import Callable, Sequence
from cProfile import Profile
from typing import Any

import bayesbench as bb
from bayesbench.bench.catalogue import built_in_cases
from bayesbench.core.errors import unknown
from bayesbench.nested import integration
from bayesbench.refinement.rising import first_within
from bayesbench.refinement.search import searched
from bayesbench.verdict.mass.surroundings import Surroundings
from benchmarks.processes import alone
from benchmarks.tables import print_table
from benchmarks.timing import model_of, repeated

CASES = (
    *("bioassay", "radiata_pine_1", "pima_1"),
    *("untuned_crossed", "untuned_slopes", "untuned_gp"),
    *("large_crossed_normal", "large_counts", "large_aggression"),
)
STAGES = ("search", "rule", "its checks", "inner integral", "latent draws", "rest")
NESTED_STAGES = ("searched", "settled", "economised", "corrected", "completed")


def shares(case: str) -> list[float]:
    """Of each of `STAGES`. For a nested fit, the rule includes its surrogate."""
    model = model_of(case)

    def refit() -> None:
        bb.approximate(model).summary()

    refit()  # compiles, which is left out
    with Profile() as profile:
        repeated(refit)
    seconds = Counter({entry.code: entry.totaltime for entry in profile.getstats()})

    def within(*functions: Callable[..., Any]) -> float:
        return sum(seconds[function.__code__] for function in functions)

    checks = within(Surroundings.__iter__)
    nested = {name: within(getattr(integration, f"_{name}")) for name in NESTED_STAGES}
    parts = [
        within(searched) + nested["searched"],
        within(first_within) - checks + nested["economised"],
        checks,
        nested["settled"] + nested["corrected"],
        nested["completed"],
    ]
    return [part / within(refit) for part in (*parts, within(refit) - sum(parts))]


def report(cases: Sequence[str] | None) -> None:
    for case in cases or []:
        if case not in built_in_cases():
            raise unknown("case", case, built_in_cases())

    def row(case: str) -> list[str]:
        return [case, *(f"{share:.0%}" for share in alone(shares, case))]

    print_table(["case", *STAGES], map(row, cases or CASES))
