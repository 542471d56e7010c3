"""Runs a user's Python file, and says where it went wrong."""

import runpy
import sys
import sysconfig
import traceback
from pathlib import Path
from typing import Any

from bayesbench.core.errors import BayesBenchError

PACKAGE = Path(__file__).parents[1]
STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))

# What the last file brought with it. The next may have other modules of the same names.
_last_folder: list[str] = []
_last_modules: set[str] = set()


def installed_as(path: Path) -> Path | None:
    """The path below site-packages, for a file of an installed package."""
    for parent in path.parents:
        if parent.name in ("site-packages", "dist-packages"):
            return path.relative_to(parent)
    return None


def is_users(path: Path) -> bool:
    """Whether a file belongs neither to Python, nor to an installed package, nor to us."""
    libraries = path.is_relative_to(PACKAGE) or path.is_relative_to(STANDARD_LIBRARY)
    return path.is_absolute() and not libraries and installed_as(path) is None


def run_file(path: Path) -> dict[str, Any]:
    """The top-level names of a file, which may import the modules beside it."""
    path = path.absolute()
    if path.is_relative_to(PACKAGE):
        return runpy.run_path(str(path), run_name=path.stem)

    while _last_modules:
        sys.modules.pop(_last_modules.pop(), None)
    if _last_folder and (folder := _last_folder.pop()) in sys.path:
        sys.path.remove(folder)
    _last_folder.append(str(path.parent))
    sys.path.insert(0, str(path.parent))

    before, setting = set(sys.modules), sys.dont_write_bytecode
    sys.dont_write_bytecode = True
    try:
        # The stem itself would hide a module of that name, such as `signal`, while the file runs.
        return runpy.run_path(str(path), run_name=f"bayesbench_file_{path.stem}")
    finally:
        sys.dont_write_bytecode = setting
        for module in set(sys.modules) - before:
            file = Path(vars(sys.modules[module]).get("__file__") or "")
            if is_users(file) and file.is_relative_to(path.parent):
                _last_modules.add(module)


def explain(error: BaseException, path: Path) -> str:
    """The file, line and cause of an error that came of running the file `path`."""
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    cause = str(error).strip()
    if isinstance(error, SyntaxError) and error.filename:
        places.append((error.filename, error.lineno))
        cause = error.msg
    if not isinstance(error, BayesBenchError):
        cause = f"{type(error).__name__}: {cause}"
    for file, line in reversed(places):
        if Path(file) == path or (is_users(Path(file)) and file.endswith(".py")):
            return f"{file}, line {line}: {cause}"
    return cause if str(path) in cause else f"{path}: {cause}"
