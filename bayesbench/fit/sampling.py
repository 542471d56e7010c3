"""The replacement for `pm.sample`: `auto` where that is trusted, and NUTS where it is not."""

import inspect
import math
import sys
from collections.abc import Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pymc as pm

from bayesbench.core.errors import BayesBenchError, ModelError, NotApplicable, unknown
from bayesbench.fit.approximation import Approximation
from bayesbench.fit.display import method_chosen
from bayesbench.fit.export import dataset_of, require_whole
from bayesbench.fit.fitting import approximate
from bayesbench.model.from_bambi import is_bambi
from bayesbench.model.graph import require_model
from bayesbench.model.pointwise import LogLikelihood, require_observed

if TYPE_CHECKING:
    import xarray as xr

# What `pm.sample` passes on to its step method, beside the arguments that it names.
STEP_OPTIONS = ("target_accept", "max_treedepth", "nuts")


def sample(
    model: Any = None,
    draws: int = 1000,
    chains: int | None = 4,
    *,
    random_seed: Any = None,
    var_names: Sequence[str] | None = None,
    log_likelihood: bool = False,
    max_seconds: float | None = None,
    **sampler_options: Any,
) -> "xr.DataTree":
    """Posterior draws from `auto` if it is trusted, and else from NUTS. One line says which.

    `posterior.attrs["method"]` is "nuts" where it fell back, and `reason` then says why.

    Args:
        model: A PyMC or Bambi model. By default that of the enclosing `with` block, where a
            number in this place is taken for `draws`, as by `pm.sample`.
        draws: In each chain.
        chains: Their number.
        random_seed: An integer, a list of them or a NumPy generator. By default 0.
        var_names: The variables to keep. Only they need to be trusted.
        log_likelihood: Whether to add the group that `az.loo` needs.
        max_seconds: The wall time after which `auto` gives way to NUTS.
        **sampler_options: For `pm.sample`, if it is used: `tune`, `target_accept` and so on.

    Example:
        >>> with model:  # doctest: +SKIP
        ...     tree = bb.sample(random_seed=1)
    """
    if isinstance(model, Integral):
        model, draws = None, int(model)
    if model is None and (model := pm.Model.get_context(error_if_none=False)) is None:
        raise ModelError("There is no model. Pass one, or call `bb.sample` inside `with model:`.")
    if not is_bambi(model):
        require_model(model)
    chains = 4 if chains is None else chains
    require_whole(1, draws=draws, chains=chains)
    _check_options(sampler_options)
    seed = _one_seed(random_seed)
    conversion = dict(sampler_options.pop("idata_kwargs", None) or {})
    log_likelihood = bool(conversion.pop("log_likelihood", log_likelihood))
    if log_likelihood and not is_bambi(model):
        require_observed(model.observed_RVs)
    quiet = sampler_options.get("quiet", False)
    progress = None if sampler_options.get("progressbar", True) and not quiet else False

    def say(line: str) -> None:
        if not quiet:
            print(f"bayesbench: {line}", file=sys.stderr)

    fit: Approximation | None = None
    try:
        fit = approximate(
            model, seed=seed, variables=var_names, max_seconds=max_seconds, progress=progress
        )
    except (ModelError, NotApplicable) as refusal:
        reason = str(refusal)
    else:
        reason = " ".join(doubt.message for doubt in fit.doubts)
    if fit is not None and fit.trusted:
        say(f"drawing from {method_chosen(fit)}, which is trusted.")
        tree = fit.to_datatree(draws, chains, log_likelihood=log_likelihood)
    else:
        say(f"running NUTS, since auto is not trusted. {' '.join(reason.split())}")
        if conversion:
            sampler_options["idata_kwargs"] = conversion
        options = {"draws": draws, "chains": chains, "random_seed": seed, **sampler_options}
        tree = _by_nuts(model, log_likelihood, options)
        tree["posterior"].attrs.update(reason=reason)
    if var_names is not None:
        names = [var_names] if isinstance(var_names, str) else list(var_names)
        tree["posterior"] = tree["posterior"].to_dataset()[names]
    return tree


def _check_options(options: dict[str, Any]) -> None:
    """A misspelt option must not wait to be noticed until the day that NUTS is needed."""
    known = [*inspect.signature(pm.sample).parameters, *STEP_OPTIONS]
    for name in options:
        if name not in known:
            raise unknown("argument of `pm.sample`", name, known)
    if not options.get("return_inferencedata", True):
        raise BayesBenchError("`bb.sample` always returns a DataTree.")


def _one_seed(random_seed: Any) -> int:
    if random_seed is None or isinstance(random_seed, Integral):
        require_whole(0, random_seed=random_seed or 0)
        return int(random_seed or 0)
    try:
        return int(np.random.default_rng(random_seed).integers(2**31))
    except (TypeError, ValueError):
        raise BayesBenchError(
            f"random_seed= takes integers or a NumPy generator, and got {random_seed!r}."
        ) from None


def _by_nuts(model: Any, log_likelihood: bool, options: dict[str, Any]) -> "xr.DataTree":
    import arviz_stats

    if is_bambi(model):
        sampler = options.pop("nuts_sampler", None) or "pymc"  # Bambi's own default
        tree = model.fit(inference_method=sampler, **options)
        if log_likelihood:
            model.compute_log_likelihood(tree)
    else:
        tree = pm.sample(model=model, **options)
        if log_likelihood:
            terms = LogLikelihood(model, model.free_RVs, model.observed_RVs)(tree["posterior"])
            shape = (options["chains"], options["draws"])
            tree["log_likelihood"] = dataset_of(
                model.named_vars_to_dims, model.coords, terms, shape
            )
    sizes = arviz_stats.ess(tree["posterior"].to_dataset())
    least = np.fmin.reduce([float(size.min()) for size in sizes.data_vars.values()])
    # NUTS makes no promise of ours. Its own diagnostics apply.
    tree["posterior"].attrs.update(
        method="nuts", trusted=0, log_evidence=math.nan, evidence_trusted=0, effective_draws=least
    )
    return tree
