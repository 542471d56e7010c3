"""CSV in which users' text stays text."""

import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from bayesbench.core.files import replacing

# A spreadsheet runs a cell that starts so. The apostrophe is here to make the escape reversible.
RISKY = re.compile(r"\s*[=+\-@']|[\t\r\n]")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Text that could be taken for a formula gets a leading apostrophe."""
    guarded = table.copy()
    for name in table.columns:
        if pd.api.types.is_string_dtype(table[name].dtype):
            texts = [value for value in table[name].unique() if isinstance(value, str)]
            risky = table[name].isin([text for text in texts if RISKY.match(text)]).to_numpy()
            guarded.loc[risky, name] = ["'" + text for text in table.loc[risky, name]]
    with replacing(path) as scratch:
        guarded.to_csv(scratch, index=False, lineterminator="\n")


def read_csv(path: Path, columns: Mapping[str, str]) -> pd.DataFrame:
    """The inverse of `write_csv`, given each column's type."""
    numbers = {name: [""] for name, kind in columns.items() if kind != "str"}
    table = pd.read_csv(
        path, usecols=list(columns), dtype=dict(columns), keep_default_na=False, na_values=numbers
    )
    for name in columns.keys() - numbers.keys():
        table[name] = table[name].str.removeprefix("'")
    return table
