"""What changes a case's identity, and what does not. tests/workflow/ runs it end to end."""

import os
import sqlite3
from contextlib import chdir
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

from bayesbench.bench.case import CaseSpec, load_case
from bayesbench.bench.config import load_config
from bayesbench.bench.run.contents import Contents
from bayesbench.bench.run.identity import ROUNDING, identify, require_same
from bayesbench.bench.run.jobs import jobs_of
from bayesbench.bench.run.planning import make_plan
from bayesbench.core.errors import ModelError

TEMPLATE = """\
import json, os, sqlite3, subprocess, glob, pickle
import h5py, numpy as np, pandas as pd, pymc as pm, pytensor, pytensor.tensor as pt
{preamble}

def model():
    with pm.Model(coords={coords}) as made:
        x = {prior}
        {likelihood}
    return made
"""


def source(y="2.0", **changes):
    parts = {"preamble": "", "coords": "{}", "prior": 'pm.Normal("x")'}
    parts["likelihood"] = f'pm.Normal("y", x, observed={y})'
    return TEMPLATE.format(**parts | changes)


def text(name, form="{}"):
    return lambda value: Path(name).write_text(form.format(value))


def in_wal(value, held=[]):  # noqa: B006
    """The connection stays open, so the change is in the log and not in the database's file."""
    held.append(database := sqlite3.connect("y.db", isolation_level=None))
    database.executescript(
        f"pragma journal_mode=wal; create table if not exists t(y); delete from t;"
        f"insert into t values ({value})"
    )


def in_hdf5(value):
    with h5py.File("y.h5", "w") as file:
        file["y"] = value


def behind_a_link(value):
    Path(f"version{value}.txt").write_text(str(value))
    Path("current").unlink(missing_ok=True)
    Path("current").symlink_to(f"version{value}.txt")


def with_the_old_time(value):
    Path("same.txt").write_text(str(value))
    os.utime("same.txt", (0, 0))


def frame(value):
    return pd.DataFrame({"y": [value]})


BLACK_BOX = """
@pytensor.wrap_py(itypes=[pt.dscalar], otypes=[pt.dscalar])
def pull(x):
    return np.asarray(-((x - np.loadtxt("box" + os.extsep + "txt")) ** 2))
"""
CUSTOM = (
    'pm.CustomDist("y", x, logp=lambda y, x: -((y - x - np.loadtxt("c.txt")) ** 2), observed=0)'
)
WAYS = {
    "csv": (source('pd.read_csv("y.csv")["y"]'), text("y.csv", "y\n{}")),
    "parquet": (source('pd.read_parquet("y.pq")["y"]'), lambda v: frame(v).to_parquet("y.pq")),
    "sqlite_wal": (
        source('sqlite3.connect("file:y.db", uri=True).execute("select y from t").fetchone()'),
        in_wal,
    ),
    "hdf5": (source('h5py.File("y.h5")["y"][()]'), in_hdf5),
    "memory_map": (source('np.memmap("y.bin", float, "r")'), lambda v: np.array(v).tofile("y.bin")),
    "subprocess": (source('float(subprocess.check_output("cat s.*", shell=True))'), text("s.txt")),
    "environment": (source('float(os.environ["Y"])'), lambda v: os.environ.update(Y=str(v))),
    "symlink": (source('np.loadtxt("current")'), behind_a_link),
    "module": (source("helper.Y", preamble="import helper"), text("helper.py", "Y = {}")),
    "new_file_in_a_glob": (source('len(glob.glob("*.part"))'), lambda v: text(f"{v}.part")(v)),
    "same_size_and_time": (source('np.loadtxt("same.txt")'), with_the_old_time),
    "descriptor": (source('float(os.read(os.open("d", os.O_RDONLY), 9))'), text("d")),
    "pickle": (source('pd.read_pickle("y.pk")["y"]'), lambda v: frame(v).to_pickle("y.pk")),
    "pm_data": (source('pm.Data("d", np.load("y.npy"))'), lambda v: np.save("y.npy", v)),
    "last_digit": (source('1 + np.loadtxt("e.txt") * 2.0**-52'), text("e.txt")),
    "coords": (source(coords='{"c": [open("name").read()]}'), text("name")),
    "prior": (source(prior='pm.Normal("x", 0, json.load(open("sd.json")))'), text("sd.json")),
    "shape": (
        source("None", prior='pm.Normal("x", shape=pm.Data("n", np.loadtxt("n")).astype(int))'),
        text("n"),
    ),
    "initval": (source(prior='pm.Normal("x", initval=np.loadtxt("i"))'), text("i")),
    "inside_a_scan": (
        source(
            likelihood='pm.Potential("p", pytensor.scan(lambda z: z / np.loadtxt("k"), '
            "outputs_info=[x], n_steps=2, return_updates=False))"
        ),
        text("k"),
    ),
    "custom_density": (source(likelihood=CUSTOM), text("c.txt")),
    "black_box": (
        source(preamble=BLACK_BOX, likelihood='pm.Potential("p", pull(x))'),
        text("box.txt"),
    ),
}


def wanted(folder, cases, methods=("laplace",)):
    """The digest of each record that a run would ask for."""
    files = [str(folder / f"{name}.py") for name in cases]
    plan = make_plan(load_config([], {"cases": files, "methods": [*methods]}), folder / "out")
    for case in plan.cases.values():
        case.identity = identify(load_case(case.spec))
        assert not any("its error" in parts for parts in case.identity.values()), case.identity
    return {
        str(task.record.relative_to(plan.out / "cases").with_suffix("")): task.digest
        for job in jobs_of(plan)
        for task in job.tasks
    }


def redone(before, after):
    return sorted(name for name in after if before[name] != after[name])


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("Y", "")
    return tmp_path


@pytest.mark.slow
@pytest.mark.parametrize("way", WAYS)
def test_changed_data_redoes_that_case_alone(folder, way):
    model, store = WAYS[way]
    Path("it.py").write_text(model)
    Path("other.py").write_text(source())
    store(2.0)
    before = wanted(folder, ["it", "other"])

    Path("it.py").write_text(f"# A comment.\n\n{model.replace('made', 'renamed')}")
    Path("other.py").touch()
    assert wanted(folder, ["it", "other"]) == before

    store(3.0)
    after = wanted(folder, ["it", "other"])
    assert redone(before, after) == ["it/approximations/laplace/default", "it/case", "it/reference"]


@pytest.mark.parametrize(
    ("definition", "kinds"),
    [
        ('SOURCE = "A book"', ["case"]),
        ('LATENT = ["x"]', ["default"]),
        ("def conditional(): return model()", ["default"]),
        ('REFERENCE = {"chains": 4}', ["case", "reference"]),
        ("def reference_model(): return model()", ["case", "reference"]),
        ('def exact(): return {"mean": {"x": 1.0}}', ["case", "reference"]),
        ('NO_MOMENTS = ["x"]', ["default", "case", "reference"]),
        ("def unused(): return 1", []),
    ],
)
def test_another_definition_redoes_what_depends_on_it(folder, definition, kinds):
    Path("it.py").write_text(source())
    before = wanted(folder, ["it"])
    Path("it.py").write_text(source(preamble=definition))
    assert [Path(name).name for name in redone(before, wanted(folder, ["it"]))] == kinds


METHOD = """\
import os, numpy as np
from beside import Tuning
AT_IMPORT = np.loadtxt("early" + os.extsep + "txt")

def approximate(target, *, scale=1.0):
    import lazy
    return AT_IMPORT, Tuning().shift(), lazy.Z, np.loadtxt("late.txt"), os.environ["Y"]
"""
BESIDE = "class Tuning:\n    def shift(self): return {}"


@pytest.mark.parametrize(
    "store",
    [
        text("early.txt"),
        text("late.txt"),
        text("beside.py", BESIDE),
        text("mine.py", METHOD.replace("1.0", "{}")),
        WAYS["environment"][1],
        text("mine.py", f'FAMILY = "chains"\n{METHOD}'),
        text("mine.py", f'"""What it does."""\n{METHOD}'),
    ],
    ids=["at import", "at the call", "module", "default", "environment", "family", "description"],
)
def test_a_users_method_is_redone_when_what_it_uses_changes(folder, store):
    files = {"it.py": source(), "mine.py": METHOD, "beside.py": BESIDE.format(0), "lazy.py": "Z=1"}
    for name, content in (files | {"early.txt": "0", "late.txt": "0"}).items():
        Path(name).write_text(content)
    methods = ["laplace", "mine.py"]
    before = wanted(folder, ["it"], methods)
    Path("mine.py").write_text(f"# A comment.\n{METHOD}")
    Path("beside.py").write_text(f"# A comment.\n{BESIDE.format(0)}")
    assert wanted(folder, ["it"], methods) == before
    store(2.0)
    assert redone(before, wanted(folder, ["it"], methods)) == ["it/approximations/mine/default"]


def built(folder, model):
    (folder / "it.py").write_text(model)
    with chdir(folder):
        return load_case(CaseSpec("it", folder / "it.py"))


@pytest.mark.parametrize(
    "data",
    ["np.random.normal(size=9)", "np.random.poisson(9, 99)", "1.7e9 + np.random.normal(size=9)"],
)
def test_data_without_a_seed_is_refused_by_name(folder, data):
    with pytest.raises(ModelError, match=r"'y' changed.*seed"):
        require_same(identify(built(folder, source(data))), built(folder, source(data)))


def test_noise_about_a_large_level_never_passes_for_rounding():
    sets = 1.7e9 + np.random.default_rng(0).normal(size=(300, 9))
    sums = np.array([Contents().fingerprint(data).sums for data in sets])
    assert np.isclose(sums[:, None], sums, ROUNDING, 0).all(axis=2).sum() == len(sets)


def test_another_processors_rounding_is_the_same_model(folder):
    data = "np.random.default_rng(1).normal(size=9999)"
    planned = identify(built(folder, source(data)))
    rounded = built(folder, source(f"np.nextafter({data}, 9)"))
    assert identify(rounded) != planned
    require_same(planned, rounded)
