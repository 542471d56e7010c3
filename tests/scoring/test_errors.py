import numpy as np
import pandas as pd
import pytest

from bayesbench.bench.records import MCSE, Estimates, ReferenceRecord, Timing
from bayesbench.bench.scoring.errors import correlation_error, worst_errors
from bayesbench.bench.scoring.truth import truth_from
from bayesbench.bench.scoring.yardstick import Yardstick

NONE = pd.DataFrame()


def normals(**parameters):
    rows = {
        label: [mean, sd, mean - 1.6448536 * sd, mean, mean + 1.6448536 * sd]
        for label, (mean, sd) in parameters.items()
    }
    return pd.DataFrame.from_dict(rows, "index", float, ["mean", "sd", "q05", "q50", "q95"])


def sampled(table, mcse=0.01):
    return table.assign(**dict.fromkeys(MCSE, mcse * table["sd"]))


EXACT = normals(a=(0, 1), b=(100, 10))


def test_errors_are_the_worst_by_label_and_constants_do_not_count():
    truth = truth_from(pd.concat([EXACT, normals(one=(1, 0))]), NONE, False)
    errors = worst_errors(truth, normals(b=(103, 10), one=(1 + 1e-16, 1e-16), a=(0.1, 0.8)))
    assert (errors.mean_error, errors.sd_error) == pytest.approx((0.3, 0.2))
    assert errors.quantile_error == pytest.approx(0.1 + 0.2 * 1.6448536)
    assert (errors.error, errors.worst_parameter) == (pytest.approx(0.3), "b")


@pytest.mark.parametrize("given", [EXACT.loc[["a"]], normals(a=(0, 1), b=(np.nan, np.nan))])
def test_a_missing_estimate_is_never_a_small_error(given):
    errors = worst_errors(truth_from(EXACT, NONE, False), given)
    assert errors.error == errors.mean_error == errors.quantile_error == np.inf
    assert (errors.missing, errors.answered_error) == (1, 0)


def test_a_method_without_quantiles_has_no_quantile_error():
    errors = worst_errors(truth_from(EXACT, NONE, False), EXACT[["mean", "sd"]])
    assert errors.error == 0
    assert np.isnan(errors.quantile_error)


def test_a_scalar_without_moments_is_judged_by_its_quantiles():
    gold = sampled(EXACT)
    gold.loc["b", ["mean", "sd", "mcse_mean", "mcse_sd"]] = np.nan
    given = normals(a=(0, 1), b=(105, 10))
    given.loc["b", ["mean", "sd"]] = 1e9
    errors = worst_errors(truth_from(NONE, gold, True), given)
    assert (errors.mean_error, errors.error) == pytest.approx((0, 0.5))


@pytest.mark.parametrize(("shift", "broken"), [(2.5, False), (3.0, True)])
def test_a_withheld_scalar_is_held_to_its_quantiles(shift, broken):
    truth = truth_from(EXACT[["mean", "sd"]], sampled(EXACT), True)
    given = normals(a=(0.05, 1), b=(100 + shift, 10)).assign(withheld=[False, True])
    given.loc["b", ["mean", "sd"]] = np.nan
    errors = worst_errors(truth, given)
    assert (errors.mean_error, errors.error) == pytest.approx((0.05, shift / 10))
    assert (errors.missing, errors.breaks_promise) == (0, broken)
    assert (truth.kind, truth.withholding(["b"]).kind) == ("exact", "mcmc")
    assert truth_from(EXACT[["mean", "sd"]], NONE, False).withholding(["a", "b"]).kind == ""


def test_a_partial_exact_answer_is_completed_by_the_gold_standard():
    gold = sampled(normals(a=(0.02, 1), b=(100.1, 10)))
    truth = truth_from(EXACT.loc[["a"]], gold, True)
    assert truth.table["mean"].tolist() == [0, 100.1]
    assert truth.kind == "mcmc"
    assert truth.noise() == pytest.approx(0.016449, rel=1e-3)  # the 90% point of 0.01 |z|
    assert truth_from(EXACT.loc[["a"]], gold, False).kind == "uncertified"


@pytest.mark.parametrize("certified", [True, False])
def test_exact_moments_borrow_quantiles_only_from_certified_draws(certified):
    truth = truth_from(EXACT[["mean", "sd"]], sampled(EXACT), certified)
    assert (truth.kind, truth.noise()) == ("exact", 0)
    assert truth.table["q50"].notna().all() == certified


def test_without_a_truth_there_is_no_error():
    truth = truth_from(EXACT[["mean"]], NONE, False)
    assert truth.kind == ""
    assert np.isnan(worst_errors(truth, EXACT).error)


def test_noise_is_what_a_perfect_method_suffers():
    gold = sampled(normals(**{f"x{i}": (0, 1 + i) for i in range(10)}))
    simulated = np.abs(np.random.default_rng(0).normal(0, 0.01, (20_000, 10))).max(axis=1)
    noise = truth_from(NONE, gold, True).noise()
    assert noise == pytest.approx(np.quantile(simulated, 0.9), rel=0.02)


@pytest.mark.parametrize(
    ("exact", "certified", "shift", "broken"),
    [
        (EXACT, False, 0.099, False),
        (EXACT, False, 0.101, True),
        (NONE, True, 0.12, False),
        (NONE, True, 0.15, True),
        (NONE, False, 5.0, False),
    ],
)
def test_the_promise_allows_for_noise(exact, certified, shift, broken):
    truth = truth_from(exact, sampled(EXACT), certified)
    assert worst_errors(truth, normals(a=(shift, 1), b=(100, 10))).breaks_promise is broken


def test_correlations_are_joined_by_label():
    matrix = np.array([[1, 0.5, 0.1], [0.5, 1, -0.2], [0.1, -0.2, 1]])
    true = Estimates(correlation_labels=list("abc"), correlation=matrix.tolist())
    given = Estimates(correlation_labels=list("cba"), correlation=(matrix[::-1, ::-1] / 2).tolist())
    assert correlation_error(true, given) == pytest.approx(0.25)
    given.withheld = ["a"]
    assert correlation_error(true, given) == pytest.approx(0.1)
    assert np.isnan(correlation_error(true, Estimates()))
    assert np.isnan(correlation_error(Estimates(), given))


def test_speedup_charges_nuts_for_the_same_accuracy_and_no_more_than_full_ess():
    yardstick = Yardstick(seconds=2.0, error=0.01)
    assert yardstick.speedup(1e-9, 0.01) == yardstick.speedup(0.01, 0.01) == pytest.approx(200)
    assert yardstick.speedup(0.1, 0.01) == pytest.approx(2)
    assert yardstick.speedup(np.inf, 0.01) == 0
    assert np.isnan(Yardstick().speedup(0.01, 0.01))


def test_the_noise_of_the_error_covers_sds_that_are_known_worse_than_means():
    table = normals(**{f"x{i}": (0, 1) for i in range(3000)})
    gold = sampled(table).assign(mcse_sd=0.03)
    simulated = np.random.default_rng(0).normal(0, [0.01, 0.03], (1000, 3000, 2))
    expected = np.quantile(np.abs(simulated).max(axis=(1, 2)), 0.9)
    assert truth_from(NONE, gold, True).error_noise() == pytest.approx(expected, rel=0.02)
    assert truth_from(table, gold, True).error_noise() == 0


@pytest.mark.parametrize(("ess", "seconds"), [(1000, 5 + 10 * 5), (20_000, 10 / 2)])
def test_a_short_run_is_lengthened_without_its_warm_up(ess, seconds):
    run = ReferenceRecord(case="a", seconds=10, tune=1000, draws=500, thin=2, ess_bulk=ess)
    assert Yardstick.of(run).seconds == pytest.approx(seconds)


@pytest.mark.parametrize(
    ("ess", "best"), [(40_000, ("low_rank", 3, 100)), (10_000, ("diag", 5, 500))]
)
def test_the_yardstick_is_the_adaptation_that_is_faster_for_its_ess(ess, best):
    low_rank = Timing(seconds=12, evaluations=400, ess_bulk=ess)
    run = ReferenceRecord(
        case="a", seconds=10, evaluations=1000, ess_bulk=20_000, low_rank=low_rank
    )
    yardstick = Yardstick.of(run)
    assert (yardstick.adaptation, yardstick.seconds, yardstick.evaluations) == best
