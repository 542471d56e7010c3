"""Runs one method on one model, and times it."""

import math
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

# Loaded here, so that no method is charged for an import.
import arviz_stats.base  # noqa: F401
import numpy as np
import scipy.ndimage
import scipy.stats  # noqa: F401

import bayesbench.nested.forecast
import bayesbench.refinement.sampling  # noqa: F401
from bayesbench.core.answer import Answer
from bayesbench.core.context import Context, OutOfTime
from bayesbench.core.errors import BayesBenchError
from bayesbench.core.jax_scope import jax_scope
from bayesbench.core.limits import MAX_EVALUATIONS
from bayesbench.core.marginals import Marginals
from bayesbench.core.posteriors import Posterior
from bayesbench.fit.approximation import Approximation
from bayesbench.fit.discrete import with_discrete
from bayesbench.fit.evidence import evidence_holds
from bayesbench.fit.origin import origin_of
from bayesbench.fit.progress import reporting
from bayesbench.fit.request import UNSET, read_request
from bayesbench.fit.summary import summarised
from bayesbench.integrate.modes import finite_starts
from bayesbench.methods import Method, find_method
from bayesbench.model.compiled import require_agreement, target_of
from bayesbench.model.from_bambi import require_as_built, source_of
from bayesbench.model.initvals import points_of
from bayesbench.model.target import Target
from bayesbench.numerics.weighted import Moments
from bayesbench.verdict.effort.evidence import own_error
from bayesbench.verdict.trust import doubts_about, out_of_time, reason_for
from bayesbench.verdict.wording import Untried


def approximate(
    model: Any,
    method: str | Callable[..., Any] | Method = "auto",
    *,
    seed: Any = UNSET,
    variables: Any = UNSET,
    initvals: Any = UNSET,
    max_seconds: Any = UNSET,
    progress: Any = UNSET,
    **options: Any,
) -> Approximation:
    """Approximate a model's posterior, and say whether the answer can be trusted.

    The first call on a model compiles it. Later calls do not, even after `pm.set_data` with the
    same shapes. A method that declares an option named `seed`, `variables`, `initvals`,
    `max_seconds` or `progress` gets that argument instead, with its own default.

    Args:
        model: A PyMC model, a frozen one or a Bambi model.
        method: A method's name, a method's file, or a function of a target. `bayesbench list`
            prints the names.
        seed: Fixes every random choice. By default 0.
        variables: The names that the summary and the promise cover. By default, all.
        initvals: As in `pm.sample`, a dict of values on the variables' own scale, or a list of
            such dicts. Each is one more start of the search, as for a mode that is hard to find.
        max_seconds: After this wall time, the best answer so far is returned, with a doubt.
        progress: True, False, or a function that is told each stage. By default a long fit shows
            its stage in a terminal or notebook.
        **options: The method's own. Those of `auto` are `tolerance` (0.02 posterior sd),
            `max_evaluations` (10 million) and `latent` (the names to integrate out).

    Returns:
        An Approximation. Read its `trusted` first, and then its `summary()`.

    Raises:
        ModelError: If the model cannot be integrated.
        NotApplicable: If this method declines this model.

    Example:
        >>> fit = bb.approximate(model, "gauss_hermite", nodes=9)  # doctest: +SKIP
        >>> fit.summary() if fit.trusted else fit.reason  # doctest: +SKIP
    """
    given = {"seed": seed, "variables": variables, "initvals": initvals}
    given |= {"max_seconds": max_seconds, "progress": progress}
    return fit_with(target_of, model, find_method(method), given | options)


def fit_with(
    make_target: Callable[..., Target], model: Any, chosen: Method, arguments: Mapping[str, Any]
) -> Approximation:
    """`make_target` takes what `target_of` does."""
    request, checked = read_request(chosen, arguments)
    with reporting(request.progress) as announce:
        context = Context(request.seed, request.max_seconds, announce)
        context.announce("compiling the model")
        require_as_built(model, source := source_of(model))
        with jax_scope():  # entered once, since that takes as long as several kernels
            target = make_target(source.model, context, request.variables or source.shown)
            target = target.starting_from(points_of(target, source.starts(request.initvals)))
            if not target.bound.compared:
                require_agreement(target, finite_starts(target, 3))
            return _fit(target, chosen, checked, source.hidden)


def _fit(
    target: Target, chosen: Method, checked: dict[str, Any], hidden: tuple[str, ...]
) -> Approximation:
    meter = target.meter
    started, compiled_before = time.process_time(), meter.total
    wall_started = time.perf_counter() - meter.wall_total

    target, answer = with_discrete(target, lambda target: _run(target, chosen, checked))
    target.context.announce("summarising")
    answer, table = summarised(target, answer, checked.get("max_evaluations", math.inf))
    seconds = time.process_time() - started - (meter.total - compiled_before)
    wall_seconds = time.perf_counter() - meter.wall_total - wall_started

    doubts = doubts_about(answer, _untried(chosen, checked, target.evaluations))
    diagnostics = {**answer.diagnostics, "backend": target.compiled.engine.name}
    if target.compiled.engine_note:
        diagnostics["backend_reason"] = (
            f"JAX cannot take this model ({target.compiled.engine_note})."
        )
    target.context.progress = None
    log_evidence = None if answer.log_evidence is None else float(answer.log_evidence)
    return Approximation(
        method=chosen.name,
        trusted=not doubts,
        reason=reason_for(doubts),
        doubts=tuple(doubts),
        withheld=tuple(answer.withheld),
        diagnostics=diagnostics,
        evaluations=target.evaluations,
        seconds=seconds,
        compile_seconds=target.compile_seconds(),
        _wall_seconds=wall_seconds,
        _table=table,
        _posterior=answer.posterior,
        _target=target,
        _seed=target.context.seed,
        _origin=origin_of(target),
        _own_evidence=None if log_evidence is None else (log_evidence, own_error(answer)),
        _check_evidence=partial(evidence_holds, target),
        _hidden=hidden,
    )


def _run(target: Target, method: Method, options: dict[str, Any]) -> Answer:
    context = target.context
    with context.timed(lambda: target.meter.wall_total), target.running_method():
        try:
            return _as_answer(method, method.function(target, **options))
        except OutOfTime:
            nothing = Marginals(Moments(*np.full((2, target.layout.size), np.nan)))
            return out_of_time(context.best or Answer(nothing, doubts=()), context)


def _untried(method: Method, options: Mapping[str, Any], evaluations: int) -> Untried:
    fixed: list[str] = [name for name in ("points", "nodes") if name in method.options]
    if "tolerance" in method.options:  # its effort rises by itself, unless the user has fixed it
        fixed = [name for name in fixed if options.get(name)]
        budget = options.get("max_evaluations", math.inf)
        fixed += ["max_evaluations"] * (evaluations > min(budget, MAX_EVALUATIONS) / 3)
    return Untried(next(iter(fixed), ""), auto=method.name != "auto")


def _as_answer(method: Method, result: Any) -> Answer:
    answer = Answer(result) if isinstance(result, Posterior) else result
    if not isinstance(answer, Answer) or not isinstance(answer.posterior, Posterior):
        raise BayesBenchError(
            f"Method {method.name!r} returned {type(result).__name__}. It should return "
            "bb.Draws, bb.WeightedPoints or bb.Gaussian, alone or in a bb.Answer."
        )
    return answer
