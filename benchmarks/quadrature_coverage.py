"""`bayesian_quadrature` against `monte_carlo` at 100 points, and how often its interval is right.

Prints a Markdown table. Errors are medians over the seeds, which scramble or draw the points.
"""

import numpy as np

import bayesbench as bb
from bayesbench.bench.case import load_case
from bayesbench.bench.catalogue import built_in_cases

CASES = (
    "genetic_linkage",
    "poisson_rate",
    "bioassay",
    "rat_tumours",
    "radiata_pine_1",
    "radiata_pine_2",
)
POINTS, SEEDS = 100, range(100)


def main() -> None:
    print("| case | log evidence error | that of `monte_carlo` | coverage of the 95% interval |")
    print("|---|---|---|---|")
    for name in CASES:
        case = load_case(built_in_cases()[name])
        exact = case.call("exact")["log_evidence"]
        process, plain = (
            [bb.approximate(case.model, method, points=POINTS, seed=seed) for seed in SEEDS]
            for method in ("bayesian_quadrature", "monte_carlo")
        )
        errors = np.array([[fit.log_evidence for fit in fits] for fits in (process, plain)]) - exact
        # The process is normal in Z, so the interval is on Z: the sd is a share of the estimate.
        sds = np.array([fit.diagnostics["log_evidence_sd"] for fit in process])
        coverage = np.mean(np.abs(np.expm1(-errors[0])) <= 1.96 * sds)
        ours, theirs = np.median(np.abs(errors), axis=1)
        print(f"| {name} | {ours:.1e} | {theirs:.1e} | {coverage:.0%} |")


if __name__ == "__main__":
    main()
