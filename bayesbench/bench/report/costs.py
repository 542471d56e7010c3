"""Error against cost over a whole run, and what it costs each method to reach a given error."""

import numpy as np
import pandas as pd

from bayesbench.bench.report import judging
from bayesbench.bench.report.judging import TOLERANCE, Judged
from bayesbench.bench.scoring.yardstick import cost_for

TARGETS = (TOLERANCE, 0.02)
COSTS = {"evaluations": "Gradient evaluations", "seconds": "Seconds, after compilation"}
YARDSTICK = "NUTS, estimated"


def costs_to_reach(judged: Judged) -> pd.DataFrame:
    """For each target, case and method, the quickest setting that gets there on every seed.

    A target below the noise cannot be resolved, so there the noise takes its place.
    """
    answers, nuts = judged.answers, judged.baselines[judged.baselines["certified_nuts"]]
    noise = answers.groupby("case")["noise"].median().reindex(nuts.index)
    parts = []
    for target in TARGETS:
        within = answers[answers["worst_error"] <= answers["noise"].clip(lower=target)]
        own = judging.quickest_first(within[within["solved"]], {"case": True, "method": True})
        theirs = cost_for(nuts, noise.clip(lower=target)).reset_index()
        theirs = theirs.assign(method=YARDSTICK, setting="default", family="chains")
        parts += [part.assign(target=target) for part in (own, theirs)]
    keys = ["target", "case", "method"]
    return pd.concat(parts).drop_duplicates(keys)[[*keys, "setting", "family", *COSTS]]


def medians(answers: pd.DataFrame) -> pd.DataFrame:
    """Each setting's median error and costs. An unanswered case counts as an infinite error."""
    rows = answers[answers["truth"].ne("")]
    rows = rows.assign(error=rows["error"].fillna(np.inf))
    groups = rows.groupby(["method", "setting"], sort=False)
    table = groups[["error", "noise", "trusted", *COSTS]].median()
    table = table.join(groups[["wrongly_trusted", "uncertified"]].any()).reset_index()
    ends = dict.fromkeys(("error_low", "answered_high"), table["error"])
    return table.assign(trusted=table["trusted"] > 0.5, failed=False, **ends)
