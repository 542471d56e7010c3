"""A divergence hides more mass where the chains are slow."""

import numpy as np
import pymc as pm
import pytest
from scipy import signal

from bayesbench.core.findings import Check
from bayesbench.integrate.chains.dynamics import CHAINS, WINDOW, Window
from bayesbench.integrate.chains.tally import Tally
from bayesbench.model.compiled import target_of
from bayesbench.verdict.effort.chains import Precision
from bayesbench.verdict.trust import fails


@pytest.mark.parametrize(("memory", "doubted"), [(0.0, False), (0.85, True)])
def test_one_divergence_in_a_window_is_too_many_for_slow_chains(memory, doubted):
    """AR(1) chains have an autocorrelation time of (1 + memory) / (1 - memory), here 1 or 12."""
    with pm.Model() as model:
        pm.Normal("x")
    target, windows = target_of(model), 40
    noise = np.random.default_rng(0).standard_normal((windows * WINDOW, CHAINS, 1))
    points = signal.lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise, axis=0)
    ones = np.ones((WINDOW, CHAINS))
    divergent = np.arange(ones.size).reshape(ones.shape) == 0
    tally = Tally(target, target.sample_at(points[-1], np.full(CHAINS, 1 / CHAINS)))
    for part in np.split(points, windows):
        tally.add(Window(part, ones, -part, ones, divergent, ones), ones)
    findings = Precision.of(tally).findings(np.zeros(1, bool))
    [finding] = [each for each in findings if each.check == Check.DIVERGENCES]
    assert fails(finding) == doubted
