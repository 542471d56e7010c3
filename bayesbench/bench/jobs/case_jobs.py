"""The two jobs of a case: its approximations and its gold standard. Each returns a short note."""

from collections import Counter
from functools import partial

from bayesbench.bench import records
from bayesbench.bench.jobs.plan import Plan, PlannedCase
from bayesbench.bench.jobs.receipts import (
    Task,
    approximation_tasks,
    description_task,
    reference_task,
)
from bayesbench.bench.jobs.supervisor import Stopped, Supervised
from bayesbench.bench.jobs.worker import Fault, Worker
from bayesbench.bench.records import ApproximationRecord, CaseRecord, ReferenceRecord

FOR_METHODS = ["bayesbench.bench.scoring.recording", "bayesbench.bench.scoring.describe"]
FOR_SAMPLING = ["pymc", "bayesbench.bench.reference.gold"]


def approximate(plan: Plan, case: PlannedCase) -> str:
    with _Session(plan, case, FOR_METHODS) as session:
        if (description := session.description()).status != "ok":
            return description.status
        tasks = approximation_tasks(plan, case)
        stale = [task for task in tasks if not task.is_current()]
        counts = Counter(session.approximation(task).status for task in stale)
    kept = Counter(kept=len(tasks) - len(stale))
    return ", ".join(f"{count} {status}" for status, count in (counts + kept).items())


def reference(plan: Plan, case: PlannedCase) -> str:
    task = reference_task(plan, case)
    # A case that was refused has no current description either, and is not tried twice.
    if records.load(CaseRecord, plan.folder(case).description).status != "ok":
        return "not sampled"
    if task.is_current():
        return "kept"
    with _Session(plan, case, FOR_SAMPLING) as session:
        record = session.reference(task)
    return "certified" if record.certified else f"not certified. {record.reason}"


class _Session(Supervised):
    """One worker serves every task, and the next task starts another if it dies."""

    def __init__(self, plan: Plan, case: PlannedCase, modules: list[str]) -> None:
        super().__init__(partial(Worker, plan, case, modules), plan.limits.memory_mb)
        self._plan, self._case = plan, case

    def description(self) -> CaseRecord:
        task = description_task(self._plan, self._case)
        if not task.is_current() and (fault := self._attempt("describe", task, "case_seconds")):
            # With no receipt, every run tries again: a missing module may have been installed.
            task.discard()
            status, reason = fault
            records.save(
                CaseRecord(case=self._case.name, status=status, reason=reason), task.record
            )
        return records.load(CaseRecord, task.record)

    def reference(self, task: Task) -> ReferenceRecord:
        if fault := self._attempt("sample", task, "reference_seconds"):
            task.discard()
            status, reason = fault
            record = ReferenceRecord(case=self._case.name, status=status, reason=reason)
            records.save(record, task.record)
        return records.load(ReferenceRecord, task.record)

    def approximation(self, task: Task) -> ApproximationRecord:
        assert task.method is not None
        names = {"case": self._case.name, "method": task.method.name, "setting": task.setting}
        if fault := self._attempt("approximate", task, "method_seconds"):
            record = ApproximationRecord.model_validate(
                {**names, "seed": task.seed, "status": fault[0], "reason": fault[1]}
            )
            records.save(record, task.record)
        record = records.load(ApproximationRecord, task.record)
        print(f"{record.method} {record.setting}: {record.status}. {record.reason}", flush=True)
        return record

    def _attempt(self, name: str, task: Task, key: str) -> Fault | None:
        limits, was_running = self._plan.limits, self.running
        task.discard()
        try:
            if not was_running and (fault := self._load()):
                return fault
            return self.call((key, getattr(limits, key)), name, task)
        except Stopped as stopped:
            if stopped.out_of_memory and was_running:
                # The memory may be what earlier tasks left behind.
                return self._attempt(name, task, key)
            if not stopped.lasting:
                task.discard()
            where = "" if task.method else f"{self._case.spec.path}: "
            return stopped.status, where + stopped.reason

    def _load(self) -> Fault | None:
        if fault := self.call(("case_seconds", self._plan.limits.case_seconds), "load"):
            self.stop()
        return fault
