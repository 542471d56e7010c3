"""A user's folder in which tests run the real command, on a copy of the package."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd

from bayesbench.bench.files import CaseFolder

REPOSITORY = Path(__file__).parents[2]
# A Snakemake target. Drawing the report costs more than the rest of a small run.
TABLES_ONLY = ("--", "score")
UNSAMPLED = 'REFERENCE = {"sampler": "none"}'


def normal_model(observation="2.0", preamble="", reference=UNSAMPLED):
    """x ~ N(0, 1) and y ~ N(x, 1), so that x | y ~ N(y / 2, 1 / 2)."""
    return f"""\
import pymc as pm
{preamble}
{reference}

def model():
    with pm.Model() as made:
        x = pm.Normal("x")
        pm.Deterministic("twice", 2 * x)
        pm.Normal("y", x, observed={observation})
    return made

def exact():
    y = {observation}
    return {{"mean": {{"x": y / 2, "twice": y}}, "sd": {{"x": 0.5**0.5, "twice": 2**0.5}}}}
"""


def python_example(page):
    """The first Python block of a page of the docs."""
    return re.search(r"```python\n(.*?)```", (REPOSITORY / "docs" / page).read_text(), re.S)[1]


def copy_package(destination):
    destination.mkdir()
    for name in ("bayesbench", "config", "workflow"):
        shutil.copytree(
            REPOSITORY / name,
            destination / name,
            ignore=shutil.ignore_patterns("__pycache__"),
            copy_function=shutil.copy,
        )
    for name in ("Snakefile", "pyproject.toml", "README.md"):
        shutil.copy(REPOSITORY / name, destination)
    return destination


class Project:
    def __init__(self, root):
        self.root = root
        self.folder = root / 'José\'s "models" $HOME'
        self.out = self.folder / "o'ut $PATH"
        self.site = root / "site"
        self.folder.mkdir()
        self.site.mkdir()
        self.package = copy_package(root / "package")
        self.program = [sys.executable, "-P", "-m", "bayesbench"]

    @property
    def environment(self):
        path = os.pathsep.join(map(str, [self.site, self.package]))
        return {**os.environ, "PYTHONPATH": path, "PYTHONDONTWRITEBYTECODE": ""}

    def write(self, name, text):
        (self.folder / name).write_text(text, encoding="utf-8")

    def start(self, *arguments):
        return subprocess.Popen(
            [*self.program, "run", "--out", self.out, "--cores", "2", *arguments],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def finish(self, process, status=0):
        output, _ = process.communicate()
        logs = [f"{log}:\n{log.read_text()}" for log in self.out.glob("logs/**/*.log")]
        assert process.returncode == status, "\n".join([output, *logs])
        return output

    def run(self, *arguments, status=0):
        self.output = self.finish(self.start(*arguments), status)
        return self.output

    def command(self, *arguments, status):
        """The output of a command other than `run`."""
        done = subprocess.run(
            [*self.program, *arguments], env=self.environment, capture_output=True, text=True
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    def records(self):
        """When each record was written, by a name such as "a/reference" or "a/laplace"."""
        stamps = {}
        for path in self.out.glob("cases/*/**/[!.]*.json"):
            case, *rest = path.relative_to(self.out / "cases").parts
            kind = rest[1] if len(rest) > 1 else path.stem
            stamps[f"{case}/{kind}", path.name] = path.stat().st_mtime_ns
        return stamps

    def redone_by(self, *arguments):
        before = self.records()
        self.run(*arguments)
        return sorted(key[0] for key, stamp in self.records().items() if before.get(key) != stamp)

    def table(self, name):
        return pd.read_parquet(self.out / "tables" / f"{name}.parquet")

    def mean(self, case, method, parameter="x"):
        estimates = self.table("estimates").set_index(["case", "method", "parameter"])
        return estimates.sort_index().loc[[(case, method, parameter)], "mean"].iloc[0]

    def case(self, name):
        return CaseFolder(self.out, name)
