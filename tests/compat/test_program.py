import pytest

from tests.compat import program


@pytest.mark.slow
@pytest.mark.parametrize("call", program.CALLS, ids=[call[0] for call in program.CALLS])
def test_each_released_method_takes_its_options_and_gives_its_diagnostics(call):
    program.method(*call)


@pytest.mark.parametrize("part", program.PARTS)
def test_the_rest_of_the_released_library_works(part):
    part()
