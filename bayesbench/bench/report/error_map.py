"""The map of cases against methods, as cells that the page and the figure both draw."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from bayesbench.bench.report import palette, wording
from bayesbench.bench.report.files import answer_key
from bayesbench.bench.report.judging import TOLERANCE, Judged, on_the_map
from bayesbench.bench.report.tables import columns
from bayesbench.bench.report.tables.table import Column, Table

_WORDS = {"skipped": "skip", "failed": "fail", "timeout": "time", "ok": "?"}
MOST_OTHER_SETTINGS = 4


@dataclass(frozen=True)
class Cell:
    """`kind` is trusted, untrusted, unsteady, wrong, skipped, failed or unscored.

    `anchor` is where its case's page gives its reason, or else its scores.
    """

    kind: str
    text: str
    fill: str
    ink: str
    error: float | None = None
    details: str = ""
    anchor: str = ""


def error_map(answers: pd.DataFrame, methods: Sequence[str]) -> dict[str, list[Cell]]:
    """For each case, a cell for each method."""
    settings: dict[tuple[str, str], list[Any]] = {}
    for row in answers.itertuples():
        settings.setdefault((row.case, row.method), []).append(row)
    cells = {}
    for row in on_the_map(answers).itertuples():
        others = [one for one in settings[row.case, row.method] if one.setting != row.setting]
        reason = wording.plain(wording.message(row.reason))
        lines = [f"{_outcome(row)} {reason}", *map(_outcome, others[:MOST_OTHER_SETTINGS])]
        anchor = f"{'fit' if row.trusted else 'why'}-{answer_key(row.method, row.setting)}"
        cell = _cell(row)
        text = cell.text + "c" * (row.scored and row.family == "chains")
        cells[row.case, row.method] = replace(
            cell, text=text, details="\n".join(lines), anchor=anchor
        )
    absent = Cell("unscored", "", "#ffffff", palette.GREY)
    return {
        case: [cells.get((case, method), absent) for method in methods]
        for case in answers["case"].unique()
    }


def map_data(answers: pd.DataFrame) -> pd.DataFrame:
    fields = ["case", "method", "setting", "family", "status", "truth", "error", "noise", "seeds"]
    fields += ["solved_seeds", "trusted", "wrongly_trusted", "shown_error", "reason"]
    return on_the_map(answers).sort_index()[fields]


def map_table(judged: Judged, cells: Mapping[str, Sequence[Cell]], methods: Sequence[str]) -> Table:
    def column(place: int, method: str) -> Column:
        def text(row: Any) -> str:
            cell = cells[row.case][place]
            return cell.text + "*" * (cell.kind == "untrusted")

        return Column(wording.code(method), [], text, "number")

    shown = [columns.case(judged.uncertified), *map(column, range(len(methods)), methods)]
    note = "The error of each method's most accurate setting. * Not trusted. ! Wrongly trusted. "
    note += "? Trusted, but outside the tolerance. c: Used chains."
    return Table("map", pd.DataFrame({"case": list(cells)}), shown, note, map_data(judged.answers))


def _cell(row: Any) -> Cell:
    if not row.scored:
        word = _WORDS[row.status]
        if row.failed:
            return Cell("failed", word, palette.GREY, "#ffffff")
        kind = "skipped" if row.status == "skipped" else "unscored"
        return Cell(kind, word, palette.BLANK, palette.GREY)
    if row.wrongly_trusted:
        text = f"! {_short(row.shown_error, row.noise)}"
        return Cell("wrong", text, palette.INK, palette.ALARM, row.shown_error)
    if row.solved_seeds and not row.solved:
        text = "? " * row.trusted + f"{row.solved_seeds}/{row.seeds}"
        return Cell("unsteady", text, palette.UNSTEADY, palette.INK, max(row.error, TOLERANCE))
    if row.partial:
        return Cell("unscored", "part", palette.BLANK, palette.GREY)
    band = palette.band(row.error, row.noise)
    kind = "trusted" if row.trusted else "untrusted"
    text = "? " * (row.trusted and not row.solved) + _short(row.error, row.noise)
    return Cell(kind, text, band.fill, band.text, row.floored_error)


def _short(error: float, noise: float) -> str:
    if error >= 99.5:
        return ">99"
    if noise > 0 and error <= noise:
        text = f"≤{math.ceil(100 * noise) / 100:g}"
    elif error < 0.01:
        text = wording.number(error, 1) if error >= 1e-9 else "<1e-9"
    else:
        text = wording.number(max(error, 0.11) if error > TOLERANCE else error)
    return re.sub(r"\b0\.", ".", text)


def _outcome(row: Any) -> str:
    name = wording.with_setting(row.method, row.setting) + ", with chains" * (
        row.family == "chains"
    )
    verdict = columns.verdict_cell(row).whole.lstrip("!? ")
    if not row.scored:
        return f"{name}: {'not scored' if row.status == 'ok' else verdict}."
    if row.partial:
        rest = wording.error(row.answered_error, row.noise)
        return f"{name}: leaves out {wording.plural(row.missing, 'parameter')}; error {rest}."
    error = f"error {wording.error(row.error, row.noise)} in {wording.duration(row.seconds)}"
    if row.seeds > 1:
        error = f"median {error}, within tolerance on {row.solved_seeds} of {row.seeds} seeds"
    return f"{name}: {error}, {verdict}."
