"""What the commits 11e2f68 (in released/) and 452f3c2 wrote, less logs, and with other paths.

    bayesbench run --config bench.yaml --out out
    bayesbench baseline out baseline
    bayesbench audit rates.py --method laplace --simulate 4 --gold 1 --out audit    # 452f3c2 alone

names.json has the first one's commands with their flags, and its cases, families and methods.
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
from bayesbench.bench.audit.plan import AuditPlan
from bayesbench.bench.audit.records import Result, read_trials
from bayesbench.bench.cli import app
from bayesbench.bench.config import load_config
from bayesbench.bench.records import load
from bayesbench.bench.report.case_page import write_case_page
from bayesbench.bench.report.overview import write_overview
from bayesbench.bench.run.planning import make_plan
from bayesbench.bench.scoring.tables import read_tables
from bayesbench.core.errors import BayesBenchError
from tests.workflow.project import TABLES_ONLY

RELEASED = Path(__file__).with_name("released")
NAMES = json.loads((RELEASED / "names.json").read_text())
TABLES = ("scores", "estimates", "references", "cases")


LATER = RELEASED.with_name("released_452f3c2")


@pytest.fixture(params=[RELEASED, LATER], ids=["11e2f68", "452f3c2"])
def stored(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "copy"))
    Path("rates.py.txt").rename("rates.py")
    return request.param


def program(line):
    command = [sys.executable, "-m", "bayesbench", *line.split()]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def command(line, status=0):
    result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def test_every_command_flag_and_name_is_still_there():
    commands = typer.main.get_command(app).commands
    for name, flags in NAMES["commands"].items():
        given = commands[name].params
        assert set(flags) <= {flag for one in given for flag in (*one.opts, *one.secondary_opts)}
    for suite, cases in NAMES["suites"].items():
        assert set(cases) <= set(catalogue.suite(suite))
    assert set(NAMES["families"] + NAMES["methods"]) <= set(command("list").split())


def test_a_config_with_every_released_key_is_read(stored):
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


def test_the_tables_open_whole(stored):
    for name, table in zip(TABLES, read_tables(Path("out")), strict=True):
        old = pd.read_parquet(f"out/tables/{name}.parquet")
        pd.testing.assert_frame_equal(table[old.columns], old, check_dtype=False)


@pytest.mark.slow
def test_the_folder_gets_a_report(stored):
    write_case_page(Path("out"), "rates")
    write_overview(Path("out"))
    assert "laplace" in Path("out/report/index.html").read_text()
    assert ("total" if stored == LATER else "rate[north]") in Path(
        "out/report/cases/rates/index.html"
    ).read_text()


@pytest.mark.slow
def test_the_folder_compares_with_its_baseline_and_gives_a_new_one(stored):
    command(
        "check baseline out --error-ratio 1.1 --error-slack 0 --evidence-slack 0.005 "
        "--evaluations-ratio 1 --evaluations-slack 0 --time-ratio 2 --stochastic laplace "
        "--fail-on-changed-model --markdown check.md --junit check.xml"
    )
    assert 'failures="0"' in Path("check.xml").read_text()
    command("baseline out newer")
    command("check newer out")
    scores = pd.read_csv("baseline/scores.csv")
    scores.assign(mean_error=scores["mean_error"] / 100).to_csv("baseline/scores.csv", index=False)
    assert "laplace" in command("check baseline out", status=1)


@pytest.mark.slow
def test_a_new_run_keeps_the_gold_standards_and_compares_with_the_old_baseline(stored):
    """A user's gold standard of 452f3c2 stands while PyMC and nutpie have the pinned versions."""
    program(f"run --config bench.yaml --out out --cores 1 {' '.join(TABLES_ONLY)}")
    for gold in stored.glob("out/cases/*/reference.[jn]*"):
        assert gold.relative_to(stored).read_bytes() == gold.read_bytes()
    for name in TABLES:
        old, new = (pd.read_csv(root / "out/tables" / f"{name}.csv") for root in (stored, Path()))
        assert set(old.columns) <= set(new.columns)
        assert len(new) == len(old)
    # The checks have grown, and their evaluations with them. The errors and the verdicts stand.
    command("check baseline out --fail-on-changed-model --evaluations-slack 10000")


@pytest.mark.slow
@pytest.mark.parametrize("stored", [LATER], indirect=True)
def test_an_audit_opens_and_is_taken_up(stored):
    old = load(Result, Path("audit/audit.json"))
    plan = load(AuditPlan, Path("audit/state/audit.json"))
    assert len(read_trials(plan, Path("audit"))) == old.datasets == 4

    program("audit rates.py --method laplace --simulate 4 --gold 0 --out audit --cores 1")
    assert load(Result, Path("audit/audit.json")).trusted_share == old.trusted_share
    assert not Path("audit/report/tables/gold.csv").exists()


TYPOS = {
    "an unknown key": "out: out\nmethds: [laplace]",
    "a bad value": "seeds: none\nout: out",
    "bad YAML": "cases: [rates.py\nout: 'out'  # here",
    "bad JSON": '{"cases": ["rates.py",, "out": "out"}',
    "a key twice": "out: out\nseeds: 1\nseeds: 2",
    "`out` itself": "output: out",
    "an unknown method": "Out: out\nmethods: [laplaec]",
}


@pytest.mark.parametrize("typo", [*TYPOS, "--coers 2", "--cores many"])
def test_after_a_typo_the_old_tables_pass_neither_as_the_run_nor_as_the_baseline(stored, typo):
    shutil.copytree("out", "sound")
    Path("bench.yaml").write_text(TYPOS.get(typo, "out: out"))
    option = "" if typo in TYPOS else typo
    assert CliRunner().invoke(app, f"run {option} --config bench.yaml").exit_code
    for line in ("check baseline out", "check out sound", "baseline out newer"):
        with pytest.raises(BayesBenchError, match="did not finish"):
            command(line)
