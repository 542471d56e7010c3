"""The jobs that follow all cases: the tables and the report. Each returns a short note."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial

from bayesbench.bench import records
from bayesbench.bench.jobs.manifest import write_manifest
from bayesbench.bench.jobs.markers import Marker, page_digest, stale_pages
from bayesbench.bench.jobs.plan import Job, Plan, PlannedCase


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
    from bayesbench.bench.report.pages import write_overview

    stale = stale_pages(plan)
    with ProcessPoolExecutor(max(1, min(processes, len(stale)))) as pool:
        pages = [pool.submit(partial(_write_page, plan, case)) for case in stale]
    write_overview(plan.out)
    for page in pages:
        page.result()
    return f"{len(stale)} of {len(plan.cases)} pages drawn"


def _write_page(plan: Plan, case: PlannedCase) -> None:
    from bayesbench.bench.report.pages import write_case_page

    marker = plan.out / Job("page", case.name).marker
    marker.unlink(missing_ok=True)
    write_case_page(plan.out, case.name)
    records.save(Marker(digest=page_digest(plan, case)), marker)
