"""Reads data and Stan's reference draws from the user's clone of posteriordb."""

import json
import os
import zipfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from bayesbench.core.errors import CaseUnavailable
from bayesbench.numerics import Array

_REMEDY = (
    "Run `git clone https://github.com/stan-dev/posteriordb`, and set POSTERIORDB to the folder "
    "that holds posterior_database/."
)


def read_data(posterior: str) -> dict[str, Array]:
    """The data of a posterior, whose name is its data's and its model's, joined by a hyphen."""
    data = _read("data/data", posterior.partition("-")[0])
    return {name: np.asarray(values) for name, values in data.items()}


def stan_draws(posterior: str) -> dict[str, Array]:
    """Each variable as (chain, draw) or (chain, draw, entry), under Stan's name."""
    chains = _read("reference_posteriors/draws/draws", posterior)
    draws: dict[str, Array] = {}
    vectors: dict[str, dict[int, Array]] = defaultdict(dict)
    for label in chains[0]:
        name, _, index = label.removesuffix("]").partition("[")
        values = np.array([chain[label] for chain in chains], dtype=float)
        if index:
            vectors[name][int(index)] = values
        else:
            draws[name] = values
    for name, entries in vectors.items():
        draws[name] = np.stack([entries[index] for index in sorted(entries)], axis=-1)
    return draws


def _read(folder: str, name: str) -> Any:
    if not (root := os.environ.get("POSTERIORDB")):
        raise CaseUnavailable(f"This case needs posteriordb, and POSTERIORDB is not set. {_REMEDY}")
    path = Path(root).expanduser() / "posterior_database" / folder / f"{name}.json.zip"
    if not path.is_file():
        raise CaseUnavailable(f"This case needs {path}, which does not exist. {_REMEDY}")
    try:
        with zipfile.ZipFile(path) as archive:
            return json.loads(archive.read(f"{name}.json"))
    except (zipfile.BadZipFile, KeyError, ValueError) as error:
        raise CaseUnavailable(f"{path} is damaged: {error}. {_REMEDY}") from error
