"""Shows the stage that a long fit has reached."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from rich.console import Console
from rich.text import Text

type Announce = Callable[[str], Any]

# By default, a fit that ends sooner than this shows nothing.
QUIET_SECONDS = 2.0


@contextmanager
def reporting(progress: bool | Announce | None) -> Iterator[Announce | None]:
    """The function that a context tells each stage to."""
    if progress is False or callable(progress):
        yield progress or None
        return
    console = Console(stderr=True)
    if console.is_terminal or console.is_jupyter:
        line = _in_notebook() if console.is_jupyter else _in_terminal(console)
        with _after(0 if progress else QUIET_SECONDS, line) as announce:
            yield announce
    else:
        yield (lambda stage: console.print(Text(f"bayesbench: {stage}"))) if progress else None


@contextmanager
def _after(seconds: float, line: Any) -> Iterator[Announce]:
    """A timer opens `line`, since a single stage such as compilation may be all of the wait."""
    lock, latest = threading.Lock(), "starting"
    show: Announce | None = None

    def announce(stage: str) -> None:
        nonlocal latest
        with lock:
            latest = stage
            if show:
                show(f"bayesbench: {stage}")

    def begin() -> None:
        nonlocal show
        with lock:
            show = stack.enter_context(line)
            show(f"bayesbench: {latest}")

    with ExitStack() as stack:
        timer = threading.Timer(seconds, begin)
        timer.start()
        try:
            yield announce
        finally:
            timer.cancel()
            timer.join()


@contextmanager
def _in_terminal(console: Console) -> Iterator[Announce]:
    with console.status("") as status:
        yield lambda text: status.update(Text(text))


@contextmanager
def _in_notebook() -> Iterator[Announce]:
    """Rich's own status needs ipywidgets there."""
    from IPython.display import display

    handle = display({"text/plain": ""}, raw=True, display_id=True)
    try:
        yield lambda text: handle.update({"text/plain": text}, raw=True)
    finally:
        handle.update({"text/plain": ""}, raw=True)
