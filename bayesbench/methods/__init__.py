"""Finds methods by name.

A method is a module with `approximate(target, *, option=default, ...)`. Its annotations validate
its options. Importing one must load neither JAX nor PyMC, so that a config is checked quickly.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError

from bayesbench.errors import BayesBenchError, unknown

HERE = Path(__file__).parent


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
                tuple[Any if parameter.annotation is parameter.empty else parameter.annotation],  # type: ignore[misc]
                config=lenient,
            )
            for parameter in parameters
        }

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


def find_method(method: str | Callable[..., Any]) -> Method:
    if callable(method):
        return Method(getattr(method, "__name__", "custom"), method)
    if method.casefold() not in built_in_methods():
        raise unknown("method", method, built_in_methods())
    return _built_in(method.casefold())
