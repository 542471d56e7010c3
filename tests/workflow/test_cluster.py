"""Plain Snakemake, submitting every job through the cluster-generic executor."""

import json
import re
import subprocess
import sys

import pytest

from tests.workflow.project import Project, normal_model

pytestmark = pytest.mark.long

# Keeps each job's script, and runs it in the background as a scheduler would.
SUBMIT = """\
#!/bin/sh
cat "$1" >> "$(dirname "$0")/submitted"
sh "$1" >> "$(dirname "$0")/output" 2>&1 &
echo $!
"""
# An installed package's method. Its draws leave the Deterministic out.
PLUGIN = """\
import os
import numpy as np
import pytensor
import bayesbench as bb

def fit(target):
    folder = str(pytensor.config.compiledir)
    settings = {"threads": os.environ["OMP_NUM_THREADS"], "compiledir": folder}
    return bb.Answer(bb.Draws({"x": np.linspace(0, 3, 101)}), diagnostics=settings)
"""


def test_jobs_run_on_a_cluster_with_their_resources(tmp_path):
    project = Project(tmp_path)
    # The executor's own shell commands cannot take a `$` in the path of the results.
    project.out = tmp_path / "shared results"
    project.write("normal.py", normal_model())
    (tmp_path / "bench.yaml").write_text(
        json.dumps(
            {
                "cases": [str(project.folder / "normal.py")],
                "methods": ["Plugged"],
                "out": project.out.name,
            }
        )
    )
    (project.site / "plugin.py").write_text(PLUGIN)
    (metadata := project.site / "plugin-1.0.dist-info").mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: plugin\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[bayesbench.methods]\nplugged = plugin:fit\n")
    (submit := tmp_path / "submit").write_text(SUBMIT)
    submit.chmod(0o755)

    command = [
        *(sys.executable, "-m", "snakemake", "--snakefile", project.package / "Snakefile"),
        *("--configfile", "bench.yaml", "--executor", "cluster-generic", "--jobs", "2"),
        *("--cluster-generic-submit-cmd", submit, "--seconds-between-status-checks", "1"),
    ]
    done = subprocess.run(command, cwd=tmp_path, env=project.environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()

    submitted = re.findall(r"# properties = (.*)", (tmp_path / "submitted").read_text())
    jobs = [json.loads(properties) for properties in submitted]
    assert [job["rule"] for job in jobs] == ["approximate", "reference", "score", "report"]
    for job in jobs:
        assert min(job["threads"], job["resources"]["mem_mb"], job["resources"]["runtime"]) > 0
    assert project.mean("normal", "plugged", "twice") == pytest.approx(3)
    record = json.loads(project.case("normal").approximation("plugged", "default").read_text())
    assert record["diagnostics"]["threads"] == "1"
    assert re.search(r"/pytensor/\w+-\d+$", record["diagnostics"]["compiledir"])
