"""NUTS as the line that methods are measured against. Its error falls as one over root time."""

import numpy as np
import pandas as pd

from bayesbench.bench.report.judging import TOLERANCE


def time_range(references: pd.DataFrame) -> pd.DataFrame:
    """By timed case, the seconds that NUTS needs for the `tolerance`, and for the `full` ESS."""
    timed = references.set_index("case")[["yardstick_seconds", "yardstick_error"]].astype(float)
    full = timed["yardstick_seconds"]
    share = ((timed["yardstick_error"] / TOLERANCE) ** 2).clip(upper=1)
    return pd.DataFrame({"tolerance": share * full, "full": full}).dropna()


def sampler_name(reference: pd.Series) -> str:
    """What was timed, from a row of the references table."""
    return "SMC" if reference["sampler"] == "smc" else "NUTS"


def error_curve(reference: pd.Series) -> pd.DataFrame:
    """The sampler's error and cost at an ESS of 100 and of 10,000; empty if it was not timed."""
    reference = reference.reindex(
        ["seconds", "evaluations", "yardstick_seconds", "yardstick_error"]
    )
    reference = reference.astype("Float64").astype(float)
    share = np.array([0.01, 1.0])
    evaluations = reference["evaluations"] * reference["yardstick_seconds"] / reference["seconds"]
    curve = {
        "seconds": share * reference["yardstick_seconds"],
        "evaluations": share * evaluations,
        "error": reference["yardstick_error"] / np.sqrt(share),
    }
    return pd.DataFrame(curve, dtype=float).dropna(subset="error")
