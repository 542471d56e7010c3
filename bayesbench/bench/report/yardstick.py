"""The sampler that methods are timed against. Its error falls as one over root time."""

import numpy as np
import pandas as pd

from bayesbench.bench.scoring.promise import PROMISE

NUTS = "NUTS"


def baselines(references: pd.DataFrame) -> pd.DataFrame:
    """By case: which sampler was timed, and its costs at an ESS of 10,000 and at the tolerance.

    Only a certified run of NUTS may go into a figure over several cases.
    """
    run = references.set_index("case")
    full, error = run["yardstick_seconds"], run["yardstick_error"]
    # Stan's draws come with no time. Where there is one, it is that of our own run.
    name = run["sampler"].str.upper().replace({"STAN": NUTS, "": NUTS})
    certified = run["own_certified"].fillna(run["certified"]).astype(bool)
    return pd.DataFrame(
        {
            "baseline": name,
            "baseline_certified": certified,
            "certified_nuts": certified & name.eq(NUTS) & full.notna(),
            "baseline_compile_seconds": run["compile_seconds"],
            "baseline_tolerance_seconds": full * ((error / PROMISE) ** 2).clip(upper=1),
            "baseline_full_seconds": full,
            "baseline_full_error": error,
            "baseline_full_evaluations": run["evaluations"].astype(float) * full / run["seconds"],
        }
    )


def error_curve(baseline: pd.Series) -> pd.DataFrame:
    """The sampler's error and cost at an ESS of 100 and of 10,000; empty if it was not timed."""
    share = np.array([0.01, 1.0])
    curve = {
        "seconds": share * baseline["baseline_full_seconds"],
        "evaluations": share * baseline["baseline_full_evaluations"],
        "error": baseline["baseline_full_error"] / np.sqrt(share),
    }
    return pd.DataFrame(curve, dtype=float).dropna(subset="error")
