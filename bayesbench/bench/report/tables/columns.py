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


def seconds(heading: str) -> Column:
    fields = ["seconds", "seconds_low", "seconds_high"]

    def cell(row: Any) -> Cell:
        interval = wording.span(row.seconds_low, row.seconds_high, wording.duration)
        return Cell(wording.duration(row.seconds), interval)

    return Column(heading, fields, cell, "number", attrgetter("seconds"))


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


def method_cell(row: Any, href: str = "") -> Cell:
    """With the row's setting and what it chose, if it has them, and any family but the usual."""
    setting, chosen = getattr(row, "setting", "default"), getattr(row, "chosen", "")
    notes = [setting] * (setting != "default") + [f"chose {wording.chosen(chosen)}"] * bool(chosen)
    family = row.family * (row.family != "deterministic")
    return Cell(wording.code(row.method), ", ".join(notes), "", href, row.method, family)


def method(link: Callable[[Any], str] = lambda _: "") -> Column:
    return Column("Method", ["method", "setting", "family"], lambda r: method_cell(r, link(r)))


def withheld(rows: pd.DataFrame) -> list[Column]:
    return [number("Scalars withheld", "withheld")] * bool(rows["withheld"].any())


def seed(rows: pd.DataFrame) -> list[Column]:
    return [number("Seed", "seed")] * bool(rows["seed"].notna().any())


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
    if row.trusted and row.scored and not row.solved:
        return Cell("? trusted", "but outside the tolerance", "miss")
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
