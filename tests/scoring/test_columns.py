import re

import pytest

from bayesbench.bench.scoring import columns
from tests.docs.pages import sections


@pytest.mark.parametrize("table", ["scores", "estimates", "references", "cases"])
def test_the_docs_name_every_column(table):
    text = sections("docs/formats.md")[table]
    named = {*re.findall(r"`(\w+)`", text), *columns.KEYS}
    if "mcse_mean" in named:  # and the others as a range
        named |= set(columns.MCSE)
    assert set(getattr(columns, table.upper())) <= named
