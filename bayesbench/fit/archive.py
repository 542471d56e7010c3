"""A fit in a file: a zip of NumPy arrays and one JSON header, none of which holds code."""

import io
import json
import os
import zipfile
from copy import deepcopy
from dataclasses import asdict, replace
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import IO, Any, cast

import numpy as np
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from bayesbench.core.errors import BayesBenchError, NotApplicable
from bayesbench.core.files import replacing
from bayesbench.core.findings import Doubt
from bayesbench.core.layout import Layout
from bayesbench.core.posteriors import LARGEST_SAMPLE
from bayesbench.fit.coordinates import as_index, decoded, encoded
from bayesbench.fit.loaded import LoadedPosterior, LoadedTarget, no_log_likelihood
from bayesbench.fit.result import COLUMNS, Origin, Result
from bayesbench.numerics import Array
from bayesbench.numerics.weighted import Sample

FORMAT, VERSION = "bayesbench fit", 2
# Draws in a file. A large model keeps fewer: the usual number while they fit in LARGEST_SAMPLE.
MOST_DRAWS, USUAL_DRAWS, SMALL_FILE_NUMBERS = 2**15, 2**12, 2**20


class Header(BaseModel):
    """`coords` and `data` name the arrays coords_0, coords_1, ... and data_0, data_1, ...

    Version 2 added `withheld`, the `confined_to` of a doubt, and `ticks`. That holds the coords
    for which NumPy has no plain type, which version 1 kept as arrays of text.
    """

    format: str = FORMAT
    version: int = VERSION
    method: str
    log_evidence: float | None
    trusted: bool
    evidence_trusted: bool
    reason: str
    doubts: list[dict[str, Any]]
    withheld: tuple[str, ...] = ()
    diagnostics: dict[str, Any]
    evaluations: int
    seconds: float
    compile_seconds: float
    wall_seconds: float
    seed: int
    shapes: dict[str, tuple[int, ...]]
    labels: list[str]
    dims: dict[str, list[str | None]]
    dtypes: dict[str, str]
    hidden: tuple[str, ...]
    continuous: list[str]
    coords: list[str]
    ticks: dict[str, list[Any]] = {}
    data: list[tuple[str, str]]


# The fields that a fit and its header have under the same name.
PLAIN = ("method", "trusted", "reason", "withheld", "evaluations", "seconds", "compile_seconds")


def write(fit: Result, path: Path) -> None:
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(f"{path} is write-protected, so the fit is not saved over it.")
    content = to_bytes(fit)
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def to_bytes(fit: Result) -> bytes:
    origin, layout = fit._origin, fit._target.layout
    data = {(g, name): array for g, named in origin.data().items() for name, array in named.items()}
    indexes = {dim: as_index(v) for dim, v in origin.coords.items()}
    ticks = {
        dim: list(map(encoded, index))
        for dim, index in indexes.items()
        if index.to_numpy().dtype.kind not in "biufMm"
    }
    header = Header(
        **{name: getattr(fit, name) for name in PLAIN},
        log_evidence=fit.log_evidence,
        evidence_trusted=fit.evidence_trusted,
        doubts=[asdict(doubt) for doubt in fit.doubts],
        diagnostics=to_jsonable_python(fit.diagnostics, fallback=plain),
        wall_seconds=fit._wall_seconds,
        seed=fit._seed,
        shapes=dict(layout.shapes),
        labels=layout.labels,
        dims={name: list(dims) for name, dims in origin.dims.items()},
        dtypes=origin.dtypes,
        hidden=fit._hidden,
        continuous=origin.continuous,
        coords=list(origin.coords),
        ticks=ticks,
        data=list(data),
    )
    rows, counts = _draws(fit)
    arrays: dict[str, Any] = {
        "header": np.frombuffer(json.dumps(header.model_dump()).encode(), np.uint8),
        "table": fit._rows(np.arange(layout.size)),
        "covered": fit._target.covered,
        "rows": rows,
        "counts": counts,
        **{f"coords_{k}": indexes[dim] for k, dim in enumerate(indexes) if dim not in ticks},
        **{f"data_{k}": array for k, array in enumerate(data.values())},
    }
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **arrays)
    return file.getvalue()


def plain(value: Any) -> Any:
    """For JSON, of what it has no form for."""
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else repr(value)


def _draws(fit: Result) -> tuple[Array, Array]:
    """Distinct rows, and their weights."""
    stream, size = fit._stream(), fit._target.layout.size
    quick = np.clip(min(SMALL_FILE_NUMBERS // size, stream.quick_rows), USUAL_DRAWS, MOST_DRAWS)
    wanted = int(min(quick, LARGEST_SAMPLE // size + 1))
    try:
        # Drawing again from rows that are all that there is would only add noise.
        sample = None if fit._posterior.renews else stream.batch(1, 0)
        if sample is None or len(sample.weights) > wanted:
            sample = Sample(stream.equal_rows(wanted)[0], np.ones(wanted))
    except NotApplicable:
        return np.empty((0, size)), np.empty(0)
    if not fit._origin.continuous:  # independent draws then repeat too
        return sample.values, sample.weights
    # Repeats are merged, so that the loaded fit knows what its draws are worth.
    digests = [sha256(row.tobytes()).digest() for row in sample.values]
    _, first, groups = np.unique(digests, return_index=True, return_inverse=True)
    return sample.values[first], np.bincount(groups, sample.weights)


def read[T: Result](kind: type[T], file: IO[bytes], name: str) -> T:
    try:
        if not zipfile.is_zipfile(file):
            raise ValueError("it is cut short, or of another kind")
        file.seek(0)
        with np.load(file, allow_pickle=False) as archive:
            arrays = dict(archive)
        fields = json.loads(arrays["header"].tobytes())
        if fields["format"] != FORMAT:
            raise ValueError("it is of another kind")
        if fields["version"] > VERSION:
            raise BayesBenchError(
                f"{name} has format version {fields['version']}, and this bayesbench reads up to "
                f"{VERSION}. Upgrade bayesbench."
            )
        return _fit_of(kind, Header(**fields), arrays)
    except BayesBenchError:
        raise
    except Exception as error:  # zip, NumPy, JSON and pydantic each raise their own
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).split("\n")[0]
        raise BayesBenchError(f"{name} is damaged, or is not a saved fit: {cause}.") from error


def _fit_of[T: Result](kind: type[T], header: Header, arrays: dict[str, Array]) -> T:
    coords: dict[str, Any] = {
        dim: list(map(decoded, header.ticks[dim])) if dim in header.ticks else arrays[f"coords_{k}"]
        for k, dim in enumerate(header.coords)
    }
    layout = Layout(header.shapes, header.dims, coords, frozenset(header.dtypes))
    # A date's text depends on its class, which the file does not keep.
    vars(layout)["labels"] = header.labels
    table, rows, counts, covered = (arrays[key] for key in ("table", "rows", "counts", "covered"))
    size = layout.size
    found = (table.shape, rows.shape, covered.shape, len(header.labels))
    if found != ((size, len(COLUMNS)), (len(counts), size), (size,), size):
        raise ValueError("its arrays do not match its variables")
    groups: dict[str, dict[str, Array]] = {}
    for k, (group, name) in enumerate(header.data):
        groups.setdefault(group, {})[name] = arrays[f"data_{k}"]
    data = partial(deepcopy, groups)
    continuous = [name for name in header.continuous if name in layout.shapes]
    return kind(
        **{name: getattr(header, name) for name in PLAIN},
        doubts=tuple(map(_doubt, header.doubts)),
        diagnostics=header.diagnostics,
        _wall_seconds=header.wall_seconds,
        _seed=header.seed,
        _table=table,
        _posterior=LoadedPosterior(table, rows, counts),
        _target=cast(Any, LoadedTarget(layout, covered)),
        _origin=Origin(coords, header.dims, continuous, header.dtypes, data, no_log_likelihood),
        _own_evidence=None if header.log_evidence is None else (header.log_evidence, np.nan),
        _check_evidence=lambda *_: header.evidence_trusted,
        _hidden=header.hidden,
    )


def _doubt(stored: dict[str, Any]) -> Doubt:
    return replace(Doubt(**stored), confined_to=tuple(stored.get("confined_to", ())))
