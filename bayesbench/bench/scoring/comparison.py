"""The benchmark of one model, in this process."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import pymc as pm

from bayesbench.bench.case import Case
from bayesbench.bench.files import CaseFolder
from bayesbench.bench.reference.gold import build_reference
from bayesbench.bench.reference.settings import ReferenceSettings
from bayesbench.bench.scoring.describe import describe
from bayesbench.bench.scoring.recording import record_approximation
from bayesbench.bench.scoring.scores import CaseResults
from bayesbench.bench.scoring.tables import tabulate
from bayesbench.core.errors import BayesBenchError
from bayesbench.methods import Method, find_method

type Named = str | Callable[..., Any]
type Contestant = Named | tuple[Named, Mapping[str, Any]]

DEFAULT_METHODS = ("auto", "laplace", "gauss_hermite", "importance")


def compare(
    model: pm.Model,
    methods: Named | Sequence[Contestant] = DEFAULT_METHODS,
    *,
    exact: Mapping[str, Any] | None = None,
    variables: Sequence[str] | None = None,
    no_moments: Sequence[str] | None = None,
    reference: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """Score some methods on a model, against a fresh gold standard. Nothing is stored.

    Args:
        model: A PyMC model.
        methods: Each is a name, a function of a target, or a pair of either with its options.
        exact: What is known exactly: `log_evidence`, and any of `mean`, `sd`, `q05`, `q50` and
            `q95` as `{label: value}`. The gold standard supplies the rest.
        variables: The variables or labels to score. By default, all.
        no_moments: Those that have no mean or sd, and are scored by their quantiles.
        reference: Settings for the gold standard, such as `{"target_accept": 0.95}`.

    Returns:
        The scores table, with a row for each method: its errors, its verdict and its cost.

    Raises:
        ModelError: Before any sampling, if the model cannot be integrated.

    Example:
        >>> bb.compare(model, ["auto", ("importance", {"points": 4096})])  # doctest: +SKIP
    """
    contestants = _contestants(
        [methods] if isinstance(methods, str) or callable(methods) else methods
    )
    definitions = {
        "model": lambda: model,
        "exact": lambda: exact,
        "VARIABLES": variables,
        "NO_MOMENTS": no_moments,
        "REFERENCE": reference,
    }
    case = Case(getattr(model, "name", "") or "model", definitions)
    description = describe(case)
    with TemporaryDirectory() as scratch:
        folder = CaseFolder(Path(scratch), case.name)
        gold = build_reference(case, ReferenceSettings(), folder)
        records = [record_approximation(case, *entry, folder) for entry in contestants]
        return tabulate([CaseResults(description, gold, records, folder)]).scores


def _contestants(methods: Sequence[Contestant]) -> list[tuple[Method, str, Mapping[str, Any]]]:
    contestants = []
    namesakes: dict[str, list[Method]] = {}
    for entry in methods:
        named, options = entry if isinstance(entry, tuple | list) else (entry, {})
        method = find_method(named)
        method.validate(options)
        # Draws are stored by name, and two functions may have the same one.
        if method not in (known := namesakes.setdefault(method.name, [])):
            known.append(method)
        if place := known.index(method):
            method = Method(f"{method.name} ({place + 1})", method.function)
        setting = ",".join(f"{name}={options[name]}" for name in sorted(options))
        contestants.append((method, setting or "default", options))
    if not contestants:
        raise BayesBenchError("`methods` is empty. Name at least one method to compare.")
    return contestants
