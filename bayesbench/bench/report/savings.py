"""What a setting saves over the sampler, on one case or over many."""

import numpy as np
import pandas as pd

# The method's time and the sampler's, in each way of comparing them.
COMPARISONS = {
    "refit": ("seconds", "baseline_seconds"),
    "first fit": ("first_seconds", "baseline_first_seconds"),
    "tolerance": ("seconds", "baseline_tolerance_seconds"),
}


def against_nuts(answers: pd.DataFrame) -> pd.DataFrame:
    """The answers that count in a speedup over several cases."""
    return answers[answers["solved"] & answers["certified_nuts"]]


def savings(answers: pd.DataFrame) -> pd.DataFrame:
    """A row for each comparison. Times are geometric means, so their ratio is the speedups' too."""
    rows = {}
    for comparison, (our_time, their_time) in COMPARISONS.items():
        ours, theirs = answers[our_time].to_numpy(float), answers[their_time].to_numpy(float)
        timed = (ours > 0) & (theirs > 0)
        ours, theirs = ours[timed], theirs[timed]
        rows[comparison] = {
            "cases": len(ours),
            "seconds": _geometric_mean(ours),
            "baseline_seconds": _geometric_mean(theirs),
            "speedup": _geometric_mean(theirs / ours),
            "baseline_sooner": (theirs < ours).sum(),
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("comparison")


def _geometric_mean(values: np.ndarray) -> float:
    return float(np.exp(np.log(values).mean())) if len(values) else np.nan
