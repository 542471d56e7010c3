"""A job, run in the results folder: `python -m bayesbench.bench.run RULE DIGEST [ARGUMENT]`."""

import sys
from pathlib import Path

from filelock import FileLock

from bayesbench.bench.run import case_jobs, publishing
from bayesbench.bench.run.environment import job_environment
from bayesbench.bench.run.markers import mark
from bayesbench.bench.run.plan import DRAFT, IDENTIFY, Job, Plan, read_plan, write_plan

CASE_JOBS = {"approximate": case_jobs.approximate, "reference": case_jobs.reference}


def main(rule: str, digest: str, argument: str = "") -> None:
    """`argument` is a case's slug, or the report's number of processes."""
    plan = read_plan(Path.cwd())
    job = Job(rule, plan.cases[argument].name if rule in CASE_JOBS else "")
    # A job can outlive the run that started it, and the next run's job then waits for its work.
    with FileLock(plan.out / job.lock), job_environment(plan.posteriordb):
        mark(plan, job, digest, _run(plan, rule, argument))


def _run(plan: Plan, rule: str, argument: str) -> str:
    if rule in CASE_JOBS:
        return CASE_JOBS[rule](plan, plan.cases[argument])
    return publishing.score(plan) if rule == "score" else publishing.report(plan, int(argument))


def identify() -> None:
    plan = read_plan(Path.cwd(), DRAFT)
    with job_environment(plan.posteriordb):
        case_jobs.identify(plan)
    write_plan(plan, DRAFT)


if __name__ == "__main__":
    identify() if sys.argv[1] == IDENTIFY.rule else main(*sys.argv[1:])
