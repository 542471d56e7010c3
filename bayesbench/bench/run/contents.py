"""Fingerprints a Python value by what it holds: arrays, objects, and code with all that it uses."""

import dis
import hashlib
import inspect
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from bayesbench.bench.run.digests import COMMON, digest, file_digest
from bayesbench.bench.run.plan import Fingerprint
from bayesbench.core.user_files import PACKAGE, is_users

# The plan holds the versions of these.
KNOWN = {*COMMON, PACKAGE.name, *sys.stdlib_module_names}
# Objects within objects. Deeper ones belong to a library's machinery, and would fill the stack.
DEEPEST = 30
SUMS = 4
WHERE_DEFINED = {"__builtins__", "__cached__", "__file__", "__firstlineno__", "__loader__"}
WHERE_DEFINED |= {"__path__", "__spec__", "__warningregistry__", "_abc_impl"}


class Contents:
    """What several values share counts towards the first of them."""

    def __init__(self) -> None:
        self._seen: dict[int, tuple[int, Any]] = {}
        self._depth = 0
        self._in_code = self.met_code = False

    def fingerprint(self, value: Any) -> Fingerprint:
        self._whole, self._outline = hashlib.sha256(), hashlib.sha256()
        self._sums: list[float] = []
        self.add(value)
        whole, outline = self._whole.hexdigest()[:24], self._outline.hexdigest()[:24]
        return Fingerprint(digest=whole, outline=outline, sums=tuple(self._sums))

    def add(self, value: Any) -> None:
        if self._in_code and isinstance(value, str | Path):
            self._write(_with_what_it_names(str(value)))
        elif type(value) in (np.ndarray, np.memmap) or isinstance(value, float | np.generic):
            self._add_array(np.asarray(value))
        elif value is None or isinstance(value, str | bytes | int | complex):
            self._write(repr(value))
        elif isinstance(value, Mapping) and type(value) is not dict and not self._in_code:
            self.add(dict(value))  # without what it keeps for itself, such as a cached hash
        elif type(value) in (list, tuple, dict, set, frozenset):
            self._write(f"{type(value).__name__} of {len(value)}")
            # An equal tuple may or may not be the same object, and holds no cycle of its own.
            if isinstance(value, tuple) or not self._in_code or self.is_new(value):
                items = sorted(value, key=repr) if isinstance(value, set | frozenset) else value
                for item in value.items() if isinstance(value, dict) else items:
                    self.add(item)
        elif self._depth < DEEPEST and self.is_new(value):
            self._depth += 1
            self._add_object(value)
            self._depth -= 1

    def add_code(self, value: Any) -> None:
        """What code holds, such as a scratch folder's name, may differ between processes."""
        outer, self._in_code, self.met_code = self._in_code, True, True
        self.add(value)
        self._in_code = outer

    def is_new(self, value: Any) -> bool:
        """If it is not, a reference to its first place is added."""
        if known := self._seen.get(id(value)):
            self._write(f"as at {known[0]}")
        else:
            self._seen[id(value)] = len(self._seen), value  # kept, so that no id is used again
        return not known

    def _write(self, text: str) -> None:
        for hashed in [self._whole] if self._in_code else [self._whole, self._outline]:
            hashed.update(f"{text}\n".encode(errors="replace"))

    def _add_array(self, array: np.ndarray) -> None:
        self._write(f"{array.dtype} {array.shape}")
        if array.dtype.hasobject:
            return self.add(array.tolist())
        array = np.ascontiguousarray(array).ravel()
        raw = hashlib.sha256(array.view(np.uint8).data).hexdigest()
        if array.dtype.kind != "f" or self._in_code:
            return self._write(raw)
        self._whole.update(raw.encode())
        # Other data can match one sum by chance, above all where they vary little about a level.
        array = np.where(np.isfinite(array), array, 0).astype(float) / (array.size + 1)
        sums = [array @ np.sin(pace * np.arange(array.size) + 1) for pace in range(1, SUMS + 1)]
        self._sums += (np.abs(array).sum() + np.array(sums, float) / 2).tolist()

    def _add_object(self, value: Any) -> None:
        if isinstance(value, CodeType):
            self.add(
                [value.co_code, value.co_consts, repr(value.co_names), value.co_exceptiontable]
            )
        elif isinstance(value, FunctionType):
            self._add_definition(
                value.__globals__.get("__name__"), value.__qualname__, _used_by(value)
            )
            self.add([_held_by(cell) for cell in value.__closure__ or ()])
        elif isinstance(value, type):
            self._add_definition(value.__module__, value.__qualname__, _members(value))
        elif isinstance(value, ModuleType):
            self._add_definition(value.__name__, "", _members(value))
        elif isinstance(value, property):
            self.add(value.fget)
        elif inspect.getattr_static(value, "__wrapped__", None):  # compiled, or cached
            self.add(value.__wrapped__)
        else:
            self.add(type(value))
            with suppress(Exception):  # an open file or a lock has no contents to give
                state = value.__reduce_ex__(4)
                parts = [state] if isinstance(state, str) else state
                self.add([list(part) if isinstance(part, Iterator) else part for part in parts])

    def _add_definition(self, module: str | None, name: str, uses: Iterator[Any]) -> None:
        top = str(module).partition(".")[0]
        self._write(f"{top if top == PACKAGE.name else module}.{name}")  # our files may move
        file = getattr(sys.modules.get(str(module)), "__file__", None)
        if file and is_users(Path(file)):
            self.add_code(list(uses))
        elif top not in KNOWN:
            self.add_code(_package_digest(top) if file else list(uses))


def _members(owner: Any) -> Iterator[Any]:
    yield getattr(owner, "__bases__", ())
    yield {name: value for name, value in vars(owner).items() if name not in WHERE_DEFINED}


def _used_by(function: FunctionType) -> Iterator[Any]:
    """A function's code and defaults, the globals that it reads and the modules that it imports."""
    yield function.__code__, function.__defaults__, function.__kwdefaults__
    pending = [function.__code__]
    for code in pending:
        pending += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
        for step in dis.get_instructions(code):
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval != "__file__":
                yield function.__globals__.get(step.argval)
            elif step.opname == "IMPORT_NAME":
                with suppress(Exception):  # which is for the function's own run to report
                    yield import_module(step.argval or function.__globals__["__package__"])


def _held_by(cell: Any) -> Any:
    with suppress(ValueError):
        return cell.cell_contents


def _with_what_it_names(text: str) -> str:
    """Code may read the file or the environment variable that a string in it names."""
    file = file_digest(Path(text)) if os.path.isfile(text) else None
    variable = os.environ.get(text) if text.isidentifier() else None
    return repr((text.removeprefix(os.getcwd()), file, variable))


@cache
def _package_digest(top: str) -> str:
    module = sys.modules[top]
    files = [file for path in getattr(module, "__path__", ()) for file in Path(path).rglob("*.py")]
    return digest(sorted(map(file_digest, files or [Path(module.__file__ or "")])))
