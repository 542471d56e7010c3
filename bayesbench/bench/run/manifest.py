"""manifest.json: what a results folder was made with."""

import json
import platform
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import psutil

from bayesbench.bench.files import write_text
from bayesbench.bench.records import FORMAT_VERSION
from bayesbench.bench.run.digests import COMMON, ENGINE, PEERS, PRESENTATION, SAMPLERS, versions

PACKAGES = ("bayesbench", "snakemake", *COMMON, *SAMPLERS, *ENGINE, *PEERS, *PRESENTATION)


def surroundings() -> dict[str, Any]:
    """It holds no path and no host name, since the report shows it and reports are shared."""
    installed = {name: version for name, version in versions(*PACKAGES).items() if version}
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


def write_manifest(out: Path, **asked: Any) -> Path:
    write_text(path := out / "manifest.json", json.dumps(surroundings() | asked, indent=2) + "\n")
    return path


def _processor() -> str:
    # On Linux, `platform` gives only the architecture.
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor()
