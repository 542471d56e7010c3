"""Makes a batch's fits again, for the questions that their records cannot answer."""

import threading
from collections.abc import Callable, Hashable, Mapping
from functools import cache, partial
from typing import Any

import cloudpickle
from cachetools import LRUCache

from bayesbench.batch.compilations import Bucket, buckets_of
from bayesbench.batch.data_sets import DataSet
from bayesbench.batch.fitter import Fitter
from bayesbench.fit.approximation import Approximation

type Prepared = tuple[Fitter, Mapping[Hashable, Bucket]]

# Whole fits that are kept for further questions.
KEPT_FITS = 4


class Refits:
    def __init__(self, prepare: Callable[[], Prepared], sets: Mapping[Hashable, DataSet]) -> None:
        self._prepare, self._sets = cache(prepare), sets
        self._kept: LRUCache[Hashable, Approximation] = LRUCache(KEPT_FITS)
        self._lock = threading.Lock()  # a fitter holds one data set at a time

    def __call__(self, name: Hashable) -> Approximation:
        with self._lock:
            if name not in self._kept:
                fitter, buckets = self._prepare()
                self._kept[name] = fitter.fit(self._sets[name], buckets[name])
            return self._kept[name]

    def __reduce__(self) -> tuple[Any, ...]:
        return unpickled, (cloudpickle.dumps(self._prepare()[0].order), self._sets)


def unpickled(order: bytes, sets: Mapping[Hashable, DataSet]) -> Refits:
    """The model stays packed until it is needed, so the records open under any version of PyMC."""
    return Refits(partial(_prepared, order, sets), sets)


def _prepared(order: bytes, sets: Mapping[Hashable, DataSet]) -> Prepared:
    fitter = Fitter(cloudpickle.loads(order))
    return fitter, buckets_of(fitter.template, sets)
