"""Each everyday case's true means and sds.

`python -m benchmarks.everyday.stored RESULTS CASE...` rewrites them from a results folder.
"""

import sys
from pathlib import Path

import pandas as pd
from pydantic import BaseModel

from bayesbench.bench.files import CaseFolder
from bayesbench.bench.scoring.scores import CaseResults

FOLDER = Path(__file__).with_name("truths")


class StoredTruth(BaseModel):
    """`moments` holds a mean and an sd for each label. An exact answer has no `ess` or `rhat`."""

    how: str
    ess: float | None = None
    rhat: float | None = None
    moments: dict[str, tuple[float, float]]

    @staticmethod
    def exists(case: str) -> bool:
        return (FOLDER / f"{case}.json").exists()

    @classmethod
    def of(cls, case: str) -> "StoredTruth":
        return cls.model_validate_json((FOLDER / f"{case}.json").read_text())

    def worst_error(self, summary: pd.DataFrame) -> tuple[str, float]:
        """The worst mean or sd, in true sds. One that is missing is infinitely wrong."""
        true = pd.DataFrame(self.moments, index=["mean", "sd"]).T
        errors = (summary.reindex_like(true) - true).abs().div(true["sd"], axis=0)
        worst = errors.fillna(float("inf")).max(axis=1)
        return str(worst.idxmax()), float(worst.max())


def store(results: Path, case: str) -> None:
    found = CaseResults.read(CaseFolder(results, case), [])
    run = found.reference
    command = f"bayesbench run --case {case}"
    if found.truth.kind == "exact":
        truth = StoredTruth(how=f"{command}: the case's exact answer.", moments={})
    elif found.truth.kind == "mcmc":
        how = (
            f"{command}: nutpie, {run.chains} chains of {run.tune} + {run.draws} draws, "
            f"target_accept {run.target_accept}, certified."
        )
        truth = StoredTruth(how=how, ess=run.ess_bulk, rhat=run.rhat, moments={})
    else:
        sys.exit(f"{case} has no certified gold standard in {results}. {run.reason}")
    for label, mean, sd in found.truth.table[["mean", "sd"]].dropna().itertuples():
        truth.moments[label] = (float(f"{mean:.6g}"), float(f"{sd:.6g}"))
    (FOLDER / f"{case}.json").write_text(truth.model_dump_json(exclude_none=True) + "\n")


if __name__ == "__main__":
    for name in sys.argv[2:]:
        store(Path(sys.argv[1]), name)
