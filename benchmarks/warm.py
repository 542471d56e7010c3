"""A warm `approximate` and its summary, against nutpie."""

import sys
from statistics import geometric_mean
from typing import Any

import bayesbench as bb
from bayesbench.bench.case import load_case
from bayesbench.bench.catalogue import built_in_cases, suite
from bayesbench.core.errors import CaseUnavailable
from benchmarks.processes import alone
from benchmarks.timing import model_of, repeated
from benchmarks.yardstick import sampler_cost

HEADING = (
    "| case | chosen | ms | CPU ms | nutpie, s | from an ESS of | ratio |\n" + "|---" * 7 + "|"
)


def _ratios(name: str, model: Any) -> tuple[float, float] | None:
    """By the clock and by CPU time. None if `auto` does not trust its answer."""
    fit = bb.approximate(model)
    if not fit.trusted:
        print(f"| {name} | not trusted | | | | | |", flush=True)
        return None
    ours = repeated(lambda: bb.approximate(model).summary())
    theirs, ess, _ = sampler_cost(model, fit)
    print(
        f"| {name} | {fit.diagnostics['chosen']} | {1e3 * ours.wall:.1f} | {1e3 * ours.cpu:.1f} "
        f"| {theirs:.2f} | {ess:.0f} | {theirs / ours.cpu:.1f} |",
        flush=True,
    )
    return theirs / ours.wall, theirs / ours.cpu


def report() -> None:
    alone(_report)


def _report() -> None:
    print(HEADING)
    ratios = {}
    for name in [*suite("full"), *suite("posteriordb")]:
        case = load_case(built_in_cases()[name])
        try:
            if case.value("REFERENCE", {}).get("sampler") == "smc":
                print(f"| {name} | NUTS cannot cross its modes | | | | | |")
            elif found := _ratios(name, case.model):
                ratios[name] = found
        except CaseUnavailable as error:
            print(f"| {name} | skipped: {error} | | | | | |")
    wall, cpu = zip(*ratios.values(), strict=True)
    slow = [f"{name} ({ratio:.1f})" for name, (_, ratio) in ratios.items() if ratio < 1]
    print(f"\nGeometric mean of {len(cpu)} cases, by CPU time: {geometric_mean(cpu):.1f}")
    print(f"The same by the clock: {geometric_mean(wall):.1f}")
    print(f"Least ratio: {min(cpu):.1f}. Below 1: {', '.join(slow) or 'none'}")
    sys.stdout.flush()


def report_groups() -> None:
    print(HEADING)
    _ratios("2000 logistic groups", model_of("random_intercept_logistic", groups=2000))
