"""The jobs that run a user's files: planning, fits and gold standards."""

import os
from pathlib import Path

import numpy as np

from bayesbench.bench.audit.golds import choices, gold_check
from bayesbench.bench.audit.plan import DRAFT, PAGE, RESULT, AuditPlan, AuditSettings
from bayesbench.bench.audit.records import GoldCheck, Trials, read_trials
from bayesbench.bench.audit.subject import Subject
from bayesbench.bench.audit.trials import trials_of
from bayesbench.bench.case import Case, CaseSpec, load_case
from bayesbench.bench.records import FORMAT_VERSION, load, save
from bayesbench.bench.reference.version import SAMPLING_VERSION
from bayesbench.bench.report.files import withdraw
from bayesbench.bench.run import digests
from bayesbench.bench.run.contents import Contents
from bayesbench.bench.run.digests import code_digest, digest, page_digest, versions
from bayesbench.bench.run.identity import ROUNDING, identify, require_same
from bayesbench.bench.run.plan import WORK, Fingerprint, Identity
from bayesbench.bench.run.planning import identified_method
from bayesbench.bench.run.results_folder import AUDIT_PLAN
from bayesbench.core.errors import BayesBenchError, ModelError
from bayesbench.core.files import replacing

HERE = Path(__file__).parent
# The names of a model's file on which an audit depends, beside its data sets.
USED = ("model", "VARIABLES", "NO_MOMENTS", "REFERENCE", "LATENT")


def plan(settings: AuditSettings, out: Path) -> None:
    method, method_digest = identified_method(settings.method)
    identity = identify(case := _case(settings))
    subject = Subject(case, settings, method)
    subject.reference()
    own = _own_data(subject)
    built = _model_digest(identity)
    asked = settings.model_dump(include={"options", "seed", "max_seconds"})
    checks = [code_digest(HERE / "golds.py", within=own) for own in (HERE, HERE.parent / "scoring")]
    code = code_digest(HERE / "trials.py"), checks
    packages = versions(*digests.ENGINE)
    planned = AuditPlan(
        settings=settings,
        method=method.name,
        method_digest=method_digest,
        count=subject.count,
        simulated=subject.simulated,
        identity=identity,
        own_data=own,
        digest=digest(FORMAT_VERSION, built, own.digest, method_digest, asked, code, packages),
        report_digest=page_digest(HERE / "page.py"),
    )
    stored = out / AUDIT_PLAN
    if not stored.exists() or stored.read_bytes() != planned.model_dump_json().encode():
        # If this audit stops halfway, the last one's advice must not pass for its own.
        for name in (RESULT, "tables/fits.csv", "tables/estimates.csv"):
            (out / name).unlink(missing_ok=True)
        withdraw(out / PAGE.parent)
    for kind, pattern in ((Trials, "fits-*.json"), (GoldCheck, "gold-*.json")):
        for path in (out / planned.work).glob(pattern):
            try:
                load(kind, path)
            except ValueError:  # damaged, and so to be made again
                path.unlink()
    save(planned, stored)
    (out / DRAFT).unlink()


def _model_digest(identity: Identity) -> str:
    """Of the model, and of all else that its gold standard depends on beside the data."""
    built = [[(key, part.digest) for key, part in identity[name].items()] for name in USED]
    return digest(built, SAMPLING_VERSION, versions(*digests.COMMON, *digests.SAMPLERS))


def fit(plan: AuditPlan, out: Path, chunk: str) -> None:
    trials = trials_of(_subject(plan), range(*map(int, chunk.split("-"))))
    save(Trials(trials=trials), out / plan.fits_file(chunk))


def gold(plan: AuditPlan, out: Path, pick: str) -> None:
    check = GoldCheck()
    chosen = choices(read_trials(plan, out), int(pick) + 1, plan.settings.seed)
    for trial, why in chosen[int(pick) :]:
        subject = _subject(plan)
        data = subject.data_set(trial.number)[0]
        with replacing(out / plan.data_file(trial.number)) as scratch:
            np.savez(scratch, allow_pickle=False, **data)
        sampled = Contents().fingerprint(data).digest, trial.estimates.labels
        kept = out / WORK / "gold" / f"{digest(_model_digest(plan.identity), sampled)}.json"
        check = gold_check(subject, trial, why, kept)
    save(check, out / plan.gold_file(pick))


def _case(settings: AuditSettings) -> Case:
    os.chdir(settings.model.parent)
    return load_case(CaseSpec(settings.model.stem, settings.model))


def _subject(plan: AuditPlan) -> Subject:
    method, method_digest = identified_method(plan.settings.method)
    if method_digest != plan.method_digest:
        raise BayesBenchError(
            f"The method {method.name!r} is not the one that the audit began with. If it was "
            "edited, run again. If its file draws random numbers as it loads, give it a seed."
        )
    require_same(plan.identity, case := _case(plan.settings))
    subject = Subject(case, plan.settings, method)
    old, new = plan.own_data, _own_data(subject)
    if old.outline != new.outline or not np.allclose(old.sums, new.sums, ROUNDING, 0, True):
        raise ModelError(
            "datasets() is not the same each time that it is called. If it simulates data, give "
            "it a seed. If it or its data were edited, run again."
        )
    return subject


def _own_data(subject: Subject) -> Fingerprint:
    """Also refuses a model that cannot be simulated, or data sets of which none can be read."""
    if subject.simulated:
        subject.data_set(0)
    found: list[tuple[str, object]] = []
    for number in range(len(subject.own)):
        try:
            found.append((subject.name(number), subject.data_set(number)[0]))
        except BayesBenchError as error:
            found.append((subject.name(number), str(error)))
    if found and all(isinstance(data, str) for _, data in found):
        raise ModelError(
            f"None of datasets() can be read. The first is {found[0][0]}: {found[0][1]}"
        )
    return Contents().fingerprint(found)
