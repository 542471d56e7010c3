"""A case: one model file, loaded. docs/own-model.md describes what such a file may define."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayesbench.core.errors import ModelError
from bayesbench.core.user_files import PACKAGE, run_file

if TYPE_CHECKING:
    import pymc as pm

# What a file may hand to methods, by the name of the option that receives it.
HINTS = {"latent": "LATENT", "conditional": "conditional", "tweedie": "tweedie"}
# The names of a file on which its gold standard depends, its methods' rows, and its page alone.
_SCORED = ("model", "VARIABLES", "NO_MOMENTS")
FOR_GOLD = (*_SCORED, "exact", "REFERENCE", "reference_model", "reference_draws")
FOR_ROWS = (*_SCORED, *HINTS.values())
FOR_REPORT = ("__doc__", "SOURCE", "DIFFICULTY", "REAL_DATA")


@dataclass(frozen=True)
class CaseSpec:
    """Where a case comes from. `parameters` go to every function of the file that makes it."""

    name: str
    path: Path
    parameters: Mapping[str, Any] = field(default_factory=dict)
    # Goes before the docstring of a file that serves unlike models.
    title: str = ""

    @property
    def built_in(self) -> bool:
        return self.path.is_relative_to(PACKAGE)


@dataclass(frozen=True)
class Case:
    """`definitions` holds the top-level names of the model file."""

    name: str
    definitions: Mapping[str, Any]
    parameters: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def model(self) -> "pm.Model":
        return self.call("model")

    def call(self, name: str) -> Any:
        """The result of one of the file's functions, or None if the file does not define it."""
        function: Callable[..., Any] | None = self.definitions.get(name)
        return function(**self.parameters) if function else None

    def value(self, name: str, default: Any = None) -> Any:
        """One of the file's constants. A family may give a function of its parameters instead."""
        value = self.definitions.get(name, default)
        return self.call(name) if callable(value) else value

    def hints(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """What the file supplies for a method with these options."""
        return {
            option: self.value(name)
            for option, name in HINTS.items()
            if option in options and name in self.definitions
        }


def load_case(spec: CaseSpec) -> Case:
    definitions = run_file(spec.path)
    if not callable(definitions.get("model")):
        raise ModelError(f"{spec.path} defines no function model().")
    if spec.title:
        definitions["__doc__"] = f"{spec.title}\n\n{definitions['__doc__']}"
    return Case(spec.name, definitions, spec.parameters)
