import subprocess
import sys

import numpy as np
import pytest

from bayesbench.bench.report import judging
from bayesbench.bench.report.leaderboard import leaderboard, settings_board
from bayesbench.bench.report.tables.of_run import leaderboard_table
from tests.report.made_up import row_of


def board_of(run):
    return leaderboard(settings_board(run.judged().answers))


def test_skipping_hard_cases_is_not_rewarded(run):
    for case in ("easy", "hard"):
        run.case(case)
        run.answer(case, "steady", 0.08, seconds=1.0)
    run.answer("easy", "choosy", 0.0, seconds=1e-4, trusted=True)
    run.answer("hard", "choosy", status="skipped")
    board = board_of(run)
    assert board[["rank", "method", "solved", "cases", "skipped"]].to_numpy().tolist() == [
        [1, "steady", 2, 2, 0],
        [2, "choosy", 1, 2, 1],
    ]
    assert board["floored_error"].tolist() == pytest.approx([0.08, np.nan], nan_ok=True)


def test_a_row_describes_one_setting(run):
    for case in ("a", "b"):
        run.case(case, exact=True)
        run.answer(case, "m", 0.018, "nodes=3", seconds=0.004, trusted=True)
        run.answer(case, "m", 0.00005, "nodes=15", seconds=0.5, trusted=True)
        run.answer(case, "either", 0.0 if case == "a" else 0.5, "first")
        run.answer(case, "either", 0.5 if case == "a" else 0.0, "second")
    board = board_of(run)
    shown = row_of(board, "m")[["setting", "floored_error", "seconds"]]
    assert shown.tolist() == ["nodes=3", pytest.approx(0.018), pytest.approx(0.004)]
    assert row_of(board, "either")["solved"] == 1


def test_methods_below_the_noise_are_tied(run):
    run.case("a")
    run.answer("a", "closer", 0.001, seconds=0.5)
    run.answer("a", "further", 0.012)
    run.answer("a", "wrong", 0.5)
    board = board_of(run)
    assert list(board["rank"]) == [1, 1, 3]
    shown = [
        cell.text
        for _, cells in leaderboard_table(board).body
        for column, cell in cells
        if column.heading == "Median error"
    ]
    assert shown[0] == shown[1]
    assert (shown[0][0], shown[2]) == ("≤", "0.5")


def test_a_wrongly_trusted_setting_costs_a_place_though_another_is_right(run):
    run.case("a")
    run.answer("a", "rash", 0.5, setting="nodes=3", trusted=True)
    run.answer("a", "rash", 0.0, setting="nodes=9", trusted=True)
    run.answer("a", "careful", 0.05, seconds=5.0)
    board = board_of(run)
    assert board[["rank", "method", "wrong_at_other_settings"]].to_numpy().tolist() == [
        [1, "careful", 0],
        [2, "rash", 1],
    ]


def test_speedup_is_the_geometric_mean_over_certified_runs_of_nuts(run):
    run.case("a")
    run.case("b")
    run.case("smc", sampler="smc")
    run.case("diverged", exact=True, certified=False)
    for case, seconds in (("a", 0.02), ("b", 0.0002), ("smc", 1e-5), ("diverged", 1e-5)):
        run.answer(case, "m", 0.0, setting="right", seconds=seconds)
        run.answer(case, "m", 0.0, setting="slow", seconds=9.0)
        run.answer(case, "m", 0.9, setting="fast", seconds=1e-6)
    # NUTS takes 2 s: 100 and 10,000 times as long.
    assert board_of(run).loc[0, ["speedup", "timed_cases"]].tolist() == pytest.approx([1000, 2])


def test_only_cases_with_a_truth_count_and_an_uncertified_one_is_marked(run):
    run.case("doubtful", certified=False)
    run.case("unknown", sampler="none")
    run.case("broken", status="failed")
    for case in run.labels:
        run.answer(case, "m")
    [(_, cells)] = leaderboard_table(board_of(run)).body
    assert {column.heading: cell.text for column, cell in cells}["Solved"] == "1 of 1†"


def test_verdicts_are_counted_by_what_was_said_and_what_was_so(run):
    run.case("a")
    answers = [(0.0, True), (0.01, True), (0.5, True), (0.105, True), (0.0, False), (0.5, False)]
    for setting, (error, trusted) in enumerate(answers):
        run.answer("a", "m", error, str(setting), trusted=trusted)
    assert judging.verdict_counts(run.judged().fits).loc["m"].to_dict() == {
        "fits": 6,
        "correct": 3,
        "rightly_trusted": 2,
        "wrongly_trusted": 1,
        "undecided": 1,
        "needlessly_doubted": 1,
        "rightly_doubted": 1,
        "uncertified": 0,
    }


def test_what_the_terminal_prints_needs_no_plots_and_no_models():
    heavy = {"matplotlib", "xarray", "jax", "pymc", "jinja2"}
    code = "import sys, bayesbench.bench.report.tables.of_run; "
    code += f"print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
