"""A receipt says what stored files were made from, and what they held when they were made."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import Field, ValidationError

from bayesbench.bench import records
from bayesbench.bench.case import FOR_GOLD, FOR_REPORT, FOR_ROWS
from bayesbench.bench.run.digests import digest, file_digest
from bayesbench.bench.run.plan import Plan, PlannedCase, PlannedMethod


class Receipt(records.Record):
    """`files` has the checksum of each path within the results folder."""

    digest: str = ""
    files: dict[str, str] = Field(default_factory=dict)
    note: str = ""

    @classmethod
    def of(cls, out: Path, digest: str, files: Iterable[Path], note: str = "") -> Self:
        sums = {str(file.relative_to(out)): file_digest(file) for file in files if file.is_file()}
        return cls(digest=digest, files=sums, note=note)

    def damaged(self, out: Path) -> list[Path]:
        return [
            out / name for name, known in self.files.items() if file_digest(out / name) != known
        ]


def read_receipt(path: Path) -> Receipt | None:
    try:
        return records.load(Receipt, path)
    except (FileNotFoundError, ValidationError):
        return None


def holds(out: Path, path: Path, *digests: str) -> bool:
    """Whether the receipt at `path` has one of these digests, and its files are whole."""
    receipt = read_receipt(out / path)
    return receipt is not None and receipt.digest in digests and not receipt.damaged(out)


@dataclass(frozen=True)
class Task:
    """The making of one record, and of the draws beside it."""

    out: Path
    digest: str
    record: Path
    draws: Path | None = None
    # A failure may be due to a limit or a missing package, and stands only as long as they do.
    failure_digest: str = "none"
    method: PlannedMethod | None = None
    setting: str = ""
    seed: int | None = None

    @property
    def receipt(self) -> Path:
        return self.record.with_suffix(".receipt")

    @property
    def files(self) -> list[Path]:
        return [self.record, *filter(None, [self.draws])]

    def discard(self) -> None:
        for path in (self.receipt, *self.files):
            path.unlink(missing_ok=True)

    def sign(self, succeeded: bool = True) -> None:
        signed = self.digest if succeeded else self.failure_digest
        records.save(Receipt.of(self.out, signed, self.files), self.receipt)

    def is_current(self) -> bool:
        return holds(self.out, self.receipt, self.digest, self.failure_digest)


def description_task(plan: Plan, case: PlannedCase) -> Task:
    made_from = digest(case.description_digest, case.digest_of(FOR_GOLD + FOR_REPORT))
    return Task(plan.out, made_from, plan.folder(case).description)


def reference_task(plan: Plan, case: PlannedCase) -> Task:
    folder, made_from = plan.folder(case), digest(case.reference_digest, case.digest_of(FOR_GOLD))
    return Task(plan.out, made_from, folder.reference, folder.reference_draws)


def approximation_tasks(plan: Plan, case: PlannedCase) -> list[Task]:
    """Users' methods come last, so that nothing that they do to the process can affect ours."""
    folder, model, tasks = plan.folder(case), case.digest_of(FOR_ROWS), []
    for method, setting, seed in sorted(plan.fits, key=lambda fit: not fit[0].built_in):
        made_from = digest(case.rows_digest, model, method.digest, method.settings[setting], seed)
        failure = digest(made_from, plan.limits.model_dump(), plan.environment_digest)
        fit = method.name, setting, seed
        files = folder.approximation(*fit), folder.approximation_draws(*fit)
        tasks.append(Task(plan.out, made_from, *files, failure, method, setting, seed))
    return tasks
