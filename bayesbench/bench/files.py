"""File names and atomic writes for a results folder."""

import errno
import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from bayesbench.core.files import replacing

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def reraise_full_disk(error: BaseException | None) -> None:
    """A full disk is the run's failure, and never that of the model or method that met it."""
    while error:
        if isinstance(error, OSError) and error.errno in NO_ROOM:
            raise error
        error = error.__cause__ or error.__context__


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def slug(name: str) -> str:
    """A file name that is safe in a URL, a shell and a Snakemake pattern, and unique to `name`."""
    plain = re.sub(r"[^a-z0-9_-]+", "-", name.lower()).strip("-")[:60]
    if plain == name and plain:
        return plain
    return f"{plain or 'x'}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


@dataclass(frozen=True)
class CaseFolder:
    """Where one case's records lie in the results folder `out`."""

    out: Path
    case: str

    @property
    def path(self) -> Path:
        return self.out / "cases" / slug(self.case)

    @property
    def description(self) -> Path:
        return self.path / "case.json"

    @property
    def reference(self) -> Path:
        return self.path / "reference.json"

    @property
    def reference_draws(self) -> Path:
        return self.path / "reference.nc"

    def approximation(self, method: str, setting: str, seed: int | None = None) -> Path:
        replicate = "" if seed is None else f".seed{seed}"
        return self.path / "approximations" / slug(method) / f"{slug(setting)}{replicate}.json"

    def approximation_draws(self, method: str, setting: str, seed: int | None = None) -> Path:
        """An .npz with `labels` (k) and equally weighted `draws` (n, k)."""
        return self.approximation(method, setting, seed).with_suffix(".npz")
