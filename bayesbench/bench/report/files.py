"""Where the report's files lie."""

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
    def cases(self) -> Path:
        return self.path / "cases"

    def case_page(self, case: str) -> Path:
        """The case's figures lie beside it."""
        return self.cases / slug(case) / "index.html"
