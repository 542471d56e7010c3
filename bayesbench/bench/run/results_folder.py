"""Takes a results folder for one run: checks it, locks it and stores the plan in it."""

import fcntl
import json
import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import IO

from bayesbench.bench.audit.plan import PLAN as AUDIT_PLAN
from bayesbench.bench.config import Config
from bayesbench.bench.records import FORMAT_VERSION
from bayesbench.bench.run import disk, launch
from bayesbench.bench.run.inheritance import note_inheritance
from bayesbench.bench.run.markers import clear_stale_markers
from bayesbench.bench.run.plan import DRAFT, IDENTIFY, PLAN, SCORE, Plan, read_plan, write_plan
from bayesbench.bench.run.receipts import read_receipt
from bayesbench.core.errors import BayesBenchError

RUN_LOCK = PLAN.with_name("run.lock")
# Stands from the start of a run until the markers say what is left of it.
UNPLANNED = PLAN.with_name("unplanned")
OURS = ("manifest.json", "tables", "report", "cases")


def default_out(config: Config, files: Sequence[Path]) -> Path:
    name = files[-1].stem if files else "custom" if config.cases else config.suite
    return Path(config.out or f"results/{name}")


def announce(out: Path) -> None:
    """If this run now fails, even on its config, the last run's tables do not pass for its own."""
    with suppress(OSError):  # there are no results yet, or `locked` will say what is wrong
        (out / UNPLANNED).touch()


def locked(out: Path) -> IO[str]:
    """The folder is locked until every process that holds the returned file has closed it."""
    try:
        (out / RUN_LOCK).parent.mkdir(parents=True, exist_ok=True)
        lock = (out / RUN_LOCK).open("a")
    except OSError as error:
        raise BayesBenchError(f"Cannot write to {out}: {error.strerror}.") from None
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        print(f"Another run is using {out}. Waiting for it to end.", file=sys.stderr)
        fcntl.flock(lock, fcntl.LOCK_EX)
    return lock


def take(plan: Plan) -> IO[str]:
    """Locks the folder, completes the plan with the identities of its cases, and stores it."""
    _refuse_foreign(plan.out)
    lock = locked(plan.out)
    announce(plan.out)
    forget_snakemake(plan.out)
    note_inheritance(plan.out)
    if not all(case.spec.built_in for case in plan.cases.values()):
        _identify(plan)
    write_plan(plan)
    clear_stale_markers(plan)
    (plan.out / UNPLANNED).unlink(missing_ok=True)
    return lock


def forget_snakemake(out: Path) -> None:
    """What a killed Snakemake leaves would block the next one.

    Ours is the lock that counts, and no file is ever incomplete.
    """
    for leftover in ("locks", "incomplete"):
        shutil.rmtree(out / ".snakemake" / leftover, ignore_errors=True)


def _identify(plan: Plan) -> None:
    """In a process like a job's, since users' files may hang or crash."""
    (log := plan.out / IDENTIFY.log).parent.mkdir(exist_ok=True)
    write_plan(plan, DRAFT)
    with log.open("wb") as output:
        command = [*launch.JOB, IDENTIFY.rule]
        done = subprocess.run(command, cwd=plan.out, stdout=output, stderr=output)
    if done.returncode:
        disk.require_room(plan.out, [log])
        raise BayesBenchError(f"The models could not be built. See {log}.")
    plan.cases = read_plan(plan.out, DRAFT).cases
    (plan.out / DRAFT).unlink()


def require_finished(out: Path) -> None:
    """Refuses tables that are not the last run's, and damage. Tables alone are taken as given."""
    if not (out / PLAN).parent.is_dir():
        return
    if (out / UNPLANNED).exists() or not (out / SCORE.marker).exists():
        raise BayesBenchError(
            f"The last run in {out} did not finish, so any tables there are older. Run it again."
        )
    marker = read_receipt(out / SCORE.marker)
    if damaged := marker.damaged(out) if marker else [out / SCORE.marker]:
        lines = [f"{path} is {'damaged' if path.exists() else 'missing'}." for path in damaged]
        raise BayesBenchError("\n".join([*lines, "Run the same command again to repair this."]))


def _refuse_foreign(out: Path) -> None:
    found = [name for name in OURS if (out / name).exists()]
    traces = chain(filter(Path.exists, (out / RUN_LOCK, out / PLAN)), out.glob("cases/*/*.receipt"))
    if found and (not any(traces) or (out / AUDIT_PLAN).exists()):
        raise BayesBenchError(
            f"{out} already holds {found[0]}, which no run left there and which this one would "
            "overwrite. Choose another folder with --out."
        )
    with suppress(FileNotFoundError, ValueError):
        version = json.loads((out / "manifest.json").read_bytes()).get("format_version", 0)
        if version > FORMAT_VERSION:
            raise BayesBenchError(
                f"{out} holds results of format {version}, and this bayesbench writes format "
                f"{FORMAT_VERSION}. Upgrade it, or choose another folder with --out."
            )
