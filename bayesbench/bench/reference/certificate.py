"""What a gold standard must pass."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bayesbench.bench.records import MCSE, STATISTICS

MOST_RHAT = 1.01
LEAST_BFMI = 0.3
MOST_Z = 4.0
# Published evidences have few digits, and a bridge's standard error can be smaller than the last.
EVIDENCE_SLACK = 0.01


@dataclass(frozen=True)
class Certificate:
    """The worst of each diagnostic over the scored scalars. Constant ones do not count."""

    ess_target: float
    rhat: float
    ess_bulk: float
    ess_tail: float
    divergences: int | None
    bfmi: float | None

    @classmethod
    def of(
        cls,
        summary: pd.DataFrame,
        ess_target: float,
        divergences: int | None = None,
        bfmi: float | None = None,
    ) -> "Certificate":
        varying = summary.dropna(subset="ess_bulk")
        return cls(
            ess_target,
            float(varying["rhat"].fillna(np.inf).max()),
            float(varying["ess_bulk"].min()),
            float(varying["ess_tail"].min()),
            divergences,
            bfmi,
        )

    @property
    def ess(self) -> float:
        return min(self.ess_bulk, self.ess_tail)

    @property
    def misses(self) -> dict[str, str]:
        """A sentence for each test that failed, by the diagnostic's name."""
        if np.isnan(self.ess_bulk):
            return {"draws": "No scored scalar has draws that vary and are finite."}
        misses = {}
        if not self.rhat < MOST_RHAT:
            misses["rhat"] = f"R-hat is {self.rhat:.3f}, and should be below {MOST_RHAT}."
        if not self.ess >= self.ess_target:
            misses["ess"] = f"The ESS is {self.ess:,.0f}, short of {self.ess_target:,.0f}."
        if self.divergences:
            misses["divergences"] = f"{self.divergences:,} of the transitions diverged."
        if self.bfmi is not None and not self.bfmi > LEAST_BFMI:
            misses["bfmi"] = f"E-BFMI is {self.bfmi:.2f}, and should be above {LEAST_BFMI}."
        return misses


class Gap(NamedTuple):
    """The largest difference between two answers, in their joint Monte Carlo errors."""

    z: float
    where: str
    limit: float

    def complaint(self, other: str) -> str:
        if self.z <= self.limit:
            return ""
        return f"The {self.where} is {self.z:.1f} Monte Carlo errors from {other}."


def largest_gap(ours: pd.DataFrame, theirs: pd.DataFrame) -> Gap | None:
    """Over every statistic that both give. One without a Monte Carlo error is exact."""
    theirs = theirs.reindex(index=ours.index, columns=[*STATISTICS, *MCSE])
    differences = np.abs(ours[list(STATISTICS)] - theirs[list(STATISTICS)]).to_numpy()
    errors = np.hypot(ours[list(MCSE)].to_numpy(), theirs[list(MCSE)].fillna(0).to_numpy())
    compared = np.isfinite(differences) & (errors > 0)
    if not compared.any():
        return None
    z = np.divide(differences, errors, out=np.zeros_like(errors), where=compared)
    row, column = np.unravel_index(np.argmax(z), z.shape)
    # Among thousands of statistics, some pass 4 by chance.
    limit = max(MOST_Z, float(-ndtri(0.025 / compared.sum())))
    return Gap(float(z[row, column]), f"{STATISTICS[column]} of {ours.index[row]}", limit)


def evidence_gap(estimate: float, standard_error: float, exact: float) -> Gap:
    limit = max(MOST_Z, EVIDENCE_SLACK / standard_error)
    return Gap(abs(estimate - exact) / standard_error, "log evidence", limit)
