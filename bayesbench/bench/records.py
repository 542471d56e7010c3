"""What a run stores for each case. docs/formats.md describes the folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, ConfigDict

from bayesbench.bench.files import write_text

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
QUANTILES = {"q05": 0.05, "q50": 0.5, "q95": 0.95}
STATISTICS = ("mean", "sd", *QUANTILES)
MCSE = tuple(f"mcse_{name}" for name in STATISTICS)
DIAGNOSTICS = ("rhat", "ess_bulk", "ess_tail")
UNMIXED_RHAT = 1.05
# Vehtari et al. (2021): below this, neither R-hat nor the ESS itself is reliable.
UNMIXED_ESS = 400

type Status = Literal["ok", "skipped", "failed", "timeout"]


class Record(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="constants")


class Estimates(Record):
    """Lists that run along `labels`. NaN marks what is not known."""

    labels: list[str] = []
    mean: list[float] = []
    sd: list[float] = []
    q05: list[float] = []
    q50: list[float] = []
    q95: list[float] = []
    correlation_labels: list[str] = []
    correlation: list[list[float]] = []
    # The labels whose mean and sd the method withheld.
    withheld: list[str] = []

    @classmethod
    def of(
        cls, table: "pd.DataFrame", correlation: "pd.DataFrame", withheld: Sequence[str] = ()
    ) -> "Estimates":
        return cls(
            labels=list(table.index),
            **{name: table[name].tolist() for name in STATISTICS},
            correlation_labels=list(correlation.index),
            correlation=correlation.to_numpy().tolist(),
            withheld=list(table.index.intersection(withheld, sort=False)),
        )

    def table(self) -> "pd.DataFrame":
        """A row for each label, and a column for each statistic and for `withheld`, if any is."""
        import pandas as pd

        columns = {name: getattr(self, name) or float("nan") for name in STATISTICS}
        table = pd.DataFrame(columns, pd.Index(self.labels, dtype=str), dtype=float)
        return table.assign(withheld=table.index.isin(self.withheld)) if self.withheld else table


class CaseRecord(Record):
    """case.json: what the model file says, with no sampling."""

    format_version: int = FORMAT_VERSION
    case: str
    status: Status = "ok"
    reason: str = ""
    description: str = ""
    source: str = ""
    difficulty: str = ""
    real_data: bool = False
    family: str = ""
    parameters: dict[str, Any] = {}
    dimension: int | None = None
    # Changes when the posterior does, and not when its file is merely reformatted.
    model_digest: str = ""
    # The checksums behind the digest, which can be compared with a tolerance.
    model_probe: list[float] = []
    scored: list[str] = []
    no_moments: list[str] = []
    exact: Estimates | None = None
    exact_log_evidence: float | None = None


class Timing(Record):
    """What a gold standard's chains cost, and their least bulk ESS."""

    seconds: float
    evaluations: int | None
    ess_bulk: float


class ReferenceRecord(Record):
    """reference.json: the gold standard's certificate and estimates. Its draws lie beside it."""

    format_version: int = FORMAT_VERSION
    case: str
    status: Status = "ok"
    certified: bool = False
    reason: str = ""
    note: str = ""
    sampler: str = ""
    chains: int | None = None
    draws: int | None = None
    thin: int | None = None
    tune: int | None = None
    target_accept: float | None = None
    attempts: int | None = None
    ess_target: float | None = None
    rhat: float | None = None
    ess_bulk: float | None = None
    ess_tail: float | None = None
    divergences: int | None = None
    bfmi: float | None = None
    log_evidence: float | None = None
    log_evidence_se: float | None = None
    bridge_log_evidence: float | None = None
    bridge_log_evidence_se: float | None = None
    exact_z: float | None = None
    evidence_z: float | None = None
    stan_z: float | None = None
    agrees_with_stan: bool | None = None
    evaluations: int | None = None
    seconds: float | None = None
    compile_seconds: float | None = None
    # The same chains under nutpie's low-rank adaptation, scaled up from one of them.
    low_rank: Timing | None = None
    estimates: Estimates = Estimates()
    # Monte Carlo errors and diagnostics, by column, along the labels of `estimates`.
    precision: dict[str, list[float]] = {}
    # Our own gold standard, where it was taken as well as Stan's draws.
    own: "ReferenceRecord | None" = None

    @property
    def mixed(self) -> bool:
        """Otherwise the ESS, and the times and Monte Carlo errors that rest on it, mean nothing."""
        enough = self.ess_bulk is None or self.ess_bulk >= UNMIXED_ESS
        return enough and (self.rhat is None or self.rhat < UNMIXED_RHAT)

    def summary(self) -> "pd.DataFrame":
        """The estimates with their precision, a row for each label."""
        table = self.estimates.table().assign(**self.precision)
        return table.reindex(columns=[*STATISTICS, *MCSE, *DIAGNOSTICS])


class ApproximationRecord(Record):
    """One method at one setting on one case. Its draws, if it gives any, lie beside it.

    `seed` is set on a replicate. Otherwise the method had its default, or the setting's own.
    """

    format_version: int = FORMAT_VERSION
    case: str
    method: str
    setting: str
    seed: int | None = None
    family: str = ""
    status: Status = "ok"
    reason: str = ""
    trusted: bool = False
    log_evidence: float | None = None
    evaluations: int | None = None
    seconds: float | None = None
    wall_seconds: float | None = None
    compile_seconds: float | None = None
    description: str = ""
    call: str = ""
    diagnostics: dict[str, Any] = {}
    estimates: Estimates = Estimates()


def save(record: Record, path: Path) -> None:
    write_text(path, record.model_dump_json())


def load[R: Record](kind: type[R], path: Path) -> R:
    return kind.model_validate_json(path.read_bytes())
