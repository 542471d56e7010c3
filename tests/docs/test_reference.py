"""The options, doubts, limits and names that the pages list are those of the code."""

import ast
import inspect
import re
from functools import cache

import pytest

import bayesbench as bb
from bayesbench.core.findings import Check
from bayesbench.core.limits import MAX_EVALUATIONS, MOST_DENSE_DIMENSIONS
from bayesbench.methods import built_in_methods, find_method
from bayesbench.nested.sparse.graphs import MOST_ENTRIES
from bayesbench.nested.split import MOST_OUTER
from bayesbench.verdict.thresholds import LIMITS
from tests.cases.loading import loaded
from tests.docs.pages import read, rows, sections

METHODS = [name for name, path in built_in_methods().items() if path.parent.name != "peers"]


@cache
def model_of(case):
    return loaded(case).call("model")


def value(cell):
    return ast.literal_eval(cell.replace(",", ""))


def test_the_overview_lists_every_method():
    listed = [row[0].split("`")[1] for row in rows(read("docs/methods.md"), "Method")]
    assert sorted(listed) == sorted(METHODS)


@pytest.mark.parametrize("method", METHODS)
def test_a_method_has_the_listed_options_and_defaults(method):
    _, *options = inspect.signature(find_method(method).function).parameters.values()
    listed = rows(sections("docs/methods.md")[method], "Option")
    assert {name: value(default) for name, default, _ in listed} == {
        option.name: option.default for option in options if option.default != MAX_EVALUATIONS
    }


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_a_method_fails_as_described(method):
    text = sections("docs/methods.md")[method]
    [(case, doubt)] = re.findall(r"^It (?:fails on|declines) `(\w+)`(?:.*`(\w+)`)?", text, re.M)
    if doubt:
        assert doubt in [found.code for found in bb.approximate(model_of(case), method).doubts]
    else:
        with pytest.raises(bb.NotApplicable):
            bb.approximate(model_of(case), method)


def test_every_doubt_is_listed_once_with_its_limit():
    listed = rows(read("docs/verdicts.md"), "Code")
    assert sorted(code for code, *_ in listed) == sorted(Check)
    limits = {Check(code): float(limit) for code, _, limit in listed if limit}
    assert limits == pytest.approx(LIMITS)


def test_the_limits_of_nested():
    listed = [value(limit) for _, limit in rows(sections("docs/latent.md")["Limits"], "What")]
    assert listed == [MOST_OUTER, MOST_DENSE_DIMENSIONS, MOST_ENTRIES]


@pytest.mark.parametrize("name", bb.__all__)
def test_a_public_name_is_in_the_stated_interface(name):
    assert f"`{name}`" in sections("docs/architecture.md")["The public interface"]


@pytest.mark.parametrize("name", [n for n in bb.__all__ if inspect.isfunction(getattr(bb, n))])
def test_help_gives_every_parameter_and_an_example(name):
    function = getattr(bb, name)
    arguments, _, example = inspect.getdoc(function).partition("Example:")
    described = re.findall(r"^    ([\w*, ]+):", arguments, re.MULTILINE)
    assert set(inspect.signature(function).parameters) <= set(re.findall(r"\w+", str(described)))
    assert f"bb.{name}(" in example
