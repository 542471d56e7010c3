"""Takes a results folder for one run: checks it, locks it and stores the plan in it."""

import fcntl
import json
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from bayesbench.bench.records import FORMAT_VERSION, save
from bayesbench.bench.report.files import OVERVIEW_FIGURES, SUMMARY, require_replaceable
from bayesbench.bench.run import inheritance, launch
from bayesbench.bench.run.failures import FAILURE
from bayesbench.bench.run.jobs import OUTPUTS, damaged, repair
from bayesbench.bench.run.plan import DRAFT, PLAN, Plan, read_plan
from bayesbench.core.errors import BayesBenchError

AUDIT_PLAN = PLAN.with_name("audit.json")
LOCK = PLAN.with_name("run.lock")
# Stands from the start of a run until only the outputs that it wants are left.
UNPLANNED = PLAN.with_name("unplanned")
# What a run or an audit writes. A folder of logs may also hold a scheduler's.
OURS = ["manifest.json", "audit.json", "tables", "report", "cases", "work"]
OURS += [f"logs/{name}.log" for name in ("snakemake", "identify", "plan", "score", "report")]


def announce(out: Path) -> None:
    """If this run now fails, even on its config, the last run's tables do not pass for its own."""
    with suppress(OSError):  # `locked` will say what is wrong
        if (out / LOCK).exists() or (out / PLAN).exists():
            (out / UNPLANNED).touch()


def refuse_foreign(out: Path, kind: str, traces: Sequence[str], other: Path) -> None:
    """`traces` are patterns that show this kind of folder, and `other` shows the other kind."""
    found = [name for name in OURS if (out / name).exists()]
    is_own = any(any(out.glob(trace)) for trace in traces) and not (out / other).exists()
    if found and not is_own:
        raise BayesBenchError(
            f"{out} already holds {found[0]}, which no {kind} left there and which this one would "
            "overwrite. Choose another folder with --out."
        )
    with suppress(FileNotFoundError, ValueError, KeyError):
        require_readable(out, json.loads((out / "manifest.json").read_bytes())["format_version"])


def require_readable(folder: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise BayesBenchError(
            f"{folder} has format version {version}, and this bayesbench reads up to version "
            f"{FORMAT_VERSION}. Upgrade bayesbench."
        )


def locked(out: Path) -> IO[str]:
    """The folder is locked until every process that holds the returned file has closed it."""
    try:
        (out / LOCK).parent.mkdir(parents=True, exist_ok=True)
        lock = (out / LOCK).open("a")
    except OSError as error:
        raise BayesBenchError(f"Cannot write to {out}: {error.strerror}.") from None
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        print(f"Another run is using {out}. Waiting for it to end.", file=sys.stderr)
        fcntl.flock(lock, fcntl.LOCK_EX)
    (out / FAILURE).unlink(missing_ok=True)
    return lock


def take(plan: Plan) -> IO[str]:
    """Locks the folder, completes the plan with the identities of its cases, and stores it."""
    traces = [str(LOCK), str(PLAN), str(OUTPUTS), "cases/*/*.receipt"]
    refuse_foreign(plan.out, "run", traces, AUDIT_PLAN)
    lock = locked(plan.out)
    announce(plan.out)
    require_replaceable(plan.out / "report", [plan.out / n for n in (SUMMARY, *OVERVIEW_FIGURES)])
    inheritance.migrate(plan.out)
    if not all(case.spec.built_in for case in plan.cases.values()):
        save(plan, plan.out / DRAFT)
        launch.run_alone(plan.out, launch.JOB, "identify")
        plan.cases = read_plan(plan.out, DRAFT).cases
        (plan.out / DRAFT).unlink()
    save(plan, plan.out / PLAN)
    inheritance.recognise(plan)
    repair(plan)
    (plan.out / UNPLANNED).unlink()
    return lock


def require_finished(out: Path) -> None:
    """Refuses tables that are not the last run's, and damage. Tables alone are taken as given."""
    if not (out / PLAN).parent.is_dir():
        return
    summaries = [*out.glob(f"{OUTPUTS}/score/[!.]*.json"), *out.glob(inheritance.SUMMARY)]
    if (out / UNPLANNED).exists() or not summaries:
        raise BayesBenchError(
            f"The last run in {out} did not finish, so any tables there are older. Run it again."
        )
    if found := damaged(out, summaries[0]):
        lines = [f"{path} is {'damaged' if path.exists() else 'missing'}." for path in found]
        raise BayesBenchError("\n".join([*lines, "Run the same command again to repair this."]))
