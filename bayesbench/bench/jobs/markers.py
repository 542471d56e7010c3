"""Tells Snakemake which jobs have work to do, by removing their markers.

Snakemake cannot know which files a model reads, and it deletes a job's outputs before the job
runs. So its outputs are markers, and the records themselves are kept or redone by their receipts.
"""

from collections.abc import Collection, Iterable
from pathlib import Path

from pydantic import ValidationError

from bayesbench.bench import records
from bayesbench.bench.jobs.digests import digest, file_digest
from bayesbench.bench.jobs.plan import TABLES, Job, Plan, PlannedCase
from bayesbench.bench.jobs.receipts import approximation_tasks, description_task, reference_task
from bayesbench.bench.report.files import ReportFolder

SCORE, REPORT = Job("score"), Job("report")


class Marker(records.Record):
    digest: str = ""
    note: str = ""


def read_marker(path: Path) -> Marker | None:
    try:
        return records.load(Marker, path)
    except (FileNotFoundError, ValidationError):
        return None


def all_jobs(plan: Plan) -> list[Job]:
    rules = ("approximate", "reference")
    return [Job(rule, case.name) for case in plan.cases.values() for rule in rules] + [
        SCORE,
        REPORT,
    ]


def unfinished(plan: Plan) -> list[Job]:
    return [job for job in all_jobs(plan) if not (plan.out / job.marker).exists()]


def clear_stale_markers(plan: Plan) -> None:
    stale = []
    for case in plan.cases.values():
        tasks = [description_task(plan, case), *approximation_tasks(plan, case)]
        if not all(task.is_current() for task in tasks):
            stale.append(Job("approximate", case.name))
        if not reference_task(plan, case).is_current():
            stale.append(Job("reference", case.name))
    waiting = stale or set(unfinished(plan)) - {REPORT}
    tables = [f"tables/{name}.{form}" for name in TABLES for form in ("csv", "parquet")]
    if waiting or not _holds(plan, SCORE, score_digest(plan), [*tables, "manifest.json"]):
        stale += [SCORE, REPORT]
    elif stale_pages(plan) or not _holds(plan, REPORT, report_digest(plan), ["report/index.html"]):
        stale.append(REPORT)
    for job in stale:
        (plan.out / job.marker).unlink(missing_ok=True)


def discard_forced(plan: Plan, rules: Collection[str]) -> None:
    """Makes Snakemake's --forcerun and --forceall redo records that are not stale."""
    for case in plan.cases.values():
        if "reference" in rules:
            reference_task(plan, case).discard()
        if "approximate" in rules:
            for task in [description_task(plan, case), *approximation_tasks(plan, case)]:
                task.discard()
        if "report" in rules:
            (plan.out / Job("page", case.name).marker).unlink(missing_ok=True)


def stale_pages(plan: Plan) -> list[PlannedCase]:
    return [
        case
        for case in plan.cases.values()
        if not _holds(
            plan,
            Job("page", case.name),
            page_digest(plan, case),
            [ReportFolder(plan.out).case_page(case.name)],
        )
    ]


def score_digest(plan: Plan) -> str:
    cases = {case.name: _records_digest(plan, case) for case in plan.cases.values()}
    return digest(plan.scoring_digest, cases, plan.limits.model_dump(), plan.suite)


def report_digest(plan: Plan) -> str:
    return digest(plan.report_digest, score_digest(plan))


def page_digest(plan: Plan, case: PlannedCase) -> str:
    return digest(plan.report_digest, _records_digest(plan, case))


def _records_digest(plan: Plan, case: PlannedCase) -> str:
    tasks = [description_task(plan, case), reference_task(plan, case)]
    return digest([file_digest(task.record) for task in tasks + approximation_tasks(plan, case)])


def _holds(plan: Plan, job: Job, expected: str, files: Iterable[str | Path]) -> bool:
    marker = read_marker(plan.out / job.marker)
    is_same = marker is not None and marker.digest == expected
    return is_same and all((plan.out / file).exists() for file in files)
