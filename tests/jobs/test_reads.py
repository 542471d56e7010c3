"""The audit hook cannot be removed, so it runs in a process of its own."""

import json
import subprocess
import sys
from pathlib import Path

WATCH = """\
import sys
from pathlib import Path
from bayesbench.bench.jobs.reads import Reads
from bayesbench.bench.jobs.receipts import Inputs
from bayesbench.core.user_files import run_file

reads, inputs, file = Reads(), Inputs(), Path("model.py").absolute()
reads.collect(inputs, lambda: None)
reads.watch(file)
run_file(file)["model"]()
print(inputs.model_dump_json())
"""
MODEL = """\
import contextlib, importlib, sqlite3, subprocess
from pathlib import Path
import iniconfig

def model():
    importlib.import_module("hel" + "per".lower())
    Path("/".join(["data", "plain.csv"])).read_text()
    sqlite3.connect(Path("data") / "from_c.db")
    subprocess.run(["cat", "named.txt"])
    sorted(Path("data").glob("*.csv"))
    with contextlib.suppress(OSError):
        open("optional.csv")
    with open("written.log", "a") as log:
        log.write("ran")
"""


def test_modules_and_data_are_noticed_however_they_are_read(tmp_path):
    (tmp_path / "data").mkdir()
    for name in ("data/plain.csv", "data/from_c.db", "named.txt", "written.log", "deeper.py", "no"):
        (tmp_path / name).touch()
    (tmp_path / "helper.py").write_text("import deeper")
    (tmp_path / "model.py").write_text(MODEL)

    output = subprocess.check_output([sys.executable, "-P", "-c", WATCH], cwd=tmp_path)

    inputs = json.loads(output)
    paths = [Path(name) for name in inputs["files"]]
    assert {str(path.relative_to(tmp_path)) for path in paths if tmp_path in path.parents} == {
        *("model.py", "helper.py", "deeper.py"),
        *("data/plain.csv", "data/from_c.db", "named.txt", "optional.csv"),
    }
    assert {path.parent.name for path in paths if tmp_path not in path.parents} == {"iniconfig"}
    assert [listing[:2] for listing in inputs["listings"]] == [[str(tmp_path / "data"), "*.csv"]]
