"""Digests of files, of the package's own code and of the installed packages."""

import ast
import hashlib
import json
import sys
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from bayesbench.core.user_files import PACKAGE

COMMON = ("pymc", "pytensor", "numpy", "scipy", "arviz-stats")
SAMPLERS = ("nutpie", "numba")
ENGINE = ("jax", "jaxlib")
PEERS = ("pymc-extras", "blackjax", "numpyro", "optax", "walnutpie")
PRESENTATION = ("arviz", "arviz-plots", "matplotlib", "pandas")


def digest(*parts: Any) -> str:
    text = json.dumps(parts, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def file_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:24]
    except OSError:
        return "missing"


@cache
def versions(*packages: str) -> dict[str, str | None]:
    return {p: next((d.version for d in metadata.distributions(name=p)), None) for p in packages}


def environment_digest() -> str:
    """Changes when any package is installed, removed or upgraded."""
    return digest(sorted({info.name for path in sys.path for info in Path(path).glob("*-info")}))


def code_digest(*files: Path, within: Path = PACKAGE) -> str:
    """Of these files of the package and all that they import of it, wherever they lie.

    Comments and docstrings do not count.
    """
    found, pending = set(), list(files)
    while pending:
        if (file := pending.pop()) not in found:
            found.add(file)
            pending += _parsed(file)[1]
    return digest(sorted(_parsed(file)[0] for file in found if file.is_relative_to(within)))


def page_digest(*files: Path) -> str:
    """Of the pages that these files of the package write."""
    templates = sorted(map(file_digest, (PACKAGE / "bench/report/templates").iterdir()))
    return digest(code_digest(*files), templates, versions(*PRESENTATION))


@cache
def _parsed(file: Path) -> tuple[str, list[Path]]:
    """A file's digest, and the files that it imports."""
    try:
        tree = ast.parse(file.read_bytes())
    except SyntaxError:  # reported by the job that runs the file
        return file_digest(file), []
    names = [
        f"{node.module}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name
        for node in ast.walk(tree)
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    ]
    return digest(ast.unparse(_Essence().visit(tree))), [
        path for name in names for path in _files_of(name)
    ]


class _Essence(ast.NodeTransformer):
    """Drops docstrings, and the imports from the package, whose files count by their contents."""

    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.ImportFrom | None:
        return None if str(node.module).startswith(PACKAGE.name) else node


def _files_of(name: str) -> Iterable[Path]:
    """The file that defines a dotted name. The top `__init__` only hands names on."""
    top, *parts = name.split(".")
    stems = [PACKAGE.joinpath(*parts[:n]) for n in range(len(parts), 0, -1) if top == PACKAGE.name]
    files = (file for stem in stems for file in (stem.with_suffix(".py"), stem / "__init__.py"))
    return [file for file in files if file.is_file()][:1]
