"""What NUTS would pay for a given accuracy."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesbench.bench.records import ReferenceRecord
from bayesbench.bench.reference.settings import FULL_ESS
from bayesbench.bench.scoring.truth import truth_from


class Yardstick(NamedTuple):
    """The sampler's seconds for a bulk ESS of 10,000, and its median worst error at that ESS.

    Time is in proportion to the ESS, and error to the inverse of its root. A run that had less
    than that ESS would not have needed a longer warm-up to reach it.
    """

    seconds: float = np.nan
    error: float = np.nan

    @classmethod
    def of(cls, reference: ReferenceRecord) -> "Yardstick":
        run = reference.own or reference
        if run.status != "ok" or not run.seconds or not run.ess_bulk or not run.mixed:
            return cls()
        share = FULL_ESS / run.ess_bulk
        error = truth_from(pd.DataFrame(), run.summary(), run.certified).noise(0.5)
        tune, taken = run.tune or 0, (run.draws or 1) * (run.thin or 1)
        growth = min(share, (tune + share * taken) / (tune + taken))
        return cls(run.seconds * growth, error / np.sqrt(share))

    def speedup(self, error: float, seconds: float | None) -> float:
        """No credit is given for accuracy beyond an ESS of 10,000."""
        if not seconds or seconds < 0 or np.isnan(error) or not self.error > 0:
            return np.nan
        return self.seconds * (self.error / max(error, self.error)) ** 2 / seconds
