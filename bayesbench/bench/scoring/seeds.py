"""A ladder of seeds, such as `{seed: [1, 2]}`, names settings that are replicates of one."""

import re

import pandas as pd

# Longer seeds do not fit the column.
NAMED_SEED = re.compile(r"(?:^|,)seed=(-?[0-9]{1,18})(?=,|$)")


def with_named_seeds(table: pd.DataFrame) -> pd.DataFrame:
    """Fills the `seed` column where the setting names its seed."""
    named = {s: int(found[1]) for s in table["setting"].unique() if (found := NAMED_SEED.search(s))}
    seeds = table["seed"].copy()
    for setting, seed in named.items():
        seeds[table["setting"] == setting] = seed
    return table.assign(seed=seeds)


def without_seed(setting: str) -> str:
    """The setting that a row replicates."""
    return NAMED_SEED.sub("", setting).removeprefix(",") or "default"
