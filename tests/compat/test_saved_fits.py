"""A saved fit and a pickle that 452f3c2 wrote. fits/record.py.txt made them."""

import pickle
from pathlib import Path

import pandas as pd
import pytest

import bayesbench as bb
from tests.two_arms import TREATED, TREATED_IS_BETTER

FOLDER = Path(__file__).with_name("fits")
pytestmark = pytest.mark.filterwarnings("error::bayesbench.BayesBenchWarning")


def assert_summary(table, name):
    recorded = pd.read_csv(FOLDER / f"{name}.csv", index_col=0)
    pd.testing.assert_frame_equal(table, recorded, rtol=1e-12)


@pytest.fixture(params=["as stored", "stored again"])
def again(request):
    return lambda fit: fit if request.param == "as stored" else pickle.loads(pickle.dumps(fit))


def test_a_saved_fit_opens_whole(again):
    fit = again(bb.load(FOLDER / "trusted.bbfit"))
    assert_summary(fit.summary(), "trusted")
    assert (fit.method, fit.trusted, fit.reason, fit.doubts) == ("auto", True, "", ())
    assert (fit.log_evidence, fit.evidence_trusted) == (-13.37404533155753, True)
    assert (fit.evaluations, fit.diagnostics["chosen"]) == (940, "gauss_hermite")
    assert (fit.withheld, fit.trusted_variables) == ((), ("p",))
    with pytest.warns(bb.BayesBenchWarning, match="only 512 effective draws"):
        better = fit.expect(lambda v: v["p"][1] > v["p"][0])
    assert better == pytest.approx(TREATED_IS_BETTER, abs=0.04)
    with pytest.warns(bb.BayesBenchWarning, match="does not cover forecast"):
        tree = fit.to_datatree(128)
    assert list(tree.posterior.indexes["day"]) == list(pd.date_range("2024-01-01", periods=2))
    assert tree.posterior["forecast"][..., 0].mean() == pytest.approx(100 * TREATED.mean(), 0.02)
    assert tree.observed_data["sales"].sel(arm="treated") == 74
    assert tree.constant_data["visits"].values.tolist() == [812, 790]


def test_a_pickle_opens_with_its_doubts(again):
    fit = again(pickle.loads((FOLDER / "doubted.pickle").read_bytes()))
    [doubt] = fit.doubts
    assert (doubt.code, doubt.label, doubt.size) == ("reweighting", "rate", 0.6576226685367422)
    assert fit.reason == f"{doubt.message} {doubt.advice}" and "Try `auto`" in doubt.advice
    assert (fit.trusted, fit.evidence_trusted, fit.trusted_variables) == (False, False, ())
    assert fit.log_evidence == -2.3958797346140273
    with pytest.warns(bb.BayesBenchWarning, match="not trusted"):
        assert_summary(fit.summary(), "doubted")
    assert fit.to_datatree(10).observed_data["count"].values.tolist() == [0, 1]
    assert b"bayesbench.fit.saving" in pickle.dumps(fit)
