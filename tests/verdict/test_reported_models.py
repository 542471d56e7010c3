"""Small models of kinds that people report trouble with, each with its exact answer."""

import runpy
from pathlib import Path

import pytest

from bayesbench.bench.case import Case
from tests.methods.known import Known

PATHS = sorted(Path(__file__).parents[1].glob("reported/*.py"))


@pytest.mark.slow
@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
@pytest.mark.parametrize(
    "seeds", [[0], pytest.param([1, 2, 3, 4], marks=pytest.mark.long)], ids=str
)
def test_each_behaves_as_it_expects(path, seeds):
    definitions = runpy.run_path(str(path))
    case = Known(Case(path.stem, definitions), expected := definitions["EXPECT"])
    # Where a doubt is a right answer, a small budget only makes it come sooner.
    budget = {"max_evaluations": 100_000} if expected["hard"] else {}
    for seed in seeds:
        fit = case.fit("auto", seed=seed, **budget)
        assert fit.trusted or expected["hard"], fit.reason
        assert not fit.trusted or case.error(fit) < 0.1
        assert expected["hard"] or case.evidence_error(fit) < 0.1
