"""Each table's columns and their types. docs/formats.md says what they mean."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from bayesbench.bench.records import DIAGNOSTICS, MCSE, STATISTICS

KEYS = ["case", "method", "setting"]
BLANKS = {"str": "", "bool": False}


def typed(kind: str, *names: str) -> dict[str, str]:
    return dict.fromkeys(names, kind)


SCORES = {
    **typed("str", *KEYS, "status", "reason", "truth"),
    **typed("float", "error", "mean_error", "sd_error", "quantile_error", "correlation_error"),
    **typed("float", "noise", "log_evidence", "log_evidence_error"),
    **typed("bool", "trusted", "wrongly_trusted"),
    **typed("Int64", "evaluations"),
    **typed("float", "seconds", "compile_seconds", "speedup"),
    **typed("str", "worst_parameter"),
    **typed("Int64", "missing"),
    **typed("float", "answered_error"),
    **typed("Int64", "seed"),
    **typed("float", "wall_seconds", "joint_error", "joint_noise", "tail_error", "tail_noise"),
    **typed("str", "chosen", "call", "description"),
    **typed("float", "error_noise"),
    **typed("str", "family"),
    **typed("Int64", "withheld"),
}
ESTIMATES = {
    **typed("str", *KEYS, "parameter"),
    **typed("float", *STATISTICS, *MCSE, *DIAGNOSTICS),
    **typed("Int64", "seed"),
    **typed("bool", "withheld"),
}
REFERENCES = {
    **typed("str", "case", "status"),
    **typed("bool", "certified"),
    **typed("str", "reason", "note", "sampler"),
    **typed("Int64", "chains", "draws", "thin", "tune", "attempts"),
    **typed("float", "target_accept", "ess_target", *DIAGNOSTICS),
    **typed("Int64", "divergences", "evaluations"),
    **typed("float", "bfmi", "log_evidence", "log_evidence_se"),
    **typed("float", "bridge_log_evidence", "bridge_log_evidence_se"),
    **typed("float", "exact_z", "evidence_z", "stan_z"),
    **typed("boolean", "agrees_with_stan", "own_certified"),
    **typed("float", "seconds", "compile_seconds", "yardstick_seconds", "yardstick_error"),
    **typed("str", "yardstick_adaptation"),
    **typed("float", "yardstick_evaluations"),
    **typed("float", "yardstick_diag_seconds", "yardstick_low_rank_seconds"),
}
CASES = {
    **typed("str", "case", "status", "reason", "description", "source", "difficulty"),
    **typed("bool", "real_data"),
    **typed("str", "family", "knob"),
    **typed("Int64", "size", "dimension", "scalars"),
    **typed("str", "truth"),
    **typed("float", "noise", "exact_log_evidence"),
    **typed("str", "model_digest", "model_probe"),
}


def table_of(rows: Iterable[Mapping[str, Any]], columns: Mapping[str, str]) -> pd.DataFrame:
    """Exactly these columns. Text that is not given is empty, and a flag is False."""
    rows = list(rows)
    return pd.DataFrame(
        {
            name: pd.Series([row.get(name, BLANKS.get(kind)) for row in rows], dtype=kind)
            for name, kind in columns.items()
        }
    )


def with_columns(table: pd.DataFrame, columns: Mapping[str, str]) -> pd.DataFrame:
    """The table with blanks in those of these columns that it lacks."""
    lacking = {name: kind for name, kind in columns.items() if name not in table}
    return table.assign(
        **{name: pd.Series(BLANKS.get(kind), table.index, kind) for name, kind in lacking.items()}
    )
