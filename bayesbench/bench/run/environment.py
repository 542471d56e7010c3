"""The environment of a job: one thread, and caches that no other job can lock."""

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from bayesbench.core.cache import cache_dir

THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "RAYON_NUM_THREADS",
    "PJRT_NPROC",
)


@contextmanager
def job_environment(posteriordb: Path | None) -> Iterator[None]:
    """To be entered before NumPy, PyTensor or JAX is imported."""
    (cache := cache_dir().absolute()).mkdir(0o700, parents=True, exist_ok=True)
    for name in ("numba", "pytensor"):  # whose compiled code can hold a model's data
        (cache / name).mkdir(exist_ok=True)
        (cache / name).chmod(0o700)
    os.environ.update(dict.fromkeys(THREAD_LIMITS, "1"), BAYESBENCH_CACHE=str(cache))
    os.environ.setdefault("JAX_PLATFORMS", "cpu")
    os.environ["JAX_ENABLE_X64"] = "1"  # so that a model file computes alike in every job
    os.environ.setdefault("MPLCONFIGDIR", str(cache / "matplotlib"))
    os.environ.setdefault("NUMBA_CACHE_DIR", str(cache / "numba"))
    if posteriordb:
        os.environ["POSTERIORDB"] = str(posteriordb)
    # A folder that no running job has, and that a later job can take over with its contents.
    for number in count():
        slot = cache / "pytensor" / f"{os.uname().machine}-{number}"
        with suppress(Timeout):
            lock = FileLock(f"{slot}.lock").acquire(blocking=False)
            break
    # Numba's files lie under the base and need no lock. The lock is on the compiledir.
    base, own = shlex.quote(f"base_compiledir={slot.parent}"), shlex.quote(f"compiledir={slot}")
    os.environ["PYTENSOR_FLAGS"] = ",".join([base, os.environ.get("PYTENSOR_FLAGS", ""), own])
    with lock:
        yield
