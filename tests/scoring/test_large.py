"""A case with thousands of scalars is scored on them all, and stores the draws of a few."""

import numpy as np
import pymc as pm
import pytest

import bayesbench as bb
from bayesbench.bench.case import Case
from bayesbench.bench.files import CaseFolder
from bayesbench.bench.scoring.recording import record_approximation
from bayesbench.bench.scoring.stored_draws import load_draws, spread_of
from bayesbench.bench.scoring.tables import write_tables
from bayesbench.methods import find_method
from tests.report.made_up import Run

SHAPES = {"u": (2500,), "scale": (), "v": (500,), "beta": (3,)}


def model():
    with pm.Model() as made:
        for name, shape in SHAPES.items():
            pm.Normal(name, shape=shape)
    return made


def independent(target):
    return bb.WeightedPoints(np.random.default_rng(1).normal(size=(1500, target.dim)))


def test_a_large_case_stores_a_bounded_sample_that_still_gives_the_distances(tmp_path):
    run, folder = Run(tmp_path), CaseFolder(tmp_path, "large")
    run.case("large", SHAPES)
    case = Case("large", {"model": model})
    record = record_approximation(case, find_method(independent), "default", {}, folder)
    assert len(record.estimates.labels) == 3004
    assert np.shape(record.estimates.correlation) <= (30, 30)

    path = folder.approximation_draws("independent", "default")
    assert path.stat().st_size < 9e6
    draws = load_draws(path, ["scale", "beta[0]", "beta[1]", "beta[2]", "u[2499]", "v[0]"])
    assert len(draws) > 1000
    assert draws.std().tolist() == pytest.approx([1] * 6, abs=0.1)
    [row] = write_tables(tmp_path, [("large", "independent", "default", None)]).scores.itertuples()
    assert row.joint_error < 1.5 * row.joint_noise < 0.3


@pytest.mark.parametrize("sizes", [(1000,), (1, 999), (400, 1, 599), (1,) * 1000])
def test_up_to_a_thousand_scalars_are_all_stored(sizes):
    labels = [f"x{k}[{i}]" for k, size in enumerate(sizes) for i in range(size)]
    assert spread_of(labels) == labels
    assert len(spread_of([*labels, "one_more"])) == 1000
