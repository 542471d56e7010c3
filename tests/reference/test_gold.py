import time

import arviz as az
import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from nutpie.compiled_pyfunc import from_pyfunc
from pytensor.graph import Apply, Op
from scipy import stats

from bayesbench.bench.case import Case
from bayesbench.bench.files import CaseFolder
from bayesbench.bench.records import ReferenceRecord, load
from bayesbench.bench.reference import escalation, nuts
from bayesbench.bench.reference.gold import build_reference
from bayesbench.bench.reference.settings import ReferenceSettings
from bayesbench.bench.reference.storage import read_draws, read_stats
from bayesbench.bench.scoring.yardstick import Yardstick
from bayesbench.core.errors import ModelError
from tests.hard_models import label_switching
from tests.reference import conjugate

SMALL = {"chains": 4, "draws": 500, "tune": 200, "ess": 400}


@pytest.fixture
def folder(tmp_path):
    return CaseFolder(tmp_path, "case")


def build(case, folder, **settings):
    return build_reference(case, ReferenceSettings(**settings), folder)


@pytest.mark.slow
def test_nuts_escalates_to_a_certificate_on_one_compilation(folder, monkeypatch):
    def model():
        with conjugate.model() as built:
            built.add_coord("pair/kind", [(1, "a"), (2, "b")])
            effect = pm.ZeroSumNormal("effect", dims="pair/kind")
            pm.Deterministic("zero", effect.sum())
            pm.Deterministic("one", pt.constant(1.0))
            pm.Deterministic("ratio", 1 / effect[0])
        return built

    compilations = []
    compile_model = nuts.nutpie.compile_pymc_model
    monkeypatch.setattr(
        nuts.nutpie,
        "compile_pymc_model",
        lambda *args, **options: compilations.append(1) or compile_model(*args, **options),
    )
    case = conjugate.case(model=model, exact=conjugate.exact, NO_MOMENTS=["ratio"])
    record = build(case, folder, draws=500)

    assert record.certified, record.reason
    assert record.attempts > 1
    assert len(compilations) == 1
    assert record.low_rank.ess_bulk > 5000
    assert (record.chains, record.divergences) == (8, 0)
    assert record.exact_z < 4
    assert record.log_evidence == conjugate.LOG_EVIDENCE
    assert (
        abs(record.bridge_log_evidence - conjugate.LOG_EVIDENCE) < 4 * record.bridge_log_evidence_se
    )
    assert record.bridge_log_evidence_se < 0.01
    summary = load(ReferenceRecord, folder.reference).summary()
    assert summary.loc[["zero", "one"], "sd"].tolist() == [0, 0]
    assert np.isnan(summary.at["ratio", "mean"]) and np.isfinite(summary.at["ratio", "q95"])

    stored = az.from_netcdf(folder.reference_draws)
    assert az.ess(stored, var_names="rate")["rate"].min() >= record.ess_bulk >= 10_000
    assert az.bfmi(stored)["energy"].min() == pytest.approx(record.bfmi)
    assert read_stats(folder.reference_draws)["diverging"].shape == (8, record.draws)


def funnel(centred):
    with pm.Model() as built:
        v = pm.Normal("v", 0, 3)
        if centred:
            pm.Normal("x", 0, pm.math.exp(v / 2), shape=3)
        else:
            pm.Deterministic("x", pm.Normal("z", shape=3) * pm.math.exp(v / 2))
    return built


@pytest.mark.slow
def test_a_funnel_is_uncertified_and_its_reference_model_is_certified(folder):
    definitions = {"model": lambda: funnel(True), "NO_MOMENTS": ["x"]}
    record = build(Case("funnel", definitions), folder, budget_seconds=1)
    assert record.status == "ok"
    assert not record.certified
    assert record.reason

    record = build(Case("funnel", definitions | {"reference_model": lambda: funnel(False)}), folder)
    assert record.certified, record.reason
    assert record.estimates.labels == ["v", "x[0]", "x[1]", "x[2]"]
    assert record.summary().at["v", "sd"] == pytest.approx(3, rel=0.03)
    assert record.log_evidence == pytest.approx(0, abs=0.005)


def test_a_reference_model_must_have_every_scored_variable(folder):
    case = conjugate.case(reference_model=lambda: funnel(False))
    with pytest.raises(ModelError, match=r"reference_model\(\) has no 'rate\[north\]'"):
        build(case, folder)


@pytest.mark.slow
def test_smc_weighs_mirror_modes(folder):
    expected = label_switching.EXPECT
    case = Case("mirror", {"model": label_switching.model, "REFERENCE": {"sampler": "smc"}})
    record = build(case, folder, draws=500, ess=300)
    summary = record.summary()
    assert record.sampler == "smc"
    for label, mean in expected["mean"].items():
        assert abs(summary.at[label, "mean"] - mean) < 4 * summary.at[label, "mcse_mean"] < 0.8
    assert abs(record.log_evidence - expected["log_evidence"]) < 4 * record.log_evidence_se


def test_smc_refuses_a_flat_prior(folder):
    with pm.Model() as flat:
        pm.Normal("y", pm.Flat("x"), observed=1.0)
    with pytest.raises(ModelError, match="flat or custom prior"):
        build(Case("flat", {"model": lambda: flat}), folder, sampler="smc")


class Square(Op):
    def make_node(self, x):
        return Apply(self, [x], [x.type()])

    def perform(self, node, inputs, outputs):
        outputs[0][0] = np.asarray(inputs[0] ** 2)


@pytest.mark.slow
def test_an_op_without_a_gradient_is_sampled(folder):
    with pm.Model() as opaque:
        pm.Potential("pull", -1.5 * Square()(pm.Normal("x")))
    record = build(Case("opaque", {"model": lambda: opaque}), folder, **SMALL)
    assert record.certified, record.reason
    assert "finite differences" in record.note
    assert record.summary().at["x", "sd"] == pytest.approx(0.5, rel=0.1)
    assert record.log_evidence == pytest.approx(np.log(0.5), abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("budget", [90, 1e-3])
def test_chains_in_a_trap_without_mass_are_restarted(folder, monkeypatch, budget):
    monkeypatch.setattr(nuts, "compile_with_numba", nuts.compile_with_our_gradient)
    with pm.Model() as trap:
        x = pm.Flat("x")
        pm.Potential("wells", pt.logaddexp(-200 * (x - 1) ** 2, -200 * (x + 1) ** 2 - 60))
    settings = SMALL | {"chains": 8, "budget_seconds": budget}
    record = build(Case("trap", {"model": lambda: trap}), folder, **settings)
    assert record.certified or (budget < 1 and record.rhat < 1.05), record.reason
    assert "restarted" in record.note
    assert record.summary().at["x", "mean"] == pytest.approx(1, abs=0.01)


def test_published_draws_give_deterministics_and_an_evidence(folder):
    def model():
        with conjugate.model() as built:
            pm.Deterministic("total", built["rate"].sum())
        return built

    record = build(conjugate.published_case(model=model), folder)
    assert (record.certified, record.sampler, record.seconds) == (True, "stan", None)
    total = read_draws(folder.reference_draws, ["total"])[..., 0]
    np.testing.assert_allclose(total, conjugate.independent_draws()["rate"].sum(axis=2))
    assert abs(record.log_evidence - conjugate.LOG_EVIDENCE) < 4 * record.log_evidence_se


@pytest.mark.slow
@pytest.mark.parametrize(("stretch", "agrees"), [(1.0, True), (1.1, False)])
def test_both_reports_how_ours_agrees_with_stan(folder, monkeypatch, stretch, agrees):
    monkeypatch.setattr(nuts, "compile_with_numba", nuts.compile_with_our_gradient)
    draws = {"rate": stretch * conjugate.independent_draws()["rate"]}
    case = conjugate.published_case(reference_draws=lambda: draws)
    record = build(case, folder, posteriordb="both", **SMALL)
    assert record.own.sampler == "nuts"
    assert record.agrees_with_stan is agrees
    assert (record.stan_z < 4) is agrees


@pytest.mark.slow
def test_chains_that_did_not_mix_give_neither_an_agreement_nor_a_speedup(folder, monkeypatch):
    monkeypatch.setattr(nuts, "compile_with_numba", nuts.compile_with_our_gradient)
    with pm.Model() as two_wells:
        x = pm.Flat("x")
        pm.Potential("wells", pt.logaddexp(-200 * (x - 1) ** 2, -200 * (x + 1) ** 2))
    rng = np.random.default_rng(0)
    draws = {"x": rng.normal(rng.choice([-1, 1], (10, 1000)), 0.05)}
    names = {"model": lambda: two_wells, "reference_draws": lambda: draws}
    settings = SMALL | {"chains": 8, "sampler": "stan", "posteriordb": "both"}
    record = build(Case("wells", names), folder, **settings)
    assert record.certified
    assert record.own.rhat > 1.05
    assert (record.stan_z, record.agrees_with_stan) == (None, None)
    assert "Our own run is not certified. R-hat" in record.note
    assert np.isnan(Yardstick.of(record).seconds)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("answer", "named"),
    [
        ({"mean": {"rate[south]": 5.5 + 0.1}}, "mean of rate[south]"),
        ({"q95": {"rate[north]": stats.gamma(5, scale=0.5).ppf(0.93)}}, "q95 of rate[north]"),
        ({"log_evidence": conjugate.LOG_EVIDENCE + np.log(2)}, "log evidence"),
    ],
)
def test_clean_diagnostics_do_not_certify_a_miss_of_the_exact_answer(folder, answer, named):
    record = build(conjugate.published_case(exact=lambda: answer), folder)
    assert record.rhat < 1.01
    assert not record.certified
    assert named in record.reason


@pytest.mark.slow
def test_no_sampler_leaves_the_reason_and_no_older_draws(folder):
    build(conjugate.published_case(), folder)
    case = conjugate.case(exact=conjugate.exact, REFERENCE={"sampler": "none", "reason": "Huge."})
    record = build(case, folder)
    assert (record.status, record.certified, record.reason) == ("skipped", False, "Huge.")
    assert record.log_evidence == conjugate.LOG_EVIDENCE
    assert not folder.reference_draws.exists()


@pytest.fixture
def slowed(monkeypatch):
    """Makes NUTS's density burn CPU time wherever `is_slow(chains started so far, point)`."""
    monkeypatch.setattr(escalation, "LEAST_SECONDS", 1.0)
    started, sample = [], nuts.nutpie.sample
    monkeypatch.setattr(nuts.nutpie, "sample", lambda *a, **k: started.append(k) or sample(*a, **k))

    def slow_down(is_slow):
        def compiled(target, start):
            def density(point):
                until = time.process_time() + (0.002 if is_slow(len(started), point[0]) else 0)
                while time.process_time() < until:
                    pass
                wells = -200 * (point - [1, -1]) ** 2 - [0, 60]
                height = np.logaddexp(*wells)
                return height, np.array([np.exp(wells - height) @ (-400 * (point - [1, -1]))])

            def begin(seed):
                return np.array([1.01]) if len(started) < 3 else start(seed)

            spec = [np.dtype("float64")], [(1,)], ["point"]
            expand = lambda *seeds: lambda point: {"point": np.array(point)}  # noqa: E731
            model = from_pyfunc(1, lambda: density, expand, *spec, make_initial_point_fn=begin)
            return model, {"point": slice(None)}

        monkeypatch.setattr(nuts, "compile_with_numba", compiled)
        with pm.Model() as trap:
            x = pm.Flat("x")
            pm.Potential("wells", pt.logaddexp(-200 * (x - 1) ** 2, -200 * (x + 1) ** 2 - 60))
        return Case("slow", {"model": lambda: trap})

    return slow_down


BRIEF = {"chains": 8, "draws": 250, "tune": 200, "ess": 400, "budget_seconds": 0.1}


@pytest.mark.slow
def test_a_runaway_that_leaves_no_chain_is_a_timeout(folder, slowed):
    record = build(slowed(lambda *_: True), folder, **BRIEF)
    assert (record.status, record.certified) == ("timeout", False)
    assert "budget_seconds" in record.reason
    assert not folder.reference_draws.exists()


@pytest.mark.slow
def test_a_runaway_keeps_the_chains_that_finished_uncertified(folder, slowed, monkeypatch):
    monkeypatch.setattr(nuts, "dispersed_starts", lambda *_: np.full((1, 1), 1.01))
    record = build(slowed(lambda started, _: started > 4), folder, **BRIEF)
    assert (record.status, record.certified, record.chains) == ("ok", False, 3)
    assert "stopped" in record.reason
    assert record.summary().at["x", "mean"] == pytest.approx(1, abs=0.02)


@pytest.mark.slow
def test_a_runaway_in_a_trap_is_restarted(folder, slowed, monkeypatch):
    monkeypatch.setattr(nuts, "dispersed_starts", lambda *_: -np.full((1, 1), 1.01))
    monkeypatch.setattr(nuts, "ENDING", 20)
    record = build(slowed(lambda _, x: x < 0), folder, **BRIEF)
    assert (record.chains, record.attempts) == (8, 2)
    assert "restarted" in record.note
    assert record.summary().at["x", "mean"] == pytest.approx(1, abs=0.01)


@pytest.mark.slow
def test_an_angle_is_sampled_over_one_turn(folder):
    def model():
        with pm.Model() as built:
            pm.VonMises("y", pm.VonMises("angle", 0.0, 1.0), 4.0, observed=[1.0, 1.0])
        return built

    # Von Mises terms multiply as vectors add.
    total = 1 + 8 * np.exp(1j)
    truth = stats.vonmises(abs(total), np.angle(total))
    record = build(Case("angle", {"model": model}), folder, **SMALL)
    found = record.summary().loc["angle"]
    assert record.certified, record.reason
    assert found["mean"] == pytest.approx(truth.mean(), abs=4 * found["mcse_mean"])
    assert found["sd"] == pytest.approx(truth.std(), abs=4 * found["mcse_sd"])
