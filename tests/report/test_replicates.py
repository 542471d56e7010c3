import numpy as np
import pytest
from scipy import stats

from bayesbench.bench.report import judging
from bayesbench.bench.report.replicates import interval
from bayesbench.bench.report.tables.of_run import faults_table
from tests.report.test_advice import on, overall


def replicate(run, case, method, errors, seconds=None, **fields):
    for seed, error in enumerate(errors):
        time = seconds[seed] if seconds else 0.01
        run.answer(case, method, error, seed=seed, seconds=time, **fields)


@pytest.mark.parametrize("count", [6, 8, 9, 20, 101, 1000])
def test_the_interval_is_the_sign_tests(count):
    values = np.random.default_rng(0).normal(size=count)
    expected = stats.quantile_test(values).confidence_interval(0.95)
    assert interval(list(values)) == tuple(expected)


def test_a_few_seeds_give_their_range():
    assert interval([3, 1, 2]) == (1, 3)
    assert interval([4]) == (4, 4)


def test_a_method_that_is_right_on_most_seeds_is_still_not_advised(run):
    for case in ("a", "b"):
        run.case(case, exact=True)
        replicate(run, case, "mostly", [0.01] * 7 + [0.5], seconds=[1e-4] * 8)
    judged = run.judged()
    [row] = judged.only("a").answers.itertuples()
    assert (row.error, row.error_low, row.error_high) == (0.01, 0.01, 0.5)
    assert on(judged, "a").endswith("mostly is within 0.1 posterior sd on only 7 of 8 seeds.")
    assert overall(judged).startswith("No method of ours came within 0.1 sd with every seed")


def test_a_ladder_of_seeds_is_one_setting(run):
    run.case("a", exact=True)
    for seed, error in ((3, 0.6), (5, 0.0), (8, 0.4)):
        run.answer("a", "m", error, f"points=9,seed={seed},width=2")
    assert run.finish().scores["seed"].tolist() == [3, 5, 8]
    [row] = run.judged().answers.itertuples()
    assert (row.setting, row.seeds, row.solved_seeds, row.error) == ("points=9,width=2", 3, 1, 0.4)
    assert not row.solved


def test_a_seed_that_fails_counts_against_the_method_and_gives_its_reason(run):
    run.case("a", exact=True)
    replicate(run, "a", "m", [0.01, 0.02], trusted=True)
    run.answer("a", "m", seed=2, status="timeout", reason="Stopped.")
    [row] = run.judged().answers.itertuples()
    assert (row.error, row.error_high, row.solved, row.failed) == (0.02, np.inf, False, True)
    assert row.reason == "With seed 2: Stopped."
    assert faults_table(run.judged()).numbers()[["seed", "status"]].values.tolist() == [
        [2, "timeout"]
    ]


def test_timing_noise_does_not_pick_the_setting(run):
    for case in ("a", "b"):
        run.case(case, exact=True)
        replicate(run, case, "m", [0.002] * 3, [1.2, 1.25, 1.3], setting="nodes=5")
        replicate(run, case, "m", [0.001] * 3, [1.3, 1.4, 1.5], setting="nodes=7")
        replicate(run, case, "m", [0.0], [5], setting="nodes=9")
    judged = run.judged()
    assert on(judged, "a").startswith("m (nodes=7) is")
    assert overall(judged).startswith("Start with m (nodes=7)")


def test_one_wrongly_trusted_seed_is_not_hidden_by_the_median(run):
    run.case("a", exact=True)
    replicate(run, "a", "m", [0.01, 0.5, 0.01], trusted=True)
    [row] = run.judged().answers.itertuples()
    assert (row.wrongly_trusted, row.seed, row.shown_error) == (True, 1, 0.5)


def test_methods_whose_intervals_overlap_are_tied(run):
    run.case("a", exact=True)
    replicate(run, "a", "first", [0.01, 0.02, 0.04], seconds=[1, 2, 4])
    replicate(run, "a", "overlapping", [0.03, 0.05, 0.06], seconds=[3, 5, 6])
    replicate(run, "a", "apart", [0.07, 0.08, 0.09], seconds=[7, 8, 9])
    replicate(run, "a", "unsteady", [0.001, 0.002, 0.9])
    judged = run.judged()
    assert judging.accuracy_ranks(judged.answers).tolist() == [1, 1, 3, 4]
    assert "Its time is tied with that of overlapping." in on(judged, "a")
