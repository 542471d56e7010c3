"""Tells a full disk, which is the run's failure, from a failure of a model or a method."""

import errno
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from bayesbench.core.cache import cache_dir
from bayesbench.core.errors import BayesBenchError

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
TRIAL_BYTES = 2**16


def full_disk(cause: str) -> BayesBenchError:
    return BayesBenchError(
        f"The disk is full ({cause}). Free some space, and the same command takes up where this "
        "one stopped."
    )


def require_room(out: Path, logs: Iterable[Path] = (), reason: str = "") -> None:
    """After a failure: raises if its reason or its logs speak of a full disk, or if one is full.

    The text decides, since HDF5 and compilers pass on the system's words and not its error.
    """
    for folder in filter(Path.is_dir, (out, cache_dir())):
        try:
            with tempfile.TemporaryFile(dir=folder) as trial:
                trial.write(os.urandom(TRIAL_BYTES))
        except OSError as error:
            if error.errno in NO_ROOM:
                raise full_disk(f"{error.strerror}, in {folder}") from None
    texts = [reason, *(log.read_text(errors="replace") for log in logs if log.exists())]
    for words in map(os.strerror, NO_ROOM):
        if any(words in text for text in texts):
            raise full_disk(f"{words}, in a run into {out}")
