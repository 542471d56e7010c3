"""How a job that cannot go on tells the command that started it."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from bayesbench.bench.files import reraise_full_disk
from bayesbench.core.cache import cache_dir
from bayesbench.core.errors import BayesBenchError
from bayesbench.core.user_files import explain

FAILURE = Path("state/failure.txt")
TRIAL_BYTES = 2**16


def require_room(out: Path) -> None:
    """Raises OSError on a full disk, which a crash or a compiler's failure does not name."""
    for folder in filter(Path.is_dir, (out, cache_dir())):
        with tempfile.TemporaryFile(dir=folder) as trial:
            trial.write(os.urandom(TRIAL_BYTES))


def full_disk(error: BaseException) -> str:
    """What to tell the user, if that is the cause."""
    try:
        reraise_full_disk(error)
    except OSError as cause:
        return (
            f"The disk is full ({os.strerror(cause.errno or 0)}). Free some space, and the same "
            "command takes up where this one stopped."
        )
    return ""


@contextmanager
def reporting_failure(out: Path, where: Path) -> Iterator[None]:
    """`where` is the file to which the message sends the user."""
    try:
        yield
    except (Exception, SystemExit) as error:
        (out / FAILURE).write_text(full_disk(error) or explain(error, where), encoding="utf-8")
        raise RuntimeError("The job failed.") from error


def failure(out: Path, logs: Sequence[Path]) -> BayesBenchError:
    require_room(out)
    if (out / FAILURE).exists():
        return BayesBenchError((out / FAILURE).read_text(encoding="utf-8"))
    where = " and ".join(str(log) for log in logs if log.exists()) or "Snakemake's messages above"
    return BayesBenchError(f"The work could not be finished. See {where}.")
