"""What NUTS would pay for a given accuracy, under the better of nutpie's two adaptations."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesbench.bench.records import ReferenceRecord, Timing
from bayesbench.bench.reference.settings import FULL_ESS
from bayesbench.bench.scoring.truth import truth_from


class Yardstick(NamedTuple):
    """The sampler's cost for a bulk ESS of 10,000, and its median worst error at that ESS."""

    seconds: float = np.nan
    error: float = np.nan
    evaluations: float = np.nan
    adaptation: str = ""
    diag_seconds: float = np.nan
    low_rank_seconds: float = np.nan

    @classmethod
    def of(cls, reference: ReferenceRecord) -> "Yardstick":
        run = reference.own or reference
        if run.status != "ok" or not run.seconds or not run.ess_bulk or not run.mixed:
            return cls()
        noise = truth_from(pd.DataFrame(), run.summary(), run.certified).noise(0.5)
        error = noise * np.sqrt(run.ess_bulk / FULL_ESS)
        own = Timing(seconds=run.seconds, evaluations=run.evaluations, ess_bulk=run.ess_bulk)
        diag = _at_full_ess(run, own)
        if run.sampler == "smc":
            return cls(diag.seconds, error)
        low_rank = _at_full_ess(run, run.low_rank) if run.low_rank else _Cost()
        name, best = ("low_rank", low_rank) if low_rank.seconds < diag.seconds else ("diag", diag)
        return cls(best.seconds, error, best.evaluations, name, diag.seconds, low_rank.seconds)

    def speedup(self, error: float, seconds: float | None) -> float:
        if not seconds or seconds < 0 or np.isnan(error) or not self.error > 0:
            return np.nan
        return self.seconds * _share(self.error, error) / seconds


class _Cost(NamedTuple):
    seconds: float = np.nan
    evaluations: float = np.nan


def _at_full_ess(run: ReferenceRecord, timing: Timing) -> _Cost:
    """Cost is in proportion to the ESS, but a run that fell short needs no longer a warm-up."""
    share = FULL_ESS / timing.ess_bulk
    tune, taken = run.tune or 0, (run.draws or 1) * (run.thin or 1)
    growth = min(share, (tune + share * taken) / (tune + taken))
    return _Cost(timing.seconds * growth, (timing.evaluations or np.nan) * growth)


def cost_for(references: pd.DataFrame, error: float | pd.Series) -> pd.DataFrame:
    """Along the references table: the sampler's `seconds` and `evaluations` for an error."""
    costs = references[["yardstick_seconds", "yardstick_evaluations"]]
    share = _share(references["yardstick_error"], error)
    return costs.mul(share, axis=0).set_axis(["seconds", "evaluations"], axis=1)


def _share(full_error: Any, error: Any) -> Any:
    """Error falls as one over root time. Accuracy beyond an ESS of FULL_ESS earns no credit."""
    return (full_error / np.maximum(error, full_error)) ** 2


def with_adaptations(references: pd.DataFrame) -> pd.DataFrame:
    """Completes the rows of 0.1.0, which timed NUTS under `diag` alone."""
    seconds = references["yardstick_seconds"]
    old = seconds.notna() & references["yardstick_adaptation"].eq("")
    old &= references["sampler"].ne("smc")
    known = {
        "yardstick_adaptation": "diag",
        "yardstick_diag_seconds": seconds,
        "yardstick_evaluations": (
            references["evaluations"].astype(float) * seconds / references["seconds"]
        ),
    }
    return references.assign(**{name: references[name].mask(old, known[name]) for name in known})
