"""One case's verdict, and the speed of its refit."""

from dataclasses import dataclass, replace
from math import nan
from typing import Any

import bayesbench as bb
from bayesbench.bench.scoring.families import family_of_fit
from bayesbench.bench.scoring.promise import PROMISE
from bayesbench.methods import find_method
from benchmarks.errors import moment_errors, promised, route_of, summary_of
from benchmarks.suites.stored import StoredTruth
from benchmarks.timing import model_of, repeated
from benchmarks.yardstick import Cost, sampler_cost

RIGHT, DOUBTED, FAILED, WRONGLY_TRUSTED = "trusted", "doubted", "failed", "WRONGLY TRUSTED"
LONG_FIT = 3.0


@dataclass(frozen=True)
class Measure:
    """`ours` and `theirs` are CPU seconds, and `ess` is what `theirs` was scaled up from."""

    case: str
    seed: int
    verdict: str
    route: str = ""
    error: float = nan
    allowed: float = nan
    withheld: int = 0
    note: str = ""
    ours: float = nan
    theirs: float = nan
    ess: float = nan
    sampler: str = ""
    family: str = ""

    @property
    def ratio(self) -> float:
        return ratio(self.ours, self.theirs, self.verdict == RIGHT)


def ratio(ours: float, theirs: float, usable: bool) -> float:
    """After an answer that is wrong or doubted, the user must still run the sampler."""
    return theirs / (ours if usable else ours + theirs)


def allowed_error(ess: float | None) -> float:
    """The promise, and two standard errors of a truth that was sampled."""
    return PROMISE + (2 / ess**0.5 if ess else 0)


def measure(
    case: str, seed: int, options: dict[str, Any], scored: bool, timed: bool, known: Cost | None
) -> Measure:
    """`options` go to `approximate`. `known` is the sampler's cost, if an earlier run gave it."""
    model, method = model_of(case), find_method(options.get("method", "auto"))

    def attempt() -> bb.Approximation | Exception:
        try:
            fit = bb.approximate(model, seed=seed, **options)
            summary_of(fit)
        except Exception as error:  # one crash must not cost the rest of a long run
            return error
        return fit

    if isinstance(first := attempt(), Exception):
        fit, found = None, Measure(case, seed, FAILED, note=f"{first!r:.200}")
    else:
        fit, found = first, judged(case, seed, first, StoredTruth.of(case) if scored else None)
        found = replace(found, family=family_of_fit(method, first.diagnostics))
    if not timed:
        return found
    # A long fit is not made twice. Its own time has the summary in it, and no compilation.
    ours = fit.seconds if fit and fit.seconds > LONG_FIT else repeated(attempt).cpu
    theirs, ess, sampler = known or sampler_cost(model, fit if found.verdict == RIGHT else None)
    return replace(found, ours=ours, theirs=theirs, ess=ess, sampler=sampler)


def judged(case: str, seed: int, fit: bb.Approximation, truth: StoredTruth | None) -> Measure:
    """A doubted fit is wrongly trusted too, if one of its `trusted_variables` is off."""
    verdict, codes = RIGHT if fit.trusted else DOUBTED, [doubt.code for doubt in fit.doubts]
    found = Measure(case, seed, verdict, route_of(fit), withheld=len(fit.withheld))
    if truth is None:
        return replace(found, note=" ".join(codes))
    errors = moment_errors(fit, truth.moments).max(axis=1)
    allowed = allowed_error(truth.ess)
    if (vouched := errors[promised(fit, errors.index)]).max() > allowed:
        verdict, errors = WRONGLY_TRUSTED, vouched
    note = " ".join([errors.idxmax(), *dict.fromkeys(codes)])
    return replace(found, verdict=verdict, error=errors.max(), allowed=allowed, note=note)
