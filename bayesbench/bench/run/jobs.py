"""The workflow's jobs. The path of each one's output holds a digest of all that it depends on.

An output is a job's summary. The records are not outputs, since Snakemake would delete them all
when a job is stopped.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from bayesbench.bench.files import slug
from bayesbench.bench.records import Record, load, save
from bayesbench.bench.run.digests import digest, file_digest
from bayesbench.bench.run.plan import WORK, Plan, PlannedCase
from bayesbench.bench.run.tasks import Task, approximation_tasks, description_task, reference_task

OUTPUTS = WORK / "jobs"


class Summary(Record):
    """`files` has the checksums of what the job read or wrote, where no archive holds them."""

    note: str = ""
    files: dict[str, str] = Field(default_factory=dict)


def damaged(out: Path, summary: Path) -> list[Path]:
    """The files that differ from a summary, or else the summary itself if it cannot be read."""
    try:
        files = load(Summary, summary).files
    except (FileNotFoundError, ValueError):
        return [summary]
    return [out / name for name, known in files.items() if file_digest(out / name) != known]


@dataclass(frozen=True)
class Job:
    out: Path
    rule: str
    digest: str
    case: str = ""
    tasks: Sequence[Task] = ()

    @property
    def name(self) -> str:
        return f"{self.rule}/{slug(self.case)}" if self.case else self.rule

    @property
    def target(self) -> str:
        """Its output as Snakemake names it."""
        return str(OUTPUTS / self.name / f"{self.digest}.json")

    @property
    def output(self) -> Path:
        return self.out / self.target

    @property
    def log(self) -> Path:
        name = f"{self.name}/{self.digest}" if self.case else self.name
        return self.out / "logs" / f"{name}.log"

    def finish(self, note: str, files: Iterable[Path] = ()) -> None:
        sums = {str(file.relative_to(self.out)): file_digest(file) for file in files}
        save(Summary(note=note, files=sums), self.output)

    def repair(self) -> bool:
        """Whether its results stand, once restored. Any output that does not is removed."""
        restored = [task.restore() for task in self.tasks]
        stands = all(restored) and not damaged(self.out, self.output)
        for path in self.output.parent.glob("*.json"):
            if not (stands and path == self.output):
                path.unlink()
        return stands


def case_job(plan: Plan, rule: str, case: PlannedCase) -> Job:
    if rule == "reference":
        tasks = [reference_task(plan, case)]
    else:
        tasks = [description_task(plan, case), *approximation_tasks(plan, case)]
    wanted = digest([(task.record.name, task.digest, task.failure_digest) for task in tasks])
    return Job(plan.out, rule, wanted, case.name, tasks)


def jobs_of(plan: Plan) -> list[Job]:
    """Two for each case, then the tables, then the report."""
    rules = ("approximate", "reference")
    of_cases = [case_job(plan, rule, case) for case in plan.cases.values() for rule in rules]
    score = Job(plan.out, "score", digest([job.digest for job in of_cases], plan.scoring_digest))
    return [*of_cases, score, Job(plan.out, "report", digest(score.digest, plan.report_digest))]


def unfinished(plan: Plan) -> list[Job]:
    return [job for job in jobs_of(plan) if not job.output.exists()]


def repair(plan: Plan) -> None:
    """Snakemake takes any output that exists for whole, and so this comes before it."""
    all_stand = True
    for job in jobs_of(plan):
        if not (job.case or all_stand):
            job.output.unlink(missing_ok=True)
        if not job.repair():
            all_stand = False
            for log in job.log.parent.glob("*.log" if job.case else job.log.name):
                log.unlink()
