"""What the command line prints. Users' names and messages are never read as markup."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn
from rich.table import Table

from bayesbench.bench import catalogue
from bayesbench.bench.run.plan import Plan
from bayesbench.methods import built_in_methods, installed_methods

if TYPE_CHECKING:
    import pandas as pd

    from bayesbench.bench.report.advice import Advice

# With more cases than this, the report gives the advice for each.
MOST_ADVICE = 3
MOST_FAILURES = 10

console = Console(markup=False, emoji=False, highlight=False)
errors = Console(markup=False, emoji=False, highlight=False, stderr=True, soft_wrap=True)


def say(text: str, style: str | None = None) -> None:
    console.print(text, style=style, soft_wrap=True)


@contextmanager
def showing_progress(
    jobs: Mapping[Path, Callable[[], str]], bar: bool
) -> Iterator[Callable[[], None]]:
    """Yields a function that prints the line of each output that is new since its last call."""
    waiting = [output for output in jobs if not output.exists()]
    total = len(waiting)
    columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    hidden = not (bar and console.is_terminal)
    with Progress(*columns, console=console, transient=True, disable=hidden) as progress:
        task = progress.add_task("", total=total)

        def tick() -> None:
            for output in [*filter(Path.exists, waiting)]:
                waiting.remove(output)
                progress.advance(task)
                say(f"[{total - len(waiting)}/{total}] {jobs[output]()}")

        yield tick
        tick()


def show_results(plan: Plan) -> None:
    from bayesbench.bench.report.advice import advice, overall_advice
    from bayesbench.bench.report.judging import judge
    from bayesbench.bench.report.leaderboard import leaderboard, settings_board
    from bayesbench.bench.scoring.tables import read_tables

    tables = read_tables(plan.out)
    cases = tables.cases
    for case in cases[cases["status"] == "skipped"].itertuples():
        say(f"Skipped {case.case}: {case.reason}")
    if usable := list(cases.loc[cases["status"] == "ok", "case"]):
        rows = tables.scores[tables.scores["case"].isin(usable)]
        failed = rows[rows["status"].isin(["failed", "timeout"])]
        for row in failed.head(MOST_FAILURES).itertuples():
            say(f"{row.method} ({row.setting}) failed on {row.case}: {row.reason}", "yellow")
        if len(failed) > MOST_FAILURES:
            say(f"{len(failed) - MOST_FAILURES} more rows failed: see tables/scores.csv.", "yellow")
        judged = judge(tables)
        board = leaderboard(settings_board(judged.answers))
        _show_leaderboard(board)
        if len(usable) > MOST_ADVICE:
            _show_advice("", overall_advice(judged, board))
        else:
            for name in usable:
                _show_advice(f"{name}: ", advice(judged.only(name)))
    say(f"Report: {plan.out / 'report' / 'index.html'}")


def _show_leaderboard(board: "pd.DataFrame") -> None:
    from bayesbench.bench.report.tables.of_run import leaderboard_table
    from bayesbench.bench.report.wording import plain

    full = leaderboard_table(board)
    table = _table(
        (column.heading.replace(" ", "\n") for column in full.columns if column.in_brief),
        (
            [
                plain(f"{cell.text}\n{cell.note} {cell.family}".strip())
                for column, cell in cells
                if column.in_brief
            ]
            for _, cells in full.body
        ),
    )
    # It is never squeezed into a narrow terminal, which would break its numbers.
    table.width = console.measure(table, options=console.options.update_width(999)).maximum
    console.print(table, crop=False)


def _show_advice(prefix: str, advice: "Advice") -> None:
    from bayesbench.bench.report.wording import plain

    say(prefix + plain(advice.choice), "bold")
    for line in advice.code.splitlines()[1:]:
        say(f"    {line}")
    if advice.saving:
        say(plain(advice.saving))


def show_catalogue() -> None:
    suites = {suite: catalogue.suite(suite) for suite in catalogue.SUITES}
    cases = _table(
        ["Case", "Suites", "What it is"],
        (
            (name, " ".join(s for s in suites if name in suites[s]), catalogue.headline(spec))
            for name, spec in catalogue.built_in_cases().items()
        ),
    )
    families = _table(
        ["Family", "Knobs", "What it is"],
        (
            (name, " ".join(knobs), catalogue.headline(catalogue.family_case(name)))
            for name, knobs in catalogue.families().items()
        ),
    )
    methods = [(name, catalogue.headline(path)) for name, path in built_in_methods().items()]
    methods += [(name, f"Installed: {entry.value}") for name, entry in installed_methods().items()]
    console.print(cases, "", families, "", _table(["Method", "What it is"], methods))


def _table(headings: Iterable[str], rows: Iterable[Iterable[str]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, padding=(0, 0))
    for heading in headings:
        # A name is never broken, since it is there to be copied.
        table.add_column(heading, overflow="fold", no_wrap=heading in ("Case", "Family", "Method"))
    for row in rows:
        table.add_row(*row)
    return table
