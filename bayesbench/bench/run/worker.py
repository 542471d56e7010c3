"""What runs in the supervised process: one case, loaded once, and the tasks on it."""

import os
import sys
import traceback
from contextlib import chdir
from functools import cache
from importlib import import_module
from pathlib import Path

from bayesbench.bench import records
from bayesbench.bench.case import load_case
from bayesbench.bench.files import CaseFolder, reraise_full_disk
from bayesbench.bench.run.inheritance import NOTE, is_inherited
from bayesbench.bench.run.plan import Fault, Identity, Plan, PlannedCase
from bayesbench.bench.run.tasks import Task
from bayesbench.core.errors import CaseUnavailable
from bayesbench.core.user_files import explain
from bayesbench.methods import find_method


class Worker:
    """A task writes its record under `scratch`. `attempt` turns its errors into faults."""

    def __init__(self, plan: Plan, case: PlannedCase, scratch: Path, modules: list[str]) -> None:
        # Imported first, so that they do not count against a time limit.
        for module in modules:
            import_module(module)
        sys.dont_write_bytecode = True
        os.chdir(case.spec.path.parent)
        self._plan, self._planned, self._folder = plan, case, CaseFolder(scratch, case.name)
        self._find_method = cache(find_method)

    def attempt(self, name: str, *tasks: Task) -> tuple[object, Fault | None]:
        try:
            return getattr(self, name)(*tasks), None
        except CaseUnavailable as error:
            return None, ("skipped", str(error))
        except (Exception, SystemExit) as error:
            reraise_full_disk(error)
            traceback.print_exception(error)
            method = tasks[0].method if tasks else None
            path = Path(method.source) if method else self._planned.spec.path
            return None, ("failed", explain(error, path))

    def identify(self) -> Identity:
        from bayesbench.bench.run.identity import identify

        return identify(load_case(self._planned.spec))

    def load(self) -> None:
        from bayesbench.bench.run.identity import require_same

        self._case = load_case(self._planned.spec)
        _ = self._case.model
        if not self._planned.spec.built_in:
            require_same(self._planned.identity, self._case)

    def describe(self) -> None:
        from bayesbench.bench.scoring.describe import describe

        records.save(describe(self._case), self._folder.description)

    def inherits(self) -> bool:
        return is_inherited(self._plan, self._planned, self._case)

    def sample(self) -> records.Status:
        from bayesbench.bench.reference.gold import build_reference

        (self._plan.folder(self._planned).path / NOTE).unlink(missing_ok=True)
        return build_reference(self._case, self._plan.reference, self._folder).status

    def approximate(self, task: Task) -> records.ApproximationRecord:
        from bayesbench.bench.scoring.recording import record_approximation

        assert task.method is not None
        options = task.method.settings[task.setting]
        with chdir(Path(task.method.source).parent):
            method = self._find_method(task.method.source)
            return record_approximation(
                self._case, method, task.setting, options, self._folder, task.seed
            )
