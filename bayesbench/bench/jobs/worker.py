"""What runs in the supervised process: one case, loaded once, and the tasks on it."""

import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from bayesbench.bench import records
from bayesbench.bench.case import load_case
from bayesbench.bench.jobs.plan import Plan, PlannedCase, PlannedMethod
from bayesbench.bench.jobs.reads import Reads
from bayesbench.bench.jobs.receipts import Inputs, Task
from bayesbench.core.errors import CaseUnavailable
from bayesbench.core.user_files import explain
from bayesbench.methods import Method, find_method, installed_methods, is_file_name

type Fault = tuple[records.Status, str]


class Worker:
    """Each task returns None when its record is stored, or else the fault to store for it."""

    def __init__(self, plan: Plan, case: PlannedCase, modules: list[str]) -> None:
        # Imported first, so that they count neither against a time limit nor as the case's inputs.
        for module in modules:
            import_module(module)
        sys.dont_write_bytecode = True
        os.chdir(case.spec.path.parent)
        self._plan, self._spec, self._folder = plan, case.spec, plan.folder(case)
        self._reads = Reads()
        self._case_inputs = Inputs()
        self._method_inputs: dict[str, Inputs] = {}
        self._methods: dict[str, Method] = {}

    def load(self) -> Fault | None:
        self._reads.collect(self._case_inputs, lambda: None)
        self._reads.watch(self._spec.path)
        try:
            self._case = load_case(self._spec)
            _ = self._case.model
        except (Exception, SystemExit) as error:
            return _fault(error, self._spec.path)
        return None

    def describe(self, task: Task) -> Fault | None:
        from bayesbench.bench.scoring.describe import describe

        try:
            with self._signing(task, Inputs()):
                records.save(describe(self._case), task.record)
        except (Exception, SystemExit) as error:
            return _fault(error, self._spec.path)
        return None

    def sample(self, task: Task) -> Fault | None:
        from bayesbench.bench.reference.gold import build_reference

        try:
            with self._signing(task, inputs := Inputs()):
                build_reference(self._case, self._plan.reference, self._folder)
        except (Exception, SystemExit) as error:
            return _fault(error, self._spec.path)
        task.sign(self._case_inputs | inputs, succeeded=True)
        return None

    def approximate(self, task: Task) -> Fault | None:
        from bayesbench.bench.scoring.recording import record_approximation

        assert task.method is not None
        source, options = Path(task.method.source), task.method.settings[task.setting]
        # The settings of a method share its inputs, since a module is imported only once.
        inputs = self._method_inputs.setdefault(task.method.name, Inputs())
        try:
            with self._signing(task, inputs), chdir(source.parent):
                method = self._method(task.method)
                record = record_approximation(
                    self._case, method, task.setting, options, self._folder, task.seed
                )
        except (Exception, SystemExit) as error:
            return _fault(error, source)
        task.sign(self._case_inputs | inputs, succeeded=record.status == "ok")
        return None

    def _method(self, planned: PlannedMethod) -> Method:
        if planned.name not in self._methods:
            if is_file_name(planned.source):
                self._reads.watch(Path(planned.source))
            elif not planned.built_in:
                self._watch_entry_point(planned.name)
            self._methods[planned.name] = find_method(planned.source)
        return self._methods[planned.name]

    def _watch_entry_point(self, name: str) -> None:
        """All of its package, since another of the package's methods may have imported a part."""
        top = installed_methods()[name].module.partition(".")[0]
        spec = find_spec(top)
        folders = spec.submodule_search_locations if spec else None
        files = [file for folder in folders or () for file in Path(folder).rglob("*.py")]
        for file in files or [Path(spec.origin if spec and spec.origin else top)]:
            self._reads.watch(file)

    @contextmanager
    def _signing(self, task: Task, inputs: Inputs) -> Iterator[None]:
        """Keeps the receipt ahead of the work, so that a record counts as soon as it exists."""

        def sign() -> None:
            task.sign(self._case_inputs | inputs)

        task.discard()
        self._reads.collect(inputs, sign)
        sign()
        yield


def _fault(error: BaseException, path: Path) -> Fault:
    if isinstance(error, CaseUnavailable):
        return "skipped", str(error)
    traceback.print_exception(error)
    return "failed", explain(error, path)
