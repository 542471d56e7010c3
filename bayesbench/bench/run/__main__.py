"""A job, run in the results folder: `python -m bayesbench.bench.run RULE DIGEST [ARGUMENT]`."""

import sys
from pathlib import Path

from filelock import FileLock

from bayesbench.bench.records import save
from bayesbench.bench.run import case_jobs, publishing
from bayesbench.bench.run.environment import job_environment
from bayesbench.bench.run.failures import reporting_failure
from bayesbench.bench.run.jobs import case_job, jobs_of
from bayesbench.bench.run.plan import DRAFT, read_plan
from bayesbench.core.errors import BayesBenchError

CASE_JOBS = {"approximate": case_jobs.approximate, "reference": case_jobs.reference}


def main(rule: str, digest: str, argument: str = "") -> None:
    """`argument` is a case's slug, or the report's number of processes."""
    plan = read_plan(Path.cwd())
    if rule in CASE_JOBS:
        job = case_job(plan, rule, case := plan.cases[argument])
    else:
        [job] = [job for job in jobs_of(plan) if job.rule == rule]
    if job.digest != digest:
        raise BayesBenchError("A later run has taken this folder, and does not need this job.")
    with (
        reporting_failure(plan.out, job.log),
        # A job can outlive the run that started it, and the next run's job then waits for it.
        FileLock(job.output.with_name("lock")),
        job_environment(plan.posteriordb),
    ):
        if rule in CASE_JOBS:
            job.finish(CASE_JOBS[rule](plan, case, job))
        elif rule == "score":
            publishing.score(plan, job)
        else:
            publishing.report(plan, job, int(argument))


def identify() -> None:
    plan = read_plan(out := Path.cwd(), DRAFT)
    with reporting_failure(out, out / "logs/identify.log"), job_environment(plan.posteriordb):
        case_jobs.identify(plan)
        save(plan, out / DRAFT)


if __name__ == "__main__":
    identify() if sys.argv[1] == "identify" else main(*sys.argv[1:])
