"""A seeded slice of the calibration run."""

import pytest

from benchmarks.calibration import fits, held_out, tuning
from benchmarks.calibration.report import FAMILIES

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("family", [tuning.FAMILIES[0], held_out.FAMILIES[0]], ids=lambda f: f.name)
def test_no_method_is_wrongly_trusted(family):
    methods = ["auto", "laplace", "gauss_hermite", "importance", "grid"]
    found = fits.trials(family, methods, range(3), [0, 1])
    assert not [trial for trial in found if trial.outcome == fits.WRONGLY_TRUSTED]
    assert {trial.outcome for trial in found if trial.method == "auto"} == {fits.RIGHT}
    for field, promise in fits.PROMISES.items():
        assert not [trial for trial in found if getattr(trial, field) > promise]


@pytest.mark.parametrize(
    ("name", "dataset", "method", "seed"),
    [
        pytest.param("saturation", 1, "auto", 3, id="a plateau off every ray"),
        pytest.param("emax", 11, "gauss_hermite", 0, id="a curved arm"),
        pytest.param("emax", 8, "nested", 0, id="a curved arm within a field"),
        pytest.param("robust_line", 22, "nested", 0, id="an outer tail that random probes miss"),
        pytest.param("two_normals", 30, "nested", 0, id="a mode that is heavy only elsewhere"),
        pytest.param("reversed_leads", 1, "nested", 0, id="a mode of all entries at once"),
        pytest.param("inverse_calibration", 0, "nested", 0, id="an arm at the outer mode"),
        pytest.param("rotated_logits", 0, "nested", 0, id="chains that remember their start"),
        pytest.param("sparse_means", 0, "nested", 0, id="a latent quantile beside a spike"),
        pytest.param("two_rates", 6, "grid", 0, id="a light mode that an interpolant misplaces"),
        pytest.param("broken_stick", 40, "nested", 2, id="a quantile beside a light mode"),
        pytest.param("two_rates", 21, "auto", 1, id="a quantile where the density is low"),
        pytest.param("two_normals", 27, "nested", 2, id="a quantile from too few kept draws"),
        pytest.param("emax", 43, "gauss_hermite", 1, id="an error that half hides in noise"),
        pytest.param("broken_stick", 11, "grid", 4, id="a corner that the margins miss"),
        pytest.param("occupancy", 28, "bayesian_quadrature", 1, id="a quantile in a missed tail"),
    ],
)
def test_mass_that_is_hard_to_see_is_found_or_doubted(name, dataset, method, seed):
    [family] = (f for half in FAMILIES.values() for f in half if f.name == name)
    [trial] = fits.trials(family, [method], [dataset], [seed], summary_only=True)
    assert trial.outcome in (fits.RIGHT, fits.DOUBTED, fits.WRONG)
    assert not trial.quantile_error > fits.PROMISES["quantile_error"]


def test_auto_refines_an_answer_in_which_the_cross_check_sees_a_small_error():
    [family] = (f for f in held_out.FAMILIES if f.name == "saturation")
    [trial] = fits.trials(family, ["auto"], [33], [0], summary_only=True)
    assert trial.outcome == fits.RIGHT
    assert trial.error < 0.04


def test_a_failed_search_for_the_latent_mode_is_no_crash():
    [family] = (f for f in tuning.FAMILIES if f.name == "contamination")
    [trial] = fits.trials(family, ["nested"], [0], [0], summary_only=True)
    assert trial.outcome != fits.WRONGLY_TRUSTED
    assert "crash" not in str(trial.doubts)
