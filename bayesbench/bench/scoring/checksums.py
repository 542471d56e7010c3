"""Checksums: a few numbers that change when a model's posterior does.

They come from PyMC's own graphs and not from our target, so that a fault in the target shows as a
regression and not as a changed model.
"""

import hashlib
import json
import warnings
import zlib
from collections.abc import Sequence

import numpy as np
import pymc as pm
import pytensor
from pymc.initial_point import make_initial_point_fn
from pymc.pytensorf import compile as compile_function

from bayesbench.graphs.function import MODE
from bayesbench.graphs.rewriting import as_tensor

# Offsets from the initial point. The small ones stay inside any walls.
REACHES = (0.001, 0.1, 1.0)


def checksums(model: pm.Model) -> list[float]:
    """At each of three fixed points: the log prior, the log likelihood and a mix of all scalars."""
    reported = sorted([*model.free_RVs, *model.deterministics], key=lambda variable: variable.name)
    graphs = [model.varlogp, model.datalogp, *model.replace_rvs_by_values(reported)]
    numbers: list[float] = []
    with (
        pytensor.config.change_flags(cxx=""),
        np.errstate(all="ignore"),
        warnings.catch_warnings(action="ignore"),
    ):
        start = make_initial_point_fn(model=model, return_transformed=True)(0)
        function = compile_function(
            model.value_vars, [*map(as_tensor, graphs)], mode=MODE, on_unused_input="ignore"
        )
        for reach in REACHES:
            point = [
                _near(start[value.name], reach * _pattern(value.name, start[value.name]))
                for value in model.value_vars
            ]
            try:
                prior, likelihood, *values = function(*point)
            except (ValueError, ArithmeticError):  # an Op that refuses a point outside its domain
                numbers += [np.nan] * 3
                continue
            mix = sum(
                np.nansum(np.abs(value * (2 + _pattern(variable.name, value))))
                for variable, value in zip(reported, values, strict=True)
            )
            numbers += [prior, likelihood, mix]
    return [float(number) if np.isfinite(number) else np.nan for number in numbers]


def _near(start: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """A discrete variable moves by whole steps."""
    if start.dtype.kind == "f":
        return np.nan_to_num(start) + offset
    return (start + np.round(offset)).astype(start.dtype)


def _pattern(name: str, like: np.ndarray) -> np.ndarray:
    """Numbers in (-1, 1) that depend on a name alone, and not on the order of the variables."""
    phase = zlib.crc32(name.encode()) % 1000
    return np.sin(phase + 2.4 * np.arange(np.size(like))).reshape(np.shape(like))


def digest(labels: Sequence[str], numbers: Sequence[float]) -> str:
    """A hash of the labels, and one of the numbers to seven digits, which rounding seldom moves."""
    rounded = [f"{round(number, 9) + 0.0:.7g}" for number in numbers]
    parts = (json.dumps(part).encode() for part in (sorted(labels), rounded))
    return "-".join(hashlib.sha256(part).hexdigest()[:8] for part in parts)
