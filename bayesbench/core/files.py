"""Atomic writes."""

import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path that becomes `path` when the block ends, so no reader sees half a file.

    As with a write in place, a link keeps pointing at the file, and the file keeps its mode.
    """
    name, path = path.name, Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex[:8]}.{name}")
    old = path.stat() if path.exists() else None
    if old and not stat.S_ISREG(old.st_mode):
        raise FileExistsError(f"{path} is not an ordinary file, so it is not replaced.")
    try:
        if old:
            scratch.touch(0o600)
        yield scratch
        if old:
            _inherit_access(scratch, old)
        os.replace(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)


def _inherit_access(path: Path, old: os.stat_result) -> None:
    mode = stat.S_IMODE(old.st_mode)
    if path.stat().st_gid != old.st_gid:
        try:
            os.chown(path, -1, old.st_gid)
        except PermissionError:  # what that group could do must not pass to ours
            mode &= ~stat.S_IRWXG
    path.chmod(mode)
