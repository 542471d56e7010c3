"""Reads the user's clone of posteriordb, in place: its posteriors, data and reference draws."""

import json
import os
import zipfile
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bayesbench.core.errors import CaseUnavailable
from bayesbench.numerics import Array

_REMEDY = (
    "Run `git clone https://github.com/stan-dev/posteriordb`, and set POSTERIORDB to the folder "
    "that holds posterior_database/."
)


class Posterior(NamedTuple):
    """Where a posterior's files would lie. `reported` names the variables that Stan reports."""

    name: str
    entry: Path
    data: Path
    draws: Path
    code: Path
    title: str
    reported: tuple[str, ...]


def posterior_named(name: str, root: Path | None = None) -> Posterior:
    """Its name is its data's and then its model's, unless its entry says otherwise."""
    folder = (root or _root()) / "posterior_database"
    path = folder / "posteriors" / f"{name}.json"
    entry, (data, _, model) = _entry(path), name.partition("-")
    data, model = entry.get("data_name") or data, entry.get("model_name") or model
    reference = entry.get("reference_posterior_name") or name
    return Posterior(
        name,
        path,
        folder / "data/data" / f"{data}.json.zip",
        folder / "reference_posteriors/draws/draws" / f"{reference}.json.zip",
        folder / "models/pymc" / f"{model}.py",
        str(_entry(folder / "models/info" / f"{model}.info.json").get("title") or model),
        tuple(entry.get("dimensions") or ()),
    )


def translated_posteriors(root: Path) -> list[Posterior]:
    """Those whose model has a PyMC file with `make_model`. No file is run."""
    entries = sorted((root / "posterior_database/posteriors").glob("*.json"))
    found = (posterior_named(entry.stem, root) for entry in entries)
    return [one for one in found if one.code.is_file() and b"make_model" in one.code.read_bytes()]


def read_data(posterior: str) -> dict[str, Array]:
    data = _read(posterior_named(posterior).data)
    return {name: np.asarray(values) for name, values in data.items()}


def stan_draws(posterior: str) -> dict[str, Array]:
    """Each variable as (chain, draw, ...), under Stan's name."""
    chains = _read(posterior_named(posterior).draws)
    entries: dict[str, dict[tuple[int, ...], Any]] = defaultdict(dict)
    for label in chains[0]:
        name, _, index = label.removesuffix("]").partition("[")
        place = tuple(map(int, index.split(","))) if index else ()
        entries[name][place] = [chain[label] for chain in chains]
    draws = {}
    for name, by_place in entries.items():
        values = np.stack([by_place[place] for place in sorted(by_place)], axis=-1, dtype=float)
        draws[name] = values.reshape(*values.shape[:2], *max(by_place))
    return draws


def _root() -> Path:
    if not (root := os.environ.get("POSTERIORDB")):
        raise CaseUnavailable(f"This case needs posteriordb, and POSTERIORDB is not set. {_REMEDY}")
    return Path(root).expanduser()


def _entry(path: Path) -> dict[str, Any]:
    """Empty if it is absent or damaged, so that one entry cannot stop the listing of the others."""
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(path.read_bytes()))
    return {}


def _read(path: Path) -> Any:
    if not path.is_file():
        raise CaseUnavailable(f"This case needs {path}, which does not exist. {_REMEDY}")
    try:
        with zipfile.ZipFile(path) as archive:
            return json.loads(archive.read(path.stem))
    except (zipfile.BadZipFile, KeyError, ValueError) as error:
        raise CaseUnavailable(f"{path} is damaged: {error}. {_REMEDY}") from error
