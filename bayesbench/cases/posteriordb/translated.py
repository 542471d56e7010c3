"""This model is the PyMC file of your clone of posteriordb, as it stands.

Such a file is a translation of a Stan model, and may be wrong. So Stan's draws are the truth only
where our own gold standard agrees with them.
"""

import logging
import runpy
from functools import cache
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesbench.cases.common.clone import posterior_named, read_data, stan_draws
from bayesbench.core.errors import CaseUnavailable
from bayesbench.numerics import Array


def SOURCE(posterior: str) -> str:
    return f"posteriordb, models/pymc/{posterior_named(posterior).code.name}"


def REFERENCE(posterior: str) -> dict[str, Any]:
    return {"sampler": "stan", "posteriordb": "checked"} if reference_draws(posterior) else {}


@cache
def VARIABLES(posterior: str) -> list[str]:
    """Stan's own, if all have draws here. Otherwise the free ones, and any that Stan reports."""
    built, drawn = model(posterior), reference_draws(posterior)
    if drawn and drawn.keys() == stan_draws(posterior).keys():
        return list(drawn)
    reported = {*posterior_named(posterior).reported, *drawn}
    derived = [variable for variable in built.deterministics if variable.name in reported]
    return [variable.name for variable in [*built.free_RVs, *derived]]


@cache
def model(posterior: str) -> pm.Model:
    path, arrays = posterior_named(posterior).code, read_data(posterior)
    data = {name: values if values.ndim else values.item() for name, values in arrays.items()}
    try:
        built = runpy.run_path(str(path), {"pm": pm, "pt": pt, "np": np})["make_model"](data)
        built.logp()
    except Exception as error:
        # The error's own text may quote data, so it goes to the log and not to the report.
        logging.getLogger(__name__).exception("%s does not build.", path)
        raise CaseUnavailable(
            f"The translation {path.name} does not build: it raises {type(error).__name__}. "
            "The case's log has the details."
        ) from error
    return built


@cache
def reference_draws(posterior: str) -> dict[str, Array]:
    """Of the variables that have Stan's name and shape, axes of length one apart."""
    if not posterior_named(posterior).draws.is_file():
        return {}
    built, published = model(posterior), stan_draws(posterior)
    shared = [v for v in [*built.free_RVs, *built.deterministics] if v.name in published]
    draws = {}
    for variable in shared:
        values, shape = published[variable.name], variable.shape.eval(mode="FAST_COMPILE")
        if [n for n in values.shape[2:] if n > 1] == [n for n in shape if n > 1]:
            draws[variable.name] = values.reshape(*values.shape[:2], *shape)
    return draws
