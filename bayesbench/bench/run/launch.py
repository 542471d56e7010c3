"""Runs Snakemake on a stored plan."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import IO

import psutil

from bayesbench.bench.config import WORKFLOW_ROOT
from bayesbench.bench.run.failures import failure
from bayesbench.bench.terminal import Lines, showing_progress
from bayesbench.core.errors import BayesBenchError

PLANNED = "planned"
# The hash seed gives a set of names one order in every job. -P keeps the results folder, which has
# a `cases` and a `report`, off the import path.
PYTHON = ("env", "PYTHONHASHSEED=0", sys.executable, "-P")
JOB = (*PYTHON, "-m", "bayesbench.bench.run")
AUDIT_JOB = (*PYTHON, "-m", "bayesbench.bench.audit")
PROFILES = WORKFLOW_ROOT / "workflow" / "profiles"
LOG = Path("logs/snakemake.log")
POLL_SECONDS, GRACE_SECONDS = 0.2, 20


def all_cores() -> int:
    return getattr(os, "process_cpu_count", os.cpu_count)() or 1


def run_alone(out: Path, job: Sequence[str], rule: str) -> None:
    """A step before Snakemake, in a process like a job's, since users' files may crash."""
    (log := out / LOG.with_stem(rule)).parent.mkdir(exist_ok=True)
    with log.open("wb") as output:
        if subprocess.run([*job, rule], cwd=out, stdout=output, stderr=output).returncode:
            raise failure(out, [log])


def snakemake_options(out: Path, slurm: bool, given: Sequence[str] | None) -> list[str]:
    options = [*(["--profile", str(PROFILES / "slurm")] if slurm else []), *(given or ())]
    is_remote = slurm or any(option.partition("=")[0] in ("--executor", "-e") for option in options)
    if is_remote and (marks := set(str(out.resolve())) & set("$`'\"\\")):
        raise BayesBenchError(
            f"Snakemake's executors pass the results folder to a shell, which would act on the "
            f"{min(marks)} in {out.resolve()}. Choose another folder with --out."
        )
    return options


def run_snakemake(
    out: Path, lock: IO[str], cores: int | None, options: Sequence[str], lines: Lines, *config: str
) -> int:
    """Snakemake's exit status. Its output is shown if it was given options, and else logged."""
    command = [
        *(sys.executable, "-P", "-m", "snakemake", "--config", f"{PLANNED}=1", *config),
        *("--snakefile", str(WORKFLOW_ROOT / "Snakefile"), "--directory", str(out)),
        *("--workflow-profile", str(PROFILES / "default"), "--cores", str(cores or all_cores())),
        *options,
    ]
    (out / LOG).parent.mkdir(exist_ok=True)
    (out / LOG).unlink(missing_ok=True)
    with (
        nullcontext() if options else (out / LOG).open("wb") as log,
        showing_progress(lines, bar=not options) as tick,
    ):
        # Snakemake shares the lock, so the folder stays locked if only this process is killed.
        process = subprocess.Popen(command, stdout=log, stderr=log, pass_fds=[lock.fileno()])
        try:
            while True:
                with suppress(subprocess.TimeoutExpired):
                    return process.wait(POLL_SECONDS)
                tick()
        except BaseException:
            _stop(process)
            raise


def _stop(process: subprocess.Popen[bytes]) -> None:
    """Snakemake is interrupted, so that it cancels cluster jobs. Local ones it only waits for."""
    with suppress(psutil.Error):
        jobs = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGINT)
        for job in jobs:
            with suppress(psutil.Error):
                job.terminate()
    try:
        process.wait(GRACE_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
