"""Where compiled code is kept between processes."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_dir() -> Path:
    return Path(os.environ.get("BAYESBENCH_CACHE") or user_cache_path("bayesbench"))
