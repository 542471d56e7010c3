"""One real run of a user's methods with --seeds, from the command line to the report."""

import re

import pandas as pd
import pytest

from tests.workflow.project import REPOSITORY, TABLES_ONLY, Project

pytestmark = pytest.mark.slow

# x ~ N(0, 1), z ~ N(x, 1) and y ~ N(z, 1), with y = 3. Then y ~ N(0, 3).
MODEL = """\
import numpy as np
import pymc as pm

REFERENCE = {"sampler": "none"}

def model():
    with pm.Model() as made:
        pm.Normal("y", pm.Normal("z", pm.Normal("x")), observed=3.0)
    return made

def exact():
    sd, log_evidence = (2 / 3) ** 0.5, -1.5 - 0.5 * np.log(6 * np.pi)
    return {"mean": {"x": 1, "z": 2}, "sd": {"x": sd, "z": sd}, "log_evidence": log_evidence}
"""
PLANTED = '''\
"""Right on two seeds of eight."""
import bayesbench as bb

def approximate(target, *, seed: int = 5):
    shift = 0 if seed in (2, 5) else 1
    return bb.Gaussian([1 + shift, 2], [[2 / 3, 1 / 3], [1 / 3, 2 / 3]])
'''
WAITING = """\
import time
import jax
import numpy as np
import bayesbench as bb

def approximate(target):
    time.sleep(0.5)
    target.log_density(target.starts)
    covariance = np.linalg.inv(-jax.jit(jax.hessian(target.jax_log_density))(np.zeros(2)))
    return bb.Gaussian(np.zeros(2), covariance)
"""
RUN = ["chain.py", "--seeds", "8"]
RUN += [f"--method={name}.py" for name in ("planted", "waiting", "variational")]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("own methods"))
    docs = (REPOSITORY / "docs/own-method.md").read_text()
    [example] = [c for c in re.findall(r"```python\n(.*?)```", docs, re.S) if ".gradient(" in c]
    files = {"planted.py": PLANTED, "waiting.py": WAITING, "variational.py": example}
    for name, text in {"chain.py": MODEL, **files}.items():
        project.write(name, text)
    project.run(*RUN, *TABLES_ONLY)
    return project


def rows_of(project, method, table="scores"):
    return project.table(table).query("method == @method")


@pytest.mark.long
def test_a_method_that_is_right_on_two_seeds_of_eight_has_eight_rows_and_is_not_advised(project):
    rows = rows_of(project, "planted")
    assert rows["seed"].tolist() == list(range(8))
    assert rows.loc[rows["error"] < 0.1, "seed"].tolist() == [2, 5]
    assert rows_of(project, "planted", "estimates")["seed"].value_counts().tolist() == [2] * 8
    assert rows["seconds"].median() < rows_of(project, "variational")["seconds"].median()

    project.run(*RUN)
    assert "chain: variational is the fastest method within" in project.output
    assert 'fit = bb.approximate(model, "variational.py")' in project.output
    report = project.out / "report"
    assert pd.read_csv(report / "tables/cases.csv")["method"].tolist() == ["variational"]
    shown = pd.read_csv(report / "cases/chain/tables/scores.csv").set_index("method").loc["planted"]
    assert shown[["seeds", "solved_seeds", "solved"]].tolist() == [8, 2, False]
    assert shown["error"] == pytest.approx(1.5**0.5)
    assert "Right on two seeds of eight." in (report / "index.html").read_text()


def test_the_docs_gradient_method_finds_a_gaussian_posterior(project):
    rows = rows_of(project, "variational")
    assert rows["error"].nunique() == 8
    assert rows["error"].max() < 0.03
    assert rows["log_evidence_error"].max() < 0.03
    assert (rows["evaluations"] > 256).all()


def test_a_method_in_jax_has_no_count_and_its_waiting_is_wall_time(project):
    [row] = rows_of(project, "waiting").itertuples()
    assert row.sd_error == pytest.approx(0, abs=1e-9)
    assert pd.isna(row.seed)
    assert pd.isna(row.evaluations)
    assert row.wall_seconds - row.seconds > 0.4
