"""Markdown tables, printed a row at a time, since a row may take a minute to measure."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd


def print_table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A table with no rows prints nothing."""
    count = 0
    for count, row in enumerate(rows, 1):
        if count == 1:
            print(f"| {' | '.join(heading)} |\n{'|---' * len(heading)}|")
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    if count:
        print(flush=True)


def append_csv(folder: Path | None, name: str, rows: pd.DataFrame) -> None:
    """To the folder's file of that name, so that a run that is stopped keeps what it had."""
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"{name}.csv"
        rows.to_csv(path, mode="a", header=not path.exists(), index=False)
