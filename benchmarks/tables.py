"""Markdown tables, printed a row at a time, since a row may take a minute to measure."""

from collections.abc import Iterable, Sequence


def print_table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A table with no rows prints nothing."""
    count = 0
    for count, row in enumerate(rows, 1):
        if count == 1:
            print(f"| {' | '.join(heading)} |\n{'|---' * len(heading)}|")
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    if count:
        print(flush=True)
