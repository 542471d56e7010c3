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
# Of the standard article class, with room for the headings. The second is of a column of prose.
_LINES_IN_A_PAGE, _LETTERS_IN_A_LINE = 38, 28
_SHRUNK = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"
_GREEK = {
    letter: (name.title() if letter.isupper() else name.lower()).replace("amda", "ambda")
    for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
    for name in unicodedata.name(letter).split()[-1:]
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
    """One tabular, or for a table longer than a page several, each shrunk to the line's width."""
    pieces: list[list[str]] = []
    height = _LINES_IN_A_PAGE
    for _, cells in table.body:
        prose = [len(cell.whole) for column, cell in cells if column.kind == "prose"]
        lines = 1 + max(prose, default=0) // _LETTERS_IN_A_LINE
        if (height := height + lines) > _LINES_IN_A_PAGE:
            pieces, height = [*pieces, []], lines
        pieces[-1].append(_line(latex(cell.whole) for _, cell in cells))
    alignment = "".join(_ALIGNMENT[column.kind] for column in table.columns)
    headings = _line(_heading(column.heading, column.kind) for column in table.columns)
    head = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", headings, r"\midrule"]
    texts = ["\n".join([*head, *rows, r"\bottomrule", r"\end{tabular}"]) for rows in pieces]
    needs = r"Needs \usepackage{booktabs}."
    if len(texts) > 1:
        needs = (
            r"Needs \usepackage{booktabs, graphicx}. It spans pages, so put it in no float or box."
        )
        texts = [f"\\noindent{_SHRUNK}{{%\n{text}}}\\par\\medskip" for text in texts]
    comment = textwrap.wrap(f"{needs} {wording.plain(table.note)}", 98)
    return "\n".join([*(f"% {line}" for line in comment), *texts]) + "\n"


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
