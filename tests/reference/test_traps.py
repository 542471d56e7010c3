import numpy as np
import pytest

from bayesbench.bench.records import ReferenceRecord
from bayesbench.bench.reference.traps import in_negligible_modes, late_warm_up, trapped_chains


def normal_chains(dim):
    points = np.random.default_rng(0).normal(size=(4, 4000, dim))
    return points, -0.5 * (points**2).sum(axis=2)


@pytest.mark.parametrize("thin", [1, 4])
@pytest.mark.parametrize("stay", [400, 4000])
def test_a_chain_is_trapped_even_if_it_escapes_later(stay, thin):
    points, log_densities = normal_chains(3)
    points[2, :stay] += 20
    log_densities[2, :stay] -= 60
    assert trapped_chains(points[:, ::thin], log_densities).tolist() == [False, False, True, False]


@pytest.mark.parametrize("stay", [1, 60, 900])
def test_draws_from_before_a_chain_arrived_are_dropped(stay):
    points, _ = normal_chains(3)
    points[1, :stay, 2] += np.linspace(40, 10, stay)
    kept = points[:, late_warm_up(points) :]
    assert points.std() > kept.std() == pytest.approx(1, abs=0.015)
    assert kept.shape[1] >= 2000


def test_chains_that_have_arrived_lose_nothing_even_with_heavy_tails_or_in_different_modes():
    points = np.random.default_rng(0).standard_t(2, size=(4, 4000, 30))
    points[3] += 100
    assert late_warm_up(points) == 0


def test_a_low_wide_mode_of_equal_mass_is_no_trap():
    points, log_densities = normal_chains(30)
    points[2] *= 10
    log_densities[2] -= 30 * np.log(10)
    assert not trapped_chains(points, log_densities).any()


@pytest.mark.parametrize(
    ("log_weight", "distance", "width", "negligible"),
    [(-20, 20, 0.5, True), (-20, 2000, 0.5, False), (-3, 20, 1, False), (0, 200, 5, False)],
    ids=["light", "light but far", "heavy enough", "low and wide"],
)
def test_a_mode_is_left_only_if_it_changes_no_estimate(log_weight, distance, width, negligible):
    def log_density(x):
        other = -0.5 * (((x - distance) / width) ** 2).sum(axis=-1) - 10 * np.log(width)
        return np.logaddexp(-0.5 * (x**2).sum(axis=-1), log_weight + other)

    points, _ = normal_chains(10)
    points[2] = distance + width * points[2]
    assert not trapped_chains(points, log_density(points)).any()
    flags = in_negligible_modes(points, log_density(points), log_density)
    assert flags.tolist() == [False, False, negligible, False]


@pytest.mark.parametrize(
    ("rhat", "ess", "mixed"), [(1.049, 108, False), (1.06, 1000, False), (1.02, 500, True)]
)
def test_mixing_needs_enough_effective_draws_as_well_as_a_small_rhat(rhat, ess, mixed):
    assert ReferenceRecord(case="case", rhat=rhat, ess_bulk=ess).mixed is mixed
