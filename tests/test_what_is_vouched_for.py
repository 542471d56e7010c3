"""A fit says only what it has checked: in its tables, estimates, draws, files and batches."""

import datetime as dt
import pickle
import stat
from decimal import Decimal

import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray as xr
from scipy import stats

import bayesbench as bb
from bayesbench.core.findings import Check, Finding

pytestmark = pytest.mark.filterwarnings("error::bayesbench.BayesBenchWarning")
DAYS = pd.date_range("2024-03-31", periods=2, tz="Europe/Paris")
COORDS = {
    "date": [dt.date(2024, 1, 1), dt.date(2024, 1, 2)],
    "zoned": DAYS,
    "naive": DAYS.tz_localize(None),
    "offset": [pd.Timestamp("2024-01-01 00:00:00.000000001+05:30"), pd.NaT],
    "month": pd.period_range("2024-01", periods=2, freq="M"),
    "band": pd.interval_range(0, 2),
    "year": [2023, 2024],
    "mixed": [1, "1.0"],
    "pair": [("a", 1), ("b", DAYS[0])],
    "odd": [dt.time(9, 30), dt.timedelta(days=1, microseconds=1)],
    "odder": [Decimal("0.1"), b"\xff"],
    "twice": ["a", "a"],
}


@pytest.fixture(scope="module")
def model():
    """The ratio is a standard Cauchy variable."""
    with pm.Model(coords=COORDS) as model:
        a, b = pm.Normal("a", pm.Data("centre", 0.0)), pm.Normal("b", shape=2)
        pm.Deterministic("ratio", a / b[0])
        for dim in COORDS:
            pm.Deterministic(f"by_{dim}", b + 1, dims=dim)
    return model


def exact(**fields):
    def method(target):
        points = np.random.default_rng(0).normal(size=(20_000, target.dim))
        return bb.Answer(bb.WeightedPoints(points), doubts=(), **fields)

    return method


def doubting(*labels):
    return exact(findings=[Finding(Check.SCATTER, np.inf, "b[1]", "", "Too noisy.", labels)])


def kept_in_every_way(model, method, **options):
    fit = bb.approximate(model, method, **options)
    batch = bb.approximate_many(model, [{"centre": 0}], method, **options)
    return [fit, pickle.loads(pickle.dumps(fit)), batch[0]]


def test_withheld_moments_are_given_nowhere_and_the_quantiles_stay(model):
    for fit in kept_in_every_way(model, exact(withheld=("ratio",))):
        assert fit.trusted and fit.withheld == ("ratio",) and "ratio" in fit.trusted_variables
        table = fit.summary()
        assert table.isna().sum(axis=None) == 2 == table.loc["ratio", ["mean", "sd"]].isna().sum()
        assert table.loc["ratio", "q95"] == pytest.approx(stats.cauchy.ppf(0.95), rel=0.1)
        for shown in (repr(fit), fit._repr_html_(), repr(table), table._repr_html_()):
            assert "ratio are withheld" in shown
        assert fit.summary("ratio", [0.75]).iloc[0].tolist() == pytest.approx(
            [np.nan, np.nan, 1], abs=0.1, nan_ok=True
        )
        assert type(fit.summary("a")) is pd.DataFrame
        assert fit.correlation(["a", "ratio"]).isna().values.tolist() == [[0, 1], [1, 1]]
        for loss in ({}, {"loss": "linex", "asymmetry": 1}):
            with pytest.raises(bb.NotApplicable, match="ratio is withheld"):
                fit.estimate("ratio", **loss)
        median = fit.estimate("ratio", "absolute")
        assert median == pytest.approx(0, abs=0.05) and np.isnan(median.expected_cost)
        assert fit.expect(lambda v: v["ratio"] > 1) == pytest.approx(0.25, abs=0.02)
        assert fit.expect(lambda v: v["a"] ** 2) == pytest.approx(1, abs=0.05)
        with pytest.warns(bb.BayesBenchWarning, match="ratio is withheld"):
            fit.expect(lambda v: np.tanh(v["ratio"]))
        attrs = fit.to_datatree(10).posterior.attrs
        assert (attrs["trusted"], attrs["withheld"]) == (1, ["ratio"])


def test_a_confined_doubt_leaves_the_other_variables_trusted(model):
    for fit in kept_in_every_way(model, doubting("b[1]"), variables=["a", "b"]):
        assert not fit.trusted and fit.trusted_variables == ("a",)
        assert fit.doubts[0].confined_to == ("b[1]",) and "do not concern a." in repr(fit)
        assert "NOT trusted" not in repr(fit.summary(["a", "b[0]"]))
        assert fit.estimate("a") == pytest.approx(fit.expect(lambda v: v["a"]), abs=0.02)
        with pytest.warns(bb.BayesBenchWarning, match="not trusted"):
            fit.estimate("b")
    assert bb.approximate(model, doubting()).trusted_variables == ()


def test_the_summary_of_an_untrusted_fit_warns_and_shows_its_status(model):
    for fit in kept_in_every_way(model, lambda _: bb.Gaussian(np.ones(3), np.eye(3))):
        assert "NOT trusted" in repr(fit)
        with pytest.warns(bb.BayesBenchWarning, match="not trusted") as caught:
            table = fit.summary()
        assert [warning.filename for warning in caught] == [__file__]
        for part in (table, table.round(2).head(3)[["mean"]], fit.correlation("b")):
            assert str(part).startswith(f"NOT trusted. {fit.reason}")
            assert "<p>NOT trusted." in part._repr_html_()
        assert table.to_csv().startswith(",mean,sd,")


def test_what_the_verdict_does_not_cover_is_not_called_trusted(model, tmp_path):
    fit = bb.approximate(model, exact(), variables=["a", "b[0]"])
    with pytest.warns(bb.BayesBenchWarning, match=r"does not cover b\[1\], ratio"):
        posterior = fit.to_datatree(10).posterior
    attrs = posterior.attrs
    assert (attrs["trusted"], attrs["trusted_variables"]) == (0, ["a"])
    assert "does not cover b[1]" in attrs["reason"]
    xr.Dataset(attrs=attrs).to_netcdf(tmp_path / "attrs.nc")
    for ask in (
        lambda: fit.estimate("b"),
        lambda: fit.correlation("b"),
        lambda: fit.expect(lambda v: v["ratio"] > 0),
    ):
        with pytest.warns(bb.BayesBenchWarning, match="does not cover"):
            ask()


def test_the_evidence_is_computed_only_when_it_is_asked_for(model):
    asked = []

    class OnDemand(bb.Gaussian):
        def log_evidence(self, density):
            asked.append(density.dim)
            return 0.01, 0.02

    def method(target):
        return bb.Answer(OnDemand(np.full(3, 0.1), np.eye(3)), doubts=())

    fit, batch = bb.approximate(model, method), bb.approximate_many(model, [{}], method)
    repr(fit), fit.summary(), repr(batch[0]), batch[0].summary()
    assert batch.summary()["log_evidence"].isna().all() and not asked
    loaded = pickle.loads(pickle.dumps(fit))
    assert (loaded.log_evidence, loaded.evidence_trusted) == (0.01, True)
    assert (fit.log_evidence, fit.evidence_trusted, len(asked)) == (0.01, True, 1)
    assert batch[0].log_evidence == 0.01


def test_coordinates_come_back_from_a_file_as_they_were(model, tmp_path):
    fit = bb.approximate(model, exact())
    assert list(fit.summary("by_twice").index) == ["by_twice[a]", "by_twice[a #2]"]
    fit.save(tmp_path / "fit")
    before, after = (f.to_datatree(2).posterior for f in (fit, bb.load(tmp_path / "fit")))
    for dim, values in COORDS.items():
        assert list(after.indexes[dim]) == list(values), dim
        pd.testing.assert_index_equal(after.indexes[dim], before.indexes[dim])


def test_saving_keeps_a_files_mode_and_its_links(model, tmp_path):
    fit = bb.approximate(model, exact())
    (private := tmp_path / "private").touch(0o600)
    (link := tmp_path / "latest").symlink_to(private)
    for path, mode in ((private, 0o600), (link, 0o640)):
        private.write_text("old")
        private.chmod(mode)
        fit.save(path)
        assert link.is_symlink() and bb.load(private).trusted
        assert stat.S_IMODE(private.stat().st_mode) == mode
    with pytest.raises(FileExistsError, match="not an ordinary file"):
        fit.save(tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["latest", "private"]
