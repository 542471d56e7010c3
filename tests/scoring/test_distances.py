import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from bayesbench.bench.scoring.distances import GoldDraws

MEAN_ABS_NORMAL = np.sqrt(2 / np.pi)


def gold_of(draws, scale=1.0):
    return GoldDraws(draws, pd.Series(scale, index=list("abcde")[: draws.shape[2]]))


def regular(distribution, count=8000):
    return np.random.default_rng(0).permutation(distribution.ppf((np.arange(count) + 0.5) / count))


def test_in_one_dimension_it_is_the_wasserstein_distance_in_units_of_the_scale():
    values = regular(stats.norm(100, 3))
    gold = gold_of(values.reshape(8, -1, 1), 3.0)
    assert gold.distances(values[:, None] + 1.5).joint_error == pytest.approx(0.5)
    wide = gold.distances(100 + 1.2 * (values[:, None] - 100))
    assert wide.joint_error == pytest.approx(0.2 * MEAN_ABS_NORMAL, rel=0.01)
    assert wide.tail_error == pytest.approx(0.2, rel=0.01)


def test_right_marginals_with_a_lost_correlation_show_only_in_the_joint_distance():
    rng = np.random.default_rng(0)
    draws = rng.multivariate_normal([0, 0], [[1, 0.9], [0.9, 1]], (8, 2000))
    found = gold_of(draws).distances(rng.normal(size=(2000, 2)))
    angles = np.linspace(0, np.pi, 1000, endpoint=False)
    expected = MEAN_ABS_NORMAL * np.abs(np.sqrt(1 + 0.9 * np.sin(2 * angles)) - 1).mean()
    assert found.joint_error == pytest.approx(expected, rel=0.12)
    assert found.joint_error > 4 * found.joint_noise
    assert found.tail_error < 1.5 * found.tail_noise


def test_a_normal_with_the_moments_of_a_student_has_too_short_a_tail():
    student = stats.t(4, scale=np.sqrt(0.5))
    found = gold_of(regular(student).reshape(8, -1, 1)).distances(regular(stats.norm)[:, None])
    assert found.tail_error == pytest.approx(1 - special.ndtri(0.99) / student.ppf(0.99), abs=0.005)


@pytest.mark.slow
@pytest.mark.parametrize("repeats", [1, 10])
def test_a_perfect_method_is_mostly_within_the_noise_however_sticky_the_chains(repeats):
    rng, within, shares = np.random.default_rng(1), [], []
    for _ in range(30):
        gold = gold_of(rng.normal(size=(8, 500 // repeats, 3)).repeat(repeats, axis=1))
        for _ in range(2):
            joint, joint_noise, tail, tail_noise = gold.distances(rng.normal(size=(1000, 3)))
            within.append([joint <= joint_noise, tail <= tail_noise])
            shares.append([joint / joint_noise, tail / tail_noise])
    assert (np.mean(within, axis=0) > 0.7).all()
    assert (np.median(shares, axis=0) > 0.45).all()


def test_a_scalar_that_is_left_out_is_infinitely_far():
    gold = gold_of(np.random.default_rng(0).normal(size=(4, 50, 2)))
    found = gold.distances(np.full((50, 2), [0, np.nan]))
    assert found.joint_error == found.tail_error == np.inf
