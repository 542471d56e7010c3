"""Tables as files for a paper: CSV with every digit, and LaTeX as the page shows them."""

import textwrap
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from bayesbench.bench.report import wording
from bayesbench.bench.report.tables.table import Table
from bayesbench.bench.scoring.spreadsheet import write_csv

_ALIGNMENT = {"name": "l", "number": "r", "prose": r"p{0.45\linewidth}"}
_HEADING_LETTERS = 10
_GREEK = {
    unicodedata.lookup(f"GREEK {'CAPITAL' if name.istitle() else 'SMALL'} LETTER {spelt}"): name
    for name in (
        *("alpha", "beta", "gamma", "delta", "epsilon", "zeta", "eta", "theta", "iota", "kappa"),
        *("lambda", "mu", "nu", "xi", "pi", "rho", "sigma", "tau", "upsilon", "phi", "chi", "psi"),
        *("omega", "Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi", "Sigma", "Phi", "Psi", "Omega"),
    )
    for spelt in [name.upper().replace("LAMBDA", "LAMDA")]
}
_SYMBOLS = _GREEK | {"≤": "leq", "∞": "infty", wording.TIMES: "times"}
_LATEX = str.maketrans(
    {
        **{mark: f"\\{mark}" for mark in "#$%&_{}"},
        # Braced, or they would be an option of the \\ before them, or half of a ligature.
        **{mark: f"{{{mark}}}" for mark in "[]*`'"},
        **{mark: f"$\\{name}$" for mark, name in _SYMBOLS.items()},
        "-": "-{}",
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        wording.MISSING: "--",
        wording.UNCERTIFIED: r"\dag{}",
    }
)


def save_all(tables: Iterable[Table], folder: Path) -> None:
    for table in tables:
        write_csv(table.numbers(), folder / f"{table.name}.csv")
        (folder / f"{table.name}.tex").write_text(tabular(table), encoding="utf-8")


def tabular(table: Table) -> str:
    comment = f"Needs \\usepackage{{booktabs}}. {wording.plain(table.note)}"
    alignment = "".join(_ALIGNMENT[column.kind] for column in table.columns)
    lines = [
        *(f"% {line}" for line in textwrap.wrap(comment, 98)),
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        _line(_heading(column.heading, column.kind) for column in table.columns),
        r"\midrule",
        *(_line(latex(cell.whole) for _, cell in cells) for _, cells in table.body),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def latex(text: str) -> str:
    """`text` on one line, with nothing of it left that TeX would act on."""

    def escaped(part: str) -> str:
        return wording.printable(part).translate(_LATEX)

    return wording.typeset(text, escaped, lambda name: rf"\texttt{{{escaped(name)}}}")


def _heading(heading: str, kind: str) -> str:
    """Stacked, since a heading is wider than its numbers."""
    is_words = kind == "number" and heading == wording.plain(heading)
    lines = textwrap.wrap(heading, _HEADING_LETTERS, break_long_words=False) if is_words else []
    return r"\shortstack[r]{" + r"\\".join(map(latex, lines)) + "}" if lines[1:] else latex(heading)


def _line(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"
