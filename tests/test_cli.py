import subprocess
import sys

import pytest


def bayesbench(*arguments, cwd, flags=()):
    command = [sys.executable, *flags, "-m", "bayesbench", *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True)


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


def test_a_folder_of_other_files_is_not_overwritten(tmp_path):
    (tmp_path / "manifest.json").write_text("mine")
    done = bayesbench("run", "--method", "laplace", "--out", ".", cwd=tmp_path)
    assert done.returncode == 2
    assert "already holds manifest.json" in done.stderr
    assert (tmp_path / "manifest.json").read_text() == "mine"
