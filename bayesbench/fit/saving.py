"""A fit in a file: a zip of NumPy arrays and one JSON header, none of which holds code."""

import io
import json
import zipfile
from collections.abc import Sequence
from dataclasses import asdict
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import IO, Any, cast

import numpy as np
import pandas as pd
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from bayesbench.core.errors import BayesBenchError, NotApplicable
from bayesbench.core.files import replacing
from bayesbench.core.findings import Check, Doubt
from bayesbench.core.layout import Layout
from bayesbench.core.posteriors import LARGEST_SAMPLE
from bayesbench.fit.approximation import COLUMNS, Approximation
from bayesbench.fit.loaded import LoadedModel, LoadedPosterior
from bayesbench.numerics import Array

FORMAT, VERSION = "bayesbench fit", 1
# Draws in a file. A large model keeps fewer: the usual number while they fit in LARGEST_SAMPLE.
MOST_DRAWS, USUAL_DRAWS, SMALL_FILE_NUMBERS = 2**15, 2**12, 2**20


class Header(BaseModel):
    """`coords` and `data` name the arrays coords_0, coords_1, ... and data_0, data_1, ..."""

    format: str = FORMAT
    version: int = VERSION
    method: str
    log_evidence: float | None
    trusted: bool
    evidence_trusted: bool
    reason: str
    doubts: list[dict[str, Any]]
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
    data: list[tuple[str, str]]


# The fields that a fit and its header have under the same name.
PLAIN = (
    *("method", "log_evidence", "trusted", "reason"),
    *("evaluations", "seconds", "compile_seconds"),
)


def save(fit: Approximation, path: str | PathLike[str]) -> None:
    content = to_bytes(fit)
    with replacing(Path(path).expanduser()) as scratch:
        scratch.write_bytes(content)


def load(path: str | PathLike[str]) -> Approximation:
    """Read a fit that `fit.save` wrote. No code in the file is run.

    It has the same verdict and summary. Without the model it makes no fresh draws and no log
    likelihood, and answers other questions from the draws in the file.

    Args:
        path: The file.

    Example:
        >>> bb.load("ab_test.bbfit").summary()  # doctest: +SKIP
    """
    with Path(path).expanduser().open("rb") as file:
        return _read(file, str(path))


def from_bytes(content: bytes) -> Approximation:
    return _read(io.BytesIO(content), "The pickle")


def to_bytes(fit: Approximation) -> bytes:
    origin, layout = fit._origin, fit._target.layout
    data = {(g, name): array for g, named in origin.data().items() for name, array in named.items()}
    header = Header(
        **{name: getattr(fit, name) for name in PLAIN},
        evidence_trusted=fit.evidence_trusted,
        doubts=[asdict(doubt) for doubt in fit.doubts],
        diagnostics=to_jsonable_python(fit.diagnostics, fallback=plain),
        wall_seconds=fit._wall_seconds,
        seed=fit._seed,
        shapes=dict(layout.shapes),
        labels=layout.labels,
        dims={name: list(dims) for name, dims in origin.dims.items()},
        dtypes=origin.dtypes(),
        hidden=fit._hidden,
        continuous=origin.continuous,
        coords=list(origin.coords),
        data=list(data),
    )
    rows, counts = _draws(fit)
    arrays: dict[str, Any] = {
        "header": np.frombuffer(json.dumps(header.model_dump()).encode(), np.uint8),
        "table": fit._table,
        "covered": fit._target.covered,
        "rows": rows,
        "counts": counts,
        **{f"coords_{k}": _ticks(values) for k, values in enumerate(origin.coords.values())},
        **{f"data_{k}": array for k, array in enumerate(data.values())},
    }
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **arrays)
    return file.getvalue()


def plain(value: Any) -> Any:
    """For JSON, of what it has no form for."""
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else repr(value)


def _ticks(values: Sequence[Any]) -> Array:
    """Numbers and dates as they are, and anything else as text."""
    array = pd.Index(list(values), tupleize_cols=False).to_numpy()
    return array if array.dtype.kind in "biufMm" else np.array([str(value) for value in values])


def _draws(fit: Approximation) -> tuple[Array, Array]:
    if isinstance(fit._posterior, LoadedPosterior):
        return fit._posterior.rows, fit._posterior.counts
    stream, size = fit._stream(), fit._target.layout.size
    wanted = np.clip(min(SMALL_FILE_NUMBERS // size, stream.quick_rows), USUAL_DRAWS, MOST_DRAWS)
    try:
        with fit._origin.restored():
            rows, _ = stream.equal_rows(int(min(wanted, LARGEST_SAMPLE // size + 1)))
    except NotApplicable:
        return np.empty((0, size)), np.empty(0, int)
    # Repeats are merged, so that the loaded fit knows what its draws are worth.
    digests = [sha256(row.tobytes()).digest() for row in rows]
    _, first, counts = np.unique(digests, return_index=True, return_counts=True)
    return rows[first], counts


def _read(file: IO[bytes], name: str) -> Approximation:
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
        return _fit_of(Header(**fields), arrays)
    except BayesBenchError:
        raise
    except Exception as error:  # zip, NumPy, JSON and pydantic each raise their own
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).split("\n")[0]
        raise BayesBenchError(f"{name} is damaged, or is not a saved fit: {cause}.") from error


def _fit_of(header: Header, arrays: dict[str, Array]) -> Approximation:
    coords: dict[str, Any] = {dim: arrays[f"coords_{k}"] for k, dim in enumerate(header.coords)}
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
    model = LoadedModel(
        layout, covered, coords, header.dims, groups, header.dtypes, header.continuous
    )
    return Approximation(
        **{name: getattr(header, name) for name in PLAIN},
        doubts=tuple(map(_doubt, header.doubts)),
        diagnostics=header.diagnostics,
        _wall_seconds=header.wall_seconds,
        _seed=header.seed,
        _table=table,
        _posterior=LoadedPosterior(table, rows, counts),
        _target=cast(Any, model),
        _origin=model,
        _check_evidence=lambda: header.evidence_trusted,
        _hidden=header.hidden,
    )


def _doubt(stored: dict[str, Any]) -> Doubt:
    typed = {"code": Check(stored["code"]), "confined_to": tuple(stored.get("confined_to", ()))}
    return Doubt(**stored | typed)
