"""Does work in a second process, so that a hang, a crash or a memory overrun costs one task."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any, Self

import psutil

from bayesbench.bench.records import Status

POLL_SECONDS = 0.1
# These come from outside, so the same work may well succeed next time.
OUTSIDE_SIGNALS = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


@dataclass
class Stopped(Exception):
    """The worker did not survive its task. `lasting` is whether it would end so again."""

    status: Status
    reason: str
    lasting: bool = True
    out_of_memory: bool = False

    @property
    def fields(self) -> dict[str, Any]:
        """Those of the record that says so."""
        return {"status": self.status, "reason": self.reason}


class Supervised:
    """An object that lives in a worker process, which is started when first needed."""

    def __init__(self, build: Callable[[], object], memory_mb: int) -> None:
        self._build, self._memory_mb = build, memory_mb
        self._process: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def running(self) -> bool:
        return self._process is not None

    def call(self, limit: tuple[str, float], name: str, *arguments: object) -> Any:
        """One of the object's methods. `limit` is the config's key for its time, and the time."""
        try:
            if not self.running:
                self._start()
            self._connection.send((name, arguments))
            return self._answer(*limit)
        except (EOFError, ConnectionError):
            self._process.join()
            ending = _ending(self._process.exitcode)
            self.stop()
            raise ending from None
        except Stopped:
            self.stop()
            raise

    def stop(self) -> None:
        if self.running:
            for process in self._family():
                with suppress(psutil.Error):
                    process.kill()
            self._process.join()
            self._connection.close()
            self._process = None

    def _start(self) -> None:
        # A fork is safe here, since this process has no threads and has loaded no numerics.
        context = multiprocessing.get_context("fork")
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(self._build, theirs))
        self._process.start()
        theirs.close()
        self._answer("", float("inf"))

    def _answer(self, key: str, seconds: float) -> Any:
        deadline = time.monotonic() + seconds
        while not self._connection.poll(POLL_SECONDS):
            if self._process.exitcode is not None:
                raise EOFError
            if time.monotonic() > deadline:
                raise Stopped("timeout", f"Stopped after {seconds:g} s (limits.{key}).")
            if self._resident_mb() > self._memory_mb:
                reason = f"Ran out of memory: over {self._memory_mb:,} MB (limits.memory_mb)."
                raise Stopped("failed", reason, out_of_memory=True)
        if isinstance(answer := self._connection.recv(), OSError):
            raise answer
        return answer

    def _family(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            worker = psutil.Process(self._process.pid)
            return [worker, *worker.children(recursive=True)]
        return []

    def _resident_mb(self) -> float:
        total = 0
        for process in self._family():
            with suppress(psutil.Error):
                total += process.memory_info().rss
        return total / 2**20


def _ending(code: int) -> Stopped:
    if code >= 0:
        return Stopped("failed", f"The process crashed: it exited with status {code}.")
    name = signal.Signals(-code).name
    if -code in OUTSIDE_SIGNALS:
        reason = f"The process was killed by {name}, perhaps because the machine ran out of memory."
        return Stopped("failed", reason, lasting=False)
    return Stopped("failed", f"The process crashed with {name}.")


def _serve(build: Callable[[], object], connection: Connection) -> None:
    # An exception could be caught on the way, and nutpie would keep the draws made so far.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    worker = build()
    connection.send(None)
    while True:
        name, arguments = connection.recv()
        try:
            connection.send(getattr(worker, name)(*arguments))
        except OSError as error:  # such as a full disk, which ends the job and not the task
            connection.send(error)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
