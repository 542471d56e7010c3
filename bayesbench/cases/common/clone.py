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


def clone_files(root: Path, posterior: str) -> tuple[Path, Path]:
    """Those of a posterior's data and of its draws. Its name is its data's, then its model's."""
    folder, data = root / "posterior_database", posterior.partition("-")[0]
    draws = folder / "reference_posteriors/draws/draws" / f"{posterior}.json.zip"
    return folder / "data/data" / f"{data}.json.zip", draws


def read_data(posterior: str) -> dict[str, Array]:
    data = _read(clone_files(_root(), posterior)[0])
    return {name: np.asarray(values) for name, values in data.items()}


def stan_draws(posterior: str) -> dict[str, Array]:
    """Each variable as (chain, draw) or (chain, draw, entry), under Stan's name."""
    chains = _read(clone_files(_root(), posterior)[1])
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


def _root() -> Path:
    if not (root := os.environ.get("POSTERIORDB")):
        raise CaseUnavailable(f"This case needs posteriordb, and POSTERIORDB is not set. {_REMEDY}")
    return Path(root).expanduser()


def _read(path: Path) -> Any:
    if not path.is_file():
        raise CaseUnavailable(f"This case needs {path}, which does not exist. {_REMEDY}")
    try:
        with zipfile.ZipFile(path) as archive:
            return json.loads(archive.read(path.stem))
    except (zipfile.BadZipFile, KeyError, ValueError) as error:
        raise CaseUnavailable(f"{path} is damaged: {error}. {_REMEDY}") from error
