"""Turns a config into a plan, and decides what code each result depends on."""

import os
from pathlib import Path
from typing import Any

from bayesbench.bench import catalogue
from bayesbench.bench.case import CaseSpec
from bayesbench.bench.config import Config
from bayesbench.bench.files import slug
from bayesbench.bench.jobs import digests
from bayesbench.bench.jobs.digests import code_digest, digest, used_by, versions
from bayesbench.bench.jobs.ladders import seeds_of, settings_of
from bayesbench.bench.jobs.plan import Plan, PlannedCase, PlannedMethod
from bayesbench.bench.jobs.selection import chosen_cases, chosen_methods
from bayesbench.bench.records import FORMAT_VERSION
from bayesbench.bench.reference.settings import ReferenceSettings
from bayesbench.core.errors import BayesBenchError
from bayesbench.core.user_files import PACKAGE
from bayesbench.methods import built_in_methods, find_method, is_file_name

CASES = PACKAGE / "cases"


def make_plan(config: Config, out: Path) -> Plan:
    """Raises BayesBenchError for any name or option that is not valid. Writes nothing."""
    specs = chosen_cases(config)
    methods = [
        _planned_method(source, ladder, config) for source, ladder in chosen_methods(config).items()
    ]
    clone = config.posteriordb or os.environ.get("POSTERIORDB")
    scoring = code_digest(used_by(PACKAGE / "bench/scoring/tables.py"))
    templates = [file for file in (PACKAGE / "bench/report/templates").rglob("*") if file.is_file()]
    return Plan(
        out=out.resolve(),
        suite=config.suite,
        cases={slug(spec.name): _planned_case(spec, config) for spec in specs},
        methods=methods,
        reference=config.reference,
        limits=config.limits,
        posteriordb=_checked_clone(clone) if any(map(_needs_posteriordb, specs)) else None,
        environment_digest=digests.environment_digest(),
        scoring_digest=scoring,
        report_digest=digest(
            scoring,
            code_digest([*used_by(PACKAGE / "bench/report/pages.py"), *templates]),
            versions(*digests.PRESENTATION),
        ),
    )


def _needs_posteriordb(spec: CaseSpec) -> bool:
    return spec.path.is_relative_to(CASES) and spec.name in catalogue.suite("posteriordb")


def _checked_clone(clone: str | None) -> Path:
    if not clone or not Path(clone, "posterior_database").is_dir():
        found = f"{clone} holds no posterior_database/" if clone else "none is given"
        raise BayesBenchError(
            f"The posteriordb cases need a clone of posteriordb, and {found}. Set POSTERIORDB, "
            "or `posteriordb` in the config, to the root of a clone of stan-dev/posteriordb."
        )
    return Path(clone).resolve()


def _planned_case(spec: CaseSpec, config: Config) -> PlannedCase:
    # A user's file is covered by its receipts, as one of the files that the work read.
    code = used_by(spec.path) if spec.path.is_relative_to(PACKAGE) else set()
    identity = [
        FORMAT_VERSION,
        spec.name,
        dict(spec.parameters),
        code_digest(file for file in code if file.is_relative_to(CASES)),
        versions(*digests.COMMON),
    ]
    # The draws come from PyMC. The target only evaluates the model, so its code does not count.
    sampling = used_by(PACKAGE / "bench/reference/gold.py")
    checking = used_by(PACKAGE / "bench/scoring/describe.py")
    hints = digest(identity, code_digest(code), versions(*digests.ENGINE))
    ignored = set() if _needs_posteriordb(spec) else {"posteriordb"}
    # Validated again, so that a default of 10000 and a given 1e4 are one value.
    settings = ReferenceSettings(**config.reference.model_dump())
    return PlannedCase(
        spec=spec,
        description_digest=digest(hints, code_digest(checking)),
        reference_digest=digest(
            identity,
            code_digest(
                file for file in sampling if file.is_relative_to(PACKAGE / "bench/reference")
            ),
            versions(*digests.SAMPLERS),
            settings.model_dump(exclude=ignored),
        ),
        hints_digest=hints,
    )


def _planned_method(source: str, ladder: Any, config: Config) -> PlannedMethod:
    method = find_method(source)
    file = built_in_methods().get(method.name)
    # A user's method may call any of ours.
    code = used_by(
        PACKAGE / "bench/scoring/recording.py", *[file] if file else built_in_methods().values()
    )
    is_ours = file is not None and file.parent.name != "peers"
    return PlannedMethod(
        name=method.name,
        source=source if is_file_name(source) else method.name,
        built_in=file is not None,
        settings=settings_of(method, ladder, config.max_evaluations),
        seeds=seeds_of(method, config.seeds),
        digest=digest(
            code_digest(code), {} if is_ours else versions(*digests.SAMPLERS, *digests.PEERS)
        ),
    )
