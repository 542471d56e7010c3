"""Runs the families side by side, and prints each half's shares."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

import pandas as pd

from bayesbench.core.errors import BayesBenchError, unknown
from bayesbench.methods import built_in_methods, find_method
from benchmarks.calibration import held_out, tuning
from benchmarks.calibration.family import Family
from benchmarks.calibration.fits import OUTCOMES, PROMISES, RIGHT, WRONGLY_TRUSTED, Trial, trials
from benchmarks.processes import one_thread_pool
from benchmarks.tables import print_table

HALVES: dict[str, Sequence[Family]] = {"tuning": tuning.FAMILIES, "held_out": held_out.FAMILIES}
# These need closed forms from the model's author, which no family gives.
NEED_HINTS = ("conditional", "tweedie")


def report(
    half: str | None,
    families: Sequence[str] | None,
    methods: Sequence[str] | None,
    datasets: int,
    seeds: int,
    processes: int,
) -> None:
    halves = _chosen(half, families)
    methods = methods or [
        name
        for name, path in built_in_methods().items()
        if path.parent.name != "peers" and name not in NEED_HINTS
    ]
    for method in methods:
        find_method(method)
    with one_thread_pool(processes) as pool:
        jobs = {
            name: [pool.submit(trials, f, methods, range(datasets), range(seeds)) for f in members]
            for name, members in halves.items()
        }
        for name, futures in jobs.items():
            print(f"### {name}: {len(futures)} families, {datasets} data sets, {seeds} seeds\n")
            print_half([trial for future in futures for trial in future.result()])


def _chosen(half: str | None, names: Sequence[str] | None) -> dict[str, list[Family]]:
    known = [family.name for family in chain(*HALVES.values())]
    for name in names or []:
        if name not in known:
            raise unknown("family", name, known)
    halves = {
        key: members
        for key, families in HALVES.items()
        if half in (None, key) and (members := [f for f in families if f.name in (names or known)])
    }
    if not halves:
        raise BayesBenchError(f"None of those families is in the {half} half.")
    return halves


def print_half(found: Sequence[Trial]) -> None:
    table = pd.DataFrame(found)
    print_table(
        ["method", "fits", *OUTCOMES],
        ([method, len(rows), *_shares(rows)] for method, rows in table.groupby("method")),
    )
    print("The other promises of trusted fits, as median / worst error (broken of made):\n")
    print_table(
        ["method", "5% and 95% quantiles, in sds", "probabilities", "log evidence"],
        (
            [method, *(_kept(rows[error], limit) for error, limit in PROMISES.items())]
            for method, rows in table[table.outcome.isin([RIGHT, WRONGLY_TRUSTED])].groupby(
                "method"
            )
        ),
    )
    print_table(
        ["broken promise", "method", "family", "data set", "seed", "error"],
        (
            [error.removesuffix("_error"), t.method, t.family, t.dataset, t.seed, f"{size:.3f}"]
            for error, limit in PROMISES.items()
            for t in found
            if (size := getattr(t, error)) > limit
        ),
    )
    print_table(
        ["wrongly trusted", "family", "data set", "seed", "label", "error"],
        (
            [t.method, t.family, t.dataset, t.seed, f"{t.statistic} of {t.label}", f"{t.error:.3f}"]
            for t in found
            if t.outcome == WRONGLY_TRUSTED
        ),
    )
    print_table(
        ["crashed, and counted as declined", "family", "data set", "seed", "error"],
        (
            [t.method, t.family, t.dataset, t.seed, t.doubts[0]]
            for t in found
            if t.doubts and t.doubts[0].startswith("crash")
        ),
    )
    print_table(
        ["`auto` on", *OUTCOMES, "commonest doubts"],
        (
            [family, *_shares(rows), _commonest(rows.doubts)]
            for family, rows in table[table.method == "auto"].groupby("family", sort=False)
        ),
    )


def _shares(rows: pd.DataFrame) -> list[str]:
    """With the count of wrong trust, which must not round to nothing."""
    *others, wrong = ((rows.outcome == outcome).sum() for outcome in OUTCOMES)
    return [*(f"{n / len(rows):.1%}" for n in others), f"{wrong / len(rows):.1%} ({wrong})"]


def _kept(errors: pd.Series, limit: float) -> str:
    if not errors.count():
        return "none made"
    broken = f"{(errors > limit).sum()} of {errors.count()}"
    return f"{errors.median():.3f} / {errors.max():.3f} ({broken})"


def _commonest(doubts: pd.Series) -> str:
    return ", ".join(f"{code} ({n})" for code, n in Counter(chain(*doubts)).most_common(3))
