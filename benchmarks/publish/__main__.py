"""Gathers the measurements of `make publish` into results/published, and measures nothing."""

import json
import re
import shutil
import subprocess
from argparse import ArgumentParser
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from bayesbench.bench.report.files import drafting, withdraw
from bayesbench.bench.report.privacy import without_folders
from bayesbench.bench.run.manifest import surroundings
from bayesbench.core.errors import BayesBenchError
from bayesbench.core.files import replacing
from benchmarks.publish import sources, summary, targets
from benchmarks.publish.figures import draw_models
from benchmarks.publish.models import RUNS, SUITES, read_models

ROOT = Path(__file__).parents[2]
MOST_BYTES = 10_000_000
# The pages that hold one of our tables, between a marker of this name and <!-- end -->.
MARKERS = {"README.md": "headline", "docs/performance.md": "targets"}
GRADIENTS = ["gradients", "microseconds", "megabytes", "trusted"]


def publish(folder: Path, root: Path, commit: str, earlier: Mapping[str, str] = {}) -> None:
    """Into the repository at `root`. After an error its files are as they were.

    `earlier` has the commit of each part of the folder that was not measured at `commit`.
    """
    for part in (".", *earlier):
        if not (folder / part).is_dir():
            raise BayesBenchError(f"{folder / part} is not a folder of measurements.")
    pages = {marker: _around(root / name, marker) for name, marker in MARKERS.items()}
    tables = _tables(folder)
    inserts = {"headline": summary.headline(tables["models"]), "targets": targets.table(tables)}
    with TemporaryDirectory() as scratch:
        commits = {"commit": commit, "earlier": dict(earlier)}
        _write(folder, tables, commits, draft := Path(scratch) / "published")
        if (size := sum(path.stat().st_size for path in draft.rglob("*"))) > MOST_BYTES:
            raise BayesBenchError(f"The results take {size:,} bytes, and may take {MOST_BYTES:,}.")
        # `drafting` keeps track of two levels, so each run's folder is a page of its own.
        for part in (*RUNS, "curves", "."):
            _move(draft / part, root / "results" / "published" / part)
    for name, marker in MARKERS.items():
        with replacing(root / name) as scratch:
            scratch.write_text(f"\n{inserts[marker]}\n\n".join(pages[marker]), encoding="utf-8")


def _around(page: Path, marker: str) -> list[str]:
    """The text before its table, and after it."""
    table = re.compile(rf"(?<=<!-- {marker} -->\n).*?(?=<!-- end -->)", re.DOTALL)
    if len(parts := table.split(page.read_text(encoding="utf-8"), maxsplit=1)) < 2:
        raise BayesBenchError(f"{page.name} lacks the markers <!-- {marker} --> and <!-- end -->.")
    return parts


def _move(source: Path, destination: Path) -> None:
    """In place of what was last published there. Other files stay."""
    if not source.exists():
        withdraw(destination)
        return
    with drafting(destination) as draft:
        shutil.copytree(source, draft, dirs_exist_ok=True)
    shutil.rmtree(source)


def _tables(folder: Path) -> dict[str, pd.DataFrame]:
    gradients = sources.read_rows(folder / "working/gradients.csv", ["knob", "size"], GRADIENTS)
    tables = {
        "calibration": sources.calibration(folder / "calibration"),
        "gradients": gradients.reindex(columns=["knob", "size", *GRADIENTS]),
    }
    for path in sorted((folder / "large").glob("*.csv")):
        if path.stem != "refits":
            tables[f"large/{path.stem}"] = pd.read_csv(path)
    for run in RUNS:
        if (folder / run).is_dir():
            tables[f"{run}/gold-standards"], truths = sources.gold_standards(folder / run)
            if run == "posteriordb":
                tables |= {f"{run}/truths/{case}": truth for case, truth in truths.items()}
    present = {name: table for name, table in tables.items() if len(table)}
    return {"models": read_models(folder)} | present


def _write(
    folder: Path, tables: dict[str, pd.DataFrame], commits: Mapping[str, object], draft: Path
) -> None:
    for name, table in tables.items():
        (path := draft / f"{name}.csv").parent.mkdir(parents=True, exist_ok=True)
        shared = table.map(lambda cell: without_folders(cell) if isinstance(cell, str) else cell)
        # Every digit of the models' figures is kept, so that the page's follow from them exactly.
        shared.to_csv(path, index=False, float_format=None if name == "models" else "%.8g")

    runs = [name for name in (*RUNS, "curves") if (folder / name).is_dir()]
    manifest = {**commits, **surroundings()}
    manifest["runs"] = {name: sources.manifest_of(folder / name) for name in runs}
    (draft / "manifest.json").write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")
    if (models := tables["models"])["judged"].any():
        draw_models(models[models["judged"]], draft / "models.svg")
    reports = [run for run in ("full", "curves") if sources.copy_report(folder / run, draft / run)]
    page = summary.page(tables=tables, suites=SUITES, reports=reports, manifest=manifest)
    (draft / "README.md").write_text(page, encoding="utf-8")


def _resolved(commit: str) -> str:
    command = ["git", "rev-parse", "--verify", f"{commit}^{{commit}}"]
    found = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    if found.returncode:
        raise BayesBenchError(f"git does not know the commit {commit}. {found.stderr.strip()}")
    return found.stdout.strip()


def main() -> None:
    parser = ArgumentParser("python -m benchmarks.publish", description=__doc__)
    parser.add_argument("folder", type=Path, help="with a folder for each part of `make publish`")
    parser.add_argument("--commit", default="HEAD", help="that was measured; default: HEAD")
    parser.add_argument(
        "--earlier",
        nargs=2,
        action="append",
        default=[],
        metavar=("PART", "COMMIT"),
        help="a part of the folder that was measured at another commit",
    )
    asked = parser.parse_args()
    try:
        earlier = {part: _resolved(commit) for part, commit in asked.earlier}
        publish(asked.folder, ROOT, _resolved(asked.commit), earlier)
    except BayesBenchError as error:
        parser.error(str(error))
    print("Wrote results/published, and the tables of README.md and docs/performance.md.")


if __name__ == "__main__":
    main()
