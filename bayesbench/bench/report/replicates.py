"""A setting's fits with several seeds, as one answer: medians, intervals and counts."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import median
from typing import Any

import numpy as np
import pandas as pd

type Row = dict[str, Any]

COVERAGE = 0.95
# A seed that gives no answer has an infinite error, and no cost.
ERRORS = (
    *("error", "mean_error", "sd_error", "quantile_error", "correlation_error"),
    *("joint_error", "tail_error", "log_evidence_error"),
)
MEASURES = (
    *("seconds", "wall_seconds", "compile_seconds", "evaluations", "baseline_seconds"),
    "log_evidence",
)
WITH_INTERVALS = ("error", "seconds")


def interval(values: Sequence[float]) -> tuple[float, float]:
    """The sign test's interval for the median. Under six values it is their range."""
    ordered, count = sorted(values), len(values)
    if not count:
        return np.nan, np.nan
    cut, outside = 0, 1
    while 2 * (outside := outside + math.comb(count, cut + 1)) / 2**count <= 1 - COVERAGE:
        cut += 1
    return ordered[cut], ordered[-1 - cut]


def tied_ranks(lows: pd.Series, highs: pd.Series) -> pd.Series:
    """The lowest first. Intervals that overlap, directly or through others, share a rank."""
    lows = lows.sort_values(kind="stable")
    reach = highs[lows.index].cummax().shift(fill_value=-np.inf)
    places = pd.Series(np.arange(1, len(lows) + 1), lows.index)
    return places.where(lows > reach).ffill()


def pool(fits: pd.DataFrame) -> pd.DataFrame:
    """A row for each case, method and setting. It is solved, or trusted, only if every seed is."""
    groups: dict[tuple[str, str, str], list[Row]] = defaultdict(list)
    for fit in fits.to_dict("records"):
        groups[fit["case"], fit["method"], fit["setting"]].append(fit)
    return pd.DataFrame(map(_pooled, groups.values())).astype({"seed": "Int64"})


def _pooled(fits: list[Row]) -> Row:
    """What cannot be pooled, such as the worst parameter, is that of the seed in `seed`."""
    answered = [fit for fit in fits if fit["status"] == "ok"]
    shown = _representative(answered) if answered else max(fits, key=lambda fit: fit["failed"])
    row = shown | {
        "seeds": len(fits),
        "solved_seeds": sum(fit["solved"] for fit in fits),
        "trusted_seeds": sum(fit["trusted"] for fit in fits),
        "wrong_seeds": sum(fit["wrongly_trusted"] for fit in fits),
        "answered_seeds": len(answered),
        "solved": all(fit["solved"] for fit in fits),
        "trusted": all(fit["trusted"] for fit in fits),
        "failed": any(fit["failed"] for fit in fits),
        "shown_error": shown["error"],
        "worst_error": max((fit["error"] for fit in answered), default=np.nan),
        "withheld": max(fit["withheld"] for fit in fits),
        # One seed that used chains makes the whole row one of chains.
        "family": "chains" if any(fit["family"] == "chains" for fit in fits) else shown["family"],
        "reason": _reason(fits),
        "chosen": ", ".join(sorted({fit["chosen"] for fit in answered} - {""})),
    }
    for name in (*ERRORS, *MEASURES):
        values = [fit[name] for fit in answered if not math.isnan(fit[name])]
        if values and name in ERRORS:
            values += [math.inf] * (len(fits) - len(answered))
        row[name] = median(values) if values else np.nan
        if name in WITH_INTERVALS:
            row[f"{name}_low"], row[f"{name}_high"] = interval(values)
    # What a figure can draw: a seed without an answer has no place on an axis.
    finite = [fit["error"] for fit in answered if math.isfinite(fit["error"])]
    return row | {"answered_high": min(row["error_high"], max(finite, default=np.nan))}


def _representative(answered: list[Row]) -> Row:
    """The seed with the median error, or the worst that was wrongly trusted."""
    ordered = sorted(answered, key=lambda fit: (fit["wrongly_trusted"], fit["error"]))
    return ordered[-1 if ordered[-1]["wrongly_trusted"] else len(ordered) // 2]


def _reason(fits: list[Row]) -> str:
    first = max(fits, key=lambda fit: (fit["failed"], fit["status"] != "ok", bool(fit["reason"])))
    if all(fit["reason"] == first["reason"] for fit in fits) or pd.isna(first["seed"]):
        return first["reason"]
    return f"With seed {first['seed']}: {first['reason']}"
