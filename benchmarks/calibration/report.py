"""Runs the families side by side, and prints each half's shares."""

from argparse import Namespace
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import chain

import pandas as pd

from bayesbench.core.errors import BayesBenchError, unknown
from bayesbench.methods import built_in_methods, find_method
from benchmarks.calibration import held_out, tuning, wide_held_out, wide_tuning
from benchmarks.calibration.family import Family
from benchmarks.calibration.fits import OUTCOMES, PROMISES, RIGHT, WRONGLY_TRUSTED, Trial, trials
from benchmarks.processes import one_thread_pool
from benchmarks.tables import append_csv, print_table

HALVES = ("tuning", "held_out")
FAMILIES: dict[tuple[str, str], Sequence[Family]] = {
    ("small", "tuning"): tuning.FAMILIES,
    ("small", "held_out"): held_out.FAMILIES,
    ("wide", "tuning"): wide_tuning.FAMILIES,
    ("wide", "held_out"): wide_held_out.FAMILIES,
}
# For each size of family, by default.
DATASETS = {"small": range(50), "wide": range(5)}
SEEDS = {"small": range(5), "wide": range(2)}
# These need closed forms from the model's author, which no family gives.
NEED_HINTS = ("conditional", "tweedie")
# The others are not meant for tens of dimensions.
REACH_WIDE = ("auto", "hamiltonian", "importance", "laplace", "nested")
BY_FAMILY = ("auto", "hamiltonian")


def report(asked: Namespace) -> None:
    groups = _chosen(asked.size, asked.half, asked.families)
    for method in asked.methods or ():
        find_method(method)
    run = partial(trials, summary_only=asked.summary_only, max_seconds=asked.max_seconds)
    if asked.each:
        run = partial(run, tell=partial(print, flush=True))
    with one_thread_pool(asked.processes) as pool:
        jobs = {}
        for (size, half), members in groups.items():
            methods = asked.methods or _usual_methods(size)
            datasets, seeds = asked.datasets or DATASETS[size], asked.seeds or SEEDS[size]
            counts = f"{len(members)} families, {len(datasets)} data sets, {len(seeds)} seeds"
            jobs[size, half, counts] = [
                pool.submit(run, family, methods, datasets, seeds) for family in members
            ]
        for (size, half, counts), futures in jobs.items():
            found = [trial for future in futures for trial in future.result()]
            append_csv(asked.csv, "calibration", pd.DataFrame(found).assign(size=size, half=half))
            print(f"\n### {size}, {half}: {counts}\n")
            print_half(found)


def _usual_methods(size: str) -> list[str]:
    ours = (name for name, path in built_in_methods().items() if path.parent.name != "peers")
    return [n for n in ours if (n in REACH_WIDE if size == "wide" else n not in NEED_HINTS)]


def _chosen(
    size: str | None, half: str | None, names: Sequence[str] | None
) -> dict[tuple[str, str], list[Family]]:
    known = [family.name for family in chain(*FAMILIES.values())]
    for name in names or []:
        if name not in known:
            raise unknown("family", name, known)
    groups = {
        group: members
        for group, families in FAMILIES.items()
        if {size, half} <= {None, *group}
        and (members := [f for f in families if f.name in (names or known)])
    }
    if not groups:
        raise BayesBenchError("None of those families is of that size and in that half.")
    return groups


def print_half(found: Sequence[Trial]) -> None:
    table = pd.DataFrame(found)
    print_table(
        ["method", "fits", *OUTCOMES, "with moments withheld"],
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
    for method in BY_FAMILY:
        print_table(
            [f"`{method}` on", *OUTCOMES, "with moments withheld", "median s", "commonest doubts"],
            (
                [family, *_shares(rows), f"{rows.seconds.median():.2f}", _commonest(rows.doubts)]
                for family, rows in table[table.method == method].groupby("family", sort=False)
            ),
        )


def _shares(rows: pd.DataFrame) -> list[str]:
    """With the count of wrong trust, which must not round to nothing."""
    *others, wrong = ((rows.outcome == outcome).sum() for outcome in OUTCOMES)
    shares = [*(f"{n / len(rows):.1%}" for n in others), f"{wrong / len(rows):.1%} ({wrong})"]
    return [*shares, f"{(rows.withheld > 0).mean():.1%}"]


def _kept(errors: pd.Series, limit: float) -> str:
    if not errors.count():
        return "none made"
    broken = f"{(errors > limit).sum()} of {errors.count()}"
    return f"{errors.median():.3f} / {errors.max():.3f} ({broken})"


def _commonest(doubts: pd.Series) -> str:
    return ", ".join(f"{code} ({n})" for code, n in Counter(chain(*doubts)).most_common(3))
