"""Finds methods: built in, in a file, or at an entry point of an installed package.

A method is a module with `approximate(target, *, option=default, ...)`. Its annotations validate
its options. Importing one must load neither JAX nor PyMC, so that a config is checked quickly.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError

from bayesbench.core.errors import BayesBenchError, unknown, warn
from bayesbench.core.user_files import explain, run_file

HERE = Path(__file__).parent
ENTRY_POINTS = "bayesbench.methods"
FAMILIES = ("deterministic", "chains", "peer")


@dataclass(frozen=True)
class Method:
    name: str
    function: Callable[..., Any]

    @cached_property
    def options(self) -> dict[str, TypeAdapter[Any]]:
        _, *parameters = inspect.signature(self.function, eval_str=True).parameters.values()
        lenient = ConfigDict(arbitrary_types_allowed=True)
        return {
            # The tuple lets one config serve every annotation, dataclasses included.
            parameter.name: TypeAdapter(
                tuple[Any if parameter.annotation is parameter.empty else parameter.annotation],  # type: ignore[misc, arg-type]
                config=lenient,
            )
            for parameter in parameters
            if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        }

    @property
    def definitions(self) -> Mapping[str, Any]:
        """The top-level names of the file that defines it."""
        return getattr(inspect.unwrap(self.function), "__globals__", {})

    @cached_property
    def family(self) -> str:
        """Its file's FAMILY. A user's file may have that name for something else."""
        family = self.definitions.get("FAMILY", FAMILIES[0])
        if isinstance(family, str) and family in FAMILIES:
            return family
        warn(f"FAMILY is not one of {FAMILIES}, so `{self.name}` counts as {FAMILIES[0]}.")
        return FAMILIES[0]

    @property
    def seeded(self) -> bool:
        """Whether its answer, and not only its checks, rests on random points."""
        return "seed" in self.options or self.definitions.get("SEEDED") is True

    def validate(self, options: Mapping[str, Any]) -> dict[str, Any]:
        checked = {}
        for name, value in options.items():
            if name not in self.options:
                raise unknown(f"option of `{self.name}`", name, self.options)
            try:
                [checked[name]] = self.options[name].validate_python((value,))
            except ValidationError as error:
                problem = error.errors()[0]["msg"]
                raise BayesBenchError(f"`{self.name}` got {name}={value!r}. {problem}.") from None
        return checked


@cache
def built_in_methods() -> dict[str, Path]:
    """Our own methods, then the wrappers of other packages' methods."""
    files = [*sorted(HERE.glob("[a-z]*.py")), *sorted(HERE.glob("peers/[a-z]*.py"))]
    return {file.stem: file for file in files}


@cache
def _built_in(name: str) -> Method:
    parts = built_in_methods()[name].relative_to(HERE).with_suffix("").parts
    return Method(name, import_module(".".join([__name__, *parts])).approximate)


def installed_methods() -> dict[str, metadata.EntryPoint]:
    """Other packages' methods. None of them can take the name of a built-in one."""
    return {
        entry.name: entry
        for entry in metadata.entry_points(group=ENTRY_POINTS)
        if entry.name.casefold() not in built_in_methods()
    }


def is_file_name(name: str) -> bool:
    return name.casefold().endswith(".py")


def find_method(method: str | Path | Callable[..., Any] | Method) -> Method:
    if isinstance(method, Method):
        return method
    if callable(method):
        return Method(getattr(method, "__name__", "custom"), method)
    if isinstance(method, Path) or is_file_name(method):
        return _from_file(Path(method).absolute())
    if method.casefold() in built_in_methods():
        return _built_in(method.casefold())
    installed = installed_methods()
    for name, entry in installed.items():
        if name.casefold() == method.casefold():
            return _from_entry_point(entry)
    raise unknown("method", method, [*built_in_methods(), *installed])


def _from_file(path: Path) -> Method:
    if not path.is_file():
        raise BayesBenchError(f"There is no method file {path}.")
    try:
        function = run_file(path).get("approximate")
    except (Exception, SystemExit) as error:
        raise BayesBenchError(explain(error, path)) from error
    return _checked(path.stem, function, str(path))


def _from_entry_point(entry: metadata.EntryPoint) -> Method:
    try:
        loaded = entry.load()
    except Exception as error:
        raise BayesBenchError(
            f"The installed method {entry.name!r} does not load. {type(error).__name__}: {error}"
        ) from error
    return _checked(entry.name, getattr(loaded, "approximate", loaded), entry.value)


def _checked(name: str, function: Any, origin: str) -> Method:
    if not callable(function) or not inspect.signature(function).parameters:
        raise BayesBenchError(f"{origin} defines no function approximate(target).")
    return Method(name, function)
