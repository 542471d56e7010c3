"""Digests of files, of the package's own code and of the installed packages."""

import ast
import glob
import hashlib
import json
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from bayesbench.core.user_files import PACKAGE

COMMON = ("pymc", "pytensor", "numpy", "scipy", "arviz-stats")
SAMPLERS = ("nutpie", "numba")
ENGINE = ("jax", "jaxlib")
PEERS = ("pymc-extras",)
PRESENTATION = ("arviz", "arviz-plots", "matplotlib", "pandas")


def digest(*parts: Any) -> str:
    text = json.dumps(parts, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def file_digest(path: str | Path) -> str:
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:24]
    except OSError:
        return "missing"


def listing_digest(folder: str, pattern: str) -> str:
    return digest(sorted(glob.glob(pattern, root_dir=folder, recursive=True)))


def versions(*packages: str) -> dict[str, str | None]:
    return {package: _version(package) for package in packages}


@cache
def _version(package: str) -> str | None:
    with suppress(metadata.PackageNotFoundError):
        return metadata.version(package)
    return None


def environment_digest() -> str:
    """Changes when any package is installed, removed or upgraded."""
    found = {info.name for folder in sys.path for info in Path(folder).glob("*.dist-info")}
    return digest(sorted(found))


def code_digest(files: Iterable[Path]) -> str:
    """Of files of the package, wherever it is installed."""
    return digest(sorted((str(file.relative_to(PACKAGE)), _content(file)) for file in files))


_content = cache(file_digest)


def used_by(*files: Path) -> set[Path]:
    """These files of the package, and all that they import of it, directly or not."""
    found, pending = set(), list(files)
    while pending:
        if (file := pending.pop()) not in found:
            found.add(file)
            pending += _imports(file)
    return found


@cache
def _imports(file: Path) -> list[Path]:
    try:
        tree = ast.parse(file.read_bytes())
    except SyntaxError:  # reported by the job that runs the file
        return []
    names: list[str] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [f"{node.module}.{alias.name}" for alias in node.names]
    return [found for name in names if (found := _file_of(name))]


@cache
def _file_of(name: str) -> Path | None:
    """The file that defines a dotted name. The top `__init__` only hands names on."""
    top, *parts = name.split(".")
    while top == PACKAGE.name and parts:
        stem = PACKAGE.joinpath(*parts)
        for file in (stem.with_suffix(".py"), stem / "__init__.py"):
            if file.is_file():
                return file
        parts.pop()
    return None
