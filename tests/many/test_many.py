import os
import pickle
import threading

import joblib
import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import pytest
import xarray as xr
from scipy import stats

import bayesbench as bb
from bayesbench.batch import running
from bayesbench.model import compiled
from tests.two_arms import ab_test

ROWS = {"north": 15, "south": 16, "east": 90, "west": 128}
SHAPE, RATE, WEIGHT = 3.0, 2.0, 0.1


def data(rows):
    rng = np.random.default_rng(rows)
    x = rng.normal(3, 1, rows)
    return {"x": x, "y": 1 + 0.5 * x + rng.normal(size=rows)}


def conjugate(centre=pt.mean):
    """It centres its own predictor, and has a Deterministic with rows before one without."""
    with pm.Model(coords={"row": list("abcde")}) as model:
        x, y = (pm.Data(name, values, dims="row") for name, values in data(5).items())
        precision = pm.Gamma("precision", SHAPE, RATE)
        b = pm.Normal("b", 0, tau=WEIGHT * precision, shape=2)
        line = pm.Deterministic("line", b[0] + b[1] * (x - centre(x)), dims="row")
        pm.Deterministic("intercept", b[0] - b[1] * centre(x))
        pm.Normal("seen", line, tau=precision, observed=y, dims="row")
    return model


def closed_form(x, y, centre=np.mean):
    design = np.column_stack([np.ones(len(x)), x - centre(x)])
    spread = np.eye(len(x)) + design @ design.T / WEIGHT
    shape, rate = SHAPE + len(x) / 2, RATE + y @ np.linalg.solve(spread, y) / 2
    covariance = np.linalg.inv(WEIGHT * np.eye(2) + design.T @ design)
    contrasts = np.vstack([np.eye(2), design, [1, -centre(x)]])
    variances = np.diag(contrasts @ covariance @ contrasts.T) * rate / (shape - 1)
    means = np.r_[shape / rate, contrasts @ covariance @ design.T @ y]
    evidence = stats.multivariate_t(0 * y, spread * RATE / SHAPE, df=2 * SHAPE).logpdf(y)
    return means, np.sqrt(np.r_[shape / rate**2, variances]), evidence


def assert_exact(fit, truth):
    means, sds, evidence = truth
    assert fit.trusted, fit.reason
    assert np.abs((fit.summary()["mean"] - means) / sds).max() < 0.02
    assert np.abs(fit.summary()["sd"] / sds - 1).max() < 0.02
    assert fit.log_evidence == pytest.approx(evidence, abs=0.02)


BAD = {
    "ragged": ({"x": np.ones(4), "y": np.ones(3)}, "'y' has 3 entries along 'row'"),
    "gaps": ({"x": np.ones(2), "y": pd.Series([1, None])}, "'y' has missing values"),
    "words": ({"x": ["a", "b"], "y": [1, 2]}, "'x' is not an array of numbers"),
    "partial": ({"x": np.ones(5)}, "lacks 'y', which others have"),
    "dates": ({"x": pd.date_range("2024", periods=2, unit="ns"), "y": [1, 2]}, "'x' is not an"),
    "misspelt": ({"x": [1, 2], "Y": [1, 2]}, "nearest valid one is 'y'"),
    "infinite": ({"x": np.arange(20), "y": np.full(20, np.inf)}, "'seen'"),
}


@pytest.fixture(scope="module")
def batch():
    model, built, told = conjugate(), [], []
    sets = {name: data(rows) for name, rows in ROWS.items()}
    sets = {name: values for name, (values, _) in BAD.items()} | sets
    choose = compiled.jax_engine
    with pytest.MonkeyPatch.context() as patch, pytest.warns(match="7 of 11 data sets have no fit"):
        patch.setattr(compiled, "jax_engine", lambda *a: built.append(a) or choose(*a))
        fits = bb.approximate_many(model, sets, progress=told.append, cores=1)
    return model, fits, built, told


@pytest.mark.parametrize("name", ROWS)
def test_answers_match_closed_forms(batch, name):
    assert_exact(batch[1][name], closed_form(**data(ROWS[name])))


def test_lengths_share_one_compilation_and_progress_shows(batch):
    _, _, built, told = batch
    assert len(built) == 1
    assert told[-1] == "fitted 11 of 11 data sets"


def test_the_model_keeps_its_data(batch):
    model = batch[0]
    assert np.array_equal(model["x"].get_value(), data(5)["x"])
    assert model.coords["row"] == tuple("abcde")


@pytest.mark.parametrize("name", BAD)
@pytest.mark.filterwarnings("ignore:This fit is not trusted")
def test_a_bad_data_set_gets_its_reason(batch, name):
    fit = batch[1][name]
    assert not fit.trusted
    assert BAD[name][1] in fit.reason
    with pytest.raises(bb.BayesBenchError, match="has no fit"):
        fit.to_datatree()


def test_the_summary_is_one_tidy_table(batch):
    fits = batch[1]
    table = fits.summary()
    assert list(table["dataset"].unique()) == list(fits) == [*BAD, *ROWS]
    assert table.groupby("dataset")["trusted"].all().to_dict() == {n: n in ROWS for n in fits}
    east = table[table["dataset"] == "east"].set_index("parameter")
    assert east["mean"].to_dict() == fits["east"].summary()["mean"].to_dict()
    assert table.loc[table["dataset"] == "gaps", "mean"].isna().tolist() == [True]


@pytest.mark.slow
def test_a_fit_of_a_batch_exports_its_real_rows_and_can_be_pickled(batch):
    fit, given = batch[1]["south"], data(16)
    tree = fit.to_datatree(draws=5, log_likelihood=True)
    assert np.array_equal(tree.observed_data["seen"], given["y"])
    assert tree.log_likelihood["seen"].shape == (4, 5, 16)
    assert fit.evidence_trusted
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(fit)).summary(), fit.summary())


@pytest.mark.slow
def test_each_fit_answers_further_questions_about_its_own_data(batch):
    north, east = batch[1]["north"], batch[1]["east"]
    for fit, rows in ((north, 15), (east, 90), (north, 15)):
        means, sds, _ = closed_form(**data(rows))
        assert fit.expect(lambda v: v["intercept"]) == pytest.approx(means[-1], abs=0.02 * sds[-1])
        assert fit.to_datatree(draws=10).posterior["line"].shape == (4, 10, rows)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["auto", "tierney_kadane"])
def test_answers_match_single_fits(single, method):
    fits = bb.approximate_many(conjugate(), [data(15), data(40)], method, seed=3)
    alone = bb.approximate(single, method, seed=3)
    pd.testing.assert_frame_equal(fits[0].summary(), alone.summary(), rtol=1e-6)
    assert (fits[0].trusted, fits[0].log_evidence) == (
        alone.trusted,
        pytest.approx(alone.log_evidence),
    )


@pytest.fixture(scope="module")
def single():
    model = conjugate()
    pm.set_data(data(15), model, coords={"row": range(15)})
    return model


@pytest.mark.slow
def test_a_method_that_would_see_spare_rows_gets_its_own_shape():
    with pytest.warns(match="1 of 2"):
        sets = [data(15), BAD["infinite"][0]]
        fits = bb.approximate_many(conjugate(), sets, "nested", latent=["b"])
    assert_exact(fits[0], closed_form(**data(15)))


@pytest.mark.slow
def test_a_model_that_cannot_be_padded_is_compiled_for_each_shape():
    fits = bb.approximate_many(conjugate(pt.median), [data(20), data(31)])
    for fit, rows in zip(fits.values(), (20, 31), strict=True):
        assert_exact(fit, closed_form(**data(rows), centre=np.median))


def counts():
    with pm.Model() as model:
        trials, hits = (pm.Data(name, np.array(10)) for name in ("trials", "hits"))
        pm.Binomial("seen", trials, pm.Beta("p", 1, 1), observed=hits)
    return model


@pytest.mark.slow
def test_other_processes_give_the_closed_forms_too(monkeypatch):
    monkeypatch.setattr(running, "START_SECONDS", -1e9)
    here, record = [], running._record
    monkeypatch.setattr(running, "_record", lambda *a: here.append(a) or record(*a))
    sets = [{"trials": 50 + k, "hits": k} for k in range(7)]
    fits = bb.approximate_many(counts(), sets, cores=2)
    assert len(here) < len(sets)
    assert_betas(fits, sets)


@pytest.mark.long
def test_a_data_set_that_kills_its_process_fails_alone():
    ours = os.getpid()

    def fatal(target):
        hits = int(target.model["hits"].get_value())
        if hits == 2 and os.getpid() != ours:
            os._exit(1)
        return bb.Draws({"p": stats.beta(1 + hits, 11 - hits).ppf(np.arange(0.5, 1000) / 1000)})

    sets = [{"hits": k} for k in range(1, 4)]
    with joblib.parallel_config(n_jobs=2), pytest.warns(match="1 of 3 data sets have no fit"):
        fits = bb.approximate_many(counts(), sets, fatal)
    assert "died" in fits[1].reason
    np.testing.assert_allclose(fits.summary()["mean"], [2 / 12, np.nan, 4 / 12], atol=1e-3)


def assert_betas(fits, sets):
    """What no data set gives is the model's own."""
    for given, fit in zip(sets, fits.values(), strict=True):
        truth = stats.beta(1 + given["hits"], 1 + given.get("trials", 10) - given["hits"])
        assert fit.summary().loc["p", "mean"] == pytest.approx(truth.mean(), abs=0.02 * truth.std())


@pytest.mark.slow
def test_a_dask_cluster_spreads_a_batch():
    from distributed import Client, LocalCluster

    def where(target):
        from bayesbench.methods import gauss_hermite

        answer = gauss_hermite.approximate(target, nodes=15)
        return answer.noting(process=os.getpid(), thread=threading.get_ident())

    sets = [{"trials": 50 + k, "hits": 10 + k} for k in range(12)]
    local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with (
        LocalCluster(n_workers=1, threads_per_worker=2, **local) as cluster,
        Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        fits = bb.approximate_many(counts(), sets, where)
        workers = set(client.run(os.getpid).values())
    assert {fit.diagnostics["process"] for fit in fits.values()} == workers != {os.getpid()}
    assert len({fit.diagnostics["thread"] for fit in fits.values()}) == 2
    assert_betas(fits, sets)


def test_a_backend_that_cannot_serve_is_named():
    with (
        joblib.parallel_config("multiprocessing", n_jobs=2),
        pytest.raises(bb.BayesBenchError, match="MultiprocessingBackend"),
    ):
        bb.approximate_many(counts(), [{"hits": 1}])


@pytest.mark.slow
def test_ctrl_c_gives_back_what_is_finished():
    def interrupt(stage):
        if stage.startswith("fitted 3"):
            raise KeyboardInterrupt

    sets = [{"hits": k} for k in range(3, 8)]
    with pytest.raises(KeyboardInterrupt) as stop:
        bb.approximate_many(counts(), sets, cores=1, progress=interrupt)
    assert_betas(stop.value.fits, sets[:3])


@pytest.mark.slow
@pytest.mark.filterwarnings("error::bayesbench.BayesBenchWarning")
def test_a_pickled_batch_keeps_its_records_and_answers_further_questions(batch):
    again = pickle.loads(pickle.dumps(batch[1]))
    pd.testing.assert_frame_equal(again.summary(), batch[1].summary())
    means, sds, _ = closed_form(**data(16))
    found = again["south"].expect(lambda v: v["intercept"])
    assert found == pytest.approx(means[-1], abs=0.02 * sds[-1])
    assert BAD["gaps"][1] in again["gaps"].reason


@pytest.mark.slow
def test_a_refit_that_comes_out_otherwise_brings_its_own_verdict():
    calls = []

    def fickle(target):
        calls.append(1)
        draws = bb.Draws({"p": np.linspace(0, 1, 4001) / len(calls)})
        return bb.Answer(draws, doubts=["It is tired."] * (len(calls) > 1))

    fits = bb.approximate_many(counts(), [{"hits": 3}], fickle)
    fit = fits[0]
    assert fit.trusted
    with pytest.warns(bb.BayesBenchWarning, match="It is tired") as caught:
        posterior = fit.to_datatree().posterior
    assert "came out otherwise" in str(caught[0].message)
    assert not (posterior.attrs["trusted"] or fit.trusted or fits[0].trusted)
    assert fits.summary()["mean"].item() == pytest.approx(0.25)
    assert posterior["p"].mean() == pytest.approx(0.25, abs=0.01)


@pytest.mark.slow
def test_labelled_data_are_aligned_with_the_coords():
    with pm.Model(coords={"arm": ["control", "treated"], "week": [2, 1]}) as model:
        visits, sales = pm.Data("visits", [9, 9]), pm.Data("sales", [1, 1], dims="arm")
        pm.Data("weekly", np.zeros((2, 2)), dims=("arm", "week"))
        pm.Binomial("seen", visits, pm.Beta("p", 1, 1, dims="arm"), observed=sales)
    table = pd.DataFrame({"visits": [98, 198], "sales": [49, 19]}, ["treated", "control"])
    weekly = pd.DataFrame([[4, 3], [2, 1]], table.index, pd.Index([1, 2], name="week"))
    array = xr.DataArray(weekly, dims=("arm", "week")).T
    right = {
        "pandas": {**table, "weekly": weekly},
        "xarray": table.rename_axis("arm").to_xarray().assign(weekly=array),
        "by position": {**table[::-1].reset_index(drop=True), "weekly": [[1, 2], [3, 4]]},
    }
    wrong = {
        "order cannot be told": right["pandas"] | {"visits": table["visits"].to_numpy()},
        "but lack 'treated'": right["pandas"] | dict(table.rename({"treated": "treatment"})),
    }
    with pytest.warns(bb.BayesBenchWarning, match="2 of 5"):
        fits = bb.approximate_many(model, right | wrong)
    for name in right:
        means = fits[name].summary()["mean"].to_dict()
        assert means == pytest.approx({"p[control]": 0.1, "p[treated]": 0.5}, abs=1e-3)
        assert fits[name].to_datatree(1).constant_data["weekly"].values.tolist() == [[1, 2], [3, 4]]
    for reason in wrong:
        assert reason in fits[reason].reason


@pytest.mark.slow
def test_a_data_frame_is_fitted_under_its_own_labels():
    indexes = (["treated", "control"], ["north", "south"], [7, 3])
    fits = bb.approximate_many(
        ab_test(), [pd.DataFrame({"visits": [400, 800]}, i) for i in indexes]
    )
    assert [fit.summary()["mean"].to_dict() for fit in fits.values()] == [
        pytest.approx({"p[control]": 62 / 802, "p[treated]": 75 / 402}, abs=1e-3),
        pytest.approx({"p[north]": 62 / 402, "p[south]": 75 / 802}, abs=1e-3),
        pytest.approx({"p[control]": 62 / 402, "p[treated]": 75 / 802}, abs=1e-3),
    ]


@pytest.mark.slow
def test_an_index_out_of_range_is_refused_each_time():
    with pm.Model() as model:
        group, y = pm.Data("group", [0, 1]), pm.Data("y", [0.0, 1.0])
        pm.Normal("seen", pm.Normal("a", shape=2)[group], observed=y)
    good, bad = {"group": [0, 0, 1], "y": [1, 2, 3]}, {"group": [1, 2], "y": [1, 2]}
    with pytest.warns(match="out of range"):
        fits = bb.approximate_many(model, [good, bad, bad, good])
    assert [fit.trusted for fit in fits.values()] == [True, False, False, True]
    assert fits[3].summary()["mean"].tolist() == pytest.approx([1, 1.5])


@pytest.mark.parametrize(
    ("datasets", "keywords", "message"),
    [
        ([{"p": 1}], {}, "'p' is not a pm.Data"),
        ([{"hits": 2.5}], {}, "cannot hold these values"),
        ({"hits": 2, "trials": 3}, {}, "A data set maps names"),
        (pd.DataFrame({"hits": [1]}), {}, "should be a mapping"),
        ([{"hits": 2}], {"tolerence": 1}, "nearest valid one is 'tolerance'"),
        ([{"hits": 2}], {"cores": 0}, "`cores` must be"),
    ],
)
def test_a_mistake_in_the_call_is_raised(datasets, keywords, message):
    with pytest.raises(bb.BayesBenchError, match=message):
        bb.approximate_many(counts(), datasets, **keywords)


def test_no_data_sets_give_an_empty_table():
    assert bb.approximate_many(counts(), {}).summary().empty
