"""The work on a case: its identity, its approximations and its gold standard."""

from collections import Counter
from functools import partial
from importlib import import_module
from typing import Any

from bayesbench.bench import records
from bayesbench.bench.records import ApproximationRecord, CaseRecord, ReferenceRecord
from bayesbench.bench.run.disk import require_room
from bayesbench.bench.run.plan import Fault, Plan, PlannedCase
from bayesbench.bench.run.receipts import (
    Task,
    approximation_tasks,
    description_task,
    reference_task,
)
from bayesbench.bench.run.supervisor import Stopped, Supervised
from bayesbench.bench.run.worker import Worker

FOR_IDENTITY = "bayesbench.bench.run.identity"
FOR_METHODS = ["bayesbench.bench.scoring.recording", "bayesbench.bench.scoring.describe"]
FOR_SAMPLING = ["bayesbench.bench.reference.gold"]


def identify(plan: Plan) -> None:
    """Builds each of the user's cases, and puts its identity or its fault into the plan."""
    import_module(FOR_IDENTITY)  # once, for all the workers
    for case in plan.cases.values():
        if not case.spec.built_in:
            with _Session(plan, case, []) as session:
                try:
                    case.identity = session.ask("identify", "case_seconds")
                except Stopped as stopped:
                    case.fault = stopped.status, stopped.reason


def approximate(plan: Plan, case: PlannedCase) -> str:
    """Returns a short note, as `reference` does."""
    description, tasks = description_task(plan, case), approximation_tasks(plan, case)
    with _Session(plan, case, FOR_METHODS) as session:
        try:
            if not description.is_current():
                session.load()
                session.ask("describe", "case_seconds", description)
            stale = [task for task in tasks if not task.is_current()]
            counts = Counter(session.approximation(task).status for task in stale)
        except Stopped as stopped:
            _record_fault(CaseRecord, description, case, stopped)
            return stopped.status
    kept = Counter(kept=len(tasks) - len(stale))
    return ", ".join(f"{count} {status}" for status, count in (counts + kept).items())


def reference(plan: Plan, case: PlannedCase) -> str:
    task = reference_task(plan, case)
    # A case that was refused has no current description either, and is not tried twice.
    if not description_task(plan, case).is_current():
        return "not sampled"
    if task.is_current():
        return "kept"
    with _Session(plan, case, FOR_SAMPLING) as session:
        try:
            session.load()
            if not session.ask("sample", "reference_seconds", task):
                return "kept from an earlier version"
        except Stopped as stopped:
            _record_fault(ReferenceRecord, task, case, stopped)
    record = records.load(ReferenceRecord, task.record)
    return "certified" if record.certified else f"not certified. {record.reason}"


def _record_fault(
    kind: type[CaseRecord | ReferenceRecord], task: Task, case: PlannedCase, stopped: Stopped
) -> None:
    """With no receipt, so that every run tries again: a missing module may have been installed."""
    task.discard()
    records.save(kind(case=case.name, status=stopped.status, reason=stopped.reason), task.record)


class _Session(Supervised):
    """One worker serves every task, and the next task starts another if it dies."""

    def __init__(self, plan: Plan, case: PlannedCase, modules: list[str]) -> None:
        build = partial(Worker, plan, case, [FOR_IDENTITY, *modules])
        super().__init__(build, plan.limits.memory_mb)
        self._plan, self._case = plan, case

    def ask(self, name: str, limit: str, *tasks: Task) -> Any:
        """The worker's answer. Raises Stopped if it fails, unless the disk is to blame."""
        try:
            fault: Fault | None
            answer, fault = self.call(
                (limit, getattr(self._plan.limits, limit)), "attempt", name, *tasks
            )
        except Stopped as stopped:
            require_room(self._plan.out)
            if name != "approximate":
                stopped.reason = f"{self._case.spec.path}: {stopped.reason}"
            raise
        if fault:
            require_room(self._plan.out, reason=fault[1])
            raise Stopped(*fault)
        return answer

    def load(self) -> None:
        """Each new worker proves that it has the planned model."""
        if self._case.fault:
            raise Stopped(*self._case.fault)
        if not self.running:
            self.ask("load", "case_seconds")

    def approximation(self, task: Task) -> ApproximationRecord:
        """Raises Stopped only for a fault of the case."""
        assert task.method is not None
        was_running, lasting = self.running, True
        self.load()
        task.discard()
        try:
            self.ask("approximate", "method_seconds", task)
            record = records.load(ApproximationRecord, task.record)
        except Stopped as stopped:
            if stopped.out_of_memory and was_running:
                # The memory may be what earlier tasks left behind.
                return self.approximation(task)
            lasting = stopped.lasting
            record = ApproximationRecord(
                case=self._case.name,
                method=task.method.name,
                setting=task.setting,
                seed=task.seed,
                status=stopped.status,
                reason=stopped.reason,
            )
        if record.status != "ok":
            task.discard()
            require_room(self._plan.out, reason=record.reason)
            records.save(record, task.record)
            if lasting:
                task.sign(succeeded=False)
        print(f"{record.method} {record.setting}: {record.status}. {record.reason}", flush=True)
        return record
