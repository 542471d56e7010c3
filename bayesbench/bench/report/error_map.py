"""The map of cases against methods, as cells that the page and the figure both draw."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from bayesbench.bench.report import palette, wording
from bayesbench.bench.report.files import answer_key
from bayesbench.bench.report.judging import TOLERANCE, on_the_map
from bayesbench.bench.report.tables.columns import verdict_cell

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
        cells[row.case, row.method] = replace(_cell(row), details="\n".join(lines), anchor=anchor)
    absent = Cell("unscored", "", "#ffffff", palette.GREY)
    return {
        case: [cells.get((case, method), absent) for method in methods]
        for case in answers["case"].unique()
    }


def map_data(answers: pd.DataFrame) -> pd.DataFrame:
    fields = ["case", "method", "setting", "status", "truth", "error", "noise", "seeds"]
    fields += ["solved_seeds", "trusted", "wrongly_trusted", "shown_error", "reason"]
    return on_the_map(answers).sort_index()[fields]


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
        text = f"{row.solved_seeds}/{row.seeds}"
        return Cell("unsteady", text, palette.UNSTEADY, palette.INK, max(row.error, TOLERANCE))
    if row.partial:
        return Cell("unscored", "part", palette.BLANK, palette.GREY)
    band = palette.band(row.error, row.noise)
    kind = "trusted" if row.trusted else "untrusted"
    return Cell(kind, _short(row.error, row.noise), band.fill, band.text, row.floored_error)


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
    name = wording.with_setting(row.method, row.setting)
    verdict = verdict_cell(row).whole.removeprefix("! ")
    if not row.scored:
        return f"{name}: {'not scored' if row.status == 'ok' else verdict}."
    if row.partial:
        rest = wording.error(row.answered_error, row.noise)
        return f"{name}: leaves out {wording.plural(row.missing, 'parameter')}; error {rest}."
    error = f"error {wording.error(row.error, row.noise)} in {wording.duration(row.seconds)}"
    if row.seeds > 1:
        error = f"median {error}, within tolerance on {row.solved_seeds} of {row.seeds} seeds"
    return f"{name}: {error}, {verdict}."
