"""The gist of the report, in the terminal."""

from pathlib import Path

import pandas as pd

from bayesbench.bench.report.advice import Advice, advice, overall_advice
from bayesbench.bench.report.judging import judge
from bayesbench.bench.report.leaderboard import leaderboard, settings_board
from bayesbench.bench.report.tables.of_run import leaderboard_table
from bayesbench.bench.report.wording import plain
from bayesbench.bench.scoring.tables import read_tables
from bayesbench.bench.terminal import console, say, table_of

# With more cases than this, the report gives the advice for each.
MOST_ADVICE = 3
MOST_FAILURES = 10


def show_results(out: Path) -> None:
    tables = read_tables(out)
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
    say(f"Report: {out / 'report' / 'index.html'}")


def _show_leaderboard(board: pd.DataFrame) -> None:
    full = leaderboard_table(board)
    brief = [[cell for column, cell in cells if column.in_brief] for _, cells in full.body]
    table = table_of(
        (column.heading.replace(" ", "\n") for column in full.columns if column.in_brief),
        ([plain(f"{c.text}\n{c.note} {c.family}".strip()) for c in cells] for cells in brief),
    )
    # It is never squeezed into a narrow terminal, which would break its numbers.
    table.width = console.measure(table, options=console.options.update_width(999)).maximum
    console.print(table, crop=False)


def _show_advice(prefix: str, advice: Advice) -> None:
    say(prefix + plain(advice.choice), "bold")
    for line in advice.code.splitlines()[1:]:
        say(f"    {line}")
    if advice.saving:
        say(plain(advice.saving))
