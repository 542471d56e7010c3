import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

from bayesbench.bench.report import costs, palette
from bayesbench.bench.report.figures import canvas
from bayesbench.bench.report.figures.cost import cost_figure
from bayesbench.bench.report.figures.profile import profile_figure
from bayesbench.bench.report.marginals import GOLD, Marginal

STYLES = palette.styles(["m", "other"])


def test_a_curve_follows_the_effort_and_nuts_falls_as_a_root(run):
    run.case("a", {"x": ()})
    for points in (100, 400, 1600):
        run.answer("a", "m", points**-0.5, f"points={points}", evaluations=points)
    run.answer("a", "m", 0.7, "points=200,proposal=prior", evaluations=200)
    judged = run.judged()
    figure, _ = cost_figure(judged.answers, judged.baselines, STYLES)
    [curve] = [line for line in figure.axes[0].lines if len(line.get_xdata()) > 2]
    assert curve.get_xydata().tolist() == [[100, 0.1], [400, 0.05], [1600, 0.025]]
    for axes, cost in zip(figure.axes, (200_000, 2.0), strict=True):
        [nuts] = [line for line in axes.lines if line.get_linestyle() == "--"]
        assert nuts.get_xdata() == pytest.approx([cost / 100, cost])
        # The median of |N(0, 0.01)|, at an ESS of 10,000.
        assert nuts.get_ydata() == pytest.approx([0.06745, 0.006745], rel=1e-3)


def test_a_seed_that_crashed_is_marked_and_given_no_error(run):
    run.case("a")
    for seed in range(3):
        run.answer("a", "m", 0.05 + seed / 100, seed=seed, status="ok" if seed else "failed")
    judged = run.judged()
    figure, _ = cost_figure(judged.answers, judged.baselines, STYLES)
    assert figure.axes[0].get_ylim()[1] < 1
    assert "a seed gave no answer" in [text.get_text() for text in figure.legends[0].texts]


def test_the_cost_of_an_error_and_the_profile_follow_from_the_cheapest_setting(run):
    run.case("a", {"x": ()}, exact=True)
    run.case("smc", {"x": ()}, exact=True, sampler="smc")
    run.case("diverged", {"x": ()}, exact=True, certified=False)
    for error, evaluations in ((0.3, 1), (0.09, 10), (0.05, 40), (0.01, 900)):
        cost = {"evaluations": evaluations, "seconds": evaluations / 1e4}
        run.answer("a", "m", error, f"points={evaluations}", **cost)
    for case in run.labels:
        for seed, error in enumerate([0.01, 0.01, 0.03]):
            run.answer(case, "other", error, seed=seed, evaluations=50, seconds=0.005)
    judged = run.judged()
    figure, data = profile_figure(costs.costs_to_reach(judged), judged, STYLES)
    assert set(data.loc[data["method"].eq(costs.YARDSTICK), "case"]) == {"a"}
    rows = data[data["case"].eq("a")].set_index(["target", "method"])
    assert rows["evaluations"].to_dict() == pytest.approx(
        {
            (0.1, "m"): 10,
            (0.1, "other"): 50,
            (0.1, costs.YARDSTICK): 200_000 * (0.006745 / 0.1) ** 2,
            (0.02, "m"): 900,
            (0.02, costs.YARDSTICK): 200_000 * (0.006745 / 0.02) ** 2,
        },
        rel=1e-3,
    )
    [line] = [line for line in figure.axes[0].lines if line.get_color() == STYLES["other"].colour]
    assert line.get_xydata()[1:4] == pytest.approx(np.array([[1, 1 / 3], [1, 2 / 3], [5, 1]]))


@pytest.mark.parametrize("ends", [(0.021, 0.0213), (3, 4), (1, 9), (2, 70), (1e-7, 1e9)])
def test_a_logarithmic_axis_has_a_few_distinct_labels(ends):
    axes = Figure().subplots()
    axes.set_xlim(ends)
    axis = canvas.logarithmic(axes, "x")
    ticks = [tick for tick in axis.get_majorticklocs() if ends[0] <= tick <= ends[1]]
    assert 2 <= len(set(map(axis.get_major_formatter(), ticks))) == len(ticks) <= 8


def test_a_heavy_tail_neither_stretches_the_axis_nor_inflates_the_density():
    draws = pd.DataFrame({"x": stats.cauchy.ppf((np.arange(20_000) + 0.5) / 20_000)})
    row = {"mean": np.nan, "sd": np.nan, "q05": -6.314, "q50": 0.0, "q95": 6.314}
    marginal = Marginal.of(pd.Series(row, name="x"), [], {GOLD: draws})
    x, density = marginal.grid, marginal.densities[GOLD]
    assert marginal.window[1] < 20
    assert density == pytest.approx(stats.cauchy.pdf(x), abs=0.025)
    assert np.trapezoid(density, x) == pytest.approx(1 - 2 * stats.cauchy.sf(x[-1]), abs=0.01)
