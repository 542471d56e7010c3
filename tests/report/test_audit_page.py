import numpy as np
import pandas as pd
import pytest

from bayesbench.bench.audit.evidence import Evidence
from bayesbench.bench.audit.page import publish
from bayesbench.bench.audit.plan import AuditSettings
from bayesbench.bench.audit.records import GoldCheck, Trial
from bayesbench.bench.audit.regions import shifting
from bayesbench.bench.records import Estimates
from tests.report.made_up import CRASH, SECRET

SETTINGS = AuditSettings(model="shop.py")


def test_the_page_opens_when_no_fit_gave_an_answer(tmp_path):
    trials = [Trial(number=0, dataset="only", reason=CRASH, cause="no answer")]
    result = publish(Evidence("m", True, trials, [GoldCheck()]), SETTINGS, tmp_path, {})
    assert result.outcome == "fails"
    assert "It raised ValueError." in (tmp_path / "report/index.html").read_text()
    assert SECRET in (tmp_path / "tables/fits.csv").read_text()


def test_a_users_own_data_are_not_copied_into_the_report(tmp_path):
    np.savez(arrays := tmp_path / "arrays.npz", salary=[5150.0])
    trials = [
        Trial(number=k, dataset=f"shop {k}", estimates=Estimates(labels=["a"], mean=[k], **rest))
        for k in range(2)
        for rest in [{name: [np.nan] for name in ("sd", "q05", "q50", "q95")}]
    ]
    check = GoldCheck(number=0, certified=True, error=0.01, noise=0.02)
    publish(Evidence("m", False, trials, [check]), SETTINGS, tmp_path, {0: arrays})
    assert not list(tmp_path.glob("report/**/*.npz"))
    assert "datasets/" not in (tmp_path / "report/index.html").read_text()


@pytest.mark.parametrize("spread", [1, 2])
def test_posteriors_that_are_not_shifted_are_seldom_said_to_be(spread):
    rng = np.random.default_rng(0)
    places = pd.DataFrame(rng.normal(size=(300, 2)))
    found = [shifting(places, pd.Series(rng.normal(0, spread, 300)))[0] for _ in range(50)]
    assert sum(region.is_clear for region in found) <= 2
