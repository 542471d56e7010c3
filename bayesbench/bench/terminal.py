"""What the command line prints. Users' names and messages are never read as markup."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn
from rich.table import Table

from bayesbench.bench import catalogue
from bayesbench.methods import built_in_methods, installed_methods

# For each job's output, a function that gives the line to print once it is there.
type Lines = Mapping[Path, Callable[[], str]]

console = Console(markup=False, emoji=False, highlight=False)
errors = Console(markup=False, emoji=False, highlight=False, stderr=True, soft_wrap=True)


def say(text: str, style: str | None = None) -> None:
    console.print(text, style=style, soft_wrap=True)


@contextmanager
def showing_progress(jobs: Lines, bar: bool) -> Iterator[Callable[[], None]]:
    """Yields a function that prints the line of each output that is new since its last call."""
    waiting = [output for output in jobs if not output.exists()]
    total = len(waiting)
    columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    hidden = not (bar and console.is_terminal)
    with Progress(*columns, console=console, transient=True, disable=hidden) as progress:
        task = progress.add_task("", total=total)

        def tick() -> None:
            for output in [*filter(Path.exists, waiting)]:
                waiting.remove(output)
                progress.advance(task)
                say(f"[{total - len(waiting)}/{total}] {jobs[output]()}")

        yield tick
        tick()


def show_catalogue() -> None:
    suites = {suite: catalogue.suite(suite) for suite in catalogue.SUITES}
    cases = table_of(
        ["Case", "Suites", "What it is"],
        (
            (name, " ".join(s for s in suites if name in suites[s]), catalogue.headline(spec))
            for name, spec in catalogue.built_in_cases().items()
        ),
    )
    families = table_of(
        ["Family", "Knobs", "What it is"],
        (
            (name, " ".join(knobs), catalogue.headline(catalogue.family_case(name)))
            for name, knobs in catalogue.families().items()
        ),
    )
    methods = [(name, catalogue.headline(path)) for name, path in built_in_methods().items()]
    methods += [(name, f"Installed: {entry.value}") for name, entry in installed_methods().items()]
    console.print(cases, "", families, "", table_of(["Method", "What it is"], methods))


def table_of(headings: Iterable[str], rows: Iterable[Iterable[str]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, padding=(0, 0))
    for heading in headings:
        # A name is never broken, since it is there to be copied.
        table.add_column(heading, overflow="fold", no_wrap=heading in ("Case", "Family", "Method"))
    for row in rows:
        table.add_row(*row)
    return table
