"""The errors that users see, each with a message that names the cause."""

import os
import warnings
from collections.abc import Iterable
from difflib import get_close_matches


class BayesBenchError(Exception):
    """Base of every error that bayesbench raises on purpose."""


class ModelError(BayesBenchError):
    """This model cannot be integrated."""


class Unsupported(ModelError):
    """A limit of ours: the model may be sound, and NUTS could sample it."""


class NotApplicable(BayesBenchError):
    """This method declines this model."""


class CaseUnavailable(BayesBenchError):
    """A case needs a package or data that is not here. The message says how to get it."""


class BayesBenchWarning(UserWarning):
    """A result was given, and may mislead."""


def warn(message: str) -> None:
    """The warning points at the user's own line."""
    package = os.path.dirname(os.path.dirname(__file__)) + os.sep
    warnings.warn(message, BayesBenchWarning, stacklevel=2, skip_file_prefixes=(package,))


def unknown(kind: str, name: str, known: Iterable[str]) -> BayesBenchError:
    """The error for a name that is not among `known`, with the nearest one that is."""
    by_folded = {choice.casefold(): choice for choice in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0)
    hint = f"The nearest valid one is {by_folded[nearest[0]]!r}." if nearest else "There are none."
    return BayesBenchError(f"Unknown {kind} {name!r}. {hint}")
