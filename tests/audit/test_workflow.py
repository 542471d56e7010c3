"""One audit of a user's own data sets, through the command line and Snakemake."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from bayesbench.bench.audit.plan import AuditSettings, take_for_audit
from bayesbench.bench.config import WORKFLOW_ROOT
from bayesbench.core.errors import BayesBenchError

MODEL = """
import numpy as np
import pymc as pm

REFERENCE = {"ess": 2000, "chains": 4}

def model():
    with pm.Model() as m:
        pm.Normal("seen", pm.Normal("mu"), observed=pm.Data("y", np.zeros(3)))
    return m

def datasets():
    y = np.loadtxt("y.txt")
    return {"=short": {"y": y[:2]}, "long": {"y": y}, "broken": {"y": [np.nan]}}
"""
# Biased by one posterior sd, and sure of itself.
METHOD = """
import numpy as np
import bayesbench as bb

def approximate(target, *, bias: float = 0):
    _, [[slope]], [[[curve]]] = target.derivatives(np.zeros((1, 1)))
    return bb.Answer(bb.Gaussian(-slope / curve + bias / np.sqrt(-curve), -1 / curve), doubts=[])
"""


def python(folder, *arguments):
    command = [sys.executable, "-m", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.mark.long
def test_an_audit_runs_through_and_plain_snakemake_finds_it_done(tmp_path):
    for name, text in {"shop.py": MODEL, "biased.py": METHOD, "y.txt": "1 2 3 4 5"}.items():
        (tmp_path / name).write_text(text)
    options = ["--method", "biased.py", "--option", "bias=1", "--gold", "1", "--require"]
    done = python(tmp_path, "bayesbench", "audit", "shop.py", *options)
    assert done.returncode == 1, done.stderr
    assert "Do not use biased on this model: even where it trusts its answer" in done.stdout

    out = tmp_path / "results/audit-shop"
    assert json.loads((out / "audit.json").read_text())["outcome"] == "fails"
    fits = pd.read_csv(out / "tables/fits.csv")
    assert dict(zip(fits["dataset"], fits["answered"], strict=True)) == {
        "'=short": True,
        "long": True,
        "broken": False,
    }
    assert pd.read_csv(out / "report/tables/gold.csv")["error"][0] == pytest.approx(1, abs=0.1)
    [saved] = out.glob("work/*/dataset-*.npz")
    assert np.load(saved)["y"][:2].tolist() == [1, 2]

    (out / "report/notes.txt").write_text("mine")
    page = (out / "report/index.html").read_text()
    misspelt = python(tmp_path, "bayesbench", "audit", "shop.py", "--method", "laplaec")
    assert misspelt.returncode == 2
    assert "'laplace'" in misspelt.stderr
    assert (out / "report/index.html").read_text() == page

    settings = {"model": "shop.py", "method": "biased.py", "options": {"bias": 1}, "gold": 1}
    (tmp_path / "audit.yaml").write_text(json.dumps({"audit": settings}))
    snakemake = [
        "snakemake",
        "-n",
        "-s",
        str(WORKFLOW_ROOT / "Snakefile"),
        "--configfile",
        "audit.yaml",
    ]
    (tmp_path / "shop.py").write_text(f"# A comment changes nothing.\n{MODEL}")
    again = python(tmp_path, *snakemake)
    assert "Nothing to be done" in again.stdout + again.stderr

    (tmp_path / "y.txt").write_text("1 2 3 4 6")
    changed = python(tmp_path, *snakemake)
    assert "audit_fit" in changed.stdout + changed.stderr
    assert not (out / "audit.json").exists()
    assert [path.name for path in (out / "report").iterdir()] == ["notes.txt"]


def test_bad_settings_and_foreign_folders_are_refused(tmp_path):
    (model := tmp_path / "shop.py").write_text(MODEL)
    (tmp_path / "report").mkdir()
    for given, message in (
        ({"model": tmp_path / "absent.py"}, "no model file"),
        ({"model": model, "simulate": 0}, "`simulate`"),
        ({"model": model, "golds": 1}, "nearest valid one is 'gold'"),
        ({"model": model, "out": tmp_path}, "already holds report"),
    ):
        with pytest.raises(BayesBenchError, match=message):
            take_for_audit(AuditSettings.read(given))
