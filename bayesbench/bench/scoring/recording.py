"""Runs one method at one setting on one case, and stores what came of it."""

import logging
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pydantic_core import to_jsonable_python
from threadpoolctl import threadpool_limits

from bayesbench.bench.case import Case
from bayesbench.bench.files import CaseFolder, reraise_full_disk
from bayesbench.bench.records import ApproximationRecord, Estimates, save
from bayesbench.bench.reference.scored import Scored
from bayesbench.bench.scoring.families import family_of_fit
from bayesbench.bench.scoring.stored_draws import count_of_draws, spread_of
from bayesbench.bench.scoring.usage import call_of, description_of
from bayesbench.core.errors import BayesBenchWarning, NotApplicable
from bayesbench.core.files import replacing
from bayesbench.fit.approximation import Approximation
from bayesbench.fit.archive import plain
from bayesbench.fit.fitting import approximate
from bayesbench.methods import Method
from bayesbench.numerics import Array, weighted

# A first call also pays for imports and cached rules, which would swamp a time shorter than this.
WARMED_UP_BELOW_SECONDS = 0.2

logger = logging.getLogger(__name__)


def record_approximation(
    case: Case,
    method: Method,
    setting: str,
    options: Mapping[str, Any],
    folder: CaseFolder,
    seed: int | None = None,
) -> ApproximationRecord:
    """A method that declines gives a skipped record, and one that raises gives a failed one."""
    record = ApproximationRecord(
        case=case.name, method=method.name, setting=setting, seed=seed, family=method.family
    )
    options = {**case.hints(method.options), **options}
    # What is not scored should not cost a method its trust.
    if (variables := case.value("VARIABLES")) and "variables" not in method.options:
        options["variables"] = variables
    record.description, record.call = description_of(method), call_of(method, options)
    draws_path = folder.approximation_draws(method.name, setting, seed)
    draws = None
    try:
        fit = _fit(case, method, options if seed is None else {**options, "seed": seed})
        costs = _costs(fit)  # before anything that is computed on demand, such as the evidence
        scored = Scored.of(case, fit._target.layout)
        labels = list(dict.fromkeys([*spread_of(scored.labels), *scored.correlated]))
        draws = _draws(fit, labels)
        record = record.model_copy(update=costs | _findings(fit, scored))
        record.family = family_of_fit(method, fit.diagnostics)
    except NotApplicable as error:
        record.status, record.reason = "skipped", str(error)
    except Exception as error:  # a method may raise anything, and costs only its own row
        reraise_full_disk(error)
        logger.info("%s failed on %s", method.name, case.name, exc_info=True)
        record.status, record.reason = "failed", f"{type(error).__name__}: {error}"

    if draws is None or record.status != "ok":
        draws_path.unlink(missing_ok=True)
    else:
        with replacing(draws_path) as scratch:
            np.savez(scratch, labels=np.array(labels), draws=draws)
    save(record, folder.approximation(method.name, setting, seed))
    return record


def _fit(case: Case, method: Method, options: Mapping[str, Any]) -> Approximation:
    with threadpool_limits(1):
        fit = approximate(case.model, method.function, **options)
        if fit.evaluations and fit.seconds < WARMED_UP_BELOW_SECONDS:
            again = approximate(case.model, method.function, **options)
            # What a method compiled for itself may be cached by now.
            fit = replace(again, compile_seconds=max(fit.compile_seconds, again.compile_seconds))
    return fit


def _costs(fit: Approximation) -> dict[str, Any]:
    return {
        # A method that evaluates the model by its own means leaves our count short, or at zero.
        "evaluations": fit.evaluations if fit.evaluations and fit._target.counted else None,
        "seconds": fit.seconds,
        "wall_seconds": fit._wall_seconds,
        "compile_seconds": fit.compile_seconds,
    }


def _findings(fit: Approximation, scored: Scored) -> dict[str, Any]:
    table = fit._quiet_summary().loc[scored.labels]
    # A row has its verdict, and needs no warning.
    with warnings.catch_warnings(action="ignore", category=BayesBenchWarning):
        correlation = fit.correlation(scored.correlated) if scored.correlated else pd.DataFrame()
    silent = table[["mean", "sd"]].isna().any(axis=1)
    silent &= ~table.index.isin([*scored.no_moments, *fit.withheld])
    trusted, reason = fit.trusted, fit.reason
    if trusted and silent.any():
        # In the tables, trust is a promise about every scored scalar.
        trusted, reason = False, f"It gives no estimate of {silent.idxmax()}."
    return {
        "trusted": trusted,
        "reason": reason,
        "log_evidence": fit.log_evidence,
        "diagnostics": to_jsonable_python(fit.diagnostics, fallback=plain),
        "estimates": Estimates.of(table, correlation, fit.withheld),
    }


def _draws(fit: Approximation, labels: list[str]) -> Array | None:
    try:
        sample = fit._sample()
    except NotApplicable:
        return None
    count = count_of_draws(len(labels))
    columns = pd.Index(fit._target.labels).get_indexer(labels)
    return sample.values[np.ix_(weighted.resample(sample.weights, count, 0), columns)]
