"""The command line. Exit status: 0 done, 1 a gate failed, 2 bad input or an unfinished run."""

import signal
import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperCommand

from bayesbench.bench import terminal
from bayesbench.bench.audit.command import audit
from bayesbench.bench.catalogue import SUITES
from bayesbench.bench.check.commands import baseline, check
from bayesbench.bench.config import default_out, load_config, possible_outs
from bayesbench.bench.records import load
from bayesbench.bench.report.files import ReportFolder
from bayesbench.bench.run import launch
from bayesbench.bench.run.failures import failure, full_disk
from bayesbench.bench.run.jobs import Job, Summary, unfinished
from bayesbench.bench.run.plan import PLAN, Plan
from bayesbench.bench.run.planning import make_plan
from bayesbench.bench.run.publishing import draw, faults
from bayesbench.bench.run.results_folder import announce, locked, take
from bayesbench.bench.run.selection import narrowed, with_required
from bayesbench.core.errors import BayesBenchError
from bayesbench.methods import is_file_name

TITLES = {"approximate": "approximations", "reference": "gold standard", "score": "tables"}

app = typer.Typer(
    help="Benchmark deterministic Bayesian methods against certified MCMC gold standards.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


class _Announced(TyperCommand):
    """Marks the results folder as unfinished before anything, even an option, can be refused."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        lenient = self.context_class(self, resilient_parsing=True, ignore_unknown_options=True)
        raw, _, _ = self.make_parser(lenient).parse_args([*args])
        raw["cases"] = [*filter(is_file_name, raw.get("models") or ()), *raw.get("case", ())]
        files = [Path(raw["config"])] if raw.get("config") else []
        for out in () if "--help" in args else possible_outs(files, raw):
            announce(out)
        return super().parse_args(ctx, args)


@app.command(
    cls=_Announced, epilog="Options after -- go to Snakemake, as in: bayesbench run -- --dry-run"
)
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
    loaded = load_config(files, {"suite": suite, "seeds": seeds})
    settings = narrowed(loaded, cases, method or (), suite=suite is not None)
    for model in models or ():
        if not is_file_name(model):
            raise BayesBenchError(f"{model} is not a .py file. For a built-in case, use --case.")
    settings, required = with_required(settings, require or ())
    plan = make_plan(settings, out or default_out(files, dict(settings)))
    options = launch.snakemake_options(plan.out, slurm, context.obj)
    with take(plan) as lock:
        status, jobs = 0, {job.output: partial(_line, job) for job in unfinished(plan)}
        if not (jobs or options):
            terminal.say("Nothing to do: every result is up to date.")
        else:
            terminal.say(f"Cases: {len(plan.cases)}. Settings for each: {len(plan.settings)}.")
            with terminal.showing_progress(jobs, bar=not options) as tick:
                status = launch.run_snakemake(plan.out, lock, cores, options, tick)
        left = unfinished(plan)
        if not left:
            terminal.show_results(plan)
        is_scored = all(job.rule == "report" for job in left)
        if is_scored and (found := faults(plan)):
            raise BayesBenchError("\n".join(found))
        if status:
            logs = [job.log for job in left if job.log.exists()]
            raise failure(plan.out, [*logs[:1], plan.out / launch.LOG])
        if required and not is_scored:
            raise BayesBenchError("--require needs the tables, and this run did not make them.")
        if required:
            _require(plan, required)


def _line(job: Job) -> str:
    title = f"{job.case} {TITLES.get(job.rule, job.rule)}".strip()
    return f"{title}: {load(Summary, job.output).note}"


def _require(plan: Plan, names: set[str]) -> None:
    from bayesbench.bench.scoring.requirement import judge
    from bayesbench.bench.scoring.tables import read_tables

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
        draw(results, list(read_run(results).cases["case"]), launch.all_cores())
    terminal.say(f"Report: {ReportFolder(results).index}")


app.command(epilog="Options after -- go to Snakemake.")(audit)
app.command()(check)
app.command()(baseline)


@app.command()
def history(
    baseline: Annotated[Path, Argument(help="A baseline that is committed to git.")],
    out: Annotated[Path, Option(metavar="DIR")] = Path("results/history"),
) -> None:
    """Show how error, trust and cost moved over the commits of a baseline."""
    from bayesbench.bench.history.commits import read_commits
    from bayesbench.bench.history.page import write_history

    commits, gaps = read_commits(baseline)
    for gap in gaps:
        terminal.say(gap, "yellow")
    terminal.say(write_history(baseline.resolve().name, commits, gaps, out))
    terminal.say(f"Page: {out / 'index.html'}")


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
    except (BayesBenchError, OSError) as error:
        terminal.errors.print(full_disk(error) or str(error), style="red")
        sys.exit(2)
    except _Interrupted:
        terminal.errors.print("Interrupted. The same command takes up where this one stopped.")
        sys.exit(2)


class _Interrupted(BaseException):
    """Not a KeyboardInterrupt, to which Typer would give an exit status of its own."""


def _interrupt(*_: object) -> None:
    raise _Interrupted
