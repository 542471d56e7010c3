"""The replacement for `pm.sample`: `auto` where that is trusted, and NUTS where it is not."""

import sys
import time
from collections.abc import Iterable, Sequence
from numbers import Number
from typing import TYPE_CHECKING, Any

import pymc as pm

from bayesbench.core.errors import (
    BayesBenchError,
    ModelError,
    NotApplicable,
    Unsupported,
    unknown,
    warn,
)
from bayesbench.core.findings import Check, Question
from bayesbench.fit import display, export, fallback
from bayesbench.fit.approximation import Approximation
from bayesbench.fit.fitting import approximate
from bayesbench.fit.sample_arguments import SamplerArguments, one_seed, read_arguments
from bayesbench.model.from_bambi import Source, as_bambi_gives, is_bambi, source_of
from bayesbench.model.integrable import require_model
from bayesbench.model.pointwise import require_observed

if TYPE_CHECKING:
    import xarray as xr

# NUTS does not mend these either, and its own diagnostics may not show that.
BEYOND_NUTS = [c for c in Check if c.question is Question.MODES] + [Check.TAILS, Check.INNER_TAILS]


def sample(
    first: Any = None,
    /,
    draws: int | None = None,
    chains: int | None = None,
    *,
    model: Any = None,
    random_seed: Any = None,
    var_names: Sequence[str] | None = None,
    initvals: Any = None,
    log_likelihood: bool = False,
    max_seconds: float | None = None,
    **sampler_options: Any,
) -> "xr.DataTree":
    """Posterior draws from `auto` if it is trusted, and else from NUTS. One line says which.

    It takes the arguments of `pm.sample`, and of `fit` for a Bambi model. After NUTS,
    `posterior.attrs["method"]` is "nuts", `reason` says why, and poor draws get a warning.

    Args:
        first: The model, or the number of draws as in `pm.sample`.
        draws: In each chain. By default 1,000.
        chains: Their number. By default 4.
        model: A PyMC or Bambi model. By default that of the enclosing `with` block.
        random_seed: An integer, a list of them or a NumPy generator. By default a fresh seed,
            which `posterior.attrs["random_seed"]` then holds.
        var_names: The variables to keep. Only they need to be trusted.
        initvals: A dict of values, or a list of dicts. Each is a start, on every route.
        log_likelihood: Whether to add the group that `az.loo` needs.
        max_seconds: The wall time after which `auto` gives way to NUTS.
        **sampler_options: `tune`, `target_accept` and their like apply if NUTS runs. Those that
            need PyMC's own sampling, such as `step`, `trace` and `callback`, make it run.

    Raises:
        ModelError: If the model is shown to be broken, so that NUTS would be wrong too.

    Example:
        >>> with model:  # doctest: +SKIP
        ...     tree = bb.sample(random_seed=1)
    """
    started = time.perf_counter()
    model, draws = _model_and_draws(first, model, draws)
    shape = (4 if chains is None else chains, draws)
    export.require_whole(1, chains=shape[0], draws=draws)
    arguments = read_arguments(sampler_options, log_likelihood, is_bambi(model))
    seed, source = one_seed(random_seed), source_of(model)
    kept, needed = _names(source, var_names, arguments)
    observed = _observed(source, arguments.log_likelihood)
    quiet = sampler_options.get("quiet", False)
    progress = None if sampler_options.get("progressbar", True) and not quiet else False

    def say(line: str) -> None:
        if not quiet:
            print(f"bayesbench: {' '.join(line.split())}", file=sys.stderr)

    fit, reason = None, f"Only PyMC's own sampling honours {', '.join(arguments.needs_nuts)}."
    if not arguments.needs_nuts:
        request = {"initvals": initvals, "max_seconds": max_seconds, "progress": progress}
        fit, reason = _by_auto(model, seed=seed, variables=needed or None, **request)
    if fit is not None and fit.trusted:
        note = display.withholding(fit.withheld) if fit.withheld else ""
        say(f"drawing from {display.method_chosen(fit)}, which is trusted. {note}")
        # Nobody has asked for an evidence, so one that the fit has not already is not computed.
        tree = export.datatree(fit, needed, shape, 0, bool(observed), bool(fit._own_evidence))
        tree["posterior"].attrs.update(
            trusted_variables=kept, sampling_time=time.perf_counter() - started
        )
    else:
        why = "as asked" if arguments.needs_nuts else "since auto is not trusted"
        say(f"running NUTS, {why}. {reason}")
        shared = {"chains": shape[0], "draws": draws, "random_seed": seed, "initvals": initvals}
        tree = fallback.by_nuts(model, arguments, needed, **shared)
        fallback.diagnose(tree, source.free_in_results, reason, arguments.diagnose)
        if fit is not None and any(doubt.code in BEYOND_NUTS for doubt in fit.doubts):
            warn(f"NUTS may miss a mode or a tail, whatever its diagnostics say. {reason}")
    tree["posterior"].attrs.update(random_seed=seed)
    if is_bambi(model):
        as_bambi_gives(model, tree, arguments.response_params)
    _finish(tree, [name for name in source.names if name not in kept], observed)
    return tree


def _model_and_draws(first: Any, model: Any, draws: int | None) -> tuple[Any, int]:
    given = {"model": model, "draws": draws}
    if first is not None:
        name = "draws" if isinstance(first, Number) else "model"
        if given[name] is not None:
            raise BayesBenchError(f"{name}= is given twice, once as the first argument.")
        given[name] = first
    model, draws = given.values()
    if model is None and (model := pm.Model.get_context(error_if_none=False)) is None:
        raise ModelError("There is no model. Pass one, or call `bb.sample` inside `with model:`.")
    if not is_bambi(model):
        require_model(model)
    return model, 1000 if draws is None else draws


def _among(kind: str, names: Any, known: Sequence[str]) -> list[str]:
    listed = [names] if isinstance(names, str) else list(names)
    if not listed:
        raise BayesBenchError(f"Name at least one {kind}.")
    for name in listed:
        if name not in known:
            raise unknown(kind, str(name), known)
    return listed


def _names(source: Source, asked: Any, arguments: SamplerArguments) -> tuple[list[str], list[str]]:
    """The variables to keep, and with them those from which something else is computed."""
    usual = [n for n in source.names if not (arguments.omit_offsets and n in source.offsets)]
    kept = usual if asked is None else _among("variable in `var_names`", asked, source.names)
    parameters = source.free_in_results if arguments.log_likelihood else []
    parameters += usual if arguments.response_params else []
    return list(dict.fromkeys(kept)), [n for n in source.names if n in kept or n in parameters]


def _observed(source: Source, log_likelihood: Any) -> list[str]:
    """The variables whose log likelihood is wanted."""
    if not log_likelihood:
        return []
    require_observed(source.model.observed_RVs)
    names = [variable.name for variable in source.model.observed_RVs]
    listed = isinstance(log_likelihood, Iterable)
    return _among("observed variable", log_likelihood, names) if listed else names


def _by_auto(model: Any, **request: Any) -> tuple[Approximation | None, str]:
    """With the reason not to trust it. Any other error is a fault that NUTS would share."""
    try:
        fit = approximate(model, **request)
    except (Unsupported, NotApplicable) as limit:
        return None, str(limit)
    return fit, " ".join(doubt.message for doubt in fit.doubts)


def _finish(tree: "xr.DataTree", dropped: Sequence[str], observed: Sequence[str]) -> None:
    import xarray as xr

    for group in tree.children.keys() & {"posterior", "warmup_posterior"}:
        tree[group] = tree[group].to_dataset().drop_vars(dropped, errors="ignore")
    if observed:
        tree["log_likelihood"] = tree["log_likelihood"].to_dataset()[observed]
    # Scripts read this flag. Draws that no trajectory made cannot have diverged.
    stats = tree["sample_stats"].to_dataset() if "sample_stats" in tree else xr.Dataset()
    if "diverging" not in stats:
        axes = [(dim, tree["posterior"][dim].values) for dim in ("chain", "draw")]
        tree["sample_stats"] = stats.assign(diverging=xr.DataArray(False, axes))
