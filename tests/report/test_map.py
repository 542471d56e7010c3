from bayesbench.bench.records import Estimates
from bayesbench.bench.report.error_map import error_map


def test_each_outcome_has_its_own_cell(run):
    run.case("a")
    run.answer("a", "tied", 0.001, trusted=True)
    run.answer("a", "also_tied", 0.015, trusted=True)
    run.answer("a", "unsure", 0.104, reason="Too few points.")
    run.answer("a", "rash", 0.0, "nodes=9", trusted=True)
    run.answer("a", "rash", 0.5, "nodes=3", trusted=True)
    run.answer("a", "partial", estimates=Estimates(labels=["a"], mean=[0.0], sd=[1.0]))
    for status in ("skipped", "failed", "timeout"):
        run.answer("a", status, status=status)
    for seed, error in enumerate([0.0, 0.0, 0.7]):
        run.answer("a", "unsteady", error, seed=seed)
    run.answer("a", "nearly", 0.11, trusted=True)
    run.answer("a", "auto", 0.05, trusted=True, family="chains")
    answers = run.judged().answers
    cells = error_map(answers, answers["method"].unique())["a"]
    assert [(cell.kind, cell.text) for cell in cells] == [
        ("trusted", "≤.02"),
        ("trusted", "≤.02"),
        ("untrusted", ".11"),
        ("wrong", "! .5"),
        ("unscored", "part"),
        ("skipped", "skip"),
        ("failed", "fail"),
        ("failed", "time"),
        ("unsteady", "2/3"),
        ("trusted", "? .11"),
        ("trusted", ".05c"),
    ]
    assert (cells[0].fill, cells[0].error) == (cells[1].fill, cells[1].error)
    assert cells[4].details.startswith("partial: leaves out 1 parameter;")
    assert cells[2].details == "unsure: error 0.104 in 10 ms, not trusted. Too few points."
