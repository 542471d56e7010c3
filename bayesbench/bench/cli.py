"""The command line. Exit status: 0 done, 1 a gate failed, 2 bad input or an unfinished run."""

import signal
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from bayesbench.bench import terminal
from bayesbench.bench.audit.command import audit
from bayesbench.bench.catalogue import SUITES
from bayesbench.bench.check.commands import baseline, check
from bayesbench.bench.config import Config, load_config
from bayesbench.bench.report.files import ReportFolder
from bayesbench.bench.run import disk, launch
from bayesbench.bench.run.markers import unfinished
from bayesbench.bench.run.outcome import faults
from bayesbench.bench.run.plan import PLAN, SCORE, Plan
from bayesbench.bench.run.planning import make_plan
from bayesbench.bench.run.publishing import draw
from bayesbench.bench.run.results_folder import announce, default_out, locked, take
from bayesbench.bench.run.selection import narrowed, with_required
from bayesbench.core.errors import BayesBenchError
from bayesbench.methods import is_file_name

app = typer.Typer(
    help="Benchmark deterministic Bayesian methods against certified MCMC gold standards.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.command(epilog="Options after -- go to Snakemake, as in: bayesbench run -- --dry-run")
def run(
    context: typer.Context,
    models: Annotated[
        list[str] | None, Argument(metavar="[MODEL.py]...", help="Files that define model().")
    ] = None,
    suite: Annotated[
        str | None, Option(metavar="NAME", help=f"One of {', '.join(SUITES)}.")
    ] = None,
    case: Annotated[list[str] | None, Option(metavar="NAME", help="A case; repeatable.")] = None,
    method: Annotated[
        list[str] | None, Option(metavar="NAME|FILE.py", help="A method; repeatable.")
    ] = None,
    seeds: Annotated[
        int | None, Option(metavar="N", help="Run each method that takes a seed N times.")
    ] = None,
    require: Annotated[
        list[str] | None,
        Option(
            metavar="METHOD",
            help="Exit with 1 unless it is within tolerance and trusted on every case; repeatable.",
        ),
    ] = None,
    config: Annotated[Path | None, Option(metavar="FILE", help="A YAML config.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Default: under results/.")] = None,
    cores: Annotated[int | None, Option(metavar="N", min=1, help="Default: all.")] = None,
    slurm: Annotated[bool, Option("--slurm", help="Submit the jobs to SLURM.")] = False,
) -> None:
    """Run methods on cases, score them and write the report."""
    files, cases = [config] if config else [], [*(models or ()), *(case or ())]
    # All that says where the results lie, if the config cannot be read.
    settings = Config.model_validate({"suite": suite or SUITES[0], "cases": cases})
    try:
        loaded = load_config(files, {"suite": suite, "seeds": seeds})
        settings = narrowed(loaded, cases, method or (), suite=suite is not None)
    finally:
        announce(out := out or default_out(settings, files))
    for model in models or ():
        if not is_file_name(model):
            raise BayesBenchError(f"{model} is not a .py file. For a built-in case, use --case.")
    settings, required = with_required(settings, require or ())
    plan = make_plan(settings, out)
    options = ["--profile", str(launch.PROFILES / "slurm")] if slurm else []
    with take(plan) as lock:
        if options := [*options, *(context.obj or ())]:
            needed = True
        elif needed := bool(unfinished(plan)):
            terminal.say(f"Cases: {len(plan.cases)}. Settings for each: {len(plan.settings)}.")
        else:
            terminal.say("Nothing to do: every result is up to date.")
        status = 0
        if needed:
            with terminal.showing_progress(plan, bar=not options) as tick:
                status = launch.run_snakemake(plan.out, lock, cores, options, tick)
        _conclude(plan, status, is_logged=not options)
        if required:
            _require(plan, required)


def _conclude(plan: Plan, status: int, is_logged: bool) -> None:
    left = unfinished(plan)
    if not left:
        terminal.show_results(plan)
    if SCORE not in left and (found := faults(plan)):
        raise BayesBenchError("\n".join(found))
    if status:
        logs = [plan.out / job.log for job in left if (plan.out / job.log).exists()]
        own = [plan.out / launch.LOG] if is_logged else []
        disk.require_room(plan.out, logs + own)
        where = " and ".join(map(str, logs[:1] + own)) or "Snakemake's messages above"
        raise BayesBenchError(f"The run could not finish. See {where}.")


def _require(plan: Plan, names: set[str]) -> None:
    from bayesbench.bench.scoring.requirement import judge
    from bayesbench.bench.scoring.tables import read_tables

    if SCORE in unfinished(plan):
        raise BayesBenchError("--require needs the tables, and this run did not make them.")
    scores = read_tables(plan.out).scores
    required = [method.name for method in plan.methods if method.name.casefold() in names]
    verdicts = [verdict for method in required for verdict in judge(scores, method)]
    for passed, sentence in verdicts:
        terminal.say(sentence, None if passed else "red")
    if not all(passed for passed, _ in verdicts):
        raise typer.Exit(1)


@app.command()
def report(results: Annotated[Path, Argument(help="The folder of a finished run.")]) -> None:
    """Draw the report again from stored results, and run nothing."""
    from bayesbench.bench.check.baseline import read_run

    read_run(results)  # before the lock, which writes in the folder
    with locked(results) if (results / PLAN).exists() else nullcontext():
        draw(results, dict.fromkeys(read_run(results).cases["case"], ""), launch.all_cores())
    terminal.say(f"Report: {ReportFolder(results).index}")


app.command(epilog="Options after -- go to Snakemake.")(audit)
app.command()(check)
app.command()(baseline)


@app.command("list")
def list_names() -> None:
    """Show the built-in cases, families and methods."""
    terminal.show_catalogue()


def main() -> None:
    ours = sys.argv[1:]
    cut = ours.index("--") if ours[:1] in (["run"], ["audit"]) and "--" in ours else len(ours)
    for ending in (signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, _interrupt)
    try:
        app(ours[:cut], prog_name="bayesbench", obj=ours[cut + 1 :])
    except BayesBenchError as error:
        terminal.errors.print(str(error), style="red")
        sys.exit(2)
    except OSError as error:
        if error.errno not in disk.NO_ROOM:
            raise
        terminal.errors.print(str(disk.full_disk(str(error))), style="red")
        sys.exit(2)
    except _Interrupted:
        terminal.errors.print("Interrupted. The same command takes up where this one stopped.")
        sys.exit(2)


class _Interrupted(BaseException):
    """Not a KeyboardInterrupt, to which Typer would give an exit status of its own."""


def _interrupt(*_: object) -> None:
    raise _Interrupted
