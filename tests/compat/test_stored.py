"""released/ holds what version 0.1.0 wrote, less its report and logs, and with other paths.

    bayesbench run --config bench.yaml --out out
    bayesbench baseline out baseline

names.json has that version's commands with their flags, and its cases, families and methods.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

from bayesbench.bench import catalogue
from bayesbench.bench.cli import app
from bayesbench.bench.config import load_config
from bayesbench.bench.report.pages import write_case_page, write_overview
from bayesbench.bench.run.planning import make_plan
from bayesbench.bench.scoring.tables import read_tables
from tests.workflow.project import TABLES_ONLY

RELEASED = Path(__file__).with_name("released")
NAMES = json.loads((RELEASED / "names.json").read_text())
TABLES = ("scores", "estimates", "references", "cases")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASED, tmp_path / "copy"))
    Path("rates.py.txt").rename("rates.py")


def command(line, status=0):
    result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def test_every_command_flag_and_name_is_still_there():
    commands = typer.main.get_command(app).commands
    for name, flags in NAMES["commands"].items():
        assert set(flags) <= {flag for given in commands[name].params for flag in given.opts}
    for suite, cases in NAMES["suites"].items():
        assert set(cases) <= set(catalogue.suite(suite))
    assert set(NAMES["families"] + NAMES["methods"]) <= set(command("list").split())


def test_a_config_with_every_released_key_is_read():
    Path("all.yaml").write_text("""\
suite: Quick
cases: [bioassay, rates.py, {family: logistic_regression, rows: [100, 1e3]}]
methods:
  laplace:
  monte_carlo: {points: [100, 1e4], proposal: prior}
  grid: [default, {nodes: 15}]
  nested: {latent: [[a, b]]}
max_evaluations: 100000
reference: {sampler: nuts, chains: 4, draws: 500, tune: 100, target_accept: 0.9, ess: 4000,
  budget_seconds: 30, seed: 2, posteriordb: both, reason: none}
limits: {method_seconds: 60, case_seconds: 90, reference_seconds: 720, memory_mb: 2000}
posteriordb: .
out: elsewhere
""")
    plan = make_plan(load_config([Path("all.yaml")]), Path("elsewhere"))
    assert {"bioassay", "rates", "pumps"} < set(plan.cases)
    assert [len(method.settings) for method in plan.methods] == [2, 1, 2, 1]
    assert (plan.reference.ess, plan.limits.memory_mb) == (4000, 2000)


def test_the_tables_open_whole():
    for name, table in zip(TABLES, read_tables(Path("out")), strict=True):
        stored = pd.read_parquet(f"out/tables/{name}.parquet")
        pd.testing.assert_frame_equal(table[stored.columns], stored, check_dtype=False)


def test_the_folder_gets_a_report():
    write_case_page(Path("out"), "rates")
    write_overview(Path("out"))
    assert "gauss_hermite" in Path("out/report/index.html").read_text()
    assert "rate[north]" in Path("out/report/cases/rates/index.html").read_text()


def test_the_folder_compares_with_its_baseline_and_gives_a_new_one():
    command(
        "check baseline out --error-ratio 1.1 --error-slack 0 --evidence-slack 0.005 "
        "--evaluations-ratio 1 --evaluations-slack 0 --time-ratio 2 --stochastic laplace "
        "--fail-on-changed-model --markdown check.md --junit check.xml"
    )
    assert 'failures="0"' in Path("check.xml").read_text()
    command("baseline out newer")
    command("check newer out")
    scores = pd.read_csv("baseline/scores.csv")
    scores.assign(mean_error=scores["mean_error"] / 10).to_csv("baseline/scores.csv", index=False)
    assert "laplace" in command("check baseline out", status=1)


def test_a_new_run_keeps_the_gold_standard_and_compares_with_the_old_baseline():
    gold = Path("out/cases/rates/reference.nc").read_bytes()
    line = "run rates.py --config bench.yaml --method laplace --method gauss_hermite --out out"
    done = subprocess.run(
        [sys.executable, "-m", "bayesbench", *line.split(), "--cores", "1", *TABLES_ONLY],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert Path("out/cases/rates/reference.nc").read_bytes() == gold
    for name in TABLES:
        old, new = (pd.read_csv(root / "out/tables" / f"{name}.csv") for root in (RELEASED, Path()))
        assert set(old.columns) <= set(new.columns)
        assert len(new) == len(old)
    # The checks have grown, and their evaluations with them. The errors and the verdicts stand.
    command("check baseline out --fail-on-changed-model --evaluations-slack 10000")
