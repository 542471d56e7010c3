"""Each row's family: whether its answer came from a deterministic method, chains or a peer."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from bayesbench.methods import Method, built_in_methods, find_method


def family_named(name: str, otherwise: str = "deterministic") -> str:
    """That of the built-in method of this name, if there is one."""
    return find_method(name).family if name in built_in_methods() else otherwise


def family_of_fit(method: Method, diagnostics: Mapping[str, Any]) -> str:
    """That of what it chose. `nested` reports `transitions` where chains correct its answer."""
    if method.family != "deterministic":
        return method.family
    chosen = str(diagnostics.get("chosen"))
    return "chains" if chosen == "nested" and "transitions" in diagnostics else family_named(chosen)


def with_families(scores: pd.DataFrame) -> pd.DataFrame:
    """Fills the family of rows whose method never ran, and of those that 0.1.0 stored."""
    blank = scores["family"].eq("")
    stated = scores[~blank].groupby("method")["family"].first()
    families = {
        name: family_named(name, stated.get(name, "deterministic"))
        for name in scores.loc[blank, "method"].unique()
    }
    return scores.assign(family=scores["family"].mask(blank, scores["method"].map(families)))
