"""Reads saved fits, and the pickles of fits, which name this module's `from_bytes`."""

from os import PathLike
from pathlib import Path

from bayesbench.fit import archive
from bayesbench.fit.approximation import Approximation, from_bytes

__all__ = ["from_bytes", "load"]


def load(path: str | PathLike[str]) -> Approximation:
    """Read a fit that `fit.save` wrote. No code in the file is run.

    It has the same verdict and summary. Without the model it makes no fresh draws and no log
    likelihood, and answers other questions from the draws in the file.

    Args:
        path: The file.

    Example:
        >>> bb.load("ab_test.bbfit").summary()  # doctest: +SKIP
    """
    with Path(path).expanduser().open("rb") as file:
        return archive.read(Approximation, file, str(path))
