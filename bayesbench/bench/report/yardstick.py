"""The sampler that methods are timed against."""

import pandas as pd

from bayesbench.bench.scoring.promise import PROMISE
from bayesbench.bench.scoring.yardstick import cost_for

NUTS = "NUTS"
ADAPTATIONS = {"diag": "diagonal", "low_rank": "low-rank"}


def baselines(references: pd.DataFrame) -> pd.DataFrame:
    """By case: which sampler was timed, and its costs at an ESS of 10,000 and at the tolerance.

    Only a certified run of NUTS may go into a figure over several cases.
    """
    run = references.set_index("case")
    # Stan's draws come with no time. Where there is one, it is that of our own run.
    name = run["sampler"].str.upper().replace(["STAN", "NONE", ""], NUTS)
    certified = run["own_certified"].fillna(run["certified"]).astype(bool)
    return run.filter(like="yardstick_").assign(
        baseline=name,
        baseline_certified=certified,
        certified_nuts=certified & name.eq(NUTS) & run["yardstick_seconds"].notna(),
        baseline_compile_seconds=run["compile_seconds"],
        baseline_tolerance_seconds=cost_for(run, PROMISE)["seconds"],
    )


def error_curve(baselines: pd.DataFrame) -> pd.DataFrame:
    """The sampler's median error and costs at an ESS of 100 and of 10,000, if it was timed."""
    errors = [factor * baselines["yardstick_error"] for factor in (10, 1)]
    ends = [cost_for(baselines, error).assign(error=error).median() for error in errors]
    return pd.DataFrame(ends).dropna(subset="error")
