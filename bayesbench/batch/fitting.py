"""Fits one model to many sets of data."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from contextlib import closing
from typing import Any

import pymc as pm

from bayesbench.batch.compilations import Bucket, buckets_of
from bayesbench.batch.data_sets import DataSet, packed
from bayesbench.batch.fitter import Fitter, Order
from bayesbench.batch.refits import Refits
from bayesbench.batch.results import Fits, Record
from bayesbench.batch.running import Task, records_of
from bayesbench.core.errors import BayesBenchError, ModelError, warn
from bayesbench.fit.progress import reporting
from bayesbench.fit.request import UNSET, read_request
from bayesbench.model.from_bambi import is_bambi
from bayesbench.model.integrable import check_integrable


def approximate_many(
    model: pm.Model,
    datasets: Mapping[Any, Mapping[str, Any]] | Iterable[Mapping[str, Any]],
    method: str | Callable[..., Any] = "auto",
    *,
    seed: Any = UNSET,
    variables: Any = UNSET,
    initvals: Any = UNSET,
    max_seconds: Any = UNSET,
    progress: bool | Callable[[str], Any] | None = None,
    cores: int | None = None,
    **options: Any,
) -> Fits:
    """Approximate the posterior of `model` for each of many data sets.

    Each answer is that of `pm.set_data` followed by `approximate`, but data sets of different
    lengths share a few compilations, and the model's own data are left as they are.

    Args:
        model: A model whose changing arrays, the observed ones too, are `pm.Data`.
        datasets: A mapping from names to data sets, or a list of them. Each is a mapping as for
            `pm.set_data`, and all name the same arrays. Labelled ones are aligned with the coords.
        method, seed, variables, initvals, options: As for `approximate`, and the same for each.
        max_seconds: The limit on the wall time of each data set's fit.
        progress: True, False, or a function that is told how many are done. By default a long
            batch shows that in a terminal or notebook.
        cores: The most processes to use. By default all cores, or OMP_NUM_THREADS if it is set.
            Inside `joblib.parallel_config` its backend and workers are used, such as Dask's.

    Returns:
        A mapping from each name to its fit, with a `summary()` of them all. A data set that
        cannot be fitted gets an untrusted fit, whose `reason` says why.

    Raises:
        BayesBenchError: If an argument is wrong, or every data set fails for the same reason.
        KeyboardInterrupt: After Ctrl-C, with the finished fits as its attribute `fits`.

    Example:
        >>> fits = bb.approximate_many(model, {"north": {"x": x, "y": y}})  # doctest: +SKIP
        >>> fits["north"].trusted  # doctest: +SKIP
        True
    """
    if is_bambi(model):
        raise ModelError("A Bambi model has no pm.Data to set. Write the model in PyMC.")
    check_integrable(model)
    if cores is not None and (not isinstance(cores, int) or cores < 1):
        raise BayesBenchError(f"`cores` must be a whole number of 1 or more, and is {cores!r}.")
    if not (progress is None or isinstance(progress, bool) or callable(progress)):
        raise BayesBenchError(f"`progress` must be True, False or a function, and is {progress!r}.")
    shared = {
        "seed": seed,
        "variables": variables,
        "initvals": initvals,
        "max_seconds": max_seconds,
    }
    given = {name: value for name, value in shared.items() if value is not UNSET}
    fitter = Fitter(Order(packed(model), method, given | options))
    read_request(fitter.method, shared | options)

    read: dict[Hashable, DataSet | BayesBenchError] = {}
    sets: dict[Hashable, DataSet] = {}
    buckets: dict[Hashable, Bucket] = {}
    records: dict[Hashable, Record] = {}

    def finished() -> Fits:
        ordered = {name: records[name] for name in read if name in records}
        return Fits(ordered, Refits(lambda: (fitter, buckets), sets))

    try:
        for name, data in (read := fitter.template.read(datasets)).items():
            if isinstance(data, BayesBenchError):
                records[name] = Record.failed(fitter.method.name, data)
            else:
                sets[name] = data
        buckets.update(buckets_of(fitter.template, sets))
        tasks = [Task(name, data, buckets[name]) for name, data in sets.items()]
        with reporting(progress) as announce, closing(records_of(fitter, tasks, cores)) as made:
            for name, record in made:
                records[name] = record
                # A hundred steps at most, since each may be a line in a log.
                if announce and 100 * len(records) % len(read) < 100:
                    announce(f"fitted {len(records):,} of {len(read):,} data sets")
    except BaseException as stop:  # Ctrl-C, or the loss of a cluster
        vars(stop)["fits"] = finished()
        if records:
            stop.add_note(
                f"The {len(records):,} finished of {len(read):,} data sets are this exception's "
                "`fits`. At a prompt, that is `sys.last_value.fits`."
            )
        raise
    _report_failures({name: records[name] for name in read})
    return finished()


def _report_failures(records: Mapping[Hashable, Record]) -> None:
    errors = {name: record.error for name, record in records.items() if record.error}
    if not errors:
        return
    name, first = next(iter(errors.items()))
    if len(errors) == len(records) and all(str(error) == str(first) for error in errors.values()):
        raise first
    share = f"{len(errors):,} of {len(records):,}"
    warn(f"{share} data sets have no fit. The first is {name!r}: {first}")
