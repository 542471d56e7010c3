"""What a model file says, checked before any time is spent on it."""

import inspect
from contextlib import suppress

from bayesbench.bench.case import Case
from bayesbench.bench.records import CaseRecord
from bayesbench.bench.reference.scored import Scored, exact_answer
from bayesbench.bench.reference.settings import ReferenceSettings
from bayesbench.bench.scoring.checksums import checksums, digest
from bayesbench.core.errors import NotApplicable
from bayesbench.integrate.modes import find_modes
from bayesbench.model.compiled import target_of

# Beyond this a search with dense Hessians costs more than the sampling that it could save.
MOST_SEARCHED_DIMENSIONS = 200


def describe(case: Case) -> CaseRecord:
    """Raises ModelError for a model that our methods would refuse, or a file that is at fault."""
    ReferenceSettings().overridden(case.value("REFERENCE") or {})
    target = target_of(case.model)
    scored = Scored.of(case, target.layout)
    exact, exact_log_evidence = exact_answer(case, target.layout, scored)
    if target.dim <= MOST_SEARCHED_DIMENSIONS:
        with suppress(NotApplicable):  # which is for each method to say
            find_modes(target)
    numbers = checksums(case.model)
    in_family = any(isinstance(value, int) for value in case.parameters.values())
    return CaseRecord(
        case=case.name,
        description=inspect.cleandoc(case.definitions.get("__doc__") or ""),
        source=str(case.value("SOURCE", "")),
        difficulty=str(case.value("DIFFICULTY", "")),
        real_data=bool(case.value("REAL_DATA", False)),
        family=case.definitions.get("__name__", "") if in_family else "",
        parameters=dict(case.parameters),
        dimension=target.dim,
        model_digest=digest(scored.labels, numbers),
        model_probe=numbers,
        scored=scored.labels,
        no_moments=scored.no_moments,
        exact=exact,
        exact_log_evidence=exact_log_evidence,
    )
