"""Each job's output is a marker: the receipt of all that the job stored.

Snakemake deletes a job's outputs before the job runs, so the records themselves cannot be outputs.
It also trusts any output that it has no notes on, and looks for no damage. So a marker that no
longer holds is removed before it plans.
"""

from collections.abc import Collection

from bayesbench.bench import records
from bayesbench.bench.report.files import ReportFolder
from bayesbench.bench.run.digests import digest
from bayesbench.bench.run.plan import REPORT, SCORE, Job, Plan
from bayesbench.bench.run.receipts import (
    Receipt,
    Task,
    approximation_tasks,
    description_task,
    holds,
    read_receipt,
    reference_task,
)


def tasks_of(plan: Plan, job: Job) -> list[Task]:
    """Those that a job does, or whose records it reads."""
    tasks = []
    for case in [plan.cases[job.slug]] if job.case else plan.cases.values():
        if job.rule != "reference":
            tasks += [description_task(plan, case), *approximation_tasks(plan, case)]
        if job.rule != "approximate":
            tasks.append(reference_task(plan, case))
    return tasks


def job_digest(plan: Plan, job: Job) -> str:
    tasks = [(task.record.name, task.digest, task.failure_digest) for task in tasks_of(plan, job)]
    code = {SCORE: plan.scoring_digest, REPORT: plan.report_digest}
    return digest(tasks, code.get(job))


def mark(plan: Plan, job: Job, wanted: str, note: str) -> None:
    """`wanted` is Snakemake's digest. A job that leaves work for the next run signs none."""
    tasks = tasks_of(plan, job)
    files = [file for task in tasks for file in task.files]
    if job == SCORE:
        files += [*(plan.out / "tables").glob("[!.]*"), plan.out / "manifest.json"]
    elif job == REPORT:
        files = list(ReportFolder(plan.out).path.rglob("[!.]*"))
    else:
        files += [task.receipt for task in tasks]
    is_done = wanted == job_digest(plan, job) and (not job.case or all(map(Task.is_current, tasks)))
    records.save(
        Receipt.of(plan.out, wanted if is_done else "", files, note), plan.out / job.marker
    )


def unfinished(plan: Plan) -> list[Job]:
    return [job for job in plan.jobs if not (plan.out / job.marker).exists()]


def clear_stale_markers(plan: Plan) -> None:
    stale: set[Job] = set()
    for job in plan.jobs:
        wanted = job_digest(plan, job)
        if job.rule == "reference" and (marker := read_receipt(plan.out / job.marker)):
            # The marker vouches for a gold standard that has lost only its own receipt.
            [task] = tasks_of(plan, job)
            if marker.digest == wanted and marker.damaged(plan.out) == [task.receipt]:
                task.sign()
        if (stale and not job.case) or not holds(plan.out, job.marker, wanted):
            stale.add(job)
            (plan.out / job.marker).unlink(missing_ok=True)


def discard_forced(plan: Plan, rules: Collection[str]) -> None:
    """Makes Snakemake's --forcerun and --forceall redo records that are not stale."""
    for job in plan.jobs:
        for task in tasks_of(plan, job) if job.case and job.rule in rules else ():
            task.discard()
        if job.case and "report" in rules:
            (plan.out / Job("page", job.case).marker).unlink(missing_ok=True)
