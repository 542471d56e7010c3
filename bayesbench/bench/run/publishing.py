"""The jobs that follow all cases: the tables and the report. Each returns a short note."""

from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from bayesbench.bench import records
from bayesbench.bench.report.files import ReportFolder
from bayesbench.bench.report.pages import write_case_page, write_overview
from bayesbench.bench.run.digests import digest, file_digest
from bayesbench.bench.run.manifest import write_manifest
from bayesbench.bench.run.markers import tasks_of
from bayesbench.bench.run.plan import Job, Plan
from bayesbench.bench.run.receipts import Receipt, holds


def score(plan: Plan) -> str:
    from bayesbench.bench.scoring.tables import write_tables

    rows = [
        (case.name, method.name, setting, seed)
        for case in plan.cases.values()
        for method, setting, seed in plan.fits
    ]
    write_tables(plan.out, rows)
    write_manifest(plan)
    return f"{len(rows)} rows"


def report(plan: Plan, processes: int) -> str:
    """One job draws all pages, because the imports cost as much as a page."""
    stale = {}
    for job in (Job("page", case.name) for case in plan.cases.values()):
        shown = [file_digest(task.record) for task in tasks_of(plan, job)]
        if not holds(plan.out, job.marker, wanted := digest(plan.report_digest, shown)):
            stale[job.case] = wanted
    draw(plan.out, stale, processes)
    return f"{len(stale)} of {len(plan.cases)} pages drawn"


def draw(out: Path, cases: dict[str, str], processes: int) -> None:
    """The overview, and the pages of these cases, each signed with its digest if it has one."""
    with ProcessPoolExecutor(max(1, min(processes, len(cases)))) as pool:
        pages = [pool.submit(_write_page, out, *entry) for entry in cases.items()]
    write_overview(out)
    for page in pages:
        page.result()


def _write_page(out: Path, case: str, wanted: str) -> None:
    write_case_page(out, case)
    files = ReportFolder(out).case_page(case).parent.rglob("[!.]*")
    if wanted:
        records.save(Receipt.of(out, wanted, files), out / Job("page", case).marker)
