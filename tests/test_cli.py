import subprocess
import sys

import pytest
from typer.testing import CliRunner

from bayesbench.bench.cli import app


def bayesbench(*arguments, cwd, flags=()):
    command = [sys.executable, *flags, "-m", "bayesbench", *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        (["--help"], ["run", "check", "list"]),
        (["list"], ["bioassay", "logistic_regression", "gauss_hermite"]),
        (["run", "--", "--version"], ["9."]),
    ],
)
def test_neither_jax_nor_pymc_is_imported_to_list_or_to_plan(tmp_path, arguments, shown):
    done = bayesbench(*arguments, cwd=tmp_path, flags=["-X", "importtime"])
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert all(text in done.stdout for text in shown)
    assert "typer" in imported
    assert not imported & {"jax", "pymc", "pytensor"}


def test_an_unknown_name_is_refused_before_any_work(tmp_path):
    done = bayesbench("run", "--case", "bioasay", cwd=tmp_path)
    assert done.returncode == 2
    assert done.stderr == "Unknown case 'bioasay'. The nearest valid one is 'bioassay'.\n"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["manifest.json", "work/notes.txt", "logs/report.log"])
def test_a_folder_of_other_files_is_not_overwritten(tmp_path, name):
    (mine := tmp_path / name).parent.mkdir(exist_ok=True)
    mine.write_text("mine")
    done = CliRunner().invoke(app, ["run", "--method", "laplace", "--out", str(tmp_path)])
    assert "already holds" in str(done.exception)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [mine]
    assert mine.read_text() == "mine"


@pytest.mark.parametrize("name", ["report/summary.md", "report/figures/map.svg"])
def test_snakemake_never_gets_to_delete_a_users_file_under_the_name_of_an_output(tmp_path, name):
    for path in (tmp_path / "state/run.lock", mine := tmp_path / name):
        path.parent.mkdir(parents=True)
        path.write_text("mine")
    done = CliRunner().invoke(app, ["run", "--method", "laplace", "--out", str(tmp_path)])
    assert "which it did not write" in str(done.exception)
    assert mine.read_text() == "mine"


def test_a_folder_that_a_scheduler_would_misread_is_refused(tmp_path):
    done = CliRunner().invoke(app, ["run", "--slurm", "--out", str(tmp_path / "$HOME")])
    assert "would act on the $" in str(done.exception)
    assert not any(tmp_path.iterdir())
