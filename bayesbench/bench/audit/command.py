"""`bayesbench audit`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
import yaml
from typer import Argument, Option

from bayesbench.bench import terminal
from bayesbench.bench.audit import planning
from bayesbench.bench.audit.plan import PAGE, RESULT, SIMULATED_SETS, AuditPlan, AuditSettings
from bayesbench.bench.audit.records import Result
from bayesbench.bench.records import load
from bayesbench.bench.run import launch
from bayesbench.bench.run.failures import failure
from bayesbench.core.errors import BayesBenchError


def audit(
    context: typer.Context,
    model: Annotated[Path, Argument(metavar="MODEL.py", help="A file that defines model().")],
    method: Annotated[str, Option(metavar="NAME|FILE.py", help="The method to audit.")] = "auto",
    option: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="An option of the method; repeatable.")
    ] = None,
    simulate: Annotated[
        int | None,
        Option(
            metavar="N",
            help=f"Data sets from the prior. Default: datasets(), or else {SIMULATED_SETS}.",
        ),
    ] = None,
    gold: Annotated[int | None, Option(metavar="N", help="Gold standards. Default: 4.")] = None,
    seed: Annotated[int, Option(metavar="N", help="Of the simulated data and the fits.")] = 0,
    max_seconds: Annotated[
        float | None, Option(metavar="S", help="For each fit. Default: 60.")
    ] = None,
    require: Annotated[
        bool, Option("--require", help="Exit with 1 unless the method holds.")
    ] = False,
    out: Annotated[Path | None, Option(metavar="DIR", help="Default: under results/.")] = None,
    cores: Annotated[int | None, Option(metavar="N", min=1, help="Default: all.")] = None,
    slurm: Annotated[bool, Option("--slurm", help="Submit the jobs to SLURM.")] = False,
) -> None:
    """Test whether a method will hold on data sets that it has not seen yet."""
    given = {"model": model, "method": method, "options": dict(map(_option, option or ()))}
    sizes = {"simulate": simulate, "gold": gold, "seed": seed, "max_seconds": max_seconds}
    settings = AuditSettings.read({**given, **sizes, "out": out})
    folder = settings.folder
    extra = launch.snakemake_options(folder, slurm, context.obj)
    plan, lock = planning.take(settings)
    with lock:
        source = "simulated from the prior" if plan.simulated else "from datasets()"
        terminal.say(f"Data sets: {plan.count:,}, {source}. Gold standards: {len(plan.picks)}.")
        jobs = {folder / path: partial(str, title) for path, title in _jobs(plan).items()}
        with terminal.showing_progress(jobs, bar=not extra) as tick:
            status = launch.run_snakemake(folder, lock, cores, extra, tick, config=["audit=1"])
    if status:
        raise failure(folder, [folder / launch.LOG])
    if not (folder / RESULT).exists():  # as after a dry run
        if require:
            raise BayesBenchError("--require needs the report, and this run did not make it.")
        return
    result = load(Result, folder / RESULT)
    terminal.say(f"\n{result.advice}", None if result.outcome == "holds" else "yellow")
    terminal.say(f"Report: {folder / PAGE}")
    if require and result.outcome != "holds":
        raise typer.Exit(1)


def _option(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    try:
        if equals:
            return name.strip(), yaml.safe_load(value)
    except yaml.YAMLError:
        pass
    raise BayesBenchError(f"--option takes NAME=VALUE, as in nodes=9, and got {text!r}.")


def _jobs(plan: AuditPlan) -> dict[Path, str]:
    fits = {
        plan.fits_file(chunk): f"fits, part {part} of {len(plan.chunks)}"
        for part, chunk in enumerate(plan.chunks, 1)
    }
    golds = {plan.gold_file(k): f"gold standard {k + 1} of {len(plan.picks)}" for k in plan.picks}
    return fits | golds
