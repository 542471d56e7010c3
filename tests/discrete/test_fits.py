"""Whole fits of models with discrete variables, against closed forms and sums on grids."""

import pickle
import warnings

import numpy as np
import pymc as pm
import pytest
from scipy import stats
from scipy.special import betaln, gammaln, logsumexp, roots_hermitenorm, softmax

import bayesbench as bb
from bayesbench.bench.case import Case
from bayesbench.bench.files import CaseFolder
from bayesbench.bench.reference.gold import build_reference
from bayesbench.bench.reference.settings import ReferenceSettings

pytestmark = pytest.mark.filterwarnings(
    "ignore:Data in .* contains missing values", "ignore:invalid value encountered in cast"
)


def moments(masses, values, variances=0.0):
    mean = (masses * values).sum()
    return mean, np.sqrt((masses * ((values - mean) ** 2 + variances)).sum())


def assert_right(fit, truths, within=0.02):
    assert fit.trusted, fit.reason
    for label, (mean, sd) in truths.items():
        found = fit.summary().loc[label, ["mean", "sd"]].to_numpy()
        assert found == pytest.approx([mean, sd], abs=within * sd), label


@pytest.mark.slow
class TestAChangePointWithMissingCounts:
    """Given the change, each rate has a gamma posterior and the gap a negative binomial one."""

    counts = np.array([5, 3, 6, 4, 7, 4, np.nan, 3, 2, 1, 3, 0, 2, 1, np.nan, 1])
    changes, time = np.arange(1, 16), np.arange(16)
    sides = np.stack([time < changes[:, None], time >= changes[:, None]]) * np.isfinite(counts)
    shapes, rates = 2 + sides @ np.nan_to_num(counts), 0.5 + sides.sum(axis=2)
    logs = (gammaln(shapes) - shapes * np.log(rates) + 2 * np.log(0.5)).sum(axis=0)
    logs = logs - np.log(15) - np.nansum(gammaln(counts + 1))
    masses = softmax(logs)
    shape, rate = np.where(changes > 6, [shapes[0], rates[0]], [shapes[1], rates[1]])
    gap = stats.nbinom(shape, rate / (rate + 1))

    @pytest.fixture(scope="class")
    @classmethod
    def model(cls):
        with pm.Model() as model:
            change, rate = pm.DiscreteUniform("change", 1, 15), pm.Gamma("rate", 2, 0.5, shape=2)
            mean = pm.Deterministic("mean", pm.math.switch(cls.time < change, rate[0], rate[1]))
            pm.Poisson("counts", mean, observed=cls.counts)
        return model

    @pytest.fixture(scope="class")
    @classmethod
    def fit(cls, model):
        return bb.approximate(model)

    def truths(self):
        gap = moments(self.masses, self.gap.mean(), self.gap.var())
        return {
            "change": moments(self.masses, self.changes),
            "mean[6]": moments(self.masses, self.shape / self.rate, self.shape / self.rate**2),
            "counts_unobserved[0]": gap,
            "counts[6]": gap,
        }

    def test_moments_and_evidence(self, fit):
        assert_right(fit, self.truths())
        assert fit.summary().loc["counts[1]"].tolist() == [3, 0, 3, 3, 3]
        assert fit.log_evidence == pytest.approx(logsumexp(self.logs), abs=0.01)

    def test_quantiles_are_whole(self, fit):
        levels = [0.05, 0.5, 0.95]
        of_gap = self.gap.cdf(np.arange(30)[:, None]) @ self.masses
        found = fit.summary()[["q05", "q50", "q95"]]
        assert found.loc["counts[6]"].tolist() == np.searchsorted(of_gap, levels).tolist()
        changes = self.changes[np.searchsorted(self.masses.cumsum(), levels)]
        assert found.loc["change"].tolist() == changes.tolist()

    @pytest.mark.slow
    def test_expectations_see_draws_and_not_means(self, fit):
        likeliest = self.changes[self.masses.argmax()]
        found = fit.expect(lambda v: v["change"] == likeliest)
        assert found == pytest.approx(self.masses.max(), abs=0.01)
        both = fit.expect(lambda v: (v["counts"][6] == 0) & (v["change"] > 6))
        assert both == pytest.approx(self.masses[6:] @ self.gap.pmf(0)[6:], abs=0.003)
        assert fit.estimate("change", "zero_one") == likeliest

    def test_correlation(self, fit):
        (a, a_sd), (b, b_sd) = self.truths()["change"], self.truths()["counts[6]"]
        truth = self.masses @ ((self.changes - a) * (self.gap.mean() - b)) / (a_sd * b_sd)
        assert fit.correlation(["change", "counts[6]"]).iloc[0, 1] == pytest.approx(truth, abs=0.02)

    def test_draws_are_integers_that_fit_together(self, fit):
        draws = fit.to_datatree(2000).posterior
        change, rate = draws["change"].values[..., None], draws["rate"].values
        assert change.dtype.kind == draws["counts"].dtype.kind == "i"
        means = np.where(self.time < change, rate[..., :1], rate[..., 1:])
        assert draws["mean"].values == pytest.approx(means)
        assert (draws["counts"].values[..., [6, 14]] == draws["counts_unobserved"].values).all()
        shares = np.bincount(change.ravel(), minlength=16)[1:] / change.size
        assert shares == pytest.approx(self.masses, abs=0.02)

    @pytest.mark.parametrize("method", ["monte_carlo", "tierney_kadane", "tweedie", "pymc_advi"])
    def test_a_method_that_cannot_sum_declines(self, model, method):
        options = {"proposal": "prior"} if method == "monte_carlo" else {}
        with pytest.raises(bb.NotApplicable, match="discrete 'change'"):
            bb.approximate(model, method, **options)

    @pytest.mark.slow
    def test_the_gold_standard_matches_the_closed_form(self, model, tmp_path):
        settings = ReferenceSettings(chains=4, draws=1000, tune=300, ess=1000)
        case = Case("change", {"model": lambda: model})
        record = build_reference(case, settings, CaseFolder(tmp_path, "change"))
        assert record.certified, record.reason
        for label, (mean, sd) in self.truths().items():
            found = record.summary().loc[label]
            assert found["mean"] == pytest.approx(mean, abs=4 * found["mcse_mean"])
            assert found["sd"] == pytest.approx(sd, abs=4 * found["mcse_sd"])
        error = 4 * record.log_evidence_se
        assert record.log_evidence == pytest.approx(logsumexp(self.logs), abs=error)


@pytest.mark.slow
def test_occupancy_with_a_total_over_the_sites():
    seen = np.random.default_rng(0).binomial(1, 0.35 * (np.arange(40) < 25)[:, None], (40, 3))
    with pm.Model() as model:
        occupied = pm.Bernoulli("occupied", pm.Beta("share", 1, 1), shape=40)
        pm.Bernoulli("seen", occupied[:, None] * pm.Beta("detection", 2, 2), observed=seen)
        pm.Deterministic("total", occupied.sum())
    found = seen.any(axis=1).sum()
    totals = np.arange(found, 41)
    ways = -gammaln(totals - found + 1) - gammaln(41 - totals)
    masses = softmax(
        ways + betaln(1 + totals, 41 - totals) + betaln(2 + seen.sum(), 2 + 3 * totals - seen.sum())
    )
    chance = masses @ (totals - found) / (40 - found)
    truths = {"total": moments(masses, totals)}
    truths["occupied[39]"] = chance, np.sqrt(chance * (1 - chance))
    assert_right(bb.approximate(model), truths)


@pytest.mark.slow
def test_a_total_far_beyond_its_first_window_is_widened_to():
    def model():
        with pm.Model() as built:
            total = pm.Poisson("total", pm.Gamma("mean", 40, 0.1, initval=120))
            pm.Binomial("seen", total, 0.01, observed=3)
        return built

    # The prior of the total is negative binomial, and so is the posterior of those not seen.
    unseen = stats.nbinom(43, 1 - 0.99 / 1.1)
    stages = []
    fit = bb.approximate(model(), progress=stages.append)
    assert_right(fit, {"total": (3 + unseen.mean(), unseen.std())})
    assert any("widening" in stage for stage in stages)


def test_a_tail_too_long_to_sum_is_a_doubt(monkeypatch):
    monkeypatch.setattr("bayesbench.fit.discrete.MOST_WIDENINGS", 1)
    with pm.Model() as model:
        # Its mass falls as the cube of the count, so it has no variance.
        pm.CustomDist(
            "count",
            logp=lambda n: pm.math.switch(n > 0, -3 * pm.math.log(n), -np.inf),
            dtype="int64",
            initval=1,
        )
    fit = bb.approximate(model)
    assert [(doubt.code, doubt.label) for doubt in fit.doubts] == [("wall", "count")]


def test_a_model_with_only_discrete_variables_is_exact():
    with pm.Model() as model:
        ill = pm.Bernoulli("ill", 0.1)
        contacts = pm.Binomial("contacts", 4 + 6 * ill, 0.5)
        pm.Poisson("reports", 1 + contacts, observed=7)
    ill, contacts = np.meshgrid([0, 1], np.arange(11))
    joint = stats.bernoulli.pmf(ill, 0.1) * stats.binom.pmf(contacts, 4 + 6 * ill, 0.5)
    joint *= stats.poisson.pmf(7, 1 + contacts)
    masses, fit = joint / joint.sum(), bb.approximate(model)
    assert_right(fit, {"ill": moments(masses, ill), "contacts": moments(masses, contacts)}, 1e-9)
    assert list(fit.summary().index) == ["ill", "contacts"]
    assert fit.log_evidence == pytest.approx(np.log(joint.sum()))
    levels = [0.01, 0.13, 0.37]
    steps = np.searchsorted(masses.sum(axis=1).cumsum(), levels)
    for one in (fit, pickle.loads(pickle.dumps(fit))):
        with warnings.catch_warnings(action="error", category=bb.BayesBenchWarning):
            assert one.summary("contacts", levels).iloc[0, 2:].tolist() == steps.tolist()
            drawn = one.to_datatree().posterior["ill"]
        assert drawn.mean() == pytest.approx(masses[:, 1].sum(), abs=0.03)


@pytest.mark.slow
def test_a_hierarchical_model_with_missing_counts_takes_the_nested_route():
    rng = np.random.default_rng(4)
    counts = rng.poisson(np.exp(rng.normal(1.5, 0.6, (15, 1))), (15, 4)).astype(float)
    counts[0, :2] = counts[7, 3] = np.nan
    with pm.Model() as model:
        effect = pm.Normal("effect", 1.5, pm.HalfNormal("spread"), shape=15)
        pm.Poisson("counts", pm.math.exp(effect)[:, None], observed=counts)
    spreads, (nodes, weights) = np.linspace(0.005, 2.5, 250), roots_hermitenorm(200)
    rates = np.exp(1.5 + spreads[:, None] * nodes)
    each = np.nansum(stats.poisson.logpmf(counts[:, :, None, None], rates), axis=1)
    groups = logsumexp(each, b=weights, axis=2)
    masses = softmax(groups.sum(axis=0) - spreads**2 / 2)[:, None]
    masses = masses * weights * np.exp(each[0] - groups[0, :, None])
    fit = bb.approximate(model)
    assert fit.diagnostics["chosen"] == "nested"
    truths = {
        "spread": moments(masses, spreads[:, None]),
        "counts[0, 1]": moments(masses, rates, rates),
    }
    assert_right(fit, truths, 0.03)


@pytest.mark.slow
def test_a_narrow_mode_far_beyond_the_first_is_summed_too():
    with pm.Model() as model:
        pm.Mixture("total", [0.9, 0.1], pm.Poisson.dist([5, 3500]), initval=5)
    mean = 0.9 * 5 + 0.1 * 3500
    sd = np.sqrt(mean + 0.9 * 0.1 * 3495**2)
    assert_right(bb.approximate(model), {"total": (mean, sd)})


@pytest.mark.slow
def test_a_deterministic_that_outgrows_the_window_widens_it():
    with pm.Model() as model:
        count = pm.Poisson("count", 1)
        pm.Normal("seen", 1e-9 * count, observed=0.0)  # so that it is summed over
        pm.Deterministic("fast", pm.math.exp(1.6 * count))
    first, second = np.exp(np.expm1([1.6, 3.2]))
    found = bb.approximate(model).summary().loc["fast", ["mean", "sd"]]
    np.testing.assert_allclose(found, [first, np.sqrt(second - first**2)], rtol=1e-3)
