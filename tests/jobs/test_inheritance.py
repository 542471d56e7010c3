"""released/ holds two models, and what version 0.1.0 stored about their gold standards."""

import json
import os
import shutil
from pathlib import Path

import pytest

from bayesbench.bench.case import load_case
from bayesbench.bench.config import load_config
from bayesbench.bench.records import save
from bayesbench.bench.run.inheritance import is_inherited, migrate
from bayesbench.bench.run.planning import make_plan
from bayesbench.bench.scoring.describe import describe


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("released"), tmp_path / "copy"))
    for name in ("mine", "part"):
        Path(f"{name}.py.txt").rename(f"{name}.py")
        os.utime(f"out/cases/{name}/case.json", (0, 0))


def described(name, **config):
    plan = make_plan(
        load_config([], {"cases": [f"{name}.py"], "methods": "laplace"} | config), Path("out")
    )
    case = load_case(plan.cases[name].spec)
    save(describe(case), plan.folder(plan.cases[name]).description)
    return plan, plan.cases[name], case


def is_kept(name, **config):
    migrate(Path("out"))
    return is_inherited(*described(name, **config))


def edit(path, old, new):
    Path(path).write_text(Path(path).read_text().replace(old, new))


@pytest.mark.parametrize("name", ["mine", "part"])
def test_a_gold_standard_is_kept_until_its_data_change(name):
    assert is_kept(name)
    assert not is_kept(name, reference={"seed": 2})
    edit("y.txt", "2.5", "2.6")
    assert not is_kept(name)


def test_draws_that_prove_their_model_survive_an_edit_and_others_do_not():
    for name in ("mine", "part"):
        edit(f"{name}.py", "def model", "# A comment.\ndef model")
    assert is_kept("mine")
    assert not is_kept("part")


@pytest.mark.parametrize("name", ["mine", "part"])
def test_a_gold_standard_that_was_stale_already_is_not_kept(name):
    """The old run missed the change, and later described the case again without sampling it."""
    edit("y.txt", "2.5", "2.6")
    receipt = Path(f"out/cases/{name}/reference.receipt")
    receipt.write_text(json.dumps(json.loads(receipt.read_text()) | {"inputs": {"files": {}}}))
    described(name)
    assert not is_kept(name)


def test_damaged_draws_are_not_kept():
    os.truncate("out/cases/part/reference.nc", 9999)
    assert not is_kept("part")
