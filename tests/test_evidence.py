"""`evidence_trusted` needs a normalised prior, and an evidence that a check has borne out."""

import numpy as np
import pymc as pm
import pymc.dims as pmd
import pytest
from pymc.distributions import transforms
from pytensor.raise_op import Assert
from pytensor.tensor.random import shared_rng
from pytensor.tensor.random.basic import NormalRV
from scipy import stats

import bayesbench as bb
from bayesbench.model.normalised import is_normalised


class OwnNormal(NormalRV):
    """A user's distribution, whose density may be anything."""


RING = np.roll(np.eye(4, dtype=int), 1, 0) + np.roll(np.eye(4, dtype=int), -1, 0)
NORMALISED = {
    "bounded": lambda: pm.TruncatedNormal("x", pm.Uniform("u", -1, 1), 1, lower=0),
    "positive": lambda: pm.Gamma("x", 2, pm.HalfNormal("s", default_transform=None)),
    "simplex": lambda: pm.Dirichlet("x", np.ones(3)),
    "zero sum": lambda: pm.ZeroSumNormal("x", shape=3),
    "walk": lambda: pm.GaussianRandomWalk("x", init_dist=pm.Normal.dist(), steps=3),
    "mixture": lambda: pm.Mixture("x", [0.5, 0.5], pm.Gamma.dist([1, 2], 1)),
    "lkj": lambda: pm.LKJCholeskyCov("x", n=2, eta=2, sd_dist=pm.Exponential.dist(1)),
    "derived": lambda: pm.CustomDist("x", dist=lambda size: pm.Normal.dist(size=size) + 1),
    "dims": lambda: pmd.Normal("x", pmd.Beta("u", 2, 2), pmd.HalfNormal("s"), dims="k"),
    "dims vectors": lambda: pmd.ZeroSumNormal("x", core_dims="k", dims="k"),
}
UNNORMALISED = {
    "flat": lambda: pm.Flat("x"),
    "half flat": lambda: pm.HalfFlat("x"),
    "flat start": lambda: pm.GaussianRandomWalk("x", init_dist=pm.Flat.dist(), steps=3),
    "potential": lambda: pm.Potential("p", -(pm.Normal("x") ** 2)),
    "ordered": lambda: pm.Normal("x", [0, 1], transform=transforms.ordered),
    "ordered rates": lambda: pm.Gamma("x", [1, 2], 1, transform=transforms.ordered),
    "log": lambda: pm.Normal("x", transform=transforms.log),
    "interval": lambda: pm.Uniform("x", -1, 1, default_transform=transforms.Interval(0, 1)),
    "icar": lambda: pm.ICAR("x", W=RING),
    "lkj": lambda: pm.LKJCholeskyCov("x", n=2, eta=2, sd_dist=pm.Normal.dist()),
    "by hand": lambda: pm.CustomDist("x", logp=lambda value: -(value**2)),
    "likelihood by hand": lambda: pm.CustomDist(
        "y", pm.Normal("x"), logp=lambda y, x: -((y - x) ** 2), observed=1.0
    ),
    "own class": lambda: pm.modelcontext(None).register_rv(
        OwnNormal()(0, 1, rng=shared_rng(seed=0), return_next_rng=True)[1], "x"
    ),
    "flat inside": lambda: pm.CustomDist("x", dist=lambda size: pm.Flat.dist(size=size) + 1),
    "tempered": lambda: pm.Normal("y", pm.Normal("x"), observed=[1.0, 2.0], total_size=10),
    "dims flat": lambda: pmd.Flat("x", dims="k"),
    "dims log": lambda: pmd.Normal("x", default_transform=pmd.transforms.log_transform),
}


@pytest.mark.parametrize(
    ("prior", "normalised"),
    [pytest.param(prior, True, id=name) for name, prior in NORMALISED.items()]
    + [pytest.param(prior, False, id=f"not {name}") for name, prior in UNNORMALISED.items()],
)
def test_which_priors_are_normalised(prior, normalised):
    with pm.Model(coords={"k": range(3)}) as model:
        prior()
    has_lkj = any("LKJ" in type(rv.owner.op).__name__ for rv in model.free_RVs)
    assert is_normalised(model) == (normalised and not (has_lkj and pm.__version__ < "6.5"))


def test_lkj_is_not_vouched_for_where_pymc_has_its_constant_wrong(monkeypatch):
    monkeypatch.setattr(pm, "__version__", "6.3.2")
    with pm.Model() as model:
        NORMALISED["lkj"]()
    assert not is_normalised(model)


@pytest.mark.parametrize(
    "likelihood",
    [
        lambda x: pm.CustomDist("y", x, logp=lambda y, x: -((y - x) ** 2), observed=9.0),
        lambda x: pm.Normal("y", Assert("positive")(x, x > 0), 0.1, observed=9.0),
    ],
    ids=["by hand", "half of the prior cut away"],
)
def test_an_unnormalised_density_leaves_the_fit_trusted_and_not_its_evidence(likelihood):
    with pm.Model() as model:
        likelihood(pm.Normal("x", 0, 10, initval=9))
    fit = bb.approximate(model)
    assert fit.trusted and not fit.evidence_trusted


def test_an_evidence_is_checked_apart_from_the_moments():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu", 0, 1), 1, observed=1.0)
    exact = stats.norm(0, 2**0.5).logpdf(1)
    for method in ("auto", "laplace", "importance"):
        fit = bb.approximate(model, method)
        assert fit.evidence_trusted and fit.log_evidence == pytest.approx(exact, abs=0.01)

    def claiming(log_evidence):
        answer = bb.Answer(bb.Gaussian(0.5, 0.5), log_evidence=log_evidence, doubts=())
        return bb.approximate(model, lambda target: answer).evidence_trusted

    assert claiming(exact) and not claiming(exact + 0.11) and not claiming(None)
