"""Each everyday and working case's true means and sds.

`python -m benchmarks.suites.stored RESULTS CASE...` rewrites them from a results folder.
"""

import sys
from pathlib import Path

from pydantic import BaseModel

import bayesbench as bb
from bayesbench.bench.files import CaseFolder
from bayesbench.bench.scoring.scores import CaseResults
from benchmarks.errors import moment_errors

FOLDER = Path(__file__).with_name("truths")


class StoredTruth(BaseModel):
    """`moments` holds a mean and an sd for each label. `ess` is the least bulk ESS, if sampled."""

    how: str
    ess: float | None = None
    rhat: float | None = None
    divergences: int | None = None
    moments: dict[str, tuple[float, float]]

    @classmethod
    def of(cls, case: str) -> "StoredTruth":
        return cls.model_validate_json((FOLDER / f"{case}.json").read_text())

    def worst_error(self, fit: bb.Approximation) -> tuple[str, float]:
        """The label of the worst mean or sd, and its error in true sds."""
        worst = moment_errors(fit, self.moments).max(axis=1)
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
        truth = StoredTruth(
            how=how, ess=run.ess_bulk, rhat=run.rhat, divergences=run.divergences, moments={}
        )
    else:
        sys.exit(f"{case} has no certified gold standard in {results}. {run.reason}")
    for label, mean, sd in found.truth.table[["mean", "sd"]].dropna().itertuples():
        truth.moments[label] = (float(f"{mean:.6g}"), float(f"{sd:.6g}"))
    (FOLDER / f"{case}.json").write_text(truth.model_dump_json(exclude_none=True) + "\n")


if __name__ == "__main__":
    for name in sys.argv[2:]:
        store(Path(sys.argv[1]), name)
