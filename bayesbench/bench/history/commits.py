"""Reads each version of a baseline from git, without touching the working tree."""

import subprocess
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import NamedTuple

from bayesbench.bench.check.baseline import COLUMNS, Baseline, read_baseline
from bayesbench.core.errors import BayesBenchError

FILES = ("manifest.json", *(f"{name}.csv" for name in COLUMNS))
# Along first parents the versions lie in one line, and a branch's change counts at its merge.
LOG = ("log", "--first-parent", "--no-show-signature", "-z")


class Commit(NamedTuple):
    hash: str
    date: str
    subject: str
    baseline: Baseline


def read_commits(folder: Path) -> tuple[list[Commit], list[str]]:
    """Those that changed the baseline, oldest first, and a sentence on each gap among them."""
    if not folder.is_dir():
        raise BayesBenchError(f"There is no folder {folder}.")
    found = _git(folder, "rev-parse", "--is-shallow-repository", "--show-toplevel")
    if found.returncode:
        cause = found.stderr.decode(errors="replace").strip()
        raise BayesBenchError(
            f"History needs a baseline in a git repository. For {folder}: {cause}"
        )
    is_shallow, top = _parts(found, "\n")
    root, gaps = Path(top), []
    if is_shallow == "true":
        gaps.append("The clone is shallow. Run `git fetch --unshallow` to see the older commits.")

    scores = str(folder.resolve().relative_to(root) / "scores.csv")
    names = _parts(_git(root, *LOG, "--follow", "--name-only", "--format=", "--", scores))
    places = list(dict.fromkeys(PurePosixPath(name).parent for name in names))
    paths = [str(place / name) for place in places for name in FILES]
    log = _parts(_git(root, *LOG, "--reverse", "--format=%H %cI %s", "--", *paths)) if paths else []

    commits, last = [], None
    for name, date, subject in (line.split(" ", 2) for line in log):
        files = next(filter(None, (_files(root, name, place) for place in places)), {})
        if files and files != last:
            try:
                commits.append(Commit(name, date, subject, _opened(last := files)))
            except BayesBenchError as error:
                gaps.append(f"Commit {name[:7]} is left out. {error}")
    if not commits:
        advice = "Record one with `bayesbench baseline`, and commit it."
        raise BayesBenchError("\n".join([*gaps, f"No commit has a baseline in {folder}. {advice}"]))
    return commits, gaps


def _files(root: Path, commit: str, place: PurePosixPath) -> dict[str, bytes]:
    shown = {name: _git(root, "cat-file", "blob", f"{commit}:{place / name}") for name in FILES}
    return {name: done.stdout for name, done in shown.items() if not done.returncode}


def _opened(files: dict[str, bytes]) -> Baseline:
    with TemporaryDirectory() as scratch:
        for name, content in files.items():
            Path(scratch, name).write_bytes(content)
        try:
            return read_baseline(Path(scratch))
        except BayesBenchError as error:
            message = str(error).replace(f"{scratch}/", "").replace(scratch, "It")
            raise BayesBenchError(message) from None


def _git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    command = ["git", "--literal-pathspecs", "-C", str(folder), *arguments]
    return subprocess.run(command, capture_output=True)


def _parts(done: subprocess.CompletedProcess[bytes], separator: str = "\0") -> list[str]:
    return [part for part in done.stdout.decode(errors="replace").split(separator) if part]
