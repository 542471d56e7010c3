"""A run's plan: everything that a job needs to know."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from pydantic import Field

from bayesbench.bench.case import CaseSpec
from bayesbench.bench.config import Limits
from bayesbench.bench.files import CaseFolder
from bayesbench.bench.records import Record, Status, load
from bayesbench.bench.reference.settings import ReferenceSettings
from bayesbench.bench.run.digests import digest

PLAN, WORK = Path("state/plan.json"), Path("work")
# A plan whose cases are being identified. A job that outlived the last run must not read it.
DRAFT = PLAN.with_name("draft.json")

type Fault = tuple[Status, str]


class Fingerprint(Record):
    """`outline` leaves out code and floats. `sums` stand for the floats, up to rounding."""

    digest: str
    outline: str
    sums: tuple[float, ...] = ()


# For each name that a model file defines, the fingerprints of its parts.
type Identity = dict[str, dict[str, Fingerprint]]


class PlannedMethod(Record):
    """`source` is what `find_method` takes. `settings` holds the options of each setting."""

    name: str
    source: str
    built_in: bool
    family: str
    settings: dict[str, dict[str, Any]]
    digest: str
    seeds: tuple[int, ...] = ()

    def seeds_at(self, setting: str) -> Sequence[int | None]:
        """None is one run as the setting stands: with the seed that it names, or the default."""
        return self.seeds if self.seeds and "seed" not in self.settings[setting] else [None]


class PlannedCase(Record):
    """The digests cover what is known before the file runs, which is all for a built-in case.

    A user's file is then built, and has an `identity` or else a `fault`.
    """

    spec: CaseSpec
    description_digest: str
    reference_digest: str
    rows_digest: str
    identity: Identity = Field(default_factory=dict)
    fault: Fault | None = None

    @property
    def name(self) -> str:
        return self.spec.name

    def digest_of(self, names: Iterable[str]) -> str:
        parts = [self.identity.get(name, {}).items() for name in names]
        return digest(self.fault, [[(key, part.digest) for key, part in own] for own in parts])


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


def read_plan(out: Path, name: Path = PLAN) -> Plan:
    return load(Plan, out / name)
