"""What the Snakefile needs of the package."""

import shlex
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from snakemake.exceptions import WorkflowError

from bayesbench.bench.audit.plan import AuditPlan, AuditSettings, take_for_audit
from bayesbench.bench.config import default_out, load_config, possible_outs
from bayesbench.bench.records import load
from bayesbench.bench.run import launch
from bayesbench.bench.run.jobs import OUTPUTS, case_job, jobs_of
from bayesbench.bench.run.plan import Plan, read_plan
from bayesbench.bench.run.planning import make_plan
from bayesbench.bench.run.publishing import faults
from bayesbench.bench.run.results_folder import AUDIT_PLAN, announce, take
from bayesbench.core.errors import BayesBenchError

JOB, AUDIT_JOB = shlex.join(launch.JOB), shlex.join(launch.AUDIT_JOB)
# Memory and time that a job needs beside its worker's.
SPARE_MB, SPARE_SECONDS = 500, 300

_locks: list[IO[str]] = []


@contextmanager
def _without_traceback() -> Iterator[None]:
    try:
        yield
    except BayesBenchError as error:
        raise WorkflowError(str(error)) from None


@_without_traceback()
def plan_for(workflow: Any) -> Plan:
    """The plan that `bayesbench run` stored, or else the one that Snakemake's config asks for."""
    given = dict(workflow.config_settings.config)
    if given.get(launch.PLANNED):
        return read_plan(Path.cwd())
    # Read again, since Snakemake merges mappings and forgets which file gave a path.
    files = [Path(file) for file in workflow.overwrite_configfiles or ()]
    for out in possible_outs(files, given) if workflow.is_main_process else ():
        announce(out)
    config = load_config(files, given)
    out = default_out(files, dict(config))
    if workflow.is_main_process:
        _locks.append(take(make_plan(config, out)))
    return read_plan(out)


@_without_traceback()
def audit_for(workflow: Any) -> tuple[AuditPlan, Path]:
    """The same for `bayesbench audit`, with its folder."""
    if workflow.config.get(launch.PLANNED):
        return load(AuditPlan, AUDIT_PLAN), Path.cwd()
    settings = AuditSettings.read(workflow.config["audit"])
    if workflow.is_main_process:
        _locks.append(take_for_audit(settings)[1])
    return load(AuditPlan, settings.folder / AUDIT_PLAN), settings.folder


def check_of_case(workflow: Any, plan: Plan) -> Callable[[Any], list[str]]:
    """A gold standard waits for its case's check. One that stands does not follow every new fit."""

    def inputs(wildcards: Any) -> list[str]:
        case, settings = plan.cases[wildcards.case], workflow.dag_settings
        is_forced = settings.forceall or settings.forcerun
        if case_job(plan, "reference", case).output.exists() and not is_forced:
            return []
        return [case_job(plan, "approximate", case).target]

    return inputs


def redo_forced(workflow: Any, plan: Plan) -> None:
    """Makes --forcerun and --forceall redo what a job would otherwise keep."""
    forced = {rule.name for rule in workflow.dag.forcerules}
    shelves = [task.shelf for job in jobs_of(plan) if job.rule in forced for task in job.tasks]
    redone = ["score"] * bool(shelves) + ["page"] * ("report" in forced)
    for folder in shelves + [plan.out / OUTPUTS / rule for rule in redone]:
        shutil.rmtree(folder, ignore_errors=True)


def raise_faults(plan: Plan) -> None:
    """A job records a broken case and succeeds, so that the rest of the run goes on."""
    if found := faults(plan):
        raise WorkflowError("\n".join(found))


def minutes(seconds: float) -> int:
    return int((seconds + SPARE_SECONDS) // 60)
