"""The Python blocks of a page run as one script, and print what the page shows."""

import re

import matplotlib.pyplot as plt
import pytest

from tests.docs.pages import read

EXAMPLE = re.compile(r"^```python\n(.*?)^```\n(?:```text\n(.*?)^```)?", re.DOTALL | re.MULTILINE)
NUMBER = re.compile(r"-?\d+\.\d*")


def words(text):
    return NUMBER.sub(" # ", text).split()


def numbers(text):
    return [float(number) for number in NUMBER.findall(text)]


@pytest.mark.parametrize(
    "page", ["README.md", pytest.param("docs/tutorial.md", marks=pytest.mark.slow)]
)
def test_the_examples_print_what_is_shown(page, tmp_path, monkeypatch, capsys):
    examples = EXAMPLE.findall(read(page))
    assert len(examples) == read(page).count("```python") > 0
    monkeypatch.chdir(tmp_path)
    names = {}
    for code, shown in examples:
        exec(code, names)
        if "def model(" in code:  # the reader saves this block, and imports only its function
            names = {"model": names["model"]}
        printed = capsys.readouterr().out
        assert words(printed) == words(shown), printed
        # Another processor rounds otherwise, which can change the points that a fit draws.
        assert numbers(printed) == pytest.approx(numbers(shown), rel=0.08, abs=0.03), printed
    plt.close("all")
