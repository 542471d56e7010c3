"""What a run stores for each case. docs/formats.md describes the folder."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from bayesbench.files import replacing

FORMAT_VERSION = 1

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
    scored: list[str] = []
    no_moments: list[str] = []
    exact: Estimates | None = None
    exact_log_evidence: float | None = None


class ReferenceRecord(Record):
    """reference.json: the gold standard's certificate and estimates. Its draws lie beside it."""

    format_version: int = FORMAT_VERSION
    case: str
    status: Status = "ok"
    certified: bool = False
    reason: str = ""
    sampler: str = ""
    chains: int | None = None
    draws: int | None = None
    ess_target: float | None = None
    rhat: float | None = None
    ess_bulk: float | None = None
    ess_tail: float | None = None
    divergences: int | None = None
    bfmi: float | None = None
    log_evidence: float | None = None
    log_evidence_se: float | None = None
    seconds: float | None = None
    compile_seconds: float | None = None
    estimates: Estimates = Estimates()
    mcse_mean: list[float] = []


class ApproximationRecord(Record):
    """One method at one setting on one case. Its draws, if it gives any, lie beside it."""

    format_version: int = FORMAT_VERSION
    case: str
    method: str
    setting: str
    status: Status = "ok"
    reason: str = ""
    trusted: bool = False
    log_evidence: float | None = None
    evaluations: int | None = None
    seconds: float | None = None
    compile_seconds: float | None = None
    diagnostics: dict[str, Any] = {}
    estimates: Estimates = Estimates()


def save(record: Record, path: Path) -> None:
    with replacing(path) as scratch:
        scratch.write_text(record.model_dump_json(), encoding="utf-8")


def load[R: Record](kind: type[R], path: Path) -> R:
    return kind.model_validate_json(path.read_bytes())
