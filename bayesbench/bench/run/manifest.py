"""manifest.json: what a results folder was made with."""

import json
import platform
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import psutil

from bayesbench.bench.records import FORMAT_VERSION
from bayesbench.bench.run import digests
from bayesbench.bench.run.plan import Plan
from bayesbench.core.files import replacing

PACKAGES = (
    "bayesbench",
    "snakemake",
    *digests.COMMON,
    *digests.SAMPLERS,
    *digests.ENGINE,
    *digests.PEERS,
    *digests.PRESENTATION,
)


def surroundings() -> dict[str, Any]:
    """It holds no path and no host name, since the report shows it and reports are shared."""
    installed = {name: version for name, version in digests.versions(*PACKAGES).items() if version}
    return {
        "format_version": FORMAT_VERSION,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {"python": platform.python_version(), **installed},
        "hardware": {
            "system": platform.system(),
            "machine": platform.machine(),
            "processor": _processor(),
            "cores": psutil.cpu_count(),
            "memory_gb": round(psutil.virtual_memory().total / 2**30, 1),
        },
    }


def write_manifest(plan: Plan) -> Path:
    manifest = surroundings() | {
        "seeds": {
            "reference": plan.reference.seed,
            "methods": {method.name: method.seeds for method in plan.methods if method.seeds}
            or "fixed in each method",
        },
        "config": {
            "suite": plan.suite,
            "cases": [case.name for case in plan.cases.values()],
            "methods": {method.name: method.settings for method in plan.methods},
            "reference": plan.reference.model_dump(mode="json"),
            "limits": plan.limits.model_dump(),
        },
    }
    with replacing(path := plan.out / "manifest.json") as scratch:
        scratch.write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
    return path


def _processor() -> str:
    # On Linux, `platform` gives only the architecture.
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor()
