"""Takes a results folder for one run: checks it, locks it and stores the plan in it."""

import fcntl
import json
import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from bayesbench.bench.config import Config
from bayesbench.bench.files import replacing
from bayesbench.bench.jobs.markers import clear_stale_markers
from bayesbench.bench.jobs.plan import PLAN, Plan
from bayesbench.bench.records import FORMAT_VERSION
from bayesbench.core.errors import BayesBenchError

RUN_LOCK = PLAN.with_name("run.lock")
OURS = ("manifest.json", "tables", "report", "cases")


def default_out(config: Config, files: Sequence[Path]) -> Path:
    name = files[-1].stem if files else "custom" if config.cases else config.suite
    return Path(config.out or f"results/{name}")


def take(plan: Plan) -> IO[str]:
    """The folder is locked until every process that holds the returned file has closed it."""
    _refuse_foreign(plan.out)
    try:
        (plan.out / PLAN).parent.mkdir(parents=True, exist_ok=True)
        lock = (plan.out / RUN_LOCK).open("a")
    except OSError as error:
        raise BayesBenchError(f"Cannot write to {plan.out}: {error.strerror}.") from None
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        print(f"Another run is using {plan.out}. Waiting for it to end.", file=sys.stderr)
        fcntl.flock(lock, fcntl.LOCK_EX)

    # What a killed Snakemake leaves would block the next one. Ours is the lock that counts, and
    # no file is ever incomplete.
    for leftover in ("locks", "incomplete"):
        shutil.rmtree(plan.out / ".snakemake" / leftover, ignore_errors=True)
    with replacing(plan.out / PLAN) as scratch:
        scratch.write_text(plan.model_dump_json(indent=1), encoding="utf-8")
    clear_stale_markers(plan)
    return lock


def _refuse_foreign(out: Path) -> None:
    found = [name for name in OURS if (out / name).exists()]
    if found and not (out / RUN_LOCK).exists():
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
