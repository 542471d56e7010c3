"""Where the report's files lie. Only those that we wrote are ever replaced or removed."""

import json
import re
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from bayesbench.bench.files import slug, write_text
from bayesbench.core.errors import BayesBenchError
from bayesbench.core.files import replacing

# The report rule's outputs. Snakemake deletes them before the job begins, whoever wrote them.
OVERVIEW_FIGURES = [f"report/figures/{name}.svg" for name in ("map", "solved", "verdicts")]
SUMMARY = "report/summary.md"

_LIST = ".written"
# Version 0.1 kept no list, and a list may be lost. Our files are then known by their names.
_SIGNATURE = re.compile(rb" bayesbench</title>|^% Needs \\usepackage")
_OF_A_FIRST_PAGE = (
    r"index\.html|summary\.md|(fits|counts)\.csv|datasets/\d+\.npz"
    r"|figures/(map|solved|verdicts|error-curves|ranks|profiles|growth-.+-[0-9a-f]{8}"
    r"|ranks-\d|(wrong|doubts)-(map|bias|coverage|share))\.(svg|pdf|csv)"
    r"|tables/(leaderboard|settings|map|cases|methods|wrongly-trusted|failures|savings"
    r"|cost-to-reach|calibration|gold|doubts|trusted)\.(csv|tex)"
)
_OF_A_CASE = (
    r"index\.html|(cost|marginals|pairs|rank|ess|energy)\.(svg|pdf|csv)"
    r"|tables/(scores|errors|costs|cost-to-reach|doubts|unanswered|seeds|evidence|parameters"
    r"|estimates|certificate|gold-standard|methods)\.(csv|tex)"
)


def case_folder(out: Path, case: str) -> Path:
    """Of a case's page, in the results folder `out`."""
    return out / "report" / "cases" / slug(case)


def answer_key(method: str, setting: str) -> str:
    """Names one answer in the anchors of its case's page."""
    return f"{slug(method)}.{slug(setting)}"


def case_link(case: str, anchor: str = "") -> str:
    """From the first page."""
    return f"cases/{slug(case)}/index.html" + f"#{anchor}" * bool(anchor)


def written(folder: Path) -> set[Path]:
    """The files that we wrote for the page in `folder`."""
    found = {path for pattern in ("*", "*/*") for path in folder.glob(pattern) if path.is_file()}
    with suppress(FileNotFoundError, ValueError):
        return found & {folder / name for name in json.loads((folder / _LIST).read_bytes())}
    names = _OF_A_CASE if folder.match("report/cases/*") else _OF_A_FIRST_PAGE
    known = {path for path in found if re.fullmatch(names, path.relative_to(folder).as_posix())}
    texts = (path.read_bytes() for path in known if path.suffix in (".html", ".tex"))
    return known if any(map(_SIGNATURE.search, texts)) else set()


def require_replaceable(folder: Path, paths: Iterable[Path]) -> None:
    for path in filter(Path.exists, sorted({*paths} - written(folder))):
        raise BayesBenchError(f"The report would replace {path}, which it did not write.")


@contextmanager
def drafting(folder: Path) -> Iterator[Path]:
    """An empty folder, whose files then take the place of those that we last wrote in `folder`."""
    with TemporaryDirectory() as scratch:
        yield (draft := Path(scratch))
        new = {folder / p.relative_to(draft): p for p in draft.rglob("*") if p.is_file()}
        require_replaceable(folder, new)
        old = written(folder)
        # Listed first, so that an interruption leaves none of ours unlisted.
        _list(folder, old | new.keys())
        for path, source in new.items():
            with replacing(path) as copy:
                shutil.copyfile(source, copy)
    _remove(old - new.keys())
    _list(folder, new)


def withdraw(folder: Path) -> None:
    """Removes the page in `folder`, and leaves what others put there."""
    _remove([*written(folder), *folder.glob(_LIST)])


def _list(folder: Path, paths: Iterable[Path]) -> None:
    names = sorted(path.relative_to(folder).as_posix() for path in paths)
    write_text(folder / _LIST, json.dumps(names, indent=0))


def _remove(paths: Collection[Path]) -> None:
    for path in paths:
        path.unlink()
    for parent in sorted({path.parent for path in paths}, reverse=True):
        with suppress(OSError):  # it holds other files
            parent.rmdir()
