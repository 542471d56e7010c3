import numpy as np
from scipy import signal, special, stats

from bayesbench.bench.reference.bridge import bridge_evidence

SHAPE = 1.5


def log_density(points):
    """Logs of independent Gamma variables, without the constant."""
    return (SHAPE * points - np.exp(points)).sum(axis=1)


def sticky_chains(rng, memory):
    noise = rng.standard_normal((4, 2200, 2)) * np.sqrt(1 - memory**2)
    normal = signal.lfilter([1], [1, -memory], noise, axis=1)[:, 200:]
    return np.log(special.gammaincinv(SHAPE, stats.norm.cdf(normal)))


def test_the_standard_error_is_calibrated_on_autocorrelated_draws():
    rng = np.random.default_rng(0)
    found = [bridge_evidence(log_density, sticky_chains(rng, 0.95), seed) for seed in range(60)]
    z = [(each.log - 2 * special.gammaln(SHAPE)) / each.standard_error for each in found]
    assert 0.65 < np.std(z) < 1.35
    assert abs(np.mean(z)) < 0.5
    independent = bridge_evidence(log_density, sticky_chains(rng, 0.0))
    assert np.median([each.standard_error for each in found]) > 1.5 * independent.standard_error


def test_no_evidence_is_given_where_no_gaussian_overlaps():
    def shell(points):
        return -0.5 * ((np.linalg.norm(points, axis=1) - 1) / 1e-7) ** 2

    points = np.random.default_rng(0).standard_normal((4, 400, 3))
    assert bridge_evidence(shell, points / np.linalg.norm(points, axis=2, keepdims=True)) is None
