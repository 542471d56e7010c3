"""Takes a folder for an audit, and has the model checked before any time is spent on it."""

import shutil
import subprocess
from pathlib import Path
from typing import IO

from bayesbench.bench.audit.plan import DRAFT, PAGE, PLAN, REFUSAL, RESULT, AuditPlan, AuditSettings
from bayesbench.bench.records import load
from bayesbench.bench.run import disk, launch
from bayesbench.bench.run.results_folder import OURS, forget_snakemake, locked
from bayesbench.core.errors import BayesBenchError

JOB = (*launch.PYTHON, "-m", "bayesbench.bench.audit")
PLAN_LOG = Path("logs/plan.log")


def take(settings: AuditSettings) -> tuple[AuditPlan, IO[str]]:
    """The stored plan, and the lock of its folder."""
    out = settings.folder
    found = [name for name in (*OURS, "work", RESULT) if (out / name).exists()]
    if found and not (out / PLAN).exists():
        raise BayesBenchError(
            f"{out} already holds {found[0]}, which no audit left there and which this one would "
            "overwrite. Choose another folder with --out."
        )
    lock = locked(out)
    forget_snakemake(out)
    earlier = (out / PLAN).read_bytes() if (out / PLAN).exists() else None
    (out / DRAFT).write_text(settings.model_dump_json(), encoding="utf-8")
    (out / REFUSAL).unlink(missing_ok=True)
    (out / PLAN_LOG).parent.mkdir(exist_ok=True)
    with (out / PLAN_LOG).open("wb") as log:
        # In a process like a job's, since a user's file may crash.
        status = subprocess.run([*JOB, "plan"], cwd=out, stdout=log, stderr=log).returncode
    if status or (out / PLAN).read_bytes() != earlier:
        # If this audit stops halfway, the last one's advice must not pass for its own.
        (out / RESULT).unlink(missing_ok=True)
        for folder in (PAGE.parent, "tables"):
            shutil.rmtree(out / folder, ignore_errors=True)
    if status:
        lock.close()
        raise failure(out)
    return load(AuditPlan, out / PLAN), lock


def failure(out: Path) -> BayesBenchError:
    disk.require_room(out, list((out / PLAN_LOG.parent).glob("*.log")))
    if (out / REFUSAL).exists():
        return BayesBenchError((out / REFUSAL).read_text(encoding="utf-8"))
    return BayesBenchError(f"The audit could not finish. See the logs in {out / PLAN_LOG.parent}.")
