"""Built-in cases for the tests. Those that are not available skip the test, with the reason."""

from functools import cache

import pytest

from bayesbench.bench import catalogue
from bayesbench.bench.case import load_case
from bayesbench.core.errors import CaseUnavailable


@cache
def loaded(name):
    return load_case(catalogue.built_in_cases()[name])


def available(name):
    case = loaded(name)
    try:
        case.model  # noqa: B018
    except CaseUnavailable as error:
        pytest.skip(str(error))
    return case


@cache
def exact(name):
    return available(name).call("exact")
