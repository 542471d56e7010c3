"""Chains are doubted where two entries have a light mode that only a joint move reaches."""

import numpy as np
import pymc as pm
import pytest

import bayesbench as bb

SUBJECTS, DISTANCE = 8, 12.0


@pytest.mark.slow
def test_a_light_mode_of_one_pair_is_doubted_if_it_holds_variance():
    """The mode adds odds * 144 to a variance of one. The others' means draw the starts to it."""
    with pm.Model() as model:
        log_odds, means = pm.Data("log_odds", 0.0), np.linspace(0, DISTANCE, SUBJECTS)
        pair = [pm.Flat(name, shape=SUBJECTS) for name in "ab"]
        main = -sum((each - means) ** 2 for each in pair) / 2
        other = log_odds - sum((each[0] - DISTANCE) ** 2 for each in pair) / 2
        pm.Potential("pairs", pm.math.logaddexp(main[0], other) + main[1:].sum())
    pm.set_data({"log_odds": np.log(2e-3)}, model=model)
    assert (
        "another mode, with about 0.2% of the mass" in bb.approximate(model, "hamiltonian").reason
    )
    pm.set_data({"log_odds": np.log(1e-7)}, model=model)
    assert bb.approximate(model, "hamiltonian").trusted
