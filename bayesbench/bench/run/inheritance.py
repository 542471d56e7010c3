"""Keeps the gold standards of version 0.1.0, which stored a receipt beside each.

Its later receipts identify a user's model as we do today. Its earlier ones list files, and both
identify a built-in case by code that has moved. Those gold standards are kept only on evidence
that they are of the model as it is built today.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from bayesbench.bench.case import FOR_GOLD, Case
from bayesbench.bench.files import CaseFolder
from bayesbench.bench.records import (
    STATISTICS,
    CaseRecord,
    Estimates,
    Record,
    ReferenceRecord,
    load,
    save,
)
from bayesbench.bench.reference.settings import ReferenceSettings
from bayesbench.bench.reference.version import SAMPLING_VERSION
from bayesbench.bench.run.digests import COMMON, SAMPLERS, digest, file_digest, versions
from bayesbench.bench.run.jobs import damaged
from bayesbench.bench.run.plan import PLAN, Plan, PlannedCase
from bayesbench.bench.run.tasks import Task, reference_task
from bayesbench.bench.scoring.sameness import same_checksums

NOTE, SUMMARY = "inherited.json", "state/score.done"
# The digest of that version's sampling code under Python 3.12, and under later ones.
SAMPLING_CODE = ("5f13658bbbea1ea44dd0c3e8", "070472e1edfe276b79b78af9")
# NUTS's own code takes some constants in single precision, and exact() may stop a search early.
SAME_FIGURES = 1e-6
TESTED_DRAWS = 16


class Inheritance(Record):
    """What the old run knew of a case, and this one is about to overwrite."""

    receipt: dict[str, Any]
    description: CaseRecord
    settings: ReferenceSettings
    sampled_last: bool


def migrate(out: Path) -> None:
    for path in out.glob("cases/*/reference.receipt") if SAMPLING_VERSION == 1 else ():
        with suppress(FileNotFoundError, ValueError, KeyError):
            receipt = json.loads(path.read_bytes())
            described, sampled = path.with_name("case.json"), path.with_suffix(".json")
            if damaged(out, path):
                continue
            if "files" in receipt:
                name = digest(receipt["digest"])
                Task(out, name, (sampled, path.with_suffix(".nc"))).archive(out, name)
            note = Inheritance(
                receipt=receipt,
                description=load(CaseRecord, described),
                settings=json.loads((out / PLAN).read_bytes())["reference"],
                sampled_last=sampled.stat().st_mtime >= described.stat().st_mtime,
            )
            save(note, path.with_name(NOTE))
    for path in [*out.glob("cases/*/**/*.receipt"), *out.glob("state/**/*.done")]:
        path.unlink()


def recognise(plan: Plan) -> None:
    """Renames each archive that has the digest which that version gave to today's model."""
    settings = ReferenceSettings(**plan.reference.model_dump()).model_dump(exclude={"posteriordb"})
    for case in plan.cases.values():
        task, known = reference_task(plan, case), [1, case.name, {}, None, versions(*COMMON)]
        model = case.digest_of(FOR_GOLD)
        for code in SAMPLING_CODE if SAMPLING_VERSION == 1 else ():
            old = digest(digest(known, digest([]), code, versions(*SAMPLERS), settings), model)
            with suppress(FileNotFoundError):
                (task.shelf / f"{digest(old)}.zip").rename(task.shelf / f"{task.digest}.zip")
                (task.record.parent / NOTE).unlink()


def is_inherited(plan: Plan, planned: PlannedCase, case: Case) -> bool:
    folder = plan.folder(planned)
    try:
        note, record = (
            load(Inheritance, folder.path / NOTE),
            load(ReferenceRecord, folder.reference),
        )
        is_same = (
            record.status == "ok"
            and note.settings == plan.reference
            and _meets(record, plan.reference.overridden(case.value("REFERENCE") or {}))
            and _is_same_case(note.description, load(CaseRecord, folder.description))
        )
        if not is_same or "files" in note.receipt:
            return is_same and planned.spec.built_in
        if (fits := _fits_its_draws(case, folder, record)) is not None:
            return fits
        # Only the description ties it to a model, so both must have come from the same files.
        return planned.spec.built_in or (note.sampled_last and _is_unedited(note.receipt, planned))
    except (OSError, ValueError, KeyError):  # no old gold standard, or a damaged one
        return False


def _meets(record: ReferenceRecord, settings: ReferenceSettings) -> bool:
    """The file's own REFERENCE may have changed. Published draws cost nothing to read again."""
    if record.sampler == "stan":
        return settings.sampler == "stan" and record.own is not None
    asked = settings.sampler, settings.chains, settings.ess
    is_careful = (record.target_accept or 1) >= settings.target_accept
    return (record.sampler, record.chains, record.ess_target) == asked and is_careful


def _is_same_case(old: CaseRecord, new: CaseRecord) -> bool:
    exact = [side.exact or Estimates() for side in (old, new)]
    figures = [
        np.array(
            [side.exact_log_evidence, *(x for s in STATISTICS for x in getattr(known, s))], float
        )
        for side, known in zip((old, new), exact, strict=True)
    ]
    return (
        (old.scored, old.no_moments, exact[0].labels)
        == (new.scored, new.no_moments, exact[1].labels)
        and same_checksums(old.model_probe, new.model_probe)
        and np.allclose(figures[0], figures[1], SAME_FIGURES, SAME_FIGURES, equal_nan=True)
    )


def _fits_its_draws(case: Case, folder: CaseFolder, record: ReferenceRecord) -> bool | None:
    """Whether today's model gives the draws their stored log densities. None if none can tell."""
    from bayesbench.bench.reference.published import points_of
    from bayesbench.bench.reference.storage import read_draws, read_stats
    from bayesbench.model.compiled import target_of

    target, labels = target_of(case.model), record.estimates.labels
    layout, stats = target.layout, read_stats(folder.reference_draws)
    free = {name: layout.labels[layout.slices[name]] for name in target.coordinates.shapes}
    is_stored = all(set(own) <= set(labels) for own in free.values())
    if "logp" not in stats or "reference_model" in case.definitions or not is_stored:
        return None
    stored = stats["logp"][:, :TESTED_DRAWS]
    draws = {
        name: read_draws(folder.reference_draws, own)[:, :TESTED_DRAWS].reshape(
            *stored.shape, *layout.shapes[name]
        )
        for name, own in free.items()
    }
    found = target.log_density(points_of(target, draws).reshape(-1, target.dim))
    return bool(np.allclose(found, stored.ravel(), SAME_FIGURES, 10 * SAME_FIGURES))


def _is_unedited(receipt: dict[str, Any], case: PlannedCase) -> bool:
    """Whether the files that it read in the model's folder, wherever that now is, are the same."""
    old, new = receipt["roots"]["case"], case.spec.path.parent
    return all(
        file_digest(new / Path(path).relative_to(old)) == known
        for path, known in receipt["inputs"]["files"].items()
        if Path(path).is_relative_to(old)
    )
