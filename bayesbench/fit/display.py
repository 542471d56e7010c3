"""A fit and its tables as a terminal and a notebook show them."""

from collections.abc import Sequence
from functools import lru_cache
from html import escape

import pandas as pd

from bayesbench.fit.result import Result, listing, not_covered
from bayesbench.numerics import Array

HEAD_ROWS = 10
FIGURES = "{:.4g}".format


class NotedFrame(pd.DataFrame):
    """Shows the lines of `attrs["status"]` above itself, as do the tables that are cut from it."""

    @property
    def _constructor(self) -> type["NotedFrame"]:
        return NotedFrame

    def __repr__(self) -> str:
        return "\n".join([*self.attrs.get("status", ()), super().__repr__()])

    def _repr_html_(self) -> str | None:
        table = super()._repr_html_()
        return table and _page(self.attrs.get("status", ()), table)


def frame(
    table: Array, rows: Sequence[str], columns: Sequence[str], status: Sequence[str]
) -> pd.DataFrame:
    """It takes `table` as its own."""
    kind = NotedFrame if status else pd.DataFrame
    result = kind(table, _index(*rows).view(), _index(*columns).view(), copy=False)
    if status:
        result.attrs["status"] = list(status)
    return result


@lru_cache(maxsize=8)
def _index(*labels: str) -> pd.Index:
    """Making one takes pandas as long as a fit takes over a rule."""
    return pd.Index(labels, dtype=str)


def status(fit: Result, labels: Sequence[str], uncovered: Sequence[str] = ()) -> list[str]:
    """What the reader of these rows must know."""
    lines = [f"NOT trusted. {fit.reason}"] if fit.doubts and fit._is_doubted(labels) else []
    return lines + _exceptions(fit, labels) + ([not_covered(uncovered)] if uncovered else [])


def _exceptions(fit: Result, labels: Sequence[str]) -> list[str]:
    lines = []
    if fit.doubts and fit.trusted_variables:
        lines.append(f"The fit's doubts do not concern {listing(fit.trusted_variables)}.")
    if fit.withheld and (withheld := list(filter(set(labels).__contains__, fit.withheld))):
        lines.append(withholding(withheld))
    return lines


def withholding(labels: Sequence[str]) -> str:
    return f"The mean and sd of {listing(labels)} are withheld, for heavy tails. Use quantiles."


def method_chosen(fit: Result) -> str:
    chosen = fit.diagnostics.get("chosen", fit.method)
    return fit.method if chosen == fit.method else f"{fit.method} ({chosen})"


def _heading(fit: Result, labels: Sequence[str]) -> list[str]:
    verdict = "trusted" if fit.trusted else "NOT trusted"
    first = f"Approximation by {method_chosen(fit)}: {verdict}, in {fit.seconds:.3g} s"
    return [first, *([fit.reason] if fit.reason else []), *_exceptions(fit, labels)]


def _rest(rows: int) -> list[str]:
    return [f"... and {rows - HEAD_ROWS:,} more rows in summary()"] if rows > HEAD_ROWS else []


def as_text(fit: Result, table: pd.DataFrame) -> str:
    head = [table.head(HEAD_ROWS).to_string(float_format=FIGURES)] if len(table) else []
    return "\n".join([*_heading(fit, table.index), *head, *_rest(len(table))])


def as_html(fit: Result, table: pd.DataFrame) -> str:
    head = table.head(HEAD_ROWS).to_html(float_format=FIGURES, escape=True, border=0)
    return _page(_heading(fit, table.index), head, _rest(len(table)))


def _page(above: Sequence[str], table: str, below: Sequence[str] = ()) -> str:
    first, last = ("".join(f"<p>{escape(line)}</p>" for line in part) for part in (above, below))
    # The classes keep a notebook from reading dollar signs in names as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{first}{table}{last}</div>'
