"""The map of cases against methods, as cells that the page and the figure both draw."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from bayesbench.bench.report import palette, wording
from bayesbench.bench.report.judging import TOLERANCE, most_accurate

_BLANK = "#f6f7f9"
_WORDS = {"skipped": "skip", "failed": "fail", "timeout": "time", "ok": "?"}


@dataclass(frozen=True)
class Cell:
    """`kind` is trusted, untrusted, wrong, skipped, failed or unscored."""

    kind: str
    text: str
    fill: str
    ink: str
    error: float | None = None
    details: str = ""


ABSENT = Cell("unscored", "", "#ffffff", palette.GREY)


def error_map(judged: pd.DataFrame, methods: Sequence[str]) -> dict[str, list[Cell]]:
    """For each case, a cell for each method: its most accurate setting.

    A wrongly trusted setting takes that place, so that a better one cannot hide it.
    """
    wrong = judged[judged["wrongly_trusted"]].sort_values("error")
    shown = {
        (row.case, row.method): row
        for row in pd.concat([most_accurate(judged), wrong]).itertuples()
    }
    details: dict[tuple[str, str], list[str]] = {key: [] for key in shown}
    for row in judged.itertuples():
        details[row.case, row.method].append(_details(row))
    cells = {key: _cell(row, "\n".join(details[key])) for key, row in shown.items()}
    return {
        case: [cells.get((case, method), ABSENT) for method in methods]
        for case in judged["case"].unique()
    }


def _cell(row: Any, details: str) -> Cell:
    if not row.scored:
        word = _WORDS[row.status]
        if row.status in ("failed", "timeout"):
            return Cell("failed", word, palette.GREY, "#ffffff", None, details)
        kind = "skipped" if row.status == "skipped" else "unscored"
        return Cell(kind, word, _BLANK, palette.GREY, None, details)
    if row.partial:
        return Cell("unscored", "part", _BLANK, palette.GREY, None, details)
    text = _short(row.error, row.noise)
    if row.wrongly_trusted:
        return Cell("wrong", f"! {text}", palette.INK, palette.ALARM, row.floored_error, details)
    band = palette.band(row.error, row.noise)
    kind = "trusted" if row.trusted else "untrusted"
    return Cell(kind, text, band.fill, band.text, row.floored_error, details)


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


def _details(row: Any) -> str:
    name = wording.with_setting(row.method, row.setting)
    if not row.scored:
        return f"{name}: {'not scored' if row.status == 'ok' else row.status}. {row.reason}"
    if row.partial:
        rest = wording.error(row.answered_error, row.noise)
        return f"{name}: leaves out {wording.plural(row.missing, 'parameter')}; error {rest}"
    verdict = "trusted" if row.trusted else "not trusted"
    error, time = wording.error(row.error, row.noise), wording.duration(row.seconds)
    return f"{name}: error {error} in {time}, {verdict}"
