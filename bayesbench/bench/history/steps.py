"""The table of a baseline's history. A step is what `check` would have found at that commit."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bayesbench.bench.check.baseline import Baseline
from bayesbench.bench.check.compare import by_key, changed_models, differences, judges_of
from bayesbench.bench.check.findings import KINDS, Finding
from bayesbench.bench.check.regressions import Judge
from bayesbench.bench.check.thresholds import Thresholds
from bayesbench.bench.history.commits import Commit
from bayesbench.bench.scoring.columns import KEYS
from bayesbench.bench.scoring.errors import worst_errors
from bayesbench.bench.scoring.seeds import without_seed
from bayesbench.bench.scoring.truth import Truth


def history_of(commits: Sequence[Commit]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Every row of every commit, and every finding. `number` counts the commits from 0."""
    tables, steps = [], []
    for number, commit in enumerate(commits):
        about = {
            "commit": commit.hash,
            "number": number,
            "date": commit.date,
            "subject": commit.subject,
        }
        found = list(_findings(commits[number - 1].baseline, commit.baseline)) if number else []
        found.sort(key=lambda finding: KINDS.index(finding.kind))
        kinds = {finding.key: finding.kind for finding in reversed(found)}
        scores = _with_errors(commit.baseline.scores)
        keys = zip(
            scores["case"], scores["method"], scores["setting"].map(without_seed), strict=True
        )
        step = [kinds.get(key, kinds.get((key[0], "", ""), "")) for key in keys]
        tables.append(scores.assign(**about, step=step)[[*about, *scores.columns, "step"]])
        steps += [(number, commit.hash, f.kind, *f.key, f.what, f.before, f.after) for f in found]
    columns = ["number", "commit", "step", *KEYS, "what", "before", "after"]
    return pd.concat(tables, ignore_index=True), pd.DataFrame(steps, columns=columns)


def _with_errors(scores: pd.DataFrame) -> pd.DataFrame:
    return scores.assign(error=scores[["mean_error", "sd_error", "answered_error"]].max(axis=1))


def _findings(old: Baseline, new: Baseline) -> Iterator[Finding]:
    thresholds = Thresholds(allow_changed_model=True)
    judges = judges_of(old, new, thresholds)
    for row in new.cases.itertuples():
        if row.case in judges:
            judges[row.case] = _allowing_for(new.truth_of(row), judges[row.case])
    scores = _with_errors(new.scores)
    after = by_key(scores.assign(reason="", missing=np.isinf(scores["error"])))
    changed = dict(changed_models(old, new))
    return differences(by_key(old.scores), after, changed, judges, thresholds)


def _allowing_for(truth: Truth, judge: Judge) -> Judge:
    """A baseline keeps no estimates to score again, and an error can move as far as its truth."""
    if truth.table.reset_index().equals(judge.truth.table.reset_index()):
        return judge
    moved = worst_errors(judge.truth, truth.table)
    sizes = np.array([moved.answered_error, moved.quantile_error])
    slack = judge.thresholds.error_slack + sizes[np.isfinite(sizes)].max(initial=0)
    return replace(judge, thresholds=replace(judge.thresholds, error_slack=slack))
