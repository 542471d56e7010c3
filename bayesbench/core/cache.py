"""Where compiled code is kept between processes."""

import os
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from tempfile import NamedTemporaryFile

from platformdirs import user_cache_path

# Past this, the compiled code that was used longest ago is deleted.
MOST_BYTES = 256 * 2**20
DIGEST_BYTES = sha256().digest_size


def cache_dir() -> Path:
    return Path(os.environ.get("BAYESBENCH_CACHE") or user_cache_path("bayesbench"))


@dataclass(frozen=True)
class CodeCache:
    """In place of JAX's own, which lets others read a model's data and keeps a damaged entry.

    A folder that cannot be made private or written to is done without.
    """

    folder: Path

    def get(self, key: str) -> bytes | None:
        with suppress(OSError):
            stored = (entry := self._entry(key)).read_bytes()
            if stored[:DIGEST_BYTES] == sha256(stored[DIGEST_BYTES:]).digest():
                os.utime(entry)
                return stored[DIGEST_BYTES:]
        return None

    def put(self, key: str, code: bytes) -> None:
        with suppress(OSError):
            entry = self._entry(key)
            with NamedTemporaryFile(dir=self.folder, delete_on_close=False) as scratch:
                scratch.write(sha256(code).digest() + code)
                scratch.close()
                os.replace(scratch.name, entry)
            self._evict()

    def _entry(self, key: str) -> Path:
        self.folder.parent.mkdir(0o700, parents=True, exist_ok=True)
        self.folder.mkdir(0o700, exist_ok=True)
        self.folder.chmod(0o700)
        return self.folder / f"{key}-checked-cache"

    def _evict(self) -> None:
        files = [(file.stat(), file.path) for file in os.scandir(self.folder)]
        room = MOST_BYTES
        for status, file in sorted(files, key=lambda pair: -pair[0].st_mtime_ns):
            if (room := room - status.st_size) < 0:
                Path(file).unlink(missing_ok=True)
