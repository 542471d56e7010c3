"""A fit as a terminal and a notebook show it."""

from collections.abc import Sequence
from functools import lru_cache
from html import escape
from typing import TYPE_CHECKING

import pandas as pd

from bayesbench.numerics import Array

if TYPE_CHECKING:
    from bayesbench.fit.approximation import Approximation

HEAD_ROWS = 10
FIGURES = "{:.4g}".format


def frame(table: Array, rows: Sequence[str], columns: Sequence[str]) -> pd.DataFrame:
    """It takes `table` as its own."""
    return pd.DataFrame(table, _index(*rows).view(), _index(*columns).view(), copy=False)


@lru_cache(maxsize=8)
def _index(*labels: str) -> pd.Index:
    """Making one takes pandas as long as a fit takes over a rule."""
    return pd.Index(labels, dtype=str)


def method_chosen(fit: "Approximation") -> str:
    chosen = fit.diagnostics.get("chosen", fit.method)
    return fit.method if chosen == fit.method else f"{fit.method} ({chosen})"


def _heading(fit: "Approximation") -> list[str]:
    verdict = "trusted" if fit.trusted else "NOT trusted"
    first = f"Approximation by {method_chosen(fit)}: {verdict}, in {fit.seconds:.3g} s"
    return [first, fit.reason] if fit.reason else [first]


def _rest(rows: int) -> list[str]:
    return [f"... and {rows - HEAD_ROWS:,} more rows in summary()"] if rows > HEAD_ROWS else []


def as_text(fit: "Approximation") -> str:
    table = fit.summary()
    head = [table.head(HEAD_ROWS).to_string(float_format=FIGURES)] if len(table) else []
    return "\n".join([*_heading(fit), *head, *_rest(len(table))])


def as_html(fit: "Approximation") -> str:
    table = fit.summary()
    above, below = (
        "".join(f"<p>{escape(line)}</p>" for line in lines)
        for lines in (_heading(fit), _rest(len(table)))
    )
    head = table.head(HEAD_ROWS).to_html(float_format=FIGURES, escape=True, border=0)
    # The classes keep a notebook from reading dollar signs in names as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{above}{head}{below}</div>'
