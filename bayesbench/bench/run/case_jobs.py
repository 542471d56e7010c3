"""The work on a case: its identity, its approximations and its gold standard."""

import shutil
from collections import Counter
from functools import partial
from importlib import import_module
from typing import Any

from bayesbench.bench import records
from bayesbench.bench.records import ApproximationRecord, CaseRecord, Record, ReferenceRecord
from bayesbench.bench.run.failures import require_room
from bayesbench.bench.run.inheritance import NOTE
from bayesbench.bench.run.jobs import Job
from bayesbench.bench.run.plan import WORK, Plan, PlannedCase
from bayesbench.bench.run.supervisor import Stopped, Supervised
from bayesbench.bench.run.tasks import Task
from bayesbench.bench.run.worker import Worker

FOR_IDENTITY = "bayesbench.bench.run.identity"
FOR_METHODS = ["bayesbench.bench.scoring.recording", "bayesbench.bench.scoring.describe"]
FOR_SAMPLING = ["bayesbench.bench.reference.gold"]


def identify(plan: Plan) -> None:
    """Builds each of the user's cases, and puts its identity or its fault into the plan."""
    import_module(FOR_IDENTITY)  # once, for all the workers
    for case in plan.cases.values():
        if not case.spec.built_in:
            with _Session(plan, case, "identify", []) as session:
                try:
                    case.identity = session.ask("identify", "case_seconds")
                except Stopped as stopped:
                    case.fault = stopped.status, stopped.reason


def approximate(plan: Plan, case: PlannedCase, job: Job) -> str:
    """Returns a short note, as `reference` does."""
    description, *tasks = job.tasks
    with _Session(plan, case, job.name, FOR_METHODS) as session:
        try:
            if not description.restore():
                session.load()
                session.ask("describe", "case_seconds")
                session.keep(description, description.digest)
            stale = [task for task in tasks if not task.restore()]
            counts = Counter(session.approximation(task).status for task in stale)
        except Stopped as stopped:
            # In no archive, so that every run tries again: a missing module may be installed.
            session.fail(description, CaseRecord(case=case.name, **stopped.fields))
            return stopped.status
    kept = Counter(kept=len(tasks) - len(stale))
    return ", ".join(f"{count} {status}" for status, count in (counts + kept).items())


def reference(plan: Plan, case: PlannedCase, job: Job) -> str:
    [task] = job.tasks
    if task.restore():
        return "kept"
    if records.load(CaseRecord, plan.folder(case).description).status != "ok":
        return "not sampled"
    with _Session(plan, case, job.name, FOR_SAMPLING) as session:
        try:
            session.load()
            if session.ask("inherits", "case_seconds"):
                task.archive(plan.out, task.digest)
                (task.record.parent / NOTE).unlink()
                return "kept from an earlier version"
            status = session.ask("sample", "reference_seconds")
            session.keep(task, None if status == "timeout" else task.digest)
        except Stopped as stopped:
            session.fail(task, ReferenceRecord(case=case.name, **stopped.fields))
    record = records.load(ReferenceRecord, task.record)
    return "certified" if record.certified else f"not certified. {record.reason}"


class _Session(Supervised):
    """One worker serves every task, and the next task starts another if it dies.

    It writes in a scratch folder, so that a record is in its archive before anyone sees it.
    """

    def __init__(self, plan: Plan, case: PlannedCase, name: str, modules: list[str]) -> None:
        self._plan, self._case, self._scratch = plan, case, plan.out / WORK / "scratch" / name
        build = partial(Worker, plan, case, self._scratch, [FOR_IDENTITY, *modules])
        super().__init__(build, plan.limits.memory_mb)

    def stop(self) -> None:
        super().stop()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def ask(self, name: str, limit: str, *tasks: Task) -> Any:
        """The worker's answer. Raises Stopped if it fails, unless the disk is to blame."""
        seconds = getattr(self._plan.limits, limit)
        try:
            answer, fault = self.call((limit, seconds), "attempt", name, *tasks)
        except Stopped as stopped:
            require_room(self._plan.out)
            if name != "approximate":
                stopped.reason = f"{self._case.spec.path}: {stopped.reason}"
            raise
        if fault:
            require_room(self._plan.out)
            raise Stopped(*fault)
        return answer

    def load(self) -> None:
        """Each new worker proves that it has the planned model."""
        if self._case.fault:
            raise Stopped(*self._case.fault)
        if not self.running:
            self.ask("load", "case_seconds")

    def keep(self, task: Task, digest: str | None) -> None:
        """Without a digest, the next run does the task again."""
        if digest:
            task.archive(self._scratch, digest)
        task.publish(self._scratch)

    def fail(self, task: Task, record: Record, digest: str | None = None) -> None:
        shutil.rmtree(self._scratch, ignore_errors=True)
        records.save(record, task.within(self._scratch, task.record))
        self.keep(task, digest)

    def approximation(self, task: Task) -> ApproximationRecord:
        """Raises Stopped only for a fault of the case."""
        assert task.method is not None
        was_running, lasting = self.running, True
        self.load()
        for file in task.files:
            file.unlink(missing_ok=True)
        try:
            record: ApproximationRecord = self.ask("approximate", "method_seconds", task)
        except Stopped as stopped:
            if stopped.out_of_memory and was_running:
                # The memory may be what earlier tasks left behind.
                return self.approximation(task)
            lasting = stopped.lasting
            record = ApproximationRecord(
                case=self._case.name,
                method=task.method.name,
                family=task.method.family,
                setting=task.setting,
                seed=task.seed,
                **stopped.fields,
            )
        if record.status == "ok":
            self.keep(task, task.digest)
        else:
            require_room(self._plan.out)
            self.fail(task, record, task.failure_digest if lasting else None)
        print(f"{record.method} {record.setting}: {record.status}. {record.reason}", flush=True)
        return record
