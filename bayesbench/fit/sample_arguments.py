"""The arguments of `pm.sample` and of Bambi's `fit`, each of which is honoured or refused by name.

A mistake is raised at once, and does not wait for the day on which NUTS is needed.
"""

import inspect
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pymc as pm

from bayesbench.core.errors import BayesBenchError, unknown
from bayesbench.fit.export import require_whole

# Each implementation of NUTS, with its name for `max_treedepth`. PyMC translates nutpie's.
SAMPLERS = {
    "pymc": "max_treedepth",
    "nutpie": "max_treedepth",
    "numpyro": "max_tree_depth",
    "blackjax": "max_num_doublings",
}
NUTS_SETTINGS = ("target_accept", "max_treedepth")
BAMBI_ONLY = ("inference_method", "omit_offsets", "include_response_params", "include_mean")
CONVERSIONS = (
    "log_likelihood",
    "log_prior",
    "coords",
    "dims",
    "save_warmup",
    "include_transformed",
)


@dataclass(frozen=True)
class SamplerArguments:
    """`options` go to `pm.sample` or to Bambi's `fit`, if NUTS runs.

    `needs_nuts` names the arguments that ask for what only PyMC's own sampling gives.
    `log_likelihood` is a truth value, or names of observed variables.
    """

    options: dict[str, Any]
    needs_nuts: list[str]
    log_likelihood: Any
    diagnose: bool
    omit_offsets: bool
    response_params: bool


def read_arguments(given: Mapping[str, Any], log_likelihood: Any, bambi: bool) -> SamplerArguments:
    _check_names(given, bambi)
    # None asks for the default, which is not the same for each sampler.
    options = {name: value for name, value in given.items() if value is not None}
    if not options.pop("return_inferencedata", True):
        raise BayesBenchError("`bb.sample` returns a DataTree: omit return_inferencedata=False.")

    conversion = dict(options.pop("idata_kwargs", {}))
    for key in conversion.keys() - set(CONVERSIONS):
        raise unknown("key of `idata_kwargs`", key, CONVERSIONS)
    log_likelihood = conversion.pop("log_likelihood", None) or log_likelihood
    conversion = {key: value for key, value in conversion.items() if value}
    needs_nuts: list[str] = [name for name in ("step", "trace", "callback") if name in options]
    needs_nuts += [f"idata_kwargs[{key!r}]" for key in conversion]
    if not options.get("discard_tuned_samples", True):
        needs_nuts.append("discard_tuned_samples=False")

    # The other implementations ignore these keys. Bambi's default is PyMC's own, too.
    pymc_alone = conversion.keys() - {"include_transformed"}
    sampler = _sampler(options, "pymc" if bambi or pymc_alone else None)
    if pymc_alone and sampler != "pymc":
        raise BayesBenchError(f"{sampler} does not take idata_kwargs[{min(pymc_alone)!r}].")
    made = {
        "inference_method" if bambi else "nuts_sampler": sampler,
        "nuts": _nuts_settings(options, sampler),
        "idata_kwargs": conversion,
    }
    diagnose = options.pop("compute_convergence_checks", True)
    omit_offsets = options.pop("omit_offsets", True)
    response_params = options.pop("include_mean", options.pop("include_response_params", False))
    options |= {name: value for name, value in made.items() if value}
    return SamplerArguments(
        options, needs_nuts, log_likelihood, diagnose, omit_offsets, response_params
    )


def _check_names(given: Mapping[str, Any], bambi: bool) -> None:
    known = {*inspect.signature(pm.sample).parameters, *NUTS_SETTINGS} - {"kwargs"}
    known |= {step.name for step in pm.step_methods.STEP_METHODS} | set(BAMBI_ONLY if bambi else ())
    for name in given.keys() - known:
        if name in BAMBI_ONLY:
            raise BayesBenchError(f"{name}= is an argument of Bambi's, and this is a PyMC model.")
        raise unknown("argument of `bb.sample`", name, sorted(known))


def _sampler(options: dict[str, Any], default: str | None) -> str | None:
    """Takes its two names out of `options`."""
    asked = {n: options.pop(n) for n in ("nuts_sampler", "inference_method") if n in options}
    for name, sampler in asked.items():
        if str(sampler).lower() not in SAMPLERS:
            raise BayesBenchError(
                f"{name}={sampler!r} is not an implementation of NUTS: {', '.join(SAMPLERS)}."
            )
    if len(chosen := {sampler.lower() for sampler in asked.values()}) > 1:
        raise BayesBenchError("nuts_sampler= and inference_method= name different samplers.")
    return chosen.pop() if chosen else default


def _nuts_settings(options: dict[str, Any], sampler: str | None) -> dict[str, Any]:
    """Takes them out of `options`. Only in `nuts=` do they reach every implementation."""
    settings: dict[str, Any] = {}
    direct = {name: options.pop(name) for name in NUTS_SETTINGS if name in options}
    for part in (options.pop("nuts_sampler_kwargs", {}), options.pop("nuts", {}), direct):
        for name in settings.keys() & part.keys():
            raise BayesBenchError(f"{name}= is given twice.")
        settings |= part
    if "max_treedepth" in settings:
        settings[SAMPLERS[sampler or "pymc"]] = settings.pop("max_treedepth")
    return settings


def one_seed(random_seed: Any) -> int:
    if random_seed is None:
        return secrets.randbits(31)
    if isinstance(random_seed, Integral):
        require_whole(0, random_seed=random_seed)
        return int(random_seed)
    try:
        return int(np.random.default_rng(random_seed).integers(2**31))
    except (TypeError, ValueError):
        raise BayesBenchError(
            f"random_seed= takes integers or a NumPy generator, and got {random_seed!r}."
        ) from None
