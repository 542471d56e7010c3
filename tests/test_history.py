"""The history of a baseline in a small repository, whose commits are edits of a released one."""

import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from bayesbench.bench.cli import app
from bayesbench.bench.history.commits import read_commits
from bayesbench.bench.history.steps import history_of
from bayesbench.core.errors import BayesBenchError

COMPAT = Path(__file__).with_name("compat")


def git(*arguments):
    identity = ("-c", "user.name=A", "-c", "user.email=a@example.org", "-c", "commit.gpgsign=false")
    return subprocess.check_output(["git", *identity, *arguments], text=True).strip()


def commit(subject):
    git("add", "-A")
    git("commit", "-qm", subject)
    return git("rev-parse", "HEAD")


def edit(name, column, change, case="rates", folder="base [1]"):
    table = pd.read_csv(path := f"{folder}/{name}.csv")
    table.loc[table["case"] == case, column] = change(table)
    table.to_csv(path, index=False)


def steps_of(folder="base [1]"):
    steps = history_of(read_commits(Path(folder))[0])[1]
    return set(steps[["number", "step", "case", "what"]].itertuples(index=False, name=None))


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    shutil.copytree(COMPAT / "released_452f3c2/baseline", tmp_path / "repository/base [1]")
    monkeypatch.chdir(tmp_path / "repository")
    git("init", "-q")
    return commit("Record the baseline")


def test_a_regression_in_the_third_commit_is_marked_there_alone(repository):
    edit("scores", "mean_error", lambda table: 1.02 * table["mean_error"])
    second = commit("Round otherwise")
    edit("scores", "mean_error", lambda table: table["mean_error"] + 0.3)
    third = commit("=Tune <script>the</script> search")
    Path("notes.txt").write_text("unrelated")
    commit("Write notes")
    edit("scores", "evaluations", lambda table: table["evaluations"] + 1)
    fourth = commit("Look once more")

    done = CliRunner().invoke(app, ["history", "base [1]", "--out", "out"], catch_exceptions=False)

    assert f"worse in 1 of 4 commits, most recently in {third[:7]}" in done.output
    rows = pd.read_csv("out/history.csv")
    assert list(rows["commit"].unique()) == [repository, second, third, fourth]
    marked = rows.dropna(subset="step")[["commit", "subject", "case", "step"]].to_numpy().tolist()
    assert marked == [[third, "'=Tune <script>the</script> search", "rates", "worse"]]
    page = Path("out/index.html").read_text()
    assert third[:7] in page.partition('data-name="worse"')[2]
    assert "<script>the" not in page
    assert "worse" in Path("out/figures/case-rates.svg").read_text()


def test_each_kind_of_step_is_found_across_a_move_of_the_folder():
    edit("scores", "evaluations", lambda table: 2 * table["evaluations"] + 100)
    commit("Cost more")
    git("mv", "base [1]", "moved")
    commit("Move it")
    edit("scores", "status", lambda _: "failed", folder="moved")
    edit("cases", "model_digest", lambda _: "0-0", "genetic_linkage", "moved")
    commit("Break one and change the other")
    edit("scores", "status", lambda _: "ok", folder="moved")
    commit("Mend it")
    assert steps_of("moved") == {
        (1, "worse", "rates", "evaluations"),
        (2, "worse", "rates", "status"),
        (2, "not comparable", "genetic_linkage", "the model changed"),
        (3, "better", "rates", "status"),
    }


def test_an_error_that_moved_with_its_gold_standard_is_no_step():
    edit("truths", "mean", lambda table: table["mean"] + 0.2 * table["sd"])
    edit("scores", "mean_error", lambda table: table["mean_error"] + 0.2)
    commit("Sample again")
    assert steps_of() == set()


def test_an_old_format_is_read_and_a_newer_one_or_a_shallow_clone_is_named():
    shutil.copytree(COMPAT / "released/baseline", "base [1]", dirs_exist_ok=True)
    older = commit("Record it with the first release")
    Path("base [1]/manifest.json").write_text('{"format_version": 99}')
    newer = commit("Record it with a later release")
    commits, [gap] = read_commits(Path("base [1]"))
    assert commits[-1].hash == older
    assert "gauss_hermite" in set(history_of(commits)[0]["method"])
    assert gap.startswith(f"Commit {newer[:7]} is left out. It has format version 99")

    git("clone", "-q", "--depth", "2", Path.cwd().as_uri(), "../shallow")
    commits, gaps = read_commits(Path("../shallow/base [1]"))
    assert len(commits) == 1
    assert "git fetch --unshallow" in gaps[0]


def test_bad_input_is_named_and_a_users_file_stays():
    shutil.copytree("base [1]", "../outside")
    shutil.copytree("base [1]", "untracked")
    Path("index.html").write_text("mine")
    for folder, message in {
        "../outside": "git repository",
        "untracked": "No commit has a baseline",
        "absent": "no folder",
        "base [1]": r"index\.html, which it did not write",
    }.items():
        with pytest.raises(BayesBenchError, match=message):
            CliRunner().invoke(app, ["history", folder, "--out", "."], catch_exceptions=False)
    assert Path("index.html").read_text() == "mine"
