"""The command line. Exit status: 0 done, 1 a gate failed, 2 bad input or an unfinished run."""

import signal
import sys
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
import yaml
from typer import Argument, Option
from typer.core import TyperCommand

from bayesbench.bench import terminal
from bayesbench.bench.audit.plan import (
    PAGE,
    RESULT,
    SIMULATED_SETS,
    AuditSettings,
    take_for_audit,
)
from bayesbench.bench.audit.records import Result
from bayesbench.bench.catalogue import SUITES
from bayesbench.bench.check.thresholds import Thresholds
from bayesbench.bench.config import default_out, load_config, possible_outs
from bayesbench.bench.records import load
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

Out = Annotated[Path | None, Option(metavar="DIR", help="Default: under results/.")]
Cores = Annotated[int | None, Option(metavar="N", min=1, help="Default: all.")]
Slurm = Annotated[bool, Option("--slurm", help="Submit the jobs to SLURM.")]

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
    out: Out = None,
    cores: Cores = None,
    slurm: Slurm = False,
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
            status = launch.run_snakemake(plan.out, lock, cores, options, jobs)
        left = unfinished(plan)
        if not left:
            from bayesbench.bench.report.console import show_results

            show_results(plan.out)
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
    terminal.say(f"Report: {results / 'report' / 'index.html'}")


@app.command()
def check(
    baseline: Annotated[Path, Argument(help="A recorded baseline, or an earlier run's folder.")],
    results: Annotated[Path, Argument(help="The folder of the run to judge.")],
    error_ratio: Annotated[
        float, Option(min=1, help="An error may grow by this factor, plus its slack.")
    ] = Thresholds.error_ratio,
    error_slack: Annotated[
        float, Option(min=0, help="For means, sds and quantiles, in sds.")
    ] = Thresholds.error_slack,
    evidence_slack: Annotated[
        float, Option(min=0, help="For the log evidence.")
    ] = Thresholds.evidence_slack,
    evaluations_ratio: Annotated[
        float, Option(min=1, help="Evaluations may grow by this factor, plus their slack.")
    ] = Thresholds.evaluations_ratio,
    evaluations_slack: Annotated[int, Option(min=0)] = Thresholds.evaluations_slack,
    time_ratio: Annotated[
        float | None, Option(min=1, help="Fail if a time, relative to NUTS, grows by more.")
    ] = None,
    stochastic: Annotated[
        list[str] | None,
        Option(metavar="METHOD", help="A method whose answer varies between runs; repeatable."),
    ] = None,
    allow_changed_model: Annotated[
        bool,
        Option(
            "--allow-changed-model/--fail-on-changed-model",
            help="Whether a case that cannot be compared, as its model changed, may pass.",
        ),
    ] = False,
    markdown: Annotated[Path | None, Option(metavar="FILE", help="Also write Markdown.")] = None,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Also write JUnit XML.")] = None,
) -> None:
    """Compare a run with a baseline. Exits with 1 if anything got worse or nothing compares."""
    from bayesbench.bench.check.compare import run_check

    thresholds = Thresholds(
        error_ratio=error_ratio,
        error_slack=error_slack,
        evidence_slack=evidence_slack,
        evaluations_ratio=evaluations_ratio,
        evaluations_slack=evaluations_slack,
        time_ratio=time_ratio,
        stochastic=tuple(stochastic or ()),
        allow_changed_model=allow_changed_model,
    )
    raise typer.Exit(run_check(baseline, results, thresholds, markdown, junit))


@app.command()
def baseline(
    results: Annotated[Path, Argument(help="The folder of a finished run.")],
    baseline: Annotated[Path, Argument(help="The folder to write, or a baseline to replace.")],
) -> None:
    """Record a run as a small baseline for `check`."""
    from bayesbench.bench.check.baseline import record_baseline

    record_baseline(results, baseline)
    print(f"Recorded {baseline}.")


@app.command(epilog="Options after -- go to Snakemake.")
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
    out: Out = None,
    cores: Cores = None,
    slurm: Slurm = False,
) -> None:
    """Test whether a method will hold on data sets that it has not seen yet."""
    given = {"model": model, "method": method, "options": dict(map(_option, option or ()))}
    sizes = {"simulate": simulate, "gold": gold, "seed": seed, "max_seconds": max_seconds}
    settings = AuditSettings.read({**given, **sizes, "out": out})
    folder = settings.folder
    extra = launch.snakemake_options(folder, slurm, context.obj)
    plan, lock = take_for_audit(settings)
    with lock:
        source = "simulated from the prior" if plan.simulated else "from datasets()"
        terminal.say(f"Data sets: {plan.count:,}, {source}. Gold standards: {len(plan.picks)}.")
        lines = {folder / path: partial(str, title) for path, title in plan.titles.items()}
        status = launch.run_snakemake(folder, lock, cores, extra, lines, "audit=1")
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
    with suppress(yaml.YAMLError):
        if equals:
            return name.strip(), yaml.safe_load(value)
    raise BayesBenchError(f"--option takes NAME=VALUE, as in nodes=9, and got {text!r}.")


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
