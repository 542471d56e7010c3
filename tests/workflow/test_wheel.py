"""The wheel, in a clean environment with the newest PyMC, outside the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.workflow.project import Project, python_example

pytestmark = pytest.mark.long

UV = Path(sys.executable).with_name("uv")


def files_under(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


class Installed(Project):
    @property
    def environment(self):
        return {
            "PATH": os.defpath,
            "LANG": "C.UTF-8",
            "HOME": str(self.root / "home"),
            # Cheaper than compiling every installed file beforehand.
            "PYTHONPYCACHEPREFIX": str(self.root / "bytecode"),
        }


def test_the_wheel_runs_the_docs_model_and_method_and_writes_only_where_it_may(tmp_path):
    project, venv, home = Installed(tmp_path), tmp_path / "venv", tmp_path / "home"
    home.mkdir()
    build = [UV, "build", "-q", "--python", sys.executable, "--wheel", project.package]
    subprocess.run(build, check=True, cwd=tmp_path)
    [wheel] = (project.package / "dist").glob("*.whl")
    subprocess.run([UV, "venv", "-q", "--python", sys.executable, venv], check=True, cwd=tmp_path)
    install = [UV, "pip", "install", "-q", "--python", venv, "--upgrade-package", "pymc", wheel]
    subprocess.run(install, check=True, cwd=tmp_path)
    project.program = [venv / "bin/bayesbench"]
    [package] = venv.glob("lib/*/site-packages/bayesbench")
    for folder in [package, *filter(Path.is_dir, package.rglob("*"))]:
        folder.chmod(0o555)
    project.write("my model.py", python_example("own-model.md"))
    project.write("widened.py", python_example("own-method.md"))
    # Permissions do not bind root, so the files themselves are compared.
    before = files_under(venv), files_under(project.folder)

    output = project.run("my model.py", "--method", "widened.py", "--method", "auto")

    assert "my model: " in output
    assert "is the fastest method within" in output
    scores = project.table("scores").set_index("method")
    assert list(scores["status"]) == ["ok", "ok"]
    assert scores.loc["widened", "mean_error"] < 0.1
    assert scores.loc["widened", "log_evidence_error"] == pytest.approx(0, abs=0.05)
    assert project.table("references")["certified"].all()
    assert "widened" in (project.out / "report/index.html").read_text()

    beside = {p: t for p, t in files_under(project.folder).items() if project.out not in p.parents}
    assert (files_under(venv), beside) == before
    assert [path.name for path in home.iterdir()] == [".cache"]
