"""Notices which modules a user's code imports and which files it reads, while it runs.

Python's audit events show imports, `open` and listings. A reader written in C, such as h5py or
Arrow, raises none, so two more things count as read: a file whose path is the first argument of
a call in the user's code, and a file that a string in that code names.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from bayesbench.bench.jobs.digests import file_digest, listing_digest
from bayesbench.bench.jobs.receipts import Inputs
from bayesbench.core.user_files import PACKAGE, STANDARD_LIBRARY, installed_as, is_users

# The plan's digests hold the versions of these. What they read for themselves is no input.
STACK = {"arviz", "bayesbench", "jax", "jaxlib", "numba", "nutpie", "pymc", "pytensor"}
VERSIONED = STACK | {"matplotlib", "numpy", "pandas", "scipy", "xarray"}
SYSTEM = ("/proc/", "/sys/", "/dev/")
FOLDER_READERS = ("read", "scan", "load", "open", "dataset", "parquet")
MONITOR = 4  # one of the tool numbers that Python leaves free


class Reads:
    """One for each process, since an audit hook cannot be removed."""

    def __init__(self) -> None:
        self._inputs = Inputs()
        self._changed: Callable[[], None] = lambda: None
        self._watched: set[str] = set()
        self._packages: set[str] = set()
        self._written: set[str] = set()
        self._inside = threading.local()
        sys.monitoring.use_tool_id(MONITOR, "bayesbench")
        sys.monitoring.register_callback(MONITOR, sys.monitoring.events.CALL, self._on_call)
        sys.addaudithook(self._on_audit)

    def collect(self, inputs: Inputs, changed: Callable[[], None]) -> None:
        """From now on, add what is read to `inputs`, and call `changed` before it is read."""
        self._inputs, self._changed = inputs, changed

    def watch(self, source: Path) -> None:
        """Count this file as the user's code, and with it the installed package that holds it."""
        self._watched.add(str(source))
        if (installed := installed_as(source)) and installed.parts[0] not in VERSIONED:
            self._packages.add(installed.parts[0])
        self._add_file(source)

    def _on_audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _HANDLERS and not getattr(self._inside, "hook", False):
            self._inside.hook = True
            try:
                _HANDLERS[event](self, sys._getframe(1), *arguments)
            finally:
                self._inside.hook = False

    def _on_exec(self, frame: FrameType, code: object) -> None:
        if not isinstance(code, CodeType) or not os.path.isfile(code.co_filename):
            return
        source = Path(code.co_filename).absolute()
        installed = installed_as(source)
        if str(source) not in self._watched and not self._is_wanted(source, frame):
            return
        self.watch(source)
        if installed is None or source.is_relative_to(PACKAGE):
            for part in _code_within(code):
                sys.monitoring.set_local_events(MONITOR, part, sys.monitoring.events.CALL)
                for name in part.co_consts:
                    if isinstance(name, str) and os.path.isfile(source.parent / name):
                        self._add_file(source.parent / name)

    def _is_wanted(self, source: Path, frame: FrameType) -> bool:
        """A user's module, or part of an installed package that the user's own code imports."""
        if source.is_relative_to(PACKAGE):
            return source.is_relative_to(PACKAGE / "cases")
        callers = (f.f_code.co_filename for f in _stack(frame) if not _is_import(f))
        importer = next(callers, "")
        if (installed := installed_as(source)) is None:
            return is_users(source) and importer in self._watched
        is_direct = importer in self._watched and (
            is_users(Path(importer)) or Path(importer).is_relative_to(PACKAGE)
        )
        package = installed.parts[0]
        return package in self._packages or (is_direct and package not in VERSIONED)

    def _on_open(self, frame: FrameType, path: object, mode: object, flags: int) -> None:
        if isinstance(path, int) or not self._is_for_user(frame):
            return
        if flags & os.O_WRONLY or flags & os.O_TRUNC or flags & os.O_EXCL:
            # What the code writes is not its input, or a log would make every run stale.
            self._written.add(name := os.path.abspath(os.fsdecode(path)))  # type: ignore[arg-type]
            if self._inputs.files.pop(name, None):
                self._changed()
        else:
            self._add_file(path)

    def _on_listing(self, frame: FrameType, folder: Any) -> None:
        in_glob = any(f.f_globals.get("__name__") == "glob" for f in _stack(frame))
        if not isinstance(folder, int) and not in_glob:
            self._on_path_glob(frame, folder or ".", "*")

    def _on_glob(self, frame: FrameType, pattern: Any, _: bool, folder: Any, __: Any) -> None:
        self._on_path_glob(frame, folder or ".", pattern)

    def _on_path_rglob(self, frame: FrameType, folder: Any, pattern: Any) -> None:
        self._on_path_glob(frame, folder, f"**/{pattern}")

    def _on_path_glob(self, frame: FrameType, folder: Any, pattern: Any) -> None:
        if self._is_for_user(frame):
            self._add_listing(os.path.abspath(os.fsdecode(folder)), os.fsdecode(pattern))

    def _on_call(self, code: CodeType, offset: int, function: object, first: object) -> object:
        if not isinstance(first, str | Path):
            return sys.monitoring.DISABLE  # this call then costs a method no time
        name = str(getattr(function, "__name__", "")).casefold()
        self._inside.hook = True
        try:
            if os.path.isfile(first):
                self._add_file(first)
            elif name.startswith(FOLDER_READERS) and os.path.isdir(first):
                self._add_listing(os.path.abspath(first), "**")
                for file in Path(first).rglob("*"):
                    self._add_file(file)
        finally:
            self._inside.hook = False
        return None

    def _is_for_user(self, frame: FrameType) -> bool:
        """Whether the user's code asked for this, and not an import or a compiler on the way."""
        for caller in _stack(frame):
            if caller.f_code.co_filename in self._watched:
                return True
            module = str(caller.f_globals.get("__name__"))
            if _is_import(caller) or module.partition(".")[0] in STACK or module in _INTROSPECTION:
                return False
        return False

    def _add_file(self, path: Any) -> None:
        name = os.path.abspath(os.fsdecode(path))
        if name in self._inputs.files or name in self._written or name.startswith(SYSTEM):
            return
        installed = installed_as(Path(name))
        if not Path(name).is_relative_to(PACKAGE) and (
            installed.parts[0] not in self._packages
            if installed
            else Path(name).is_relative_to(STANDARD_LIBRARY)
        ):
            return
        # A pipe would be drained by reading it here. A missing file counts: it may appear.
        if os.path.isfile(name) or not os.path.exists(name):
            self._inputs.files[name] = file_digest(name)
            self._changed()

    def _add_listing(self, folder: str, pattern: str) -> None:
        if not any(known[:2] == (folder, pattern) for known in self._inputs.listings):
            self._inputs.listings.append((folder, pattern, listing_digest(folder, pattern)))
            self._changed()


_INTROSPECTION = ("importlib.metadata", "linecache", "tempfile")
_HANDLERS: dict[str, Callable[..., None]] = {
    "exec": Reads._on_exec,
    "open": Reads._on_open,
    "os.listdir": Reads._on_listing,
    "os.scandir": Reads._on_listing,
    "glob.glob/2": Reads._on_glob,
    "pathlib.Path.glob": Reads._on_path_glob,
    "pathlib.Path.rglob": Reads._on_path_rglob,
}


def _stack(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


def _is_import(frame: FrameType) -> bool:
    module = frame.f_globals.get("__name__")
    return module in ("importlib", "runpy") or frame.f_code.co_filename.startswith(
        "<frozen importlib"
    )


def _code_within(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_within(constant)
