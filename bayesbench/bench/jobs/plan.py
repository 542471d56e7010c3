"""A run's plan: everything that a job needs to know, and the files that track its progress."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bayesbench.bench.case import CaseSpec
from bayesbench.bench.config import Limits
from bayesbench.bench.files import CaseFolder, slug
from bayesbench.bench.records import Record
from bayesbench.bench.reference.settings import ReferenceSettings

PLAN = Path("state/plan.json")
TABLES = ("scores", "estimates", "references", "cases")


class PlannedMethod(Record):
    """`source` is what `find_method` takes. `settings` holds the options of each setting."""

    name: str
    source: str
    built_in: bool
    settings: dict[str, dict[str, Any]]
    digest: str
    seeds: tuple[int, ...] = ()

    def seeds_at(self, setting: str) -> Sequence[int | None]:
        """None is one run as the setting stands: with the seed that it names, or the default."""
        return self.seeds if self.seeds and "seed" not in self.settings[setting] else [None]


class PlannedCase(Record):
    """The digests cover all that is known before the file runs. Receipts cover the rest."""

    spec: CaseSpec
    description_digest: str
    reference_digest: str
    hints_digest: str

    @property
    def name(self) -> str:
        return self.spec.name


class Plan(Record):
    """`cases` goes by slug, which is the name that Snakemake sees."""

    out: Path
    suite: str | None
    cases: dict[str, PlannedCase]
    methods: list[PlannedMethod]
    reference: ReferenceSettings
    limits: Limits
    posteriordb: Path | None
    environment_digest: str
    scoring_digest: str
    report_digest: str

    @property
    def settings(self) -> list[tuple[PlannedMethod, str]]:
        return [(method, setting) for method in self.methods for setting in method.settings]

    @property
    def fits(self) -> list[tuple[PlannedMethod, str, int | None]]:
        """Each setting with each of its seeds: one case's rows of the scores table."""
        return [(m, setting, seed) for m, setting in self.settings for seed in m.seeds_at(setting)]

    def folder(self, case: PlannedCase) -> CaseFolder:
        return CaseFolder(self.out, case.name)


def read_plan(out: Path) -> Plan:
    return Plan.model_validate_json((out / PLAN).read_bytes())


@dataclass(frozen=True)
class Job:
    """One job of the workflow: a rule, and the name of its case if it has one."""

    rule: str
    case: str = ""

    @property
    def _stem(self) -> str:
        return f"{self.rule}/{slug(self.case)}" if self.case else self.rule

    @property
    def marker(self) -> Path:
        """The job's output. It is removed when the job has something to do."""
        return Path("state", f"{self._stem}.done")

    @property
    def lock(self) -> Path:
        return Path("state", f"{self._stem}.lock")

    @property
    def log(self) -> Path:
        return Path("logs", f"{self._stem}.log")
