"""A fit is held to what it vouches for, and every case of the two suites has a truth."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from bayesbench.bench import catalogue
from benchmarks.suites.measures import DOUBTED, RIGHT, WRONGLY_TRUSTED, Measure, judged
from benchmarks.suites.stored import StoredTruth

# At this ESS, right is within 0.1 + 2 / 50.
TRUTH = StoredTruth(how="", ess=2500, moments={"a": (0, 1), "b[x]": (10, 2)})


def made_up(b, trusted=True, trusted_variables=(), withheld=()):
    table = pd.DataFrame([(0, 1), b], index=["a", "b[x]"], columns=["mean", "sd"], dtype=float)
    verdict = {"trusted": trusted, "trusted_variables": trusted_variables, "withheld": withheld}
    return SimpleNamespace(summary=lambda: table, method="m", diagnostics={}, doubts=(), **verdict)


@pytest.mark.parametrize(
    ("fit", "verdict", "error"),
    [
        (made_up((10.26, 2)), RIGHT, 0.13),
        (made_up((10, 1.7)), WRONGLY_TRUSTED, 0.15),
        (made_up((np.nan, 2)), WRONGLY_TRUSTED, np.inf),
        (made_up((np.nan, np.nan), withheld=("b[x]",)), RIGHT, 0),
        (made_up((12, 2), trusted=False), DOUBTED, 1),
        (made_up((12, 2), trusted=False, trusted_variables=("a",)), DOUBTED, 1),
        (made_up((12, 2), trusted=False, trusted_variables=("b",)), WRONGLY_TRUSTED, 1),
    ],
)
def test_a_fit_is_held_to_what_it_vouches_for(fit, verdict, error):
    found = judged("case", 0, fit, TRUTH)
    assert (found.verdict, found.error) == (verdict, pytest.approx(error))
    assert found.withheld == len(fit.withheld)


def test_an_answer_that_cannot_be_used_costs_the_sampler_s_time_as_well():
    verdicts = RIGHT, DOUBTED, WRONGLY_TRUSTED
    ratios = [Measure("case", 0, verdict, ours=1, theirs=3).ratio for verdict in verdicts]
    assert ratios == [3, 0.75, 0.75]


def test_every_case_has_a_truth_from_chains_that_agree():
    for case in [*catalogue.suite("everyday"), *catalogue.suite("working")]:
        truth = StoredTruth.of(case)
        assert truth.ess is None or (truth.ess > 1000 and truth.rhat < 1.01), case
        assert min(sd for _, sd in truth.moments.values()) > 0, case
