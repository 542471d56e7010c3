"""What a fit promises, and how far its means and sds are from the true ones."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

import bayesbench as bb
from bayesbench.numerics import Array


def summary_of(fit: bb.Approximation) -> pd.DataFrame:
    """Without the warning of a doubted fit, since the tables give the verdict."""
    with warnings.catch_warnings(action="ignore", category=bb.BayesBenchWarning):
        return fit.summary()


def route_of(fit: bb.Approximation) -> str:
    return str(fit.diagnostics.get("chosen", fit.method))


def promised(fit: bb.Approximation, labels: Sequence[str]) -> Array:
    """Which of the labels the fit vouches for, as a whole or by their variables."""
    names = fit.trusted_variables
    return np.array([fit.trusted or label.partition("[")[0] in names for label in labels])


def moment_errors(fit: bb.Approximation, moments: Mapping[str, Any]) -> pd.DataFrame:
    """Of each label's `mean` and `sd`, in true sds.

    A figure that is missing is infinitely wrong, unless the fit says that it withholds it.
    """
    true = pd.DataFrame(dict(moments), index=["mean", "sd"]).T
    errors = (summary_of(fit).reindex_like(true) - true).abs().div(true["sd"], axis=0)
    withheld = true.index.isin(fit.withheld)
    errors[withheld] = errors[withheld].fillna(0.0)
    return errors.fillna(np.inf)
