"""The built-in cases, suites and families, by name. Nothing here loads a model."""

import ast
from pathlib import Path

from bayesbench.case import CaseSpec
from bayesbench.errors import BayesBenchError, unknown

_FOLDER = Path(__file__).parent / "cases"


def _files(*names: str) -> list[CaseSpec]:
    return [CaseSpec(name, _FOLDER / f"{name}.py") for name in names]


def _variants(file: str, *variants: str) -> list[CaseSpec]:
    path = _FOLDER / f"{file}.py"
    return [CaseSpec(f"{file}_{variant}", path, {"variant": variant}) for variant in variants]


def _posteriors(file: str, *names: str) -> list[CaseSpec]:
    path = _FOLDER / "posteriordb" / f"{file}.py"
    return [CaseSpec(name, path, {"posterior": name}) for name in names]


_QUICK = [
    *_files("bioassay", "genetic_linkage", "rat_tumours"),
    *_variants("radiata_pine", "1", "2"),
    *_files("pumps", "eight_schools", "example17", "separated_modes"),
]
_FULL = [
    *_QUICK,
]
_POSTERIORDB: list[CaseSpec] = []
_SUITES = {"quick": _QUICK, "full": _FULL, "posteriordb": _POSTERIORDB}


def built_in_cases() -> dict[str, CaseSpec]:
    return {spec.name: spec for specs in _SUITES.values() for spec in specs}


def suite(name: str) -> list[str]:
    if name not in _SUITES:
        raise unknown("suite", name, _SUITES)
    return [spec.name for spec in _SUITES[name]]


def families() -> dict[str, list[str]]:
    """Each family's knobs, which are the arguments of its `model`."""
    paths = sorted((_FOLDER / "families").glob("[!_]*.py"))
    return {
        path.stem: [argument.arg for argument in node.args.args]
        for path in paths
        for node in ast.parse(path.read_bytes()).body
        if isinstance(node, ast.FunctionDef) and node.name == "model"
    }


def family_case(family: str, /, **knobs: int) -> CaseSpec:
    """One member of a family, named like "logistic_regression-rows=1000"."""
    known = families()
    if family not in known:
        raise unknown("family", family, known)
    for knob, size in knobs.items():
        if knob not in known[family]:
            raise unknown(f"knob of {family}", knob, known[family])
        if type(size) is not int or size < 1:
            raise BayesBenchError(
                f"{knob!r} of {family} must be a whole number of 1 or more, and is {size!r}."
            )
    ordered = {knob: knobs[knob] for knob in known[family] if knob in knobs}
    name = "-".join([family, *(f"{knob}={size}" for knob, size in ordered.items())])
    return CaseSpec(name, _FOLDER / "families" / f"{family}.py", ordered)


def headline(spec: CaseSpec) -> str:
    """The first line of the case's docstring."""
    return (ast.get_docstring(ast.parse(spec.path.read_bytes())) or "").partition("\n")[0]
