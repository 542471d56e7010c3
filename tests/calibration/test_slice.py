"""A seeded slice of the calibration run."""

import pytest

from benchmarks.calibration import fits, held_out, tuning


@pytest.mark.parametrize("family", [tuning.FAMILIES[0], held_out.FAMILIES[0]], ids=lambda f: f.name)
def test_no_method_is_wrongly_trusted(family):
    methods = ["auto", "laplace", "gauss_hermite", "importance", "grid"]
    found = fits.trials(family, methods, range(3), [0, 1])
    assert not [trial for trial in found if trial.outcome == fits.WRONGLY_TRUSTED]
    assert {trial.outcome for trial in found if trial.method == "auto"} == {fits.RIGHT}
    for field, promise in fits.PROMISES.items():
        assert not [trial for trial in found if getattr(trial, field) > promise]
