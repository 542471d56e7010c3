"""Where the report's files lie."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from bayesbench.bench.files import slug


@dataclass(frozen=True)
class ReportFolder:
    """The report of the results folder `out`."""

    out: Path

    @property
    def path(self) -> Path:
        return self.out / "report"

    @property
    def index(self) -> Path:
        return self.path / "index.html"

    @property
    def summary(self) -> Path:
        return self.path / "summary.md"

    @property
    def figures(self) -> Path:
        return self.path / "figures"

    @property
    def tables(self) -> Path:
        return self.path / "tables"

    @property
    def cases(self) -> Path:
        return self.path / "cases"

    def case_page(self, case: str) -> Path:
        """The case's figures lie beside it, and its tables in tables/."""
        return self.cases / slug(case) / "index.html"


def answer_key(method: str, setting: str) -> str:
    """Names one answer in the anchors of its case's page."""
    return f"{slug(method)}.{slug(setting)}"


def case_link(case: str, anchor: str = "") -> str:
    """From the first page."""
    return f"cases/{slug(case)}/index.html" + f"#{anchor}" * bool(anchor)


def remove_others(folder: Path, stems: Collection[str], suffixes: Collection[str]) -> None:
    """A figure or a table that an earlier run left would mislead."""
    for path in folder.glob("[!.]*"):
        if path.suffix in suffixes and path.stem not in stems:
            path.unlink()
