"""The regression check: a run against a baseline, on what is repeatable."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pandas as pd

from bayesbench.bench.check.baseline import Baseline, read_baseline, read_run
from bayesbench.bench.check.findings import WHOLE, Finding, Key, Kind, Outcome
from bayesbench.bench.check.regressions import Judge, Row, answered, faults_of_its_own
from bayesbench.bench.check.thresholds import Thresholds
from bayesbench.bench.files import write_text
from bayesbench.bench.scoring.columns import KEYS
from bayesbench.bench.scoring.sameness import same_checksums
from bayesbench.bench.scoring.seeds import without_seed
from bayesbench.bench.scoring.tables import Tables
from bayesbench.core.errors import BayesBenchError
from bayesbench.methods import built_in_methods

# A sampled correlation's standard error is about 1 / sqrt(ESS). This many cover the worst of
# hundreds of pairs, with room for heavy tails.
CORRELATION_ERRORS = 5.0


def run_check(
    baseline: Path,
    results: Path,
    thresholds: Thresholds | None = None,
    markdown: Path | None = None,
    junit: Path | None = None,
) -> int:
    """Print what changed, and give the exit status: 1 if the check failed, else 0."""
    try:
        old, new = read_baseline(baseline), read_run(results)
        outcome = compare_runs(old, new, thresholds or Thresholds())
    except Exception as error:
        # Or else the files of an earlier check would still say that all is well.
        fault = Finding("worse", WHOLE, "input", "needed", str(error))
        _write(Outcome([], [fault]), markdown, junit)
        raise
    print(outcome.text())
    _write(outcome, markdown, junit)
    return int(outcome.failed)


def _write(outcome: Outcome, markdown: Path | None, junit: Path | None) -> None:
    for path, render in ((markdown, outcome.markdown), (junit, outcome.junit)):
        if path is not None:
            try:
                write_text(path, render())
            except OSError as error:
                raise BayesBenchError(f"Cannot write {path}: {error.strerror}.") from None


def compare_runs(baseline: Baseline, run: Tables, thresholds: Thresholds) -> Outcome:
    if np.isnan([value for value in astuple(thresholds) if isinstance(value, float)]).any():
        raise BayesBenchError("A ratio or a slack is nan, which no figure can exceed.")
    current = Baseline.of(run)
    old_rows, new_rows = by_key(baseline.scores), by_key(run.scores)
    changed = dict(changed_models(baseline, current))
    judges = judges_of(baseline, current, thresholds)
    estimates = dict(iter(run.estimates.set_index("parameter").groupby(KEYS, sort=False)))
    compared = [key for key in old_rows if key in new_rows and key[0] not in changed]
    for key in compared:
        # The baseline says nothing of further seeds, which keep their own scores.
        judge, new, count = judges[key[0]], new_rows[key], len(old_rows[key])
        new[:count] = [judge.rescored(row, _estimates_of(row, estimates)) for row in new[:count]]
    findings = [finding for finding in _unchecked(baseline, run) if finding.key[0] not in changed]
    findings += differences(old_rows, new_rows, changed, judges, thresholds)

    if not any(answered(old_rows[key]) and answered(new_rows[key]) for key in compared):
        is_all = changed and changed.keys() >= {case for case, _, _ in old_rows.keys() & new_rows}
        cause = "every model changed" if is_all else "no row has an answer in both"
        findings.append(Finding("worse", WHOLE, "answers compared", "needed", f"none, as {cause}"))
        compared = []
    elif baseline.cases["ess"].isna().all() and (baseline.cases["truth"] == "mcmc").any():
        lack = "not checked until the baseline is recorded again"
        findings.append(Finding("advisory", WHOLE, "correlations", "not recorded", lack))
    return Outcome(compared, findings)


def differences(
    before: Mapping[Key, list[Row]],
    after: Mapping[Key, list[Row]],
    changed: Mapping[str, tuple[str, str]],
    judges: Mapping[str, Judge],
    thresholds: Thresholds,
) -> Iterator[Finding]:
    """Between two sets of rows. `changed` has both digests of each case whose model changed."""
    kind: Kind = "not comparable" if thresholds.allow_changed_model else "worse"
    for case, digests in changed.items():
        yield Finding(kind, (case, "", ""), "the model changed", *digests)
    for key in {**before, **after}:
        case, method, _ = key
        old, new = before.get(key, []), after.get(key, [])
        if not new:
            yield Finding("worse", key, "row", old[0]["status"], "missing")
            continue
        if not old and case not in changed:
            yield Finding("advisory", key, "row", "not in the baseline", new[0]["status"])
        if not old or case in changed:
            changes = [change for row in new for change in faults_of_its_own(row)]
        else:
            changes = list(judges[case].changes(old, new, _is_stochastic(method, thresholds)))
        yield from (Finding(kind, key, *change) for kind, *change in changes)


def _is_stochastic(method: str, thresholds: Thresholds) -> bool:
    wrapped = [name for name, path in built_in_methods().items() if path.parent.name == "peers"]
    return method.casefold() in map(str.casefold, [*wrapped, *thresholds.stochastic])


def _estimates_of(row: Row, estimates: Mapping[Key, pd.DataFrame]) -> pd.DataFrame:
    table = estimates.get((row["case"], row["method"], row["setting"]), pd.DataFrame({"seed": []}))
    return table if pd.isna(row["seed"]) else table[table["seed"] == row["seed"]]


def by_key(scores: pd.DataFrame) -> dict[Key, list[Row]]:
    """The rows of each setting, which has several if it was replicated."""
    rows: dict[Key, list[Row]] = {}
    for row in scores.to_dict("records"):
        rows.setdefault((row["case"], row["method"], without_seed(row["setting"])), []).append(row)
    return rows


def changed_models(baseline: Baseline, run: Baseline) -> Iterator[tuple[str, tuple[str, str]]]:
    """Digests that differ may do so by rounding alone, so the numbers behind them decide."""
    for case in baseline.cases.merge(run.cases, on="case", suffixes=("_old", "")).itertuples():
        if not (case.model_digest and case.model_digest_old):
            continue  # the case did not load, which its rows say
        before, after = (json.loads(text) for text in (case.model_probe_old, case.model_probe))
        same_labels = case.model_digest.partition("-")[0] == case.model_digest_old.partition("-")[0]
        if not (same_labels and same_checksums(before, after)):
            yield case.case, (case.model_digest_old, case.model_digest)


def _unchecked(baseline: Baseline, run: Tables) -> Iterator[Finding]:
    """Only the check of correlations rests on the run's gold standards."""
    cases = baseline.cases
    for case in cases.loc[cases["truth"].eq("") & cases["model_digest"].ne(""), "case"]:
        yield Finding("advisory", (case, "", ""), "errors", "no gold standard", "not checked")
    sampled = cases.loc[(cases["truth"] == "mcmc") | cases["ess"].notna(), "case"]
    references = run.references[run.references["case"].isin(sampled)]
    for reference in references[~references["certified"]].itertuples():
        key = (reference.case, "", "")
        yield Finding("advisory", key, "reference", "certified", f"not ({reference.reason})")


def judges_of(baseline: Baseline, run: Baseline, thresholds: Thresholds) -> dict[str, Judge]:
    old, new = (side.cases.set_index("case") for side in (baseline, run))
    # The median over the cases, since one gold standard's time turns on how far it escalated.
    paces = (new["yardstick_seconds"] / old["yardstick_seconds"]).dropna()
    if thresholds.time_ratio and paces.empty:
        raise BayesBenchError(
            "Time is judged against NUTS in the same run, and no case was sampled in both."
        )
    pace = float(paces.median()) if len(paces) else np.nan
    apart = CORRELATION_ERRORS * np.sqrt(1 / old["ess"] + 1 / new["ess"])
    return {
        case.case: Judge(
            baseline.truth_of(case),
            case.log_evidence,
            case.log_evidence_se,
            apart[case.case],
            pace,
            thresholds,
        )
        for case in baseline.cases.itertuples()
    }
