"""The families' truths, kept in the user's cache under a digest of all that they depend on."""

import inspect
from functools import cache
from hashlib import sha256
from importlib import import_module

from filelock import FileLock

from bayesbench.core.cache import cache_dir
from benchmarks.calibration import densities, grid, laws, wide
from benchmarks.calibration.family import Family


@cache
def _sources(family: type[Family]) -> bytes:
    parts = grid, densities, laws, wide, import_module(family.__module__)
    return "".join(map(inspect.getsource, parts)).encode()


def cached_truth(family: Family, dataset: int) -> grid.Truth:
    data = family.data(dataset)
    digest = sha256(_sources(type(family)) + b"".join(part.tobytes() for part in data.values()))
    path = cache_dir() / "calibration" / f"{family.name}-{digest.hexdigest()[:20]}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            try:
                if isinstance(family, wide.Wide):
                    found = wide.truth(family, data)
                else:
                    found = grid.truth(family, data)
            except grid.NoTruth as error:
                raise grid.NoTruth(f"{family.name}, data set {dataset}: {error}") from None
            path.with_suffix(".part").write_text(found.model_dump_json())
            path.with_suffix(".part").replace(path)
    return grid.Truth.model_validate_json(path.read_text())
