import os

from bayesbench.bench.run.tasks import Task


def test_the_last_change_can_be_undone_also_after_an_earlier_one_was(tmp_path):
    (record := tmp_path / "reference.json").touch()
    tasks = {name: Task(tmp_path, name, (record,)) for name in "abc"}
    for time, name in enumerate("ab"):
        record.write_text(name)
        tasks[name].archive(tmp_path, name)
        os.utime(tasks[name].shelf / f"{name}.zip", (time, time))
    assert tasks["a"].restore()

    record.write_text("c")
    tasks["c"].archive(tmp_path, "c")
    assert not tasks["b"].restore()
    assert tasks["a"].restore()
    assert record.read_text() == "a"
