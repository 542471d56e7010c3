"""A results folder made in this process, as the workflow makes it."""

import json

from bayesbench.bench.files import CaseFolder
from bayesbench.bench.records import FORMAT_VERSION, save
from bayesbench.bench.reference.gold import build_reference
from bayesbench.bench.reference.settings import ReferenceSettings
from bayesbench.bench.scoring.describe import describe
from bayesbench.bench.scoring.recording import record_approximation
from bayesbench.bench.scoring.tables import write_tables
from bayesbench.methods import find_method


def run(out, cases, methods=("laplace", "gauss_hermite")):
    rows = []
    for case in cases:
        folder = CaseFolder(out, case.name)
        save(describe(case), folder.description)
        build_reference(case, ReferenceSettings(), folder)
        for method in map(find_method, methods):
            record_approximation(case, method, "default", {}, folder)
            rows.append((case.name, method.name, "default", None))
    write_tables(out, rows)
    (out / "manifest.json").write_text(json.dumps({"format_version": FORMAT_VERSION}))
    return out
