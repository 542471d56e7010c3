"""Gold standards on a few data sets: the most doubtful, and some chosen at random."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from bayesbench.bench.audit.records import GoldCheck, Trial
from bayesbench.bench.audit.subject import Subject
from bayesbench.bench.files import CaseFolder, reraise_full_disk
from bayesbench.bench.records import ReferenceRecord, load, save
from bayesbench.bench.reference.gold import build_reference
from bayesbench.bench.reference.settings import ReferenceSettings
from bayesbench.bench.scoring.errors import worst_errors
from bayesbench.bench.scoring.truth import truth_from
from bayesbench.core.errors import BayesBenchError


def choices(trials: Sequence[Trial], count: int, seed: int) -> list[tuple[Trial, str]]:
    """In turn the most doubtful and a random one, so that asking for more keeps the first ones.

    Among trusted fits, the one that took the most work counts as the most doubtful.
    """
    answered = [trial for trial in trials if trial.answered]
    doubtful = sorted(answered, key=lambda t: (t.trusted, -t.doubt, -t.evaluations))
    shuffled = [answered[k] for k in np.random.default_rng(seed).permutation(len(answered))]
    queues = cycle([(iter(doubtful), "most doubtful"), (iter(shuffled), "at random")])
    chosen: dict[int, tuple[Trial, str]] = {}
    for _, (queue, why) in zip(range(min(count, len(answered))), queues, strict=False):
        trial = next(trial for trial in queue if trial.number not in chosen)
        chosen[trial.number] = trial, why
    return list(chosen.values())


def gold_check(subject: Subject, trial: Trial, chosen: str, kept: Path) -> GoldCheck:
    """The gold standard is stored at `kept`, where it serves an audit of any method."""
    check = GoldCheck(number=trial.number, chosen=chosen)
    try:
        gold = _gold(subject, trial, kept)
    except (BayesBenchError, RuntimeError) as error:  # nutpie raises the second
        reraise_full_disk(error)
        check.reason = str(error)
        return check
    truth = truth_from(pd.DataFrame(), gold.summary(), gold.certified)
    truth = truth.withholding(trial.estimates.withheld)
    errors = worst_errors(truth, trial.estimates.table())
    check.certified, check.reason = gold.certified and bool(truth.kind), gold.reason
    check.error, check.noise = errors.error, truth.error_noise()
    check.worst_parameter, check.breaks_promise = errors.worst_parameter, errors.breaks_promise
    return check


def _gold(subject: Subject, trial: Trial, kept: Path) -> ReferenceRecord:
    with suppress(FileNotFoundError, ValueError):
        return load(ReferenceRecord, kept)
    case = subject.case_of(trial.number, trial.estimates.labels)
    with TemporaryDirectory() as scratch:
        gold = build_reference(case, ReferenceSettings(), CaseFolder(Path(scratch), case.name))
    if gold.status != "timeout":
        save(gold, kept)
    return gold
