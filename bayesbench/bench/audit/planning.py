"""Takes a folder for an audit, and has the model checked before any time is spent on it."""

from contextlib import ExitStack
from typing import IO

from bayesbench.bench.audit.plan import DRAFT, AuditPlan, AuditSettings
from bayesbench.bench.records import load
from bayesbench.bench.run import launch
from bayesbench.bench.run.plan import PLAN
from bayesbench.bench.run.results_folder import AUDIT_PLAN, locked, refuse_foreign


def take(settings: AuditSettings) -> tuple[AuditPlan, IO[str]]:
    """The stored plan, and the lock of its folder."""
    out = settings.folder
    refuse_foreign(out, "audit", [str(AUDIT_PLAN), str(DRAFT)], PLAN)
    with ExitStack() as on_failure:
        lock = on_failure.enter_context(locked(out))
        (out / DRAFT).write_text(settings.model_dump_json(), encoding="utf-8")
        launch.run_alone(out, launch.AUDIT_JOB, "plan")
        on_failure.pop_all()
    return load(AuditPlan, out / AUDIT_PLAN), lock
