"""What the workflow calls to write the report. Each page loads only the libraries it needs."""

from pathlib import Path


def write_case_page(out: Path, case: str) -> None:
    """Writes the page and figures of one case of the results folder `out`."""
    from bayesbench.bench.report import case_page

    case_page.write(out, case)


def write_overview(out: Path) -> None:
    """Writes index.html, its figures and summary.md, and drops the pages of cases that left."""
    from bayesbench.bench.report import overview

    overview.write(out)
