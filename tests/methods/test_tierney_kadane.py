import numpy as np
import pymc as pm
import pytest
from scipy import special, stats

import bayesbench as bb
from tests import reducible
from tests.hard_models import heavy_tails, label_switching, simplex_dims, unscaled_predictors

QUANTILES, PROBABILITIES = ["q05", "q50", "q95"], [0.05, 0.5, 0.95]


def test_genetic_linkage_in_t_itself():
    with pm.Model() as model:
        t = pm.Uniform("t", 0, 1, default_transform=None)
        p = pm.math.stack([2 + t, 1 - t, 1 - t, t]) / 4
        pm.Multinomial("counts", n=np.int64(197), p=p, observed=[125, 18, 20, 34])
    fit = bb.approximate(model, "tierney_kadane")
    assert fit.estimate("t") == pytest.approx(0.6227454965, abs=1e-9)
    assert fit.log_evidence == pytest.approx(-9.5965266516, abs=1e-8)
    assert fit.trusted, fit.reason


def test_the_error_falls_as_the_square_of_the_modes():
    with pm.Model() as model:
        shape = pm.Data("shape", np.array([10.0]))
        rate = pm.Gamma("rate", shape[0], shape[0], default_transform=None)
        pm.Deterministic("log_rate", pm.math.log(rate))
    sizes, errors = np.array([10.0, 20, 40, 80]), []
    for size in sizes:
        pm.set_data({"shape": [size]}, model=model)
        fit = bb.approximate(model, "tierney_kadane")
        mode = bb.approximate(model, "laplace").summary()["q50"]["rate"]
        signed = fit.estimate("log_rate") - special.digamma(size) + np.log(size)
        errors.append([fit.estimate("rate") - 1, signed, mode - 1])
        wanted = stats.gamma.ppf(PROBABILITIES, size, scale=1 / size)
        np.testing.assert_allclose(fit.summary().loc["rate", QUANTILES], wanted, atol=5e-4)
    errors = np.array(errors)
    np.testing.assert_allclose(
        errors[:, 0], [9.2533e-4, 2.1926e-4, 5.3417e-5, 1.3186e-5], rtol=1e-3
    )
    slopes = np.polyfit(np.log(sizes), np.log(np.abs(errors)), 1)[0]
    np.testing.assert_allclose(slopes, [-2, -2, -1], atol=0.1)


def test_laplace_marginals_of_a_dirichlet_are_its_beta_margins():
    fit = bb.approximate(simplex_dims.model(), "tierney_kadane")
    shapes = (simplex_dims.PRIOR + simplex_dims.COUNTS)[:, None]
    margins = stats.beta(shapes, shapes.sum() - shapes)
    assert (abs(fit.summary()[QUANTILES] - margins.ppf(PROBABILITIES)) < 0.02 * margins.std()).all(
        axis=None
    )
    assert fit.correlation().isna().all(axis=None)
    assert fit.estimate("p[west]", "zero_one") == pytest.approx(3 / 69, abs=1e-3)


def test_it_is_exact_for_a_gaussian_of_any_scale():
    fit = bb.approximate(unscaled_predictors.model(), "tierney_kadane")
    mean, sd = (np.array([*unscaled_predictors.EXPECT[key].values()]) for key in ("mean", "sd"))
    wanted = np.column_stack([mean, sd, *(stats.norm.ppf(p, mean, sd) for p in PROBABILITIES)])
    assert (abs(fit.summary() - wanted) < 2e-3 * sd[:, None]).all(axis=None)


@pytest.mark.parametrize(
    "model", [label_switching.model, heavy_tails.model, lambda: reducible.built("eight_schools")[0]]
)
def test_it_doubts_what_one_peak_cannot_describe(model):
    assert not bb.approximate(model(), "tierney_kadane").trusted


def test_it_declines_a_large_model():
    with pm.Model() as model:
        pm.Normal("x", shape=61)
    with pytest.raises(bb.NotApplicable, match="61 dimensions"):
        bb.approximate(model, "tierney_kadane")
