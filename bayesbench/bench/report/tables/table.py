"""A table: rows of numbers, and columns that say how to show them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import pandas as pd


class Cell(NamedTuple):
    """`note` and `family` qualify `text`. For the page: a tag's tone, a link, a method's mark."""

    text: str
    note: str = ""
    tone: Literal["", "plain", "good", "miss", "wrong"] = ""
    href: str = ""
    method: str = ""
    family: str = ""

    @property
    def whole(self) -> str:
        family = f"({self.family})" * bool(self.family)
        return " ".join(filter(None, (self.text, self.note, family)))


@dataclass(frozen=True)
class Column:
    """`fields` go into the CSV file. `order` gives the number that a row sorts by, if any does.

    A terminal has room only for the columns that are `in_brief`.
    """

    heading: str
    fields: Sequence[str]
    show: Callable[[Any], Cell | str]
    kind: Literal["name", "number", "prose"] = "name"
    order: Callable[[Any], Any] | None = None
    largest_first: bool = False
    on_page: bool = True
    in_brief: bool = True


@dataclass(frozen=True, eq=False)
class Table:
    """A row's `anchor` is its id on the page, and it shows only while its `choice` is chosen.

    `data` takes the place of the columns' fields in the CSV file.
    """

    name: str
    rows: pd.DataFrame
    columns: Sequence[Column]
    note: str = ""
    data: pd.DataFrame | None = None

    @cached_property
    def body(self) -> list[tuple[Any, list[tuple[Column, Cell]]]]:
        return [
            (row, [(column, _as_cell(column.show(row))) for column in self.columns])
            for row in self.rows.itertuples()
        ]

    def numbers(self) -> pd.DataFrame:
        fields = dict.fromkeys(field for column in self.columns for field in column.fields)
        return self.rows[list(fields)] if self.data is None else self.data


def _as_cell(shown: Cell | str) -> Cell:
    return Cell(shown) if isinstance(shown, str) else shown
