import subprocess
import sys

import pytest

from bayesbench.bench.report import judging
from bayesbench.bench.report.leaderboard import leaderboard, leaderboard_text
from bayesbench.bench.scoring.errors import PROMISE
from tests.report.made_up import row_of


def test_skipping_hard_cases_is_not_rewarded(run):
    for case in ("easy", "hard"):
        run.case(case)
        run.answer(case, "steady", 0.08, seconds=1.0)
    run.answer("easy", "choosy", 0.0, seconds=1e-4, trusted=True)
    run.answer("hard", "choosy", status="skipped")
    board = leaderboard(run.finish().scores)
    assert board[["rank", "method", "solved", "cases", "skipped"]].to_numpy().tolist() == [
        [1, "steady", 2, 2, 0],
        [2, "choosy", 1, 2, 1],
    ]


def test_methods_below_the_noise_are_tied(run):
    run.case("a")
    run.answer("a", "closer", 0.001, seconds=0.5)
    run.answer("a", "further", 0.012)
    run.answer("a", "wrong", 0.5)
    board = leaderboard(run.finish().scores)
    assert list(board["rank"]) == [1, 1, 3]
    assert row_of(board, "closer")["median_error"] == row_of(board, "further")["median_error"]


def test_a_wrongly_trusted_setting_costs_a_place_though_another_is_right(run):
    run.case("a")
    run.answer("a", "rash", 0.5, setting="nodes=3", trusted=True)
    run.answer("a", "rash", 0.0, setting="nodes=9", trusted=True)
    run.answer("a", "careful", 0.05, seconds=5.0)
    board = leaderboard(run.finish().scores)
    assert board[["rank", "method", "wrongly_trusted"]].to_numpy().tolist() == [
        [1, "careful", 0],
        [2, "rash", 1],
    ]


def test_speedup_is_the_geometric_mean_at_the_fastest_setting_that_solves(run):
    for case, seconds in (("a", 0.02), ("b", 0.0002)):
        run.case(case)
        run.answer(case, "m", 0.0, setting="right", seconds=seconds)
        run.answer(case, "m", 0.0, setting="slow", seconds=9.0)
        run.answer(case, "m", 0.9, setting="fast", seconds=1e-6)
    # NUTS takes 2 s: 100 and 10,000 times as long.
    assert leaderboard(run.finish().scores)["speedup"].item() == pytest.approx(1000)


def test_only_cases_with_a_truth_count_and_an_uncertified_one_is_marked(run):
    run.case("doubtful", certified=False)
    run.case("unknown", sampler="none")
    run.case("broken", status="failed")
    for case in run.labels:
        run.answer(case, "m")
    assert leaderboard_text(run.finish().scores)["Solved"].item() == "1/1†"


def test_verdicts_are_counted_by_what_was_said_and_what_was_so(run):
    run.case("a")
    answers = [(0.0, True), (0.01, True), (0.5, True), (0.105, True), (0.0, False), (0.5, False)]
    for setting, (error, trusted) in enumerate(answers):
        run.answer("a", "m", error, str(setting), trusted=trusted)
    assert judging.verdict_counts(judging.judge(run.finish().scores)).loc["m"].to_dict() == {
        "rightly_trusted": 2,
        "wrongly_trusted": 1,
        "undecided": 1,
        "needlessly_doubted": 1,
        "rightly_doubted": 1,
        "uncertified": 0,
    }


def test_the_tolerance_is_what_trust_promises():
    assert judging.TOLERANCE == PROMISE


def test_what_the_terminal_prints_needs_only_pandas():
    heavy = {"matplotlib", "scipy", "xarray", "jax", "pymc", "jinja2"}
    code = f"import sys, bayesbench.bench.report.advice; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
