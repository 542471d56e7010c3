"""Writes a page, with its figures and tables."""

import json
import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape
from markupsafe import Markup, escape
from pandas import notna

from bayesbench.bench.report import wording
from bayesbench.bench.report.figures import canvas
from bayesbench.bench.report.files import case_link
from bayesbench.bench.report.judging import TOLERANCE
from bayesbench.bench.report.privacy import without_folders
from bayesbench.bench.report.tables import export
from bayesbench.bench.report.tables.table import Table

# A number with its unit or its exponent, where a line could otherwise break.
_NUMBER = re.compile(r"\b\d[\d.,]*(?:e-\d+(?: m?s\b)?| (?:ms|sd?)\b)")
_NEXT_OPTION = re.compile(r",(?=\w+=)")


def render(
    folder: Path,
    templates: Iterable[str],
    figures: Mapping[str, canvas.Plot],
    tables: Iterable[Table],
    manifest: Path | None,
    figures_in: str = "figures",
    **context: Any,
) -> None:
    """The HTML template becomes index.html. A table without rows is left out."""
    shown = {table.name: table for table in tables if len(table.rows)}
    canvas.save_all(figures, folder / figures_in)
    export.save_all(shown.values(), folder / "tables")
    context |= {"figures": figures, "tables": shown, "provenance": _provenance(manifest)}
    for name in templates:
        path = folder / ("index.html" if name.endswith(".html") else name)
        path.write_text(_environment().get_template(name).render(context), encoding="utf-8")


def _provenance(path: Path | None) -> dict[str, Any]:
    """A manifest's `versions` and `hardware` as short phrases, and the rest as YAML."""
    text = path.read_text(encoding="utf-8") if path and path.exists() else "{}"
    manifest = json.loads(without_folders(text))
    forms = {"cores": "{} cores", "memory_gb": "{} GB of memory"}
    forms |= dict.fromkeys(("system", "machine", "processor"), "{}")
    phrases = {}
    for key in ("versions", "hardware"):
        known = [(k, v) for k, v in manifest.pop(key, {}).items() if v]
        found = [forms[k].format(v) if k in forms else f"{k} {v}" for k, v in known]
        phrases[key] = found or ["not recorded"]
    run = yaml.safe_dump(manifest, sort_keys=False, allow_unicode=True, default_flow_style=None)
    return {**phrases, "run": run}


def html(text: str) -> Markup:
    """`text` escaped, with its code set as code and its numbers kept whole."""

    def as_text(part: str) -> str:
        whole = _NUMBER.sub(r'<span class="whole">\g<0></span>', str(escape(part)))
        return _NEXT_OPTION.sub(",<wbr>", whole)

    return Markup(wording.typeset(text, as_text, Markup("<code>{}</code>").format))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("bayesbench.bench.report"),
        autoescape=select_autoescape(["html"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    filters: list[Any] = [case_link, html, without_folders, wording.code, wording.duration]
    filters += [wording.fixed, wording.markdown, wording.number, wording.plural, wording.ratio]
    environment.filters |= {function.__name__: function for function in filters}
    environment.tests["known"] = notna
    environment.globals |= {"tolerance": TOLERANCE, "dagger": wording.UNCERTIFIED}
    return environment
