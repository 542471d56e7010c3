"""Shows the stage that a long fit has reached."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from rich.console import Console
from rich.status import Status
from rich.text import Text

# By default, a fit that ends sooner than this shows nothing.
QUIET_SECONDS = 2.0


@contextmanager
def reporting(
    progress: bool | Callable[[str], Any] | None,
) -> Iterator[Callable[[str], Any] | None]:
    """The function that a context tells each stage to."""
    if progress is False or callable(progress):
        yield progress or None
        return
    started = time.monotonic()
    shown: list[Status] = []

    def announce(stage: str) -> None:
        if progress is None and time.monotonic() - started < QUIET_SECONDS:
            return
        console, text = Console(stderr=True), Text(f"bayesbench: {stage}")
        if shown:
            shown[0].update(text)
        elif console.is_terminal or console.is_jupyter:
            shown.append(stack.enter_context(console.status(text)))
        elif progress:
            console.print(text)

    with ExitStack() as stack:
        yield announce
