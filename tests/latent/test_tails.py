"""Mass of the latent variables that their Gaussian does not reach."""

import pytest

import bayesbench as bb
from bayesbench.cases.working.unseen import cure
from bayesbench.core.errors import CaseUnavailable


@pytest.mark.slow
def test_an_arm_that_exists_only_away_from_the_outer_mode_is_doubted():
    """Patients may be slow to relapse, and not cured. Without that arm, `cured` is 0.2 sd off."""
    try:
        model = cure.model()
    except CaseUnavailable as error:
        pytest.skip(str(error))
    for seed in range(3):
        fit = bb.approximate(model, "nested", seed=seed, tolerance=0.02)
        assert "inner_tails" in [doubt.code for doubt in fit.doubts]
