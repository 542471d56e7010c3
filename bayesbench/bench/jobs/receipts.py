"""A receipt says what a stored record was made from, so that a run can tell if it is stale."""

import os
import sysconfig
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pydantic import BaseModel, ValidationError

from bayesbench.bench import records
from bayesbench.bench.jobs.digests import digest, file_digest, listing_digest
from bayesbench.bench.jobs.plan import Plan, PlannedCase, PlannedMethod
from bayesbench.core.user_files import PACKAGE
from bayesbench.methods import is_file_name

SITE_PACKAGES = Path(sysconfig.get_path("purelib"))


class Inputs(BaseModel):
    """Digests of the files that were read, and of the names that each (folder, pattern) matched."""

    files: dict[str, str] = {}
    listings: list[tuple[str, str, str]] = []

    def __or__(self, other: "Inputs") -> "Inputs":
        return Inputs(files=other.files | self.files, listings=self.listings + other.listings)


class Receipt(records.Record):
    """`circumstances` is set if the outcome may be due to a limit or a missing package."""

    digest: str
    roots: dict[str, str]
    inputs: Inputs
    circumstances: str = ""
    has_draws: bool = False


@dataclass(frozen=True)
class Task:
    """The making of one record. `roots` are the folders that may move without making it stale."""

    case: PlannedCase
    record: Path
    digest: str
    circumstances: str
    roots: dict[str, str]
    draws: Path | None = None
    method: PlannedMethod | None = None
    setting: str = ""
    seed: int | None = None

    @property
    def receipt(self) -> Path:
        return self.record.with_suffix(".receipt")

    def discard(self) -> None:
        for path in filter(None, (self.record, self.draws, self.receipt)):
            path.unlink(missing_ok=True)

    def sign(self, inputs: Inputs, succeeded: bool = False) -> None:
        receipt = Receipt(
            digest=self.digest,
            roots=self.roots,
            inputs=inputs,
            circumstances="" if succeeded else self.circumstances,
            has_draws=succeeded and self.draws is not None and self.draws.exists(),
        )
        records.save(receipt, self.receipt)

    def is_current(self) -> bool:
        try:
            receipt = records.load(Receipt, self.receipt)
        except (FileNotFoundError, ValidationError):
            return False
        return (
            receipt.digest == self.digest
            and receipt.circumstances in ("", self.circumstances)
            and self.record.exists()
            and (self.draws is None or self.draws.exists() or not receipt.has_draws)
            and self._inputs_are_unchanged(receipt)
        )

    def _inputs_are_unchanged(self, receipt: Receipt) -> bool:
        moves = [(old, self.roots.get(root, old)) for root, old in receipt.roots.items()]
        moves = [(old, new) for old, new in moves if old != new]
        return all(
            _file_digest(place) == known
            for path, known in receipt.inputs.files.items()
            for place in _places(path, moves)
        ) and all(
            listing_digest(place, pattern) == known
            for folder, pattern, known in receipt.inputs.listings
            for place in _places(folder, moves)
        )


def _places(path: str, moves: list[tuple[str, str]]) -> list[str]:
    """Where a file is now that its folder has moved.

    The old place counts too while it exists, since the code may name it by an absolute path.
    """
    for old, new in sorted(moves, key=lambda move: -len(move[0])):
        if Path(path).is_relative_to(old):
            return [str(new / Path(path).relative_to(old)), *filter(os.path.exists, [path])]
    return [path]


def _file_digest(path: str) -> str:
    try:
        status = os.stat(path)
    except OSError:
        return file_digest(path)
    return _digest_once(path, status.st_size, status.st_ctime_ns)


@cache
def _digest_once(path: str, *_: int) -> str:
    """Every row of a case names the same data file, which may be large."""
    return file_digest(path)


def _roots(plan: Plan, case: PlannedCase, method: PlannedMethod | None = None) -> dict[str, str]:
    roots = {"package": PACKAGE, "installed": SITE_PACKAGES, "case": case.spec.path.parent}
    if plan.posteriordb:
        roots["posteriordb"] = plan.posteriordb
    if method and is_file_name(method.source):
        roots["method"] = Path(method.source).parent
    return {name: str(folder) for name, folder in roots.items()}


def description_task(plan: Plan, case: PlannedCase) -> Task:
    record, roots = plan.folder(case).description, _roots(plan, case)
    return Task(case, record, case.description_digest, "", roots)


def reference_task(plan: Plan, case: PlannedCase) -> Task:
    folder = plan.folder(case)
    return Task(
        case,
        folder.reference,
        case.reference_digest,
        "",
        _roots(plan, case),
        folder.reference_draws,
    )


def approximation_tasks(plan: Plan, case: PlannedCase) -> list[Task]:
    """Users' methods come last, so that nothing that they do to the process can affect ours."""
    folder = plan.folder(case)
    circumstances = digest(plan.limits.model_dump(), plan.environment_digest)
    return [
        Task(
            case,
            folder.approximation(method.name, setting, seed),
            digest(case.hints_digest, method.digest, method.settings[setting]),
            circumstances,
            _roots(plan, case, method),
            folder.approximation_draws(method.name, setting, seed),
            method,
            setting,
            seed,
        )
        for method, setting, seed in sorted(plan.fits, key=lambda fit: not fit[0].built_in)
    ]
