"""One job, run in the results folder: `python -m bayesbench.bench.jobs RULE [CASE | THREADS]`."""

import sys
from pathlib import Path

from filelock import FileLock

from bayesbench.bench import records
from bayesbench.bench.jobs import case_jobs, publishing
from bayesbench.bench.jobs.environment import job_environment
from bayesbench.bench.jobs.markers import Marker, report_digest, score_digest
from bayesbench.bench.jobs.plan import Job, Plan, read_plan

CASE_JOBS = {"approximate": case_jobs.approximate, "reference": case_jobs.reference}


def main(rule: str, argument: str = "") -> None:
    plan = read_plan(Path.cwd())
    job = Job(rule, plan.cases[argument].name if rule in CASE_JOBS else "")
    # A job can outlive the run that started it, and the next run's job then waits for its work.
    with FileLock(plan.out / job.lock), job_environment(plan.posteriordb):
        records.save(_run(plan, rule, argument), plan.out / job.marker)


def _run(plan: Plan, rule: str, argument: str) -> Marker:
    if rule in CASE_JOBS:
        return Marker(note=CASE_JOBS[rule](plan, plan.cases[argument]))
    if rule == "score":
        return Marker(digest=score_digest(plan), note=publishing.score(plan))
    return Marker(digest=report_digest(plan), note=publishing.report(plan, int(argument)))


if __name__ == "__main__":
    main(*sys.argv[1:])
