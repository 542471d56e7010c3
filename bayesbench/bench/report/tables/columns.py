"""The columns that several tables share."""

from collections.abc import Callable, Collection
from operator import attrgetter
from typing import Any

import pandas as pd

from bayesbench.bench.report import wording
from bayesbench.bench.report.files import case_link
from bayesbench.bench.report.tables.table import Cell, Column

FATES = {"skipped": "skipped", "failed": "failed", "timeout": "timed out"}


def text(heading: str, field: str) -> Column:
    return Column(heading, [field], attrgetter(field))


def prose(heading: str, field: str) -> Column:
    return Column(heading, [field], lambda row: wording.message(getattr(row, field)), "prose")


def number(
    heading: str,
    field: str,
    show: Callable[[Any], str] = wording.fixed,
    largest_first: bool = False,
) -> Column:
    value = attrgetter(field)
    return Column(heading, [field], lambda row: show(value(row)), "number", value, largest_first)


def with_interval(heading: str, field: str, show: Callable[[Any], str]) -> Column:
    fields = [field, f"{field}_low", f"{field}_high"]

    def cell(row: Any) -> Cell:
        value, low, high = attrgetter(*fields)(row)
        return Cell(show(value), wording.span(low, high, show) if pd.notna(value) else "")

    return Column(heading, fields, cell, "number", attrgetter(field))


def error(heading: str, field: str, noise: str = "noise") -> Column:
    """Errors below the noise look alike and sort alike."""
    both = attrgetter(field, noise)
    return Column(
        heading,
        [field, noise],
        lambda row: wording.error(*both(row)),
        "number",
        lambda row: max(both(row)),
    )


def estimate(heading: str, field: str) -> Column:
    """To the precision that the row's `scale` calls for."""
    value = attrgetter(field)
    return Column(
        heading, [field], lambda row: wording.estimate(value(row), row.scale), "number", value
    )


def speedups() -> list[Column]:
    return [
        number("Refit speedup", "speedup", wording.ratio, largest_first=True),
        number("First-fit speedup", "first_speedup", wording.ratio, largest_first=True),
    ]


def method_cell(name: str, setting: str = "default", href: str = "", chosen: str = "") -> Cell:
    notes = [setting] * (setting != "default") + [f"chose {wording.chosen(chosen)}"] * bool(chosen)
    return Cell(wording.code(name), ", ".join(notes), "", href, name)


def method(link: Callable[[Any], str] = lambda _: "") -> Column:
    return Column(
        "Method", ["method", "setting"], lambda row: method_cell(row.method, row.setting, link(row))
    )


def case(uncertified: Collection[str], anchor: Callable[[Any], str] = lambda _: "") -> Column:
    def cell(row: Any) -> Cell:
        mark = wording.UNCERTIFIED * (row.case in uncertified)
        return Cell(row.case + mark, href=case_link(row.case, anchor(row)))

    return Column("Case", ["case"], cell)


def verdict_cell(row: Any, href: str = "") -> Cell:
    """What a method said of a fit or of an answer, or what became of it."""
    seeds = getattr(row, "seeds", 1)

    def on(count: str) -> str:
        return f"on {getattr(row, count)} of {seeds} seeds" if seeds > 1 else ""

    if row.status != "ok":
        return Cell(FATES[row.status], tone="miss" if row.failed else "plain", href=href)
    if row.wrongly_trusted:
        return Cell("! wrongly trusted", on("wrong_seeds"), "wrong", href)
    if row.trusted:
        return Cell("trusted", tone="good")
    if seeds > 1 and row.answered_seeds < seeds:
        return Cell("answered", on("answered_seeds"), "miss", href)
    if seeds > 1 and row.trusted_seeds:
        return Cell("trusted", on("trusted_seeds"), "plain", href)
    return Cell("not trusted", tone="plain", href=href)


def verdict(link: Callable[[Any], str] = lambda _: "") -> Column:
    fields = ["status", "trusted", "wrongly_trusted"]
    return Column("Verdict", fields, lambda row: verdict_cell(row, link(row)))
