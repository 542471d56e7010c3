"""`--require`: whether a method is within tolerance and trusted on every case of a run."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from bayesbench.bench.scoring.promise import PROMISE
from bayesbench.bench.scoring.seeds import without_seed


def judge(scores: pd.DataFrame, method: str) -> Iterator[tuple[bool, str]]:
    """For each case, whether one of the method's settings passes on every seed, and a sentence."""
    for case, rows in scores[scores["method"] == method].groupby("case", sort=False):
        faults = {
            setting: next(filter(None, map(_fault, replicates.to_dict("records"))), "")
            for setting, replicates in rows.groupby(rows["setting"].map(without_seed), sort=False)
        }
        if passed := [setting for setting, fault in faults.items() if not fault]:
            yield True, f"{method} ({passed[0]}) is within {PROMISE} and trusted on {case}."
        else:
            for setting, fault in faults.items():
                yield False, f"{method} ({setting}) is required, and on {case} {fault}"


def _fault(row: Mapping[str, Any]) -> str:
    seed = "" if pd.isna(row["seed"]) else f"with seed {row['seed']} "
    if row["status"] != "ok":
        return f"{seed}it gave no answer ({row['status']}). {row['reason']}"
    if row["truth"] not in ("exact", "mcmc"):
        return "there is neither an exact answer nor a certified gold standard to judge it by."
    if not row["error"] <= PROMISE:
        miss = (
            f"{seed}its error is {row['error']:.3g} in {row['worst_parameter']}, above {PROMISE}."
        )
        if row["error"] <= row["error_noise"]:
            miss += " That is within the gold standard's own noise, so raise its `ess`."
        return miss
    return "" if row["trusted"] else f"{seed}it is not trusted. {row['reason']}"
