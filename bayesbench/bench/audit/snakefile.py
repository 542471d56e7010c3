"""What the audit's rules need of the package."""

import shlex
from pathlib import Path
from typing import IO, Any

from snakemake.exceptions import WorkflowError

from bayesbench.bench.audit import planning
from bayesbench.bench.audit.plan import PLAN, AuditPlan, AuditSettings
from bayesbench.bench.records import load
from bayesbench.bench.run.launch import PLANNED
from bayesbench.core.errors import BayesBenchError

JOB = shlex.join(planning.JOB)

_locks: list[IO[str]] = []


def audit_for(workflow: Any) -> tuple[AuditPlan, Path]:
    """The plan that `bayesbench audit` stored or that the config asks for, and its folder."""
    if workflow.config.get(PLANNED):
        return load(AuditPlan, PLAN), Path.cwd()
    try:
        settings = AuditSettings.read(workflow.config["audit"])
        out = settings.folder
        if workflow.is_main_process:
            _locks.append(planning.take(settings)[1])
    except BayesBenchError as error:
        raise WorkflowError(str(error)) from None
    return load(AuditPlan, out / PLAN), out
