"""What a reader needs to use a method: a sentence about it, and the call that repeats a fit."""

import inspect
import json
from collections.abc import Mapping
from typing import Any

from bayesbench.bench.case import HINTS
from bayesbench.core.limits import MAX_EVALUATIONS
from bayesbench.methods import Method, built_in_methods, installed_methods

LONGEST_VALUE = 80


def description_of(method: Method) -> str:
    """The first line of its file's docstring, or else of its function's."""
    text = method.definitions.get("__doc__") or method.function.__doc__ or ""
    return text.strip().partition("\n")[0]


def call_of(method: Method, options: Mapping[str, Any]) -> str:
    """Options that make no difference to the answer are left out."""
    is_built_in = method.name in built_in_methods()
    is_named = is_built_in or method.name in installed_methods()
    arguments = [json.dumps(method.name + ("" if is_named else ".py"), ensure_ascii=False)]
    parameters = inspect.signature(method.function).parameters
    for name, value in sorted(options.items()):
        default = getattr(parameters.get(name), "default", None)
        # A method with this default only declines past its limit, and does not spend up to it.
        is_limit = name == "max_evaluations" and "tolerance" not in parameters
        is_idle = is_limit and is_built_in and value <= default == MAX_EVALUATIONS
        if name != "seed" and repr(value) != repr(default) and not is_idle:
            arguments.append(f"{name}={_literal(value) or _from_the_file(name)}")
    return f"bb.approximate(model, {', '.join(arguments)})"


def _from_the_file(option: str) -> str:
    """A model file's constants are in capitals, and its functions are called."""
    name = HINTS.get(option, "...")
    return f"{name}()" if name.islower() else name


def _literal(value: Any) -> str:
    """Empty for what cannot be typed, such as a function from the model's file."""
    try:
        is_short = len(json.dumps(value, allow_nan=False)) <= LONGEST_VALUE
    except (TypeError, ValueError):
        return ""
    return repr(value) if is_short else ""
