"""Where compiled code is kept between processes."""

import os
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path


def cache_dir() -> Path:
    return _folder(*map(os.environ.get, ("BAYESBENCH_CACHE", "XDG_CACHE_HOME", "HOME")))


@cache
def _folder(chosen: str | None, *_: str | None) -> Path:
    """Kept for each state of the environment, since every fit asks."""
    return Path(chosen or user_cache_path("bayesbench"))
