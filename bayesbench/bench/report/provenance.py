"""What a run was made with, from its manifest."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from bayesbench.bench.report.privacy import without_folders


class Provenance(NamedTuple):
    """`versions` and `hardware` are lists of short phrases, and `run` is YAML."""

    versions: list[str]
    hardware: list[str]
    run: str


def read_provenance(out: Path) -> Provenance:
    path = out / "manifest.json"
    manifest = json.loads(
        without_folders(path.read_text(encoding="utf-8")) if path.exists() else "{}"
    )
    versions, hardware = (_phrases(manifest.pop(key, {})) for key in ("versions", "hardware"))
    run = yaml.safe_dump(manifest, sort_keys=False, allow_unicode=True, default_flow_style=None)
    return Provenance(versions, hardware, run)


def _phrases(facts: dict[str, Any]) -> list[str]:
    forms = {"cores": "{} cores", "memory_gb": "{} GB of memory"}
    forms |= dict.fromkeys(("system", "machine", "processor"), "{}")
    known = {key: value for key, value in facts.items() if value}
    phrases = [forms[k].format(v) if k in forms else f"{k} {v}" for k, v in known.items()]
    return phrases or ["not recorded"]
