"""Prints each section's figures. Run nothing else meanwhile."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path

from bayesbench.core.errors import BayesBenchError
from benchmarks import first_answer
from benchmarks.calibration import report as calibration
from benchmarks.large import report as large
from benchmarks.suites import report as suites

SECTIONS: dict[str, Callable[[Namespace], None]] = {
    "first": lambda a: first_answer.report(a.cases, a.csv),
    "everyday": lambda a: suites.report(suites.EVERYDAY, a),
    "working": lambda a: suites.report(suites.WORKING, a),
    "large": lambda a: large.report(a.large_parts, a.cases, a.csv),
    "calibration": calibration.report,
}
BY_DEFAULT = [name for name in SECTIONS if name not in ("large", "calibration")]


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def span(text: str) -> range:
    """The first N numbers, or those from A up to B but without it."""
    first, colon, last = text.rpartition(":")
    if colon and not (first.isdecimal() and int(first) < count(last)):
        raise ArgumentTypeError(f"{text!r} is not a range such as 3:5")
    return range(int(first or 0), count(last))


def main() -> None:
    parser = ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument(
        "sections",
        nargs="*",
        choices=SECTIONS,
        help="default: all but large and calibration",
    )
    flag = parser.add_argument
    flag("--cases", nargs="+", metavar="NAME", help="for every section but calibration")
    flag("--csv", type=Path, metavar="DIR", help="also append the rows to files in it")
    flag = parser.add_argument_group("everyday, working and calibration").add_argument
    flag("--half", choices=calibration.HALVES, help="default: both")
    flag("--methods", nargs="+", metavar="NAME", help="default: auto, or all for calibration")
    flag("--seeds", type=span, metavar="N|A:B", help="default: 1, or 5 small and 2 wide")
    flag("--max-seconds", type=count, metavar="N", help="of each fit but a first answer")
    flag = parser.add_argument_group("everyday and working").add_argument
    flag("--parts", nargs="+", choices=suites.PARTS, help="default: those that have targets")
    flag("--sampler-times", type=Path, metavar="CSV", help="take them from an earlier refits.csv")
    flag = parser.add_argument_group("calibration").add_argument
    flag("--size", choices=calibration.DATASETS, help="1-3 or 20-200 dimensions; default: both")
    flag("--families", nargs="+", metavar="NAME", help="default: all")
    flag("--datasets", type=span, metavar="N|A:B", help="default: 50 small ones, 5 wide ones")
    flag("--summary-only", action="store_true", help="ask for no probability and no evidence")
    flag("--each", action="store_true", help="print a line for each fit as it ends")
    flag("--processes", type=count, default=2, metavar="N", help="of one thread; default: 2")
    flag = parser.add_argument_group("large").add_argument
    flag("--large-parts", nargs="+", choices=large.PARTS, default=large.PARTS, help="default: all")
    arguments = parser.parse_args()
    for name in arguments.sections or BY_DEFAULT:
        print(f"\n## {name}\n", flush=True)
        try:
            SECTIONS[name](arguments)
        except BayesBenchError as error:
            parser.error(str(error))


if __name__ == "__main__":
    main()
