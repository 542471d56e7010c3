from bayesbench.bench.records import Estimates
from bayesbench.bench.report.error_map import error_map
from bayesbench.bench.report.judging import judge


def test_each_outcome_has_its_own_cell(run):
    run.case("a")
    run.answer("a", "tied", 0.001, trusted=True)
    run.answer("a", "also_tied", 0.015, trusted=True)
    run.answer("a", "unsure", 0.104)
    run.answer("a", "rash", 0.0, "nodes=9", trusted=True)
    run.answer("a", "rash", 0.5, "nodes=3", trusted=True)
    run.answer("a", "partial", estimates=Estimates(labels=["a"], mean=[0.0], sd=[1.0]))
    for status in ("skipped", "failed", "timeout"):
        run.answer("a", status, status=status)
    scores = run.finish().scores
    cells = error_map(judge(scores), scores["method"].unique())["a"]
    assert [(cell.kind, cell.text) for cell in cells] == [
        ("trusted", "≤.02"),
        ("trusted", "≤.02"),
        ("untrusted", ".11"),
        ("wrong", "! .5"),
        ("unscored", "part"),
        ("skipped", "skip"),
        ("failed", "fail"),
        ("failed", "time"),
    ]
    assert (cells[0].fill, cells[0].error) == (cells[1].fill, cells[1].error)
