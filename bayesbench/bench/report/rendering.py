"""Templates to files."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape
from pandas import notna

from bayesbench.bench.files import replacing, slug
from bayesbench.bench.report import wording
from bayesbench.bench.report.judging import TOLERANCE


def render(template: str, path: Path, **context: Any) -> None:
    environment = Environment(
        loader=PackageLoader("bayesbench.bench.report"),
        autoescape=select_autoescape(["html"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "duration": wording.duration,
        "error": wording.error,
        "estimate": wording.estimate,
        "fixed": wording.fixed,
        "markdown": wording.markdown,
        "number": wording.number,
        "plural": wording.plural,
        "ratio": wording.ratio,
        "slug": slug,
    }
    environment.tests["known"] = notna
    environment.globals |= {"tolerance": TOLERANCE, "dagger": wording.UNCERTIFIED}
    with replacing(path) as scratch:
        scratch.write_text(environment.get_template(template).render(context), encoding="utf-8")
