import pickle

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import stats

import bayesbench as bb
from bayesbench.batch import running
from bayesbench.model import compiled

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
    "misspelt": ({"x": [1, 2], "Y": [1, 2]}, "nearest valid one is 'y'"),
    "infinite": ({"x": np.arange(20), "y": np.full(20, np.inf)}, "'seen'"),
}


@pytest.fixture(scope="module")
def batch():
    model, built, told = conjugate(), [], []
    sets = {name: data(rows) for name, rows in ROWS.items()}
    sets = {name: values for name, (values, _) in BAD.items()} | sets
    choose = compiled._choose_engine
    with pytest.MonkeyPatch.context() as patch, pytest.warns(match="5 of 9 data sets have no fit"):
        patch.setattr(compiled, "_choose_engine", lambda *a: built.append(a) or choose(*a))
        fits = bb.approximate_many(model, sets, progress=told.append, cores=1)
    return model, fits, built, told


@pytest.mark.parametrize("name", ROWS)
def test_answers_match_closed_forms(batch, name):
    assert_exact(batch[1][name], closed_form(**data(ROWS[name])))


def test_lengths_share_one_compilation_and_progress_shows(batch):
    _, _, built, told = batch
    assert len(built) == 1
    assert told[-1] == "fitted 9 of 9 data sets"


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


def test_a_fit_of_a_batch_exports_its_real_rows_and_can_be_pickled(batch):
    fit, given = batch[1]["south"], data(16)
    tree = fit.to_datatree(draws=5, log_likelihood=True)
    assert np.array_equal(tree.observed_data["seen"], given["y"])
    assert tree.log_likelihood["seen"].shape == (4, 5, 16)
    assert fit.evidence_trusted
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(fit)).summary(), fit.summary())


def test_each_fit_answers_further_questions_about_its_own_data(batch):
    north, east = batch[1]["north"], batch[1]["east"]
    for fit, rows in ((north, 15), (east, 90), (north, 15)):
        means, sds, _ = closed_form(**data(rows))
        assert fit.expect(lambda v: v["intercept"]) == pytest.approx(means[-1], abs=0.02 * sds[-1])
        assert fit.to_datatree(draws=10).posterior["line"].shape == (4, 10, rows)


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


def test_a_method_that_would_see_spare_rows_gets_its_own_shape():
    with pytest.warns(match="1 of 2"):
        sets = [data(15), BAD["infinite"][0]]
        fits = bb.approximate_many(conjugate(), sets, "nested", latent=["b"])
    assert_exact(fits[0], closed_form(**data(15)))


def test_a_model_that_cannot_be_padded_is_compiled_for_each_shape():
    fits = bb.approximate_many(conjugate(pt.median), [data(20), data(31)])
    for fit, rows in zip(fits.values(), (20, 31), strict=True):
        assert_exact(fit, closed_form(**data(rows), centre=np.median))


def counts():
    with pm.Model() as model:
        trials, hits = (pm.Data(name, np.array(10)) for name in ("trials", "hits"))
        pm.Binomial("seen", trials, pm.Beta("p", 1, 1), observed=hits)
    return model


def test_other_processes_give_the_closed_forms_too(monkeypatch):
    monkeypatch.setattr(running, "START_SECONDS", -1e9)
    here, record = [], running._record
    monkeypatch.setattr(running, "_record", lambda *a: here.append(a) or record(*a))
    # What a data set leaves out is the model's own, and not that of the set before.
    sets = [{"trials": 50 + k, "hits": k} for k in range(6)] + [{"hits": 4}]
    fits = bb.approximate_many(counts(), sets, cores=2)
    assert len(here) < len(sets)
    for given, fit in zip(sets, fits.values(), strict=True):
        truth = stats.beta(1 + given["hits"], 1 + given.get("trials", 10) - given["hits"])
        assert fit.summary().loc["p", "mean"] == pytest.approx(truth.mean(), abs=0.02 * truth.std())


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
