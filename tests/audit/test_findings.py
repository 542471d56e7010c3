"""What the audit concludes, in this process. Ranks alone must be enough, with no gold standard."""

import numpy as np
import pymc as pm
import pytest
from scipy import stats

import bayesbench as bb
from bayesbench.bench.audit.advice import advise
from bayesbench.bench.audit.evidence import Evidence
from bayesbench.bench.audit.golds import choices, gold_check
from bayesbench.bench.audit.plan import AuditSettings
from bayesbench.bench.audit.records import GoldCheck, Trial
from bayesbench.bench.audit.simulation import Simulator
from bayesbench.bench.audit.subject import Subject
from bayesbench.bench.audit.trials import ranks, trials_of
from bayesbench.bench.case import Case
from bayesbench.bench.records import MCSE, STATISTICS, Estimates, ReferenceRecord, save
from bayesbench.bench.report.wording import plain
from bayesbench.methods import find_method

SETTINGS = AuditSettings(model="model.py", simulate=400)
X = np.linspace(-1, 2, 12)


def conjugate():
    with pm.Model() as model:
        b = pm.Normal("b", 0, 2, shape=2)
        pm.Deterministic("constant", 0 * b[0] + 1)
        pm.Normal("y", b[0] + b[1] * X, observed=0 * X)
    return model


def skewed():
    with pm.Model() as model:
        pm.Poisson("count", pm.Gamma("rate", 0.5, 1), observed=[1])
    return model


def too_narrow(target):
    """The exact posterior of a Gaussian model, with sds that are 20% too small, and no doubt."""
    _, [gradient], [hessian] = target.derivatives(np.zeros((1, target.dim)))
    covariance = np.linalg.inv(-hessian)
    return bb.Answer(bb.Gaussian(covariance @ gradient, 0.8**2 * covariance), doubts=[])


def audited(model, method):
    subject = Subject(Case("case", {"model": model}), SETTINGS, find_method(method))
    return Evidence(subject.fitter.method.name, True, trials_of(subject, range(400)), [])


@pytest.mark.slow
def test_auto_passes_on_a_conjugate_model():
    evidence = audited(conjugate, "auto")
    assert advise(evidence)[0] == "holds"
    assert evidence.trusted_share == 1
    assert sorted(evidence.calibration["parameter"]) == ["b[0]", "b[1]"]
    assert evidence.calibration["coverage90"].tolist() == pytest.approx([0.9, 0.9], abs=0.045)


@pytest.mark.slow
def test_laplace_is_exposed_on_a_skewed_model():
    evidence = audited(skewed, "laplace")
    outcome, sentence = advise(evidence)
    assert evidence.calibration["miscalibrated"].all()
    assert outcome == "fails"
    assert plain(sentence).startswith("Do not use laplace")


def test_sds_that_are_a_fifth_too_small_are_exposed():
    evidence = audited(conjugate, too_narrow)
    outcome, sentence = advise(evidence)
    assert outcome == "fails"
    assert "even where it trusts its answer" in sentence
    expected = 2 * stats.norm.cdf(0.8 * stats.norm.ppf(0.95)) - 1
    assert evidence.calibration["coverage90"].tolist() == pytest.approx([expected] * 2, abs=0.06)


def test_a_withheld_mean_is_judged_by_its_quantiles(tmp_path):
    exact = stats.gamma(2, scale=0.5)

    def withholding(target):
        draws = bb.Draws({"rate": exact.ppf((np.arange(4000) + 0.5) / 4000)})
        return bb.Answer(draws, doubts=[], withheld=("rate",))

    subject = Subject(Case("case", {"model": skewed}), SETTINGS, find_method(withholding))
    [trial] = trials_of(subject, [0])
    figures = [exact.mean(), exact.std(), *exact.ppf([0.05, 0.5, 0.95])]
    gold = Estimates(labels=["rate"], **{k: [v] for k, v in zip(STATISTICS, figures, strict=True)})
    precision = {name: [0.001] for name in MCSE}
    record = ReferenceRecord(case="0", certified=True, estimates=gold, precision=precision)
    save(record, kept := tmp_path / "gold.json")

    check = gold_check(subject, trial, "at random", kept)
    assert trial.trusted
    assert not check.breaks_promise
    assert check.error < 0.01


def test_ranks_are_uniform_for_a_count_too():
    rng, law = np.random.default_rng(0), stats.poisson(2)
    percentiles = np.tile(law.ppf(np.arange(1, 100) / 100)[:, None], 2000)
    found = ranks(law.rvs(2000, random_state=rng), percentiles, rng)
    assert stats.kstest(found, "uniform").pvalue > 0.01


def test_simulation_keeps_a_transforms_constraint_and_other_uses_of_the_data():
    with pm.Model() as model:
        y = pm.Data("y", [100.0, 102.0])
        ordered = pm.distributions.transforms.ordered
        mu = pm.Normal("mu", y.mean(), shape=2, transform=ordered, initval=[100, 102])
        pm.Normal("seen", mu, observed=y)
    simulator = Simulator(model, ["mu"])
    drawn = np.array([simulator.draw(0, number)[1]["mu"] for number in range(200)])
    assert (drawn[:, 0] < drawn[:, 1]).all()
    assert drawn.mean(axis=0) == pytest.approx(101 + np.array([-1, 1]) / np.pi**0.5, abs=0.2)
    assert np.array_equal(simulator.draw(0, 7)[1]["mu"], drawn[7])
    assert list(simulator.draw(0, 0)[0]) == ["seen_simulated"]


@pytest.mark.parametrize(
    ("add", "message"),
    [
        (lambda: pm.Flat("level"), "'level' has a flat prior"),
        (lambda: pm.Potential("tilt", pm.Normal("a")), "The Potential 'tilt'"),
        (lambda: pm.CustomDist("own", logp=lambda x: -(x**2), observed=1.0), "cannot be simulated"),
    ],
)
def test_a_model_that_makes_no_data_is_refused(add, message):
    with (model := skewed()):
        add()
    with pytest.raises(bb.ModelError, match=f"{message}.*datasets"):
        Simulator(model, ["rate"]).draw(0, 0)


def made_up(trusted, count=400, label="s"):
    """Evenly spread ranks, for a scalar that runs from 0 to 1."""
    spread = np.random.default_rng(0).permutation(count)
    return [
        Trial(
            number=k,
            dataset=f"set {k}",
            trusted=trusted(k / count),
            doubt=1 - k / count,
            estimates=Estimates(labels=[label], **dict.fromkeys(STATISTICS, (k / count,))),
            ranks={label: (spread[k] + 0.5) / count},
        )
        for k in range(count)
    ]


OFF = {"error": 0.5, "breaks_promise": True, "worst_parameter": "s"}


@pytest.mark.parametrize(
    ("trials", "check", "outcome", "words"),
    [
        (made_up(lambda s: s >= 0.3), {}, "holds_where_trusted", "most with s below 0.299"),
        (made_up(lambda s: s > 0), {"certified": True, **OFF}, "holds_where_trusted", "only where"),
        (made_up(lambda _: True), {"certified": True, **OFF}, "fails", "0.5 sd off"),
        (made_up(lambda _: True, 30), OFF, "inconclusive", "too few"),
        (made_up(lambda _: False), {}, "unchecked", "will not tell you"),
        ([Trial(number=0, dataset="only")], {}, "fails", "no answer"),
    ],
)
def test_the_advice_follows_the_evidence(trials, check, outcome, words):
    found, sentence = advise(Evidence("m", True, trials, [GoldCheck(number=0, **check)]))
    assert found == outcome
    assert words in plain(sentence)


def test_gold_standards_go_to_the_most_doubtful_and_to_random_sets():
    chosen = choices(made_up(lambda s: s >= 0.3), 6, seed=0)
    assert [trial.number for trial, why in chosen if why == "most doubtful"] == [0, 1, 2]
    assert len({trial.number for trial, _ in chosen}) == 6
    assert choices(made_up(lambda s: s >= 0.3), 3, seed=0) == chosen[:3]
