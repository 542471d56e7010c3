"""The built-in cases, suites and families, by name. Nothing here loads a model."""

import ast
import os
from pathlib import Path

from bayesbench.bench.case import CaseSpec
from bayesbench.cases.common.clone import posterior_named, translated_posteriors
from bayesbench.core.errors import BayesBenchError, unknown

_FOLDER = Path(__file__).parents[1] / "cases"
_TRANSLATED = _FOLDER / "posteriordb" / "translated.py"


def _files(*names: str) -> list[CaseSpec]:
    return [CaseSpec(name, _FOLDER / f"{name}.py") for name in names]


def _variants(file: str, *variants: str) -> list[CaseSpec]:
    path = _FOLDER / f"{file}.py"
    return [CaseSpec(f"{file}_{variant}", path, {"variant": variant}) for variant in variants]


def _posteriors(file: str, *names: str) -> list[CaseSpec]:
    path = _FOLDER / "posteriordb" / f"{file}.py"
    return [CaseSpec(name, path, {"posterior": name}) for name in names]


def _kinds(prefix: str, folder: str) -> list[CaseSpec]:
    paths = sorted((_FOLDER / folder).glob("[!_]*.py"))
    return [CaseSpec(f"{prefix}_{path.stem}", path) for path in paths]


_QUICK = [
    *_files("bioassay", "genetic_linkage", "rat_tumours"),
    *_variants("radiata_pine", "1", "2"),
    *_files("pumps", "eight_schools", "example17", "separated_modes"),
]
_FULL = [
    *_QUICK,
    *_files("poisson_rate", "skewed_rates"),
    *_variants("pima", "1", "2"),
    *_files("wells", "rare_events", "stack_loss", "bod", "puromycin", "leukaemia"),
    *_files("cbpp", "epilepsy", "sleep_study", "baseball"),
    *_files("motorcycle", "lake_huron", "nile", "old_faithful"),
    *_files("banana", "funnel", "student_t", "phase_retrieval", "chaotic_chain"),
]
_POSTERIORDB = [
    *_posteriors(
        "regression",
        *(f"kidiq-kidscore_{name}" for name in ("momhs", "momiq", "momhsiq", "interaction")),
        *(f"kidiq_with_mom_work-kidscore_interaction_{name}" for name in ("c", "c2", "z")),
        "kidiq_with_mom_work-kidscore_mom_work",
        "earnings-log10earn_height",
        *(f"earnings-logearn_{name}" for name in ("height", "height_male", "logheight_male")),
        *(f"earnings-logearn_{name}" for name in ("interaction", "interaction_z")),
        "mesquite-logmesquite",
        *(f"mesquite-logmesquite_log{name}" for name in ("volume", "va", "vash", "vas")),
        *(f"nes{year}-nes" for year in range(1972, 2001, 4)),
    ),
    *_posteriors("blr", "sblrc-blr", "sblri-blr"),
    *_posteriors("diamonds", "diamonds-diamonds"),
    *_posteriors("eight_schools_noncentered", "eight_schools-eight_schools_noncentered"),
    *_posteriors("garch11", "garch-garch11"),
    *_posteriors("gp_regr", "gp_pois_regr-gp_regr"),
    *_posteriors("gp_pois_regr", "gp_pois_regr-gp_pois_regr"),
    *_posteriors("low_dim_gauss_mix", "low_dim_gauss_mix-low_dim_gauss_mix"),
    *_posteriors("hmm_drive_0", "bball_drive_event_0-hmm_drive_0"),
    *_posteriors("lotka_volterra", "hudson_lynx_hare-lotka_volterra"),
    *_posteriors("one_comp_mm_elim_abs", "one_comp_mm_elim_abs-one_comp_mm_elim_abs"),
]
_EVERYDAY = [*_kinds("everyday", "everyday"), *_kinds("untuned", "everyday/untuned")]
_SUITES = {
    "quick": _QUICK,
    "full": _FULL,
    "everyday": _EVERYDAY,
    "working": [*_kinds("working", "working"), *_kinds("unseen", "working/unseen")],
    "large": _kinds("large", "large"),
    "posteriordb": _POSTERIORDB,
}
SUITES = tuple(_SUITES)


def _suites(clone: str | Path | None) -> dict[str, list[CaseSpec]]:
    """With the PyMC files of a clone of posteriordb, which by default is at $POSTERIORDB."""
    root, ours = clone or os.environ.get("POSTERIORDB"), {spec.name for spec in _POSTERIORDB}
    translated = [
        CaseSpec(found.name, _TRANSLATED, {"posterior": found.name}, f"{found.title.rstrip('.')}.")
        for found in (translated_posteriors(Path(root).expanduser()) if root else [])
        if found.name not in ours
    ]
    return _SUITES | {"posteriordb": [*_POSTERIORDB, *translated]}


def built_in_cases(clone: str | Path | None = None) -> dict[str, CaseSpec]:
    return {spec.name: spec for specs in _suites(clone).values() for spec in specs}


def suite(name: str, clone: str | Path | None = None) -> list[str]:
    if name not in SUITES:
        raise unknown("suite", name, SUITES)
    return [spec.name for spec in _suites(clone)[name]]


def needs_posteriordb(spec: CaseSpec) -> bool:
    return spec.path.parent == _TRANSLATED.parent


def clone_files_of(spec: CaseSpec, clone: Path) -> list[Path]:
    """Those that a case of posteriordb reads."""
    found = posterior_named(spec.name, clone)
    return [found.data, found.draws, *([found.code, found.entry] * (spec.path == _TRANSLATED))]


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


def headline(source: CaseSpec | Path) -> str:
    """The first line of the docstring of a case, or of a method's file."""
    if isinstance(source, CaseSpec) and source.title:
        return source.title
    path = source.path if isinstance(source, CaseSpec) else source
    return (ast.get_docstring(ast.parse(path.read_bytes())) or "").partition("\n")[0]
