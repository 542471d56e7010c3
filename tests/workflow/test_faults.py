"""Real faults in real runs: each costs as little as it can."""

import json
import os
import random
import shutil
import signal
import time

import pandas as pd
import pytest

from bayesbench.bench.check.baseline import read_baseline, read_run
from bayesbench.bench.run.jobs import repair, unfinished
from bayesbench.bench.run.plan import read_plan
from bayesbench.core.errors import BayesBenchError
from tests.workflow.project import TABLES_ONLY, Project, normal_model

pytestmark = pytest.mark.long

FAULTY = """\
import os, signal, time
import bayesbench as bb

def approximate(target, *, fault="none"):
    if fault == "raise":
        raise ValueError("no <luck> [red]")
    if fault == "hang":
        time.sleep(3600)
    if fault == "crash":
        os.kill(os.getpid(), signal.SIGSEGV)
    if fault == "devour":
        hoard = [b"x" * 2**26 for _ in range(24)]
        time.sleep(3600)
    return bb.Gaussian([1.0], [[0.5]])
"""


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("faults"))
    project.write("sound.py", normal_model())
    project.write("broken.py", "def model():\n    return 1 / 0\n")
    project.write(
        "discrete.py",
        "import pymc as pm\ndef model():\n"
        "    with pm.Model() as made:\n        pm.Poisson('count', 1e9)\n"
        "        pm.Normal('y', made['count'], observed=1e9)\n    return made\n",
    )
    project.write("unseeded.py", normal_model("Y", "import random; Y = random.random()"))
    project.write("faulty.py", FAULTY)
    project.write(
        "bench.yaml",
        "cases: [sound.py, broken.py, discrete.py, unseeded.py]\n"
        "methods: {laplace: , faulty.py: {fault: [crash, devour, hang, raise, without]}}\n"
        "limits: {method_seconds: 20, memory_mb: 1200}",
    )
    project.run("--config", "bench.yaml", status=2)
    return project


@pytest.mark.parametrize(
    ("fault", "status", "reason"),
    [
        ("raise", "failed", "ValueError: no <luck> [red]"),
        ("hang", "timeout", "limits.method_seconds"),
        ("crash", "failed", "SIGSEGV"),
        ("devour", "failed", "limits.memory_mb"),
    ],
)
def test_a_faulty_method_costs_its_own_row(faulty, fault, status, reason):
    rows = faulty.table("scores").query("case == 'sound'").set_index("setting")
    assert rows.loc[f"fault={fault}", "status"] == status
    assert reason in rows.loc[f"fault={fault}", "reason"]
    assert reason in faulty.output
    assert list(rows.loc[["default", "fault=without"], "status"]) == ["ok", "ok"]


def test_a_broken_model_costs_its_own_case(faulty):
    assert f"{faulty.folder / 'broken.py'}, line 2: ZeroDivisionError" in faulty.output
    assert "Traceback" not in faulty.output
    assert set(faulty.table("scores").query("case == 'broken'")["status"]) == {"failed"}
    assert faulty.mean("sound", "laplace") == pytest.approx(1, abs=1e-3)
    assert (faulty.out / "report/index.html").exists()


def test_a_refused_model_is_never_sampled(faulty):
    assert "The discrete values of 'count' are too many" in faulty.output
    assert not faulty.case("discrete").reference.exists()


def test_data_without_a_seed_stops_its_case_and_blames_no_method(faulty):
    assert "The case unseeded failed" in faulty.output
    assert "'y' changed" in faulty.output
    assert "give it a seed" in faulty.output
    assert not (faulty.case("unseeded").path / "approximations").exists()
    assert not faulty.case("unseeded").reference.exists()


# Holds the second case's gold standard back while the file CLOSED exists.
GATE = """\
import os, sys, time
if sys.argv[1] == "reference" and os.path.exists("CLOSED"):
    open("waiting", "w").close()
    time.sleep(3600)
"""
SAMPLED = 'REFERENCE = {"ess": 400, "draws": 300}'
RUN = ("second.py", "--case", "Genetic_Linkage", "--method", "laplace", "--method", "importance")
OFF = """\
import bayesbench as bb

def approximate(target):
    pass
    return bb.Gaussian([2.0], [[0.5]])
"""


def wait_for(process, *paths):
    while not all(path.exists() for path in paths):
        assert process.poll() is None, process.communicate()[0]
        time.sleep(0.02)


@pytest.fixture(scope="module")
def resumed(tmp_path_factory):
    """Two sampled cases: killed, then interrupted, then finished by two runs at once."""
    project = Project(tmp_path_factory.mktemp("resumed"))
    project.write("second.py", normal_model(preamble=GATE, reference=SAMPLED))
    project.write("CLOSED", "")
    waiting, gold = project.folder / "waiting", project.case("genetic_linkage").reference

    killed = project.start(*RUN)
    wait_for(killed, gold)
    os.killpg(killed.pid, signal.SIGKILL)
    killed.communicate()
    project.finished_before_kill = project.records()

    waiting.unlink(missing_ok=True)
    interrupted = project.start(*RUN)
    wait_for(interrupted, waiting)
    os.killpg(interrupted.pid, signal.SIGINT)
    project.interruption = project.finish(interrupted, status=2)

    (project.folder / "CLOSED").unlink()
    rivals = [project.start(*RUN), project.start(*RUN)]
    project.outputs = [project.finish(rival) for rival in rivals]
    return project


def test_a_kill_and_an_interruption_lose_nothing_that_was_finished(resumed):
    assert ("genetic_linkage/reference", "reference.json") in resumed.finished_before_kill
    assert resumed.finished_before_kill.items() <= resumed.records().items()
    assert "Interrupted" in resumed.interruption
    assert "Traceback" not in resumed.interruption


def test_of_two_runs_into_one_folder_one_waits_and_finds_the_work_done(resumed):
    [waited] = [output for output in resumed.outputs if "Waiting for it to end" in output]
    assert "Nothing to do" in waited


def test_the_whole_workflow_scores_two_sampled_cases(resumed):
    references, scores = resumed.table("references"), resumed.table("scores")
    assert list(references["certified"]) == [True, True]
    assert list(scores["status"]) == ["ok"] * 6
    assert scores["mean_error"].max() < 0.05
    assert resumed.mean("second", "reference") == pytest.approx(1, abs=4 * (0.5 / 400) ** 0.5)
    assert len(pd.read_csv(resumed.out / "tables/scores.csv")) == 6

    manifest = json.loads((resumed.out / "manifest.json").read_text())
    assert manifest["config"]["cases"] == ["genetic_linkage", "second"]
    assert {"pymc", "jax", "nutpie"} <= set(manifest["versions"])
    for output in resumed.outputs:
        assert "Rank" in output
        assert "is the fastest method within" in output
        assert str(resumed.out / "report/index.html") in output


def test_snakemake_makes_its_own_report(resumed):
    resumed.run(*RUN, "--", "--report", resumed.root / "bundle.zip")
    assert b"scores.csv" in (resumed.root / "bundle.zip").read_bytes()


def test_require_fails_a_method_that_is_off(resumed):
    resumed.write("off.py", OFF)
    failed = resumed.run(*RUN, "--require", "off.py", *TABLES_ONLY, status=1)
    assert "off (default) is required, and on second its error is 1.41" in failed


def test_a_full_disk_fails_the_run_and_then_the_check(resumed):
    # The system's own error, which /dev/full gives to every write.
    resumed.write("off.py", OFF.replace("pass", 'open("/dev/full", "wb", 0).write(b"x")'))
    output = resumed.run("second.py", "--method", "off.py", status=2)
    assert "The disk is full (No space left on device" in output
    assert "Traceback" not in output
    assert not resumed.case("second").approximation("off", "default").exists()

    assert (resumed.out / "tables/scores.parquet").exists()
    assert "did not finish" in resumed.command("check", resumed.out, resumed.out, status=2)
    with pytest.raises(BayesBenchError, match="did not finish"):
        read_baseline(resumed.out)


def test_once_a_broken_edit_is_undone_the_gold_standard_stands_and_the_gates_pass(resumed):
    sound, gold = (resumed.folder / "second.py").read_text(), resumed.case("second").reference
    stamp = gold.stat().st_mtime_ns
    resumed.write("second.py", sound + "\ndef (")
    assert "SyntaxError" in resumed.run(*RUN, *TABLES_ONLY, status=2)
    assert "second" not in set(resumed.table("estimates")["case"])

    resumed.write("second.py", sound)
    assert resumed.redone_by(*RUN, "--require", "Importance") == ["second/case"]
    assert gold.stat().st_mtime_ns == stamp
    assert "is within 0.1 and trusted on genetic_linkage" in resumed.output
    assert "No regression" in resumed.command("check", resumed.out, resumed.out, status=0)


def harm(path, choices):
    whole = path.read_bytes()
    path.unlink()
    if choices.random() < 0.7:
        path.write_bytes(whole[: choices.randrange(len(whole) - 1)])


ROW = "cases/second/approximations/laplace/default"
RECORDS = ["cases/second/case.json", "cases/second/reference.json", "cases/second/reference.nc"]
RECORDS += [f"{ROW}.json", f"{ROW}.npz"]
# Each kind of stored file, the first job to run when it is hit, and whether `check` names it.
KINDS = {
    **dict.fromkeys(RECORDS, (None, True)),
    "work/cases/second/case/*.zip": ("approximate", False),
    "work/cases/second/reference/*.zip": ("reference", False),
    f"work/{ROW}/*.zip": ("approximate", False),
    "tables/scores.csv": ("score", True),
    "tables/estimates.parquet": ("score", True),
    "manifest.json": ("score", True),
    "report/index.html": ("report", False),
    "report/cases/second/index.html": ("report", False),
    "work/jobs/reference/second/*.json": ("reference", False),
    "work/jobs/approximate/second/*.json": ("approximate", False),
    "work/jobs/report/*.json": ("report", False),
}


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("seed", range(2))
def test_each_kind_of_damage_is_named_and_planned_for(resumed, tmp_path, name, seed):
    out = shutil.copytree(resumed.out, tmp_path / "out")
    plan = read_plan(out).model_copy(update={"out": out})
    rule, is_named = KINDS[name]
    [path] = out.glob(name)
    harm(path, random.Random(f"{name}{seed}"))

    if is_named:
        with pytest.raises(BayesBenchError, match=f"{name} is (damaged|missing)"):
            read_run(out)
    repair(plan)
    assert next((job.rule for job in unfinished(plan)), None) == rule
    for record in RECORDS:
        assert (out / record).read_bytes() == (resumed.out / record).read_bytes()


def test_one_flipped_byte_in_an_archive_never_reaches_a_record(resumed, tmp_path):
    out = shutil.copytree(resumed.out, tmp_path / "out")
    plan = read_plan(out).model_copy(update={"out": out})
    [archive] = out.glob(f"work/{ROW}/*.zip")
    whole = archive.read_bytes()
    # Its headers lie at both ends.
    for place in [*range(0, 60, 3), len(whole) // 2, *range(len(whole) - 140, len(whole))]:
        archive.write_bytes(whole[:place] + bytes([whole[place] ^ 255]) + whole[place + 1 :])
        repair(plan)
        for record in RECORDS:
            assert (out / record).read_bytes() == (resumed.out / record).read_bytes()


def test_a_run_repairs_every_kind_of_damage_and_resamples_only_what_was_hit(resumed):
    def tables():
        """Without times, and without the figures of the gold standard that is sampled again."""
        estimates = resumed.table("estimates").query("case != 'second' or method != 'reference'")
        scores = resumed.table("scores")[["case", "method", "status", "trusted", "error"]]
        return estimates, scores, resumed.table("references")[:1], resumed.table("cases")

    before, choices = tables(), random.Random(17)
    mine = [resumed.out / "report" / n for n in ("figures/mine.svg", "cases/notes/index.html")]
    for path in mine:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    for name in [*KINDS, "state/plan.json"]:
        harm(*resumed.out.glob(name), choices)
    assert "reference.nc is" in resumed.command("report", resumed.out, status=2)
    harm(*resumed.out.glob("work/jobs/score/*.json"), choices)

    assert resumed.redone_by(*RUN) == ["second/case", "second/laplace", "second/reference"]
    for old, new in zip(before, tables(), strict=True):
        pd.testing.assert_frame_equal(old, new)
    assert all(any(resumed.out.glob(name)) for name in KINDS)
    assert [path.read_text() for path in mine] == ["mine", "mine"]
    assert "</html>" in (resumed.out / "report/cases/second/index.html").read_text()
