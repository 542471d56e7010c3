"""A fit owns its model and its data, and leaves the user's and the process's as they were."""

import gc
import threading
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from scipy import stats

import bayesbench as bb
from bayesbench.model.compiled import target_of

Y = np.array([2.0, 4.0, 6.0])


def density_at_one(model):
    return target_of(model).log_density(np.ones((1, 1))).item()


def in_a_scan(b, x):
    steps = pytensor.scan(
        lambda i, b: b * pt.as_tensor(x)[i], pt.arange(3), None, [b], return_updates=False
    )
    return pm.Normal("y", steps, observed=Y)


HOLDERS = {
    "constant": lambda b, x: pm.Normal("y", b * x, observed=Y),
    "borrowed data": lambda b, x: pm.Normal("y", b * pytensor.shared(x, borrow=True), observed=Y),
    "scan": in_a_scan,
    "hand-written density": lambda b, x: pm.CustomDist(
        "y", b, logp=lambda y, b: pm.logp(pm.Normal.dist(b * x), y), observed=Y
    ),
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_an_array_that_is_edited_in_place_changes_new_fits_alone(holder):
    x = np.array([1.0, 2.0, 3.0])
    with pm.Model() as model:
        HOLDERS[holder](pm.Flat("b"), x)
    old = bb.approximate(model, lambda target: bb.Answer(bb.Gaussian([2.0], [[1e-20]]), doubts=[]))
    assert target_of(model).compiled is old._target.compiled
    x *= 2
    assert density_at_one(model) == pytest.approx(stats.norm.logpdf(Y, x).sum())
    if holder == "scan":
        with pytest.raises(bb.BayesBenchError, match="edited in place"):
            old.to_datatree(2, 1, log_likelihood=True)
    else:
        found = old.to_datatree(2, 1, log_likelihood=True).log_likelihood["y"]
        np.testing.assert_allclose(found, stats.norm.logpdf(0))


def test_a_hand_written_density_is_read_again():
    power = {"of": 1.0}
    with pm.Model() as model:
        pm.CustomDist("x", logp=lambda x: -power["of"] * x**2)
    assert density_at_one(model) == -1
    power["of"] = 3.0
    assert density_at_one(model) == -3


@pytest.mark.filterwarnings("ignore::pymc.exceptions.ImputationWarning")
@pytest.mark.slow
def test_a_hand_written_density_may_be_part_of_another():
    def logp(value, mean):
        return pm.logp(pm.Normal.dist(mean), value)

    with pm.Model() as model:
        pm.CustomDist("y", pm.Flat("b"), logp=logp, observed=[3.0, np.nan])
        pm.Mixture("z", [0.5, 0.5], pm.CustomDist.dist([0.0, 0.0], logp=logp), observed=1.0)
    target = target_of(model)
    assert target.log_density(np.ones((1, 2))) == pytest.approx(
        [stats.norm.logpdf([2, 0, 1]).sum()]
    )
    assert target_of(model).compiled is target.compiled


def test_data_that_set_a_variables_size_compile_again():
    with pm.Model() as model:
        pm.Normal("effect", size=pm.Data("group", [0, 2]).max() + 1)
    assert target_of(model).dim == 3
    pm.set_data({"group": [0, 1]}, model)
    assert target_of(model).dim == 2


def normal_mean(data):
    with pm.Model() as model:
        pm.Normal("seen", pm.Normal("b", 0, 1), 1, observed=pm.Data("y", data))
    return model


def test_an_old_fit_keeps_to_itself_while_its_model_changes_in_another_thread():
    model, stop = normal_mean(Y), threading.Event()
    old = bb.approximate(model)

    def read():
        while not stop.is_set():
            tree = old.to_datatree(5, 1, log_likelihood=True)
            expected = stats.norm.logpdf(Y, tree.posterior["b"].values[..., None])
            np.testing.assert_allclose(tree.log_likelihood["seen"], expected)
            np.testing.assert_array_equal(tree.observed_data["seen"], Y)

    with ThreadPoolExecutor(1) as pool:
        reader = pool.submit(read)
        try:
            for shift in range(1, 16):
                pm.set_data({"y": Y + 4 * shift}, model)
                mean = bb.approximate(model).summary().loc["b", "mean"]
                assert mean == pytest.approx(3 + 3 * shift)
        finally:
            stop.set()
        reader.result()
    np.testing.assert_array_equal(model["y"].get_value(), Y + 60)


def test_a_fit_neither_writes_to_its_model_nor_follows_it():
    model = normal_mean(Y)
    generator = model["b"].owner.inputs[0]
    before = generator.get_value().bit_generator.state
    fit = bb.approximate(model)
    bb.approximate(model, "monte_carlo", proposal="prior", points=64)
    assert generator.get_value().bit_generator.state == before
    with model:
        pm.Potential("later", -(model["b"] ** 2))
    assert fit.evidence_trusted


def test_threads_that_compile_leave_the_settings_as_they_were():
    def settings():
        config = pytensor.config
        return config.cxx, config.linker, config.mode, config.traceback__limit, [*warnings.filters]

    models = [normal_mean(Y + k) for k in range(5)]
    density_at_one(models.pop())  # for the imports, which may add filters
    before = settings()
    with ThreadPoolExecutor(2) as pool:
        found = list(pool.map(density_at_one, models))
    assert settings() == before
    expected = [stats.norm.logpdf([1, *(Y + k - 1)]).sum() for k in range(4)]
    assert found == pytest.approx(expected)


def with_a_label():
    with pm.Model() as model:
        pm.Normal("seen", pm.Normal("b") + pm.Bernoulli("label", 0.5), observed=pm.Data("y", Y))
    return model


@pytest.mark.slow
@pytest.mark.parametrize("build", [lambda: normal_mean(Y), with_a_label], ids=["plain", "discrete"])
def test_nothing_outlives_a_model_and_its_fits(build):
    model = build()
    target = bb.approximate(model)._target
    kept = [model, model["b"], target.compiled, target.frozen.data[model["y"]], *target.data]
    kept += [part for part, _ in target.compiled.parts._made.values() if hasattr(part, "__dict__")]
    alive = [weakref.ref(thing) for thing in kept]
    del model, target, kept
    for _ in range(2):  # the cache lets go only when the model has gone
        gc.collect()
    assert [thing() for thing in alive if thing() is not None] == []
