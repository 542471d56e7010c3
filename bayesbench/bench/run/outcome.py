"""What went wrong in a finished run."""

from bayesbench.bench import records
from bayesbench.bench.run.plan import Plan

FAULTS = ("failed", "timeout")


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
