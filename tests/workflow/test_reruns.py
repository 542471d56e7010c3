"""What runs again after each kind of change. The tests share one folder, and run in order."""

import shutil
import subprocess
import sys

import h5py
import numpy as np
import pytest

from tests.workflow.project import TABLES_ONLY, Project, normal_model

pytestmark = pytest.mark.slow

RUN = ("--config", "bench.yaml")
METHOD = """\
import bayesbench as bb
from tuning import SHIFT

def approximate(target):
    return bb.Gaussian([SHIFT], [[1.0]])
"""


def write_data(project, value):
    with h5py.File(project.folder / "y.h5", "w") as file:
        file["y"] = value


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("reruns"))
    project.write("edited.py", normal_model("2.0"))
    project.write("importer.py", normal_model("helper.Y", "import helper"))
    project.write("helper.py", "Y = 2.0")
    # h5py opens the file from C, and no one string in the model names it.
    project.write(
        "reader.py", normal_model('h5py.File(".".join(["y", "h5"]))["y"][()]', "import h5py")
    )
    write_data(project, 2.0)
    project.write("steady.py", normal_model(reference='REFERENCE = {"ess": 400, "draws": 300}'))
    project.write(
        "bench.yaml", "cases: [edited.py, importer.py, reader.py, steady.py]\nmethods: [laplace]"
    )
    project.run(*RUN, *TABLES_ONLY)
    return project


def test_a_change_to_a_model_its_module_or_its_data_redoes_that_case_alone(project):
    project.write("edited.py", normal_model("4.0"))
    project.write("helper.py", "Y = 6.0")
    write_data(project, 8.0)
    project.write("unrelated.csv", "1,2")
    project.write("steady.py", "# A comment.\n" + (project.folder / "steady.py").read_text())

    assert project.redone_by(*RUN, *TABLES_ONLY) == [
        f"{case}/{kind}"
        for case in ("edited", "importer", "reader")
        for kind in ("case", "laplace", "reference")
    ]
    means = [project.mean(case, "laplace") for case in ("edited", "importer", "reader", "steady")]
    assert means == pytest.approx([2, 3, 4, 1], abs=1e-3)
    assert not (project.folder / "__pycache__").exists()


def test_a_change_that_is_undone_brings_its_results_back_without_work(project):
    archives = {path: path.stat().st_ino for path in project.out.glob("work/**/*.zip")}
    project.write("edited.py", normal_model("2.0"))
    project.run(*RUN, *TABLES_ONLY)

    assert project.mean("edited", "laplace") == pytest.approx(1, abs=1e-3)
    assert {path: path.stat().st_ino for path in project.out.glob("work/**/*.zip")} == archives


def test_dropped_cases_leave_the_tables_and_added_methods_resample_nothing(project):
    project.write("mine.py", METHOD)
    project.write("tuning.py", "SHIFT = 0.25")
    project.write(
        "bench.yaml",
        "cases: [steady.py]\n"
        "methods: {laplace: , grid: , mine.py: , gauss_hermite: {nodes: [3, 5]}}",
    )
    redone = project.redone_by(*RUN, *TABLES_ONLY)

    assert redone == [f"steady/{m}" for m in ("gauss_hermite", "gauss_hermite", "grid", "mine")]
    for name in ("scores", "estimates", "references", "cases"):
        assert set(project.table(name)["case"]) == {"steady"}


def test_forcing_the_gold_standards_samples_them_again_and_keeps_the_fits(project):
    assert project.redone_by(*RUN, *TABLES_ONLY, "--forcerun", "reference") == ["steady/reference"]


def test_a_changed_method_or_setting_redoes_its_own_rows(project):
    project.write("tuning.py", "SHIFT = 0.75")
    with (project.package / "bayesbench/methods/grid.py").open("a") as source:
        source.write("\nCHANGED = True\n")
    project.write(
        "bench.yaml",
        "cases: [steady.py]\n"
        "methods: {laplace: , grid: , mine.py: , gauss_hermite: {nodes: [3, 7]}}",
    )

    assert project.redone_by(*RUN) == ["steady/gauss_hermite", "steady/grid", "steady/mine"]
    assert project.mean("steady", "mine") == pytest.approx(0.75, abs=1e-3)
    assert set(project.table("scores")["setting"]) == {"default", "nodes=3", "nodes=7"}


def test_a_reinstall_a_moved_folder_and_a_reordered_config_redo_nothing(project):
    moved = project.root / "reinstalled"
    shutil.copytree(project.package, moved, copy_function=shutil.copy)
    shutil.rmtree(project.package)
    project.package = moved
    with (moved / "bayesbench/bench/reference/nuts.py").open("a") as source:
        source.write("CHANGED = True\n")
    project.folder = project.folder.rename(project.root / "moved")
    project.out = project.folder / project.out.name
    project.write(
        "bench.yaml",
        "methods: {Gauss_Hermite: {nodes: [7.0, 3]}, mine.py: , grid: , LAPLACE: }\n"
        "reference: {ess: 1e4}\ncases: [steady.py]",
    )
    before = project.records()

    assert "Nothing to do" in project.run(*RUN)
    assert project.records() == before


DIGESTS = """\
from pathlib import Path
from bayesbench.bench.config import load_config
from bayesbench.bench.run.planning import make_plan
for case in make_plan(load_config([], {"methods": "laplace"}), Path()).cases.values():
    print(case.reference_digest, case.rows_digest)
"""


def test_moved_code_redoes_no_gold_standard_and_an_upgrade_redoes_what_it_bears_on(project):
    def digests():
        lines = subprocess.check_output(
            [sys.executable, "-P", "-c", DIGESTS], env=project.environment
        )
        return np.reshape(lines.split(), (-1, 2))

    def move():
        (package / "cases/common").rename(package / "cases/shared")
        for path in [*package.glob("cases/**/*.py"), *package.glob("bench/**/*.py")]:
            path.write_text(path.read_text().replace("cases.common", "cases.shared"))

    def upgrade(name):
        """The newer metadata comes first on the path, as it would after an install."""
        (folder := project.site / f"{name}-99.0.dist-info").mkdir()
        (folder / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 99.0\n")

    package, before = project.package / "bayesbench", digests()
    version = package / "bench/reference/version.py"
    for change, gold_and_fits in (
        (move, [False, False]),
        (lambda: version.write_text("SAMPLING_VERSION = 99"), [True, False]),
        (lambda: upgrade("jax"), [False, True]),
        (lambda: upgrade("pymc"), [True, True]),
    ):
        change()
        after = digests()
        assert (after != before).tolist() == [gold_and_fits] * len(before)
        before = after
