"""A task makes one record, which is kept under work/ in an archive named by its digest.

What lies under cases/ is a copy of the archives that the last run asked for. So it cannot be
stale, and damage to it costs no work.
"""

import shutil
import zlib
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZipFile

from bayesbench.bench.case import FOR_GOLD, FOR_REPORT, FOR_ROWS
from bayesbench.bench.run.digests import digest
from bayesbench.bench.run.plan import WORK, Plan, PlannedCase, PlannedMethod
from bayesbench.core.files import replacing


@dataclass(frozen=True)
class Task:
    """`files` are its record, and then any draws, at their documented places in `out`."""

    out: Path
    digest: str
    files: tuple[Path, ...]
    # A failure may be due to a limit or a missing package, and stands only as long as they do.
    failure_digest: str = "none"
    method: PlannedMethod | None = None
    setting: str = ""
    seed: int | None = None

    @property
    def record(self) -> Path:
        return self.files[0]

    @property
    def shelf(self) -> Path:
        return self.within(self.out / WORK, self.record).with_suffix("")

    def within(self, root: Path, file: Path) -> Path:
        return root / file.relative_to(self.out)

    def archive(self, root: Path, name: str) -> None:
        """Of the files under `root`. The one before it stays, so that a change can be undone."""
        for older in sorted(self.shelf.glob("*.zip"), key=lambda path: path.stat().st_mtime)[:-1]:
            older.unlink()
        with (
            replacing(self.shelf / f"{name}.zip") as scratch,
            ZipFile(scratch, "w", strict_timestamps=False) as archive,
        ):
            for file in filter(Path.exists, (self.within(root, file) for file in self.files)):
                archive.write(file, file.name)
            archive.comment = _contents(archive)

    def publish(self, root: Path) -> None:
        """Moves the files under `root` to their places."""
        self.record.parent.mkdir(parents=True, exist_ok=True)
        for file in reversed(self.files):
            if (made := self.within(root, file)).exists():
                shutil.move(made, file)
            else:
                file.unlink(missing_ok=True)

    def restore(self) -> bool:
        """Whether a whole archive of the result exists. The files are then as it has them."""
        paths = (self.shelf / f"{name}.zip" for name in (self.digest, self.failure_digest))
        if (path := next(filter(self._is_whole, paths), None)) is None:
            return False
        path.touch()  # so that it is the one that stays when the next change comes
        with ZipFile(path) as archive:
            for file in reversed(self.files):
                if file.name not in archive.namelist():
                    file.unlink(missing_ok=True)
                elif _crc(file) != archive.getinfo(file.name).CRC:
                    with replacing(file) as scratch, scratch.open("wb") as copy:
                        shutil.copyfileobj(archive.open(file.name), copy)
        return True

    def _is_whole(self, path: Path) -> bool:
        try:
            with ZipFile(path) as archive:
                return archive.comment == _contents(archive) and archive.testzip() is None
        except Exception:  # zipfile answers damage with errors of many kinds
            return False


def _contents(archive: ZipFile) -> bytes:
    """Kept in the comment, since damage to a zip's directory can hide a file without an error."""
    return str(archive.namelist()).encode()


def _crc(path: Path) -> int | None:
    if not path.is_file():
        return None
    crc = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            crc = zlib.crc32(block, crc)
    return crc


def description_task(plan: Plan, case: PlannedCase) -> Task:
    made_from = digest(case.description_digest, case.digest_of(FOR_GOLD + FOR_REPORT))
    return Task(plan.out, made_from, (plan.folder(case).description,))


def reference_task(plan: Plan, case: PlannedCase) -> Task:
    folder, made_from = plan.folder(case), digest(case.reference_digest, case.digest_of(FOR_GOLD))
    return Task(plan.out, made_from, (folder.reference, folder.reference_draws))


def approximation_tasks(plan: Plan, case: PlannedCase) -> list[Task]:
    """Users' methods come last, so that nothing that they do to the process can affect ours."""
    folder, model, tasks = plan.folder(case), case.digest_of(FOR_ROWS), []
    for method, setting, seed in sorted(plan.fits, key=lambda fit: not fit[0].built_in):
        made_from = digest(case.rows_digest, model, method.digest, method.settings[setting], seed)
        failure = digest(made_from, plan.limits.model_dump(), plan.environment_digest)
        fit = method.name, setting, seed
        files = folder.approximation(*fit), folder.approximation_draws(*fit)
        tasks.append(Task(plan.out, made_from, files, failure, method, setting, seed))
    return tasks
