import csv
import re
import shutil
import subprocess

import pytest

from bayesbench.bench.report.tables.export import latex
from tests.report.made_up import MARKUP


def test_every_table_on_a_page_comes_as_csv_and_latex(awkward, crowded):
    for page in [*awkward.glob("report/**/*.html"), *crowded.glob("report/**/*.html")]:
        html = page.read_text(encoding="utf-8")
        tables = re.findall(r'<table data-name="(.*?)".*?<tbody>(.*?)</tbody>', html, re.S)
        assert len(tables) == html.count("<table")
        for name, body in tables:
            tex = (page.parent / "tables" / f"{name}.tex").read_text(encoding="utf-8")
            assert tex.count(" \\\\\n") - tex.count(r"\midrule") == body.count("<tr")
            with (page.parent / "tables" / f"{name}.csv").open(encoding="utf-8") as file:
                assert len(list(csv.DictReader(file))) >= body.count("<tr")


def test_a_long_table_comes_in_pieces_that_fit_a_page(crowded):
    [path] = crowded.glob("report/cases/*/tables/estimates.tex")
    pieces = re.findall(r"\\midrule\n(.*?)\\bottomrule", path.read_text(encoding="utf-8"), re.S)
    rows = [piece.count("\n") for piece in pieces]
    assert sum(rows) > 100
    assert max(rows) < 45
    assert (crowded / "report/tables/leaderboard.tex").read_text().endswith("\\end{tabular}\n")


def test_names_stay_text_in_csv(awkward):
    with (awkward / "report/tables/methods.csv").open(encoding="utf-8") as file:
        methods = {row["method"]: row["description"] for row in csv.DictReader(file)}
    assert methods[MARKUP] == "'=1+1"


def test_names_stay_text_in_latex():
    assert latex("a_b & 5% #1 {$x^2$} ~") == (
        r"a\_b \& 5\% \#1 \{\$x\textasciicircum{}2\$\} \textasciitilde{}"
    )
    assert latex("\\input{x}\n\n[0]") == r"\textbackslash{}input\{x\}  {[}0{]}"
    assert latex("\N{GREEK SMALL LETTER LAMDA} ≤ 1") == r"$\lambda$ $\leq$ 1"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on PATH")
def test_the_tables_compile(awkward, crowded, tmp_path):
    files = [*awkward.glob("report/**/*.tex"), *crowded.glob("report/**/*.tex")]
    # pdfLaTeX has no font for Japanese.
    body = "\n\n".join(file.read_text(encoding="utf-8").replace("日本", "") for file in files)
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "all.tex").write_text(f"{preamble}\n{body}\n\\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "all.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, (tmp_path / "all.log").read_text(errors="replace")[-2000:]
