"""Templates to files."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape
from markupsafe import Markup, escape
from pandas import notna

from bayesbench.bench.report import wording
from bayesbench.bench.report.files import case_link
from bayesbench.bench.report.judging import TOLERANCE
from bayesbench.bench.report.privacy import without_folders

# A number with its unit or its exponent, where a line could otherwise break.
_NUMBER = re.compile(r"\b\d[\d.,]*(?:e-\d+(?: m?s\b)?| (?:ms|sd?)\b)")
_NEXT_OPTION = re.compile(r",(?=\w+=)")


def render(template: str, path: Path, **context: Any) -> None:
    path.write_text(_environment().get_template(template).render(context), encoding="utf-8")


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
    environment.filters |= {
        "case_link": case_link,
        "code": wording.code,
        "duration": wording.duration,
        "fixed": wording.fixed,
        "html": html,
        "markdown": wording.markdown,
        "number": wording.number,
        "plain": wording.plain,
        "ratio": wording.ratio,
        "without_folders": without_folders,
        "plural": wording.plural,
    }
    environment.tests["known"] = notna
    environment.globals |= {"tolerance": TOLERANCE, "dagger": wording.UNCERTIFIED}
    return environment
