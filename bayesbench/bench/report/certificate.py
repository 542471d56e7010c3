"""A gold standard's certificate, test by test."""

from typing import NamedTuple

import pandas as pd

from bayesbench.bench.records import ReferenceRecord
from bayesbench.bench.reference.certificate import LEAST_BFMI, MOST_RHAT


class Check(NamedTuple):
    test: str
    value: float | None
    places: int
    needs: str
    passed: bool


def checks(reference: ReferenceRecord) -> list[Check]:
    """The tests that apply to its sampler."""
    ess = reference.ess_target or 0
    tests = [
        ("R-hat", reference.rhat, 4, f"below {MOST_RHAT}", lambda value: value < MOST_RHAT),
        ("Bulk ESS", reference.ess_bulk, 0, f"at least {ess:,.0f}", lambda value: value >= ess),
        ("Tail ESS", reference.ess_tail, 0, f"at least {ess:,.0f}", lambda value: value >= ess),
        ("Divergences", reference.divergences, 0, "none", lambda value: value == 0),
        ("E-BFMI", reference.bfmi, 2, f"above {LEAST_BFMI}", lambda value: value > LEAST_BFMI),
    ]
    return [
        Check(name, value, places, needs, passes(value))
        for name, value, places, needs, passes in tests
        if pd.notna(value)
    ]
