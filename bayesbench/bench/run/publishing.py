"""The jobs that follow all cases: the tables and the report."""

from collections.abc import Collection
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from bayesbench.bench import records
from bayesbench.bench.report.files import case_folder, written
from bayesbench.bench.run.digests import digest, file_digest
from bayesbench.bench.run.jobs import Job, jobs_of
from bayesbench.bench.run.manifest import write_manifest
from bayesbench.bench.run.plan import Plan

FAULTS = ("failed", "timeout")


def score(plan: Plan, job: Job) -> None:
    from bayesbench.bench.scoring.tables import Tables, write_tables

    rows = [
        (case.name, method.name, setting, seed)
        for case in plan.cases.values()
        for method, setting, seed in plan.fits
    ]
    write_tables(plan.out, rows)
    made = [plan.out / f"tables/{t}.{form}" for t in Tables._fields for form in ("csv", "parquet")]
    read = [file for own in jobs_of(plan) for task in own.tasks for file in task.files]
    replicated = {method.name: method.seeds for method in plan.methods if method.seeds}
    seeds = {"reference": plan.reference.seed, "methods": replicated or "fixed in each method"}
    config = {
        "suite": plan.suite,
        "cases": [case.name for case in plan.cases.values()],
        "methods": {method.name: method.settings for method in plan.methods},
        **plan.model_dump(mode="json", include={"reference", "limits"}),
    }
    manifest = write_manifest(plan.out, seeds=seeds, config=config)
    job.finish(f"{len(rows)} rows", [*read, *made, manifest])


def report(plan: Plan, job: Job, processes: int) -> None:
    """One job draws all pages, because the imports cost as much as a page."""
    shown: dict[str, list[str]] = {case.name: [] for case in plan.cases.values()}
    *of_cases, scored, _ = jobs_of(plan)
    for own in of_cases:
        shown[own.case] += [file_digest(task.record) for task in own.tasks]
    pages = [Job(plan.out, "page", digest(plan.report_digest, shown[c]), c) for c in shown]
    stale = [page for page in pages if not page.repair()]
    draw(plan.out, [page.case for page in stale], processes)

    files = {case: written(case_folder(plan.out, case)) for case in shown}
    for page in stale:
        page.finish("drawn", files[page.case])
    kept = written(plan.out / "report").union(*files.values(), [scored.output])
    job.finish(f"{len(stale)} of {len(pages)} pages drawn", kept)


def draw(out: Path, cases: Collection[str], processes: int) -> None:
    """The overview, and the pages of these cases."""
    from bayesbench.bench.report.case_page import write_case_page
    from bayesbench.bench.report.overview import write_overview

    with ProcessPoolExecutor(max(1, min(processes, len(cases)))) as pool:
        pages = [pool.submit(write_case_page, out, case) for case in cases]
    write_overview(out)
    for page in pages:
        page.result()


def faults(plan: Plan) -> list[str]:
    """A line for each case that is broken or refused, or whose gold standard failed."""
    found = []
    for case in plan.cases.values():
        folder = plan.folder(case)
        if not folder.description.exists():
            continue
        description = records.load(records.CaseRecord, folder.description)
        if description.status in FAULTS:
            found.append(f"The case {case.name} failed. {description.reason}")
        elif description.status == "ok" and folder.reference.exists():
            reference = records.load(records.ReferenceRecord, folder.reference)
            if reference.status in FAULTS:
                found.append(f"The gold standard of {case.name} failed. {reference.reason}")
    return found
