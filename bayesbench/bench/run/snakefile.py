"""What the Snakefile needs of the package."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from snakemake.exceptions import WorkflowError

from bayesbench.bench.config import load_config
from bayesbench.bench.run import launch
from bayesbench.bench.run.markers import discard_forced, job_digest
from bayesbench.bench.run.outcome import faults
from bayesbench.bench.run.plan import Job, Plan, read_plan
from bayesbench.bench.run.planning import make_plan
from bayesbench.bench.run.results_folder import announce, default_out, take
from bayesbench.core.errors import BayesBenchError

JOB = shlex.join(launch.JOB)
# Memory and time that a job needs beside its worker's.
SPARE_MB, SPARE_SECONDS = 500, 300

_locks: list[IO[str]] = []


def plan_for(workflow: Any) -> Plan:
    """The plan that `bayesbench run` stored, or else the one that Snakemake's config asks for."""
    overrides = dict(workflow.config_settings.config)
    if overrides.get(launch.PLANNED):
        return read_plan(Path.cwd())
    # Read again, since Snakemake merges mappings and forgets which file gave a path.
    files = [Path(file) for file in workflow.overwrite_configfiles or ()]
    try:
        config = load_config(files, overrides)
        out = default_out(config, files)
        if not workflow.is_main_process:
            return read_plan(out)
        announce(out)
        plan = make_plan(config, out)
        _locks.append(take(plan))
    except BayesBenchError as error:
        raise WorkflowError(str(error)) from None
    return plan


def digest_for(plan: Plan, rule: str) -> Callable[[Any], str]:
    """The parameter of a rule's jobs, which stands for all that their results depend on."""
    names = {slug: case.name for slug, case in plan.cases.items()}
    return lambda wildcards: job_digest(plan, Job(rule, names.get(wildcards.get("case"), "")))


def redo_forced(workflow: Any, plan: Plan) -> None:
    forced = {rule.name for rule in workflow.dag.forcerules}
    discard_forced(plan, forced)


def raise_faults(plan: Plan) -> None:
    """A job records a broken case and succeeds, so that the rest of the run goes on."""
    if found := faults(plan):
        raise WorkflowError("\n".join(found))


def minutes(seconds: float) -> int:
    return int((seconds + SPARE_SECONDS) // 60)
