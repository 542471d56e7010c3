"""Numbers and names as the report prints them."""

import math
import re
import string
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from bayesbench.bench.report.judging import TOLERANCE

MISSING = "\N{EN DASH}"
UNCERTIFIED = "\N{DAGGER}"
TIMES = "\N{MULTIPLICATION SIGN}"
# Code is marked with characters that no name holds, since a name may well hold a backtick.
_CODE = re.compile("\x02([^\x02\x03]*)\x03")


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


def tick(value: float, step: float) -> str:
    """With just the digits that tell it from its neighbours."""
    digits = 2 + int(math.log10(max(abs(value) / step, 1)))
    return number(round(value / step) * step + 0.0, min(digits + 1, 15))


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


def span(low: Any, high: Any, show: Callable[[Any], str]) -> str:
    """An interval, or nothing where its ends print alike."""
    return "" if show(low) == show(high) else f"[{show(low)}, {show(high)}]"


def plural(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)


def code(name: str) -> str:
    """Marks a name inside a sentence, for each format to set as code in its own way."""
    return f"\x02{name}\x03"


def message(text: str) -> str:
    """A reason or a docstring, with its `names` as code. Advice that it repeats is given once."""
    sentences = dict.fromkeys(re.split(r"(?<=\.) ", text))
    return re.sub(r"`([\w.=]+)`", lambda name: code(name[1]), " ".join(sentences))


def typeset(text: str, as_text: Callable[[str], str], as_code: Callable[[str], str]) -> str:
    parts = _CODE.split(text)
    return "".join(as_code(part) if at % 2 else as_text(part) for at, part in enumerate(parts))


def plain(text: str) -> str:
    return typeset(text, str, str)


def chosen(names: str) -> str:
    """From the `chosen` of an answer, whose seeds may have chosen differently."""
    return " or ".join(map(code, names.split(", ")))


def with_setting(method: str, setting: str) -> str:
    return method if setting == "default" else f"{method} ({setting})"


def printable(text: str) -> str:
    """Without the control characters that a terminal would obey and XML forbids."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def clipped(text: str, width: int = 40) -> str:
    """One printable line for a figure. The middle gives way, since labels differ at their ends."""
    line = printable(text)
    half = (width - 1) // 2
    return line if len(line) <= width else f"{line[:half]}…{line[-half:]}"


def markdown(text: str) -> str:
    """`text` on one line, with nothing of it left that Markdown or GitHub would act on."""

    def as_code(name: str) -> str:
        # No escape works both inside a code span and inside a table.
        return f"`{name}`" if re.fullmatch(r"[\w.-]+", name) else _escaped(name)

    return typeset(" ".join(text.split()), _escaped, as_code)


def _escaped(line: str) -> str:
    harmless = ",;%'\"/?=()"
    special = re.escape("".join(mark for mark in string.punctuation if mark not in harmless))
    # Left alone, to keep the source readable: the marks inside a_b, a-b and 0.1, and final ones.
    left = r"(?<=[^\W_])[_-](?=[^\W_])|(?<=\d)\.(?=\d)|(?<!\d)[.:](?= |$)"
    escaped = re.sub(f"({left})|[{special}]", lambda mark: mark[1] or f"\\{mark[0]}", line)
    # GitHub finds mentions and issue numbers even after a backslash.
    return re.sub(r"([@#])", "\\1\N{WORD JOINER}", escaped)
