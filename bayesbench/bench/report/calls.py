"""A fit's call as code to copy, in which every name but a reader's own `model` is defined."""

import re
from pathlib import Path
from typing import Any

from bayesbench.bench.catalogue import built_in_cases, headline
from bayesbench.core.user_files import PACKAGE

# What a stored call takes from its case's file.
_FROM_THE_FILE = re.compile(r"(?<=\w=)(?:conditional\(\)|tweedie\(\)|LATENT|VARIABLES)")


def code_of(call: str, case: Any) -> str:
    """`case` is a row of the table of cases."""
    call = call.replace("variables=...", "variables=VARIABLES")
    lines = ["import bayesbench as bb"]
    if _FROM_THE_FILE.search(call):
        call = _FROM_THE_FILE.sub(r"case.\g<0>", call)
        module, parameters = _module_of(case)
        arguments = ", ".join(f"{name}={value!r}" for name, value in parameters.items())
        lines += [
            "from importlib import import_module",
            f"case = import_module({module!r})  # the file with this case's model",
            f"model = case.model({arguments})",
        ]
    too_long = "  # ... is a value of the run's config" * ("=..." in call)
    return "\n".join([*lines, f"fit = {call}{too_long}"]) if call else ""


def _module_of(case: Any) -> tuple[str, dict[str, Any]]:
    if case.family:
        name, *knobs = case.case.split("-")
        sizes = {knob: int(size) for knob, size in re.findall(r"(\w+)=(\d+)", " ".join(knobs))}
        return f"bayesbench.cases.families.{name}", sizes
    spec = built_in_cases().get(case.case)
    # A user's file may have the name of a built-in case.
    if spec and headline(spec) == case.description.partition("\n")[0]:
        path = Path(spec.path).relative_to(PACKAGE.parent).with_suffix("")
        return ".".join(path.parts), dict(spec.parameters)
    return case.case, {}
