"""Works through the data sets here, and in other processes once those will repay their start."""

import threading
import time
import uuid
from collections import defaultdict, deque
from collections.abc import Generator, Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from itertools import batched
from statistics import fmean, median
from typing import NamedTuple

from joblib import Parallel, delayed
from joblib.externals.loky.process_executor import TerminatedWorkerError
from joblib.parallel import LokyBackend, get_active_backend

from bayesbench.batch.compilations import Bucket
from bayesbench.batch.data_sets import DataSet
from bayesbench.batch.fitter import Fitter, Order
from bayesbench.batch.results import Record
from bayesbench.core.errors import BayesBenchError
from bayesbench.core.kernel import usable_cores

# What a new process spends on imports, before it compiles anything.
START_SECONDS = 6.0
# A share of the work for one process: short, so that progress shows and no core waits at the end.
SHARE_SECONDS = 1.0
RECENT_FITS = 16
# Where the pace is not known: the shares that each worker should get, and the most fits in one.
SHARES, LARGEST_SHARE = 4, 16
DIED = "The process that fitted this data set died, perhaps for lack of memory."

# The fitter of a worker's latest batch. A Dask worker runs several threads.
_worker = threading.local()


class Task(NamedTuple):
    name: Hashable
    data: DataSet
    bucket: Bucket


def records_of(
    fitter: Fitter, tasks: Sequence[Task], cores: int | None
) -> Generator[tuple[Hashable, Record]]:
    """In no fixed order. The records do not depend on where they are made."""
    cores, configured = _workers(cores)
    left = deque(by_bucket(tasks))
    pace = _Pace(len({task.bucket for task in tasks}))
    while left:
        if cores > 1 and len(left) > 1 and (configured or pace.repays(len(left), cores)):
            size, waiting = pace.share(len(left), cores), dict(enumerate(left))
            # If the processes cannot load the model or the method, the rest is done here.
            with suppress(BrokenExecutor):
                for number, record in _elsewhere(fitter, dict(waiting), cores, size):
                    yield waiting.pop(number).name, record
            left, cores = deque(waiting.values()), 1
            continue
        task, started = left.popleft(), time.monotonic()
        record = _record(fitter, task)
        pace.note(task.bucket, time.monotonic() - started)
        yield task.name, record


def _workers(cores: int | None) -> tuple[int, bool]:
    """Their number, and whether `joblib.parallel_config` has asked for them."""
    backend, jobs = get_active_backend()
    if jobs is None and type(backend) is LokyBackend:
        return cores or usable_cores(), False
    count = cores or backend.effective_n_jobs(jobs or backend.default_n_jobs)
    if count > 1 and not backend.supports_return_generator:
        raise BayesBenchError(
            f"joblib's {type(backend).__name__} cannot hand back fits as they finish. "
            'Use the backend "loky", "threading" or "dask".'
        )
    return count, True


def by_bucket(tasks: Iterable[Task]) -> list[Task]:
    """In an order that compiles each bucket once."""
    members = defaultdict(list)
    for task in tasks:
        members[task.bucket].append(task)
    return [task for alike in members.values() for task in alike]


def _record(fitter: Fitter, task: Task) -> Record:
    try:
        return Record.of(fitter.fit(task.data, task.bucket))
    except Exception as error:  # a data set must cost only itself, whatever it leads to
        return Record.failed(fitter.method.name, error)


class _Pace:
    """The seconds of the first fit in each bucket, which compiles, and of the latest others."""

    def __init__(self, buckets: int) -> None:
        self._buckets = buckets
        self._first: dict[Bucket, float] = {}
        self._later: deque[float] = deque(maxlen=RECENT_FITS)

    def note(self, bucket: Bucket, seconds: float) -> None:
        if bucket in self._first:
            self._later.append(seconds)
        self._first.setdefault(bucket, seconds)

    def share(self, left: int, cores: int) -> int:
        """The number of fits to hand to a worker at once."""
        if self._later:
            return max(1, min(int(SHARE_SECONDS / median(self._later)), left // cores))
        return max(1, min(LARGEST_SHARE, left // (SHARES * cores)))

    def repays(self, left: int, cores: int) -> bool:
        if len(self._first) + len(self._later) < 3:
            return False
        first, unseen = fmean(self._first.values()), self._buckets - len(self._first)
        # One or two later fits may well have compiled something more.
        seconds = unseen * first + (left * median(self._later) if len(self._later) > 2 else 0)
        return seconds * (1 - 1 / min(cores, left)) > START_SECONDS + first


def _elsewhere(
    fitter: Fitter, waiting: dict[int, Task], cores: int, size: int
) -> Iterator[tuple[int, Record]]:
    """A data set that kills its process, as for lack of memory, would kill the user's too.

    So after a death, those that were handed out go one at a time, to find the one that fails.
    """
    batch, workers, suspects = uuid.uuid4().hex, min(cores, len(waiting)), 0
    while waiting:
        numbers = list(waiting)[:1] if suspects else list(waiting)
        shares = [
            {n: waiting[n]._replace(name=n) for n in share} for share in batched(numbers, size)
        ]
        pool = Parallel(workers, return_as="generator_unordered", batch_size=1, max_nbytes=None)
        try:
            for records in pool(delayed(_work)(batch, fitter.order, share) for share in shares):
                for number, record in records.items():
                    del waiting[number]
                    yield number, record
            suspects = max(suspects - 1, 0)
        except TerminatedWorkerError:
            if suspects:
                del waiting[numbers[0]]
                yield numbers[0], Record.failed(fitter.method.name, BayesBenchError(DIED))
            suspects = 0 if suspects else 2 * workers * size


def _work(batch: str, order: Order, share: Mapping[int, Task]) -> dict[int, Record]:
    if getattr(_worker, "batch", None) != batch:
        _worker.fitter, _worker.batch = Fitter(order), batch
    return {number: _record(_worker.fitter, task) for number, task in share.items()}
