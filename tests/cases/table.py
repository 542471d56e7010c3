"""The tables of docs/cases.md. `python -m tests.cases.table` writes them there."""

import inspect
import re
from pathlib import Path

from bayesbench.bench import catalogue
from bayesbench.bench.case import load_case
from tests.cases.loading import loaded

PAGE = Path(__file__).parents[2] / "docs" / "cases.md"


def markdown(headings, rows):
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([f"| {' | '.join(headings)} |", "|---" * len(headings) + "|", *lines])


def suite_table(names):
    def row(name):
        case, spec = loaded(name), catalogue.built_in_cases()[name]
        marks = "†" * ("r_data" in case.definitions) + "‡" * ("exact" in case.definitions)
        return [f"`{name}`{marks}", catalogue.headline(spec)]

    return markdown(["case", "model"], map(row, names))


def posteriordb_table():
    by_file = {}
    for name, spec in catalogue.built_in_cases().items():
        if catalogue.needs_posteriordb(spec) and not spec.title:
            by_file.setdefault(spec.path, []).append(name)
    rows = [
        [", ".join(f"`{name}`" for name in names), catalogue.headline(path)]
        for path, names in by_file.items()
    ]
    return markdown(["cases", "model"], rows)


def families_table():
    def row(family):
        spec = catalogue.family_case(family)
        knobs = inspect.signature(load_case(spec).definitions["model"]).parameters.values()
        defaults = ", ".join(f"`{knob.name}` ({knob.default})" for knob in knobs)
        return [f"`{family}`", defaults, catalogue.headline(spec)]

    return markdown(["family", "knobs (default)", "model"], map(row, catalogue.families()))


def current_page():
    quick = catalogue.suite("quick")
    tables = {
        "quick": suite_table(quick),
        "full": suite_table([name for name in catalogue.suite("full") if name not in quick]),
        "everyday": suite_table(catalogue.suite("everyday")),
        "working": suite_table(catalogue.suite("working")),
        "large": suite_table(catalogue.suite("large")),
        "posteriordb": posteriordb_table(),
        "families": families_table(),
    }
    return re.sub(
        r"<!-- (\w+) -->.*?<!-- end -->",
        lambda found: f"<!-- {found[1]} -->\n{tables[found[1]]}\n<!-- end -->",
        PAGE.read_text(encoding="utf-8"),
        flags=re.DOTALL,
    )


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8")
