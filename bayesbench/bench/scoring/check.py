"""The regression check: a run against a baseline, on what is repeatable."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from bayesbench.bench.files import replacing
from bayesbench.bench.scoring.baseline import Baseline, read_baseline, read_run
from bayesbench.bench.scoring.columns import KEYS
from bayesbench.bench.scoring.findings import Finding, Key, Kind, Outcome
from bayesbench.bench.scoring.regressions import Judge, Row, faults_of_its_own
from bayesbench.bench.scoring.tables import Tables
from bayesbench.bench.scoring.thresholds import Thresholds
from bayesbench.bench.scoring.truth import Truth
from bayesbench.core.errors import BayesBenchError
from bayesbench.methods import built_in_methods

SAME_MODEL = 1e-8


def run_check(
    baseline: Path,
    results: Path,
    thresholds: Thresholds | None = None,
    markdown: Path | None = None,
    junit: Path | None = None,
) -> int:
    """Print what changed, and give the exit status: 1 for a regression, else 0."""
    outcome = compare_runs(read_baseline(baseline), read_run(results), thresholds or Thresholds())
    print(outcome.text())
    for path, render in ((markdown, outcome.markdown), (junit, outcome.junit)):
        if path is not None:
            try:
                with replacing(path) as scratch:
                    scratch.write_text(render(), encoding="utf-8")
            except OSError as error:
                raise BayesBenchError(f"Cannot write {path}: {error.strerror}.") from None
    return int(outcome.failed)


def compare_runs(baseline: Baseline, run: Tables, thresholds: Thresholds) -> Outcome:
    old_rows, new_rows = _by_key(baseline.scores), _by_key(run.scores)
    changed = dict(_changed_models(baseline, run))
    kind: Kind = "worse" if thresholds.fail_on_changed_model else "not comparable"
    findings = [
        Finding(kind, (case, "", ""), "the model changed", *changed[case]) for case in changed
    ]
    findings += _weaker_references(baseline, run)

    judges = _judges(baseline, run, thresholds)
    estimates = dict(iter(run.estimates.set_index("parameter").groupby(KEYS, sort=False)))
    stochastic = {name for name, path in built_in_methods().items() if path.parent.name == "peers"}
    stochastic.update(name.casefold() for name in thresholds.stochastic)
    compared: list[Key] = []
    for key in old_rows | new_rows:
        case, method, _ = key
        old, new = old_rows.get(key), new_rows.get(key)
        if new is None:
            findings.append(Finding("worse", key, "row", old_rows[key]["status"], "missing"))
            continue
        if old is None and case not in changed:
            findings.append(Finding("advisory", key, "row", "not in the baseline", new["status"]))
        if old is None or case in changed:
            changes = faults_of_its_own(new)
        else:
            compared.append(key)
            given = estimates.get(key, pd.DataFrame())
            changes = judges[case].changes(old, new, given, method.casefold() in stochastic)
        findings += [Finding(kind, key, *change) for kind, *change in changes]
    return Outcome(compared, findings)


def _by_key(scores: pd.DataFrame) -> dict[Key, Row]:
    return {(row["case"], row["method"], row["setting"]): row for row in scores.to_dict("records")}


def _changed_models(baseline: Baseline, run: Tables) -> Iterator[tuple[str, tuple[str, str]]]:
    """Digests that differ may do so by rounding alone, so the numbers behind them decide."""
    for case in baseline.cases.merge(run.cases, on="case", suffixes=("_old", "")).itertuples():
        if not (case.model_digest and case.model_digest_old):
            continue  # the case did not load, which its rows say
        before, after = (json.loads(probe) for probe in (case.model_probe_old, case.model_probe))
        same_labels = case.model_digest.partition("-")[0] == case.model_digest_old.partition("-")[0]
        if not (same_labels and np.allclose(before, after, SAME_MODEL, SAME_MODEL, equal_nan=True)):
            yield case.case, (case.model_digest_old, case.model_digest)


def _weaker_references(baseline: Baseline, run: Tables) -> Iterator[Finding]:
    """The verdict does not rest on the run's gold standards, but their failure is worth a word."""
    sampled = baseline.cases.loc[baseline.cases["truth"] == "mcmc", "case"]
    references = run.references[run.references["case"].isin(sampled)]
    for reference in references[~references["certified"]].itertuples():
        key = (reference.case, "", "")
        yield Finding("advisory", key, "reference", "certified", f"not ({reference.reason})")


def _judges(baseline: Baseline, run: Tables, thresholds: Thresholds) -> dict[str, Judge]:
    pace = _pace(baseline, run)
    if thresholds.time_ratio and np.isnan(pace):
        raise BayesBenchError(
            "Time is judged against NUTS in the same run, and no case was sampled in both."
        )
    judges = {}
    for case in baseline.cases.itertuples():
        table = baseline.truths[baseline.truths["case"] == case.case].set_index("parameter")
        truth = Truth(case.truth, table.drop(columns="case"))
        noise = truth.noise() if truth.kind else 0.0
        judges[case.case] = Judge(
            truth, noise, case.log_evidence, case.log_evidence_se, pace, thresholds
        )
    return judges


def _pace(baseline: Baseline, run: Tables) -> float:
    """The median over the cases, since one gold standard's time turns on how far it escalated."""
    old, new = (
        table.set_index("case")["yardstick_seconds"] for table in (baseline.cases, run.references)
    )
    ratios = (new / old).dropna()
    return float(ratios.median()) if len(ratios) else np.nan
