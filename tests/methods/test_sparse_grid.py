from functools import cache

import pymc as pm
import pytest
from scipy import stats

import bayesbench as bb
from tests.methods.known import wide

DIM = 10


@cache
def _model():
    with pm.Model() as model:
        shape, quartic = pm.Data("shape", 1.0), pm.Data("quartic", 0.0)
        rate = pm.Gamma("rate", alpha=shape, beta=1.0, shape=DIM)
        pm.Potential(
            "flanks", -quartic * pm.Deterministic("offset", pm.math.log(rate / shape)) ** 4
        )
    return model


def rates(shape, quartic=0.0):
    pm.set_data({"shape": float(shape), "quartic": float(quartic)}, _model())
    return _model()


@pytest.mark.slow
def test_it_converges_in_ten_dimensions_and_so_do_its_quantiles():
    law = stats.gamma(40)
    expected = [law.mean(), law.std(), *law.ppf([0.05, 0.5, 0.95])]
    fits = [bb.approximate(rates(40), "sparse_grid", nodes=nodes) for nodes in (3, 5, 7, 9)]
    errors = [abs(fit.summary()[:DIM] - expected).max() / law.std() for fit in fits]
    three, five, seven, nine = (error[:"sd"].max() for error in errors)
    # Signed weights do not converge monotonically: here 3 nodes happen to beat 5.
    assert nine < seven < min(three, five) / 10
    assert errors[-1][:"sd"].max() < 1e-3
    assert errors[-1]["q05":].max() < 0.03
    assert abs(fits[-1].log_evidence) < 1e-3
    assert [fits[0].trusted, fits[-1].trusted] == [False, True]


def test_a_negative_mass_is_reported():
    # The density vanishes at the outer nodes, and the centre's weight is 1 - 10 / 3.
    fit = bb.approximate(rates(1, quartic=5), "sparse_grid", nodes=3)
    assert fit.diagnostics["negative_mass"]
    assert "mass is negative" in fit.reason
    assert fit.log_evidence is None
    assert fit.summary().isna().all(axis=None)


def test_a_negative_variance_is_reported():
    # Each axis loses 0.098 of the mass, so little is left to divide the mean by.
    fit = bb.approximate(rates(4, quartic=0.62), "sparse_grid", nodes=3)
    assert fit.diagnostics["negative_variances"] == [f"offset[{i}]" for i in range(DIM)]
    assert "offset[0] a negative variance" in fit.reason
    assert fit.summary()["sd"][DIM:].isna().all()


def test_it_declines_what_is_too_large():
    with pytest.raises(bb.NotApplicable, match="needs 241 evaluations"):
        bb.approximate(rates(40), "sparse_grid", nodes=5, max_evaluations=240)
    with pytest.raises(bb.NotApplicable, match="2,000 dimensions"):
        bb.approximate(wide(), "sparse_grid")
