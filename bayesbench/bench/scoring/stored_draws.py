"""The part of an approximation's sample that is stored, for the joint distance and the plots."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

# A large model keeps fewer scalars rather than few draws, which would say nothing of the tails.
MOST_SCALARS, MOST_DRAWS, MOST_NUMBERS = 1000, 2000, 2**20


def count_of_draws(scalars: int) -> int:
    return min(MOST_DRAWS, MOST_NUMBERS // scalars)


def spread_of(labels: Sequence[str]) -> list[str]:
    """Up to MOST_SCALARS of them: small variables whole, and large ones at even steps."""
    by_variable: dict[str, list[str]] = {}
    for label in labels:
        by_variable.setdefault(label.partition("[")[0], []).append(label)
    chosen: set[str] = set()
    for done, own in enumerate(sorted(by_variable.values(), key=len)):
        share = min(len(own), (MOST_SCALARS - len(chosen)) // (len(by_variable) - done))
        chosen.update(own[index] for index in np.linspace(0, len(own) - 1, share, dtype=int))
    return [label for label in labels if label in chosen]


def load_draws(path: Path, labels: Sequence[str]) -> pd.DataFrame:
    """Of these scalars, with NaN for those that it lacks."""
    with np.load(path) as stored:
        return pd.DataFrame(stored["draws"], columns=stored["labels"]).reindex(columns=labels)
