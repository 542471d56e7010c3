"""What an audit was asked to do, and where its results lie. Paths are within its folder."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError

from bayesbench.bench.records import Record, load
from bayesbench.bench.run import launch
from bayesbench.bench.run.plan import PLAN, Fingerprint, Identity
from bayesbench.bench.run.results_folder import AUDIT_PLAN, locked, refuse_foreign
from bayesbench.core.errors import BayesBenchError, unknown
from bayesbench.methods import is_file_name

DRAFT = Path("state/audit-draft.json")
PAGE, RESULT = Path("report/index.html"), Path("audit.json")
SIMULATED_SETS = 500
# The data sets of one job, which pays for the imports and the compilation.
CHUNK = 250


class AuditSettings(BaseModel):
    """The options of `bayesbench audit`, and the keys of `audit` in Snakemake's config."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    model: Path
    method: str = "auto"
    options: dict[str, JsonValue] = {}
    simulate: int | None = Field(default=None, ge=1, le=1_000_000)
    gold: int = Field(default=4, ge=0, le=1000)
    seed: int = Field(default=0, ge=0)
    max_seconds: float = Field(default=60, gt=0)
    out: Path | None = None

    @classmethod
    def read(cls, given: Mapping[str, Any] | str) -> "AuditSettings":
        """With absolute paths, since jobs run in other folders. A text names the model alone."""
        given = given if isinstance(given, Mapping) else {"model": given}
        for key in given.keys() - cls.model_fields.keys():
            raise unknown("setting of an audit", str(key), cls.model_fields)
        try:
            settings = cls(**{key: value for key, value in given.items() if value is not None})
        except ValidationError as error:
            problem = error.errors()[0]
            raise BayesBenchError(f"The audit's `{problem['loc'][0]}`: {problem['msg']}.") from None
        if not (is_file_name(settings.model.name) and settings.model.is_file()):
            raise BayesBenchError(f"There is no model file {settings.model}.")
        if is_file_name(settings.method):
            settings.method = str(Path(settings.method).absolute())
        settings.model = settings.model.absolute()
        settings.out = settings.folder.absolute()
        return settings

    @property
    def folder(self) -> Path:
        return self.out or Path(f"results/audit-{self.model.stem}")


class AuditPlan(Record):
    """`digest` stands for all that a fit depends on, and names the folder of the fits.

    So a change leaves no stale file in the way, and more data sets redo none of the whole chunks.
    """

    settings: AuditSettings
    method: str
    method_digest: str
    count: int
    simulated: bool
    identity: Identity
    own_data: Fingerprint
    digest: str
    report_digest: str

    @property
    def work(self) -> Path:
        return Path("work") / self.digest

    @property
    def chunks(self) -> list[str]:
        return [
            f"{start}-{min(start + CHUNK, self.count)}" for start in range(0, self.count, CHUNK)
        ]

    @property
    def picks(self) -> range:
        return range(min(self.settings.gold, self.count))

    @property
    def fit_minutes(self) -> int:
        """For a scheduler: one chunk, if every fit runs to its deadline."""
        return 10 + int(min(CHUNK, self.count) * self.settings.max_seconds / 60)

    @property
    def titles(self) -> dict[Path, str]:
        """Of the jobs, by their outputs."""
        parts, golds = len(self.chunks), len(self.picks)
        return {
            **{
                self.fits_file(c): f"fits, part {k} of {parts}"
                for k, c in enumerate(self.chunks, 1)
            },
            **{self.gold_file(k): f"gold standard {k + 1} of {golds}" for k in self.picks},
        }

    def data_file(self, number: int) -> Path:
        return self.work / f"dataset-{number}.npz"

    def fits_file(self, chunk: str) -> Path:
        return self.work / f"fits-{chunk}.json"

    def gold_file(self, pick: int | str) -> Path:
        return self.work / f"gold-{pick}-of-{self.count}.json"


def take_for_audit(settings: AuditSettings) -> tuple[AuditPlan, IO[str]]:
    """Locks the folder, and has the model checked and the plan stored."""
    out = settings.folder
    refuse_foreign(out, "audit", [str(AUDIT_PLAN), str(DRAFT)], PLAN)
    with ExitStack() as on_failure:
        lock = on_failure.enter_context(locked(out))
        (out / DRAFT).write_text(settings.model_dump_json(), encoding="utf-8")
        launch.run_alone(out, launch.AUDIT_JOB, "plan")
        on_failure.pop_all()
    return load(AuditPlan, out / AUDIT_PLAN), lock
