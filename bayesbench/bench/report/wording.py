"""Numbers and names as the report prints them."""

import math
import re
import string
from collections.abc import Sequence
from typing import Any

import pandas as pd

from bayesbench.bench.report.judging import TOLERANCE

MISSING = "\N{EN DASH}"
UNCERTIFIED = "\N{DAGGER}"
TIMES = "\N{MULTIPLICATION SIGN}"


def number(value: Any, digits: int = 2) -> str:
    """`digits` significant digits, with an exponent only where plain digits would be long."""
    if pd.isna(value):
        return MISSING
    if math.isinf(value):
        return "\N{INFINITY}" if value > 0 else "-\N{INFINITY}"
    rounded = float(f"{value:.{digits}g}")
    if rounded == 0 or 1e-3 <= abs(rounded) < 1e6:
        return f"{rounded:,.12g}"
    mantissa, exponent = f"{rounded:.{digits - 1}e}".split("e")
    return f"{float(mantissa):g}e{int(exponent)}"


def fixed(value: Any, places: int = 0) -> str:
    if pd.isna(value) or abs(value) >= 1e12:
        return number(value)
    return f"{value:,.{places}f}"


def estimate(value: Any, scale: Any) -> str:
    """To a hundredth of the posterior's `scale` or finer, however far from zero it lies."""
    if pd.isna(value) or pd.isna(scale) or not 0 < scale < math.inf or math.isinf(value):
        return number(value, 4)
    places = 2 - math.floor(math.log10(scale))
    if -6 < places <= 6:
        return f"{round(value, places) + 0.0:,.{max(places, 0)}f}"
    return number(value, min(15, 3 + int(math.log10(max(abs(value) / scale, 1)))))


def duration(seconds: Any) -> str:
    if pd.isna(seconds):
        return MISSING
    return f"{number(1000 * seconds)} ms" if seconds < 0.995 else f"{number(seconds)} s"


def ratio(value: Any) -> str:
    return MISSING if pd.isna(value) else number(value) + TIMES


def pace(speedup: float) -> str:
    if 0.95 < speedup < 1.05:
        return "about as fast"
    if speedup > 1:
        return f"{number(speedup)} times as fast"
    return f"{number(1 / speedup)} times as slow"


def error(value: Any, noise: Any) -> str:
    """An error that the truth cannot resolve is printed as the noise, so that ties look tied."""
    if pd.isna(value):
        return MISSING
    if noise > 0 and value <= noise:
        return f"≤{number(noise)}"
    # A miss must not be rounded down to the tolerance.
    return number(value, 4 if TOLERANCE < value < 1.05 * TOLERANCE else 2)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)


def with_setting(method: str, setting: str) -> str:
    return method if setting == "default" else f"{method} ({setting})"


def clipped(text: str, width: int = 40) -> str:
    """One printable line for a figure. The middle gives way, since labels differ at their ends."""
    line = "".join(letter if letter.isprintable() else " " for letter in text)
    half = (width - 1) // 2
    return line if len(line) <= width else f"{line[:half]}…{line[-half:]}"


def markdown(text: str) -> str:
    """`text` on one line, with nothing left that Markdown or GitHub would act on."""
    line = " ".join(text.split())
    harmless = ",;%'\"/?=()"
    special = re.escape("".join(mark for mark in string.punctuation if mark not in harmless))
    # Left alone, to keep the source readable: the marks inside a_b, a-b and 0.1, and final ones.
    plain = r"(?<=[^\W_])[_-](?=[^\W_])|(?<=\d)\.(?=\d)|(?<!\d)[.:](?= |$)"
    escaped = re.sub(f"({plain})|[{special}]", lambda mark: mark[1] or f"\\{mark[0]}", line)
    # GitHub finds mentions and issue numbers even after a backslash.
    return re.sub(r"([@#])", "\\1\N{WORD JOINER}", escaped)
