import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bayesbench.bench.report import palette
from bayesbench.bench.report.figures.cost import cost_figure
from bayesbench.bench.report.figures.solved import solved_figure
from bayesbench.bench.report.leaderboard import leaderboard, settings_board
from bayesbench.bench.report.marginals import GOLD, Marginal


def test_nuts_is_drawn_at_its_cost_with_an_error_that_falls_as_a_root(run):
    run.case("a", {"x": ()})
    run.answer("a", "m", 0.05)
    judged = run.judged()
    figure, data = cost_figure(judged.answers, judged.baselines.iloc[0], palette.styles(["m"]))
    assert data["seconds"].tolist() == pytest.approx([0.01, 0.02, 2.0])
    for axes, cost in zip(figure.axes, (2.0, 200_000), strict=True):
        [nuts] = [line for line in axes.lines if line.get_linestyle() == "--"]
        assert nuts.get_xdata() == pytest.approx([cost / 100, cost])
        # The median of |N(0, 0.01)|, at an ESS of 10,000.
        assert nuts.get_ydata() == pytest.approx([0.06745, 0.006745], rel=1e-3)


def test_the_band_of_nuts_holds_only_certified_runs_of_nuts(run):
    run.case("nuts")
    run.case("smc", sampler="smc")
    run.case("diverged", exact=True, certified=False)
    for case in run.labels:
        run.answer(case, "m")
    judged = run.judged()
    board = leaderboard(settings_board(judged.answers))
    _, data = solved_figure(judged, board, palette.styles(["m"]))
    assert set(data.loc[data["method"].eq("NUTS"), "case"]) == {"nuts"}


def test_a_heavy_tail_neither_stretches_the_axis_nor_inflates_the_density():
    draws = pd.DataFrame({"x": stats.cauchy.ppf((np.arange(20_000) + 0.5) / 20_000)})
    row = {"mean": np.nan, "sd": np.nan, "q05": -6.314, "q50": 0.0, "q95": 6.314}
    marginal = Marginal.of(pd.Series(row, name="x"), [], {GOLD: draws})
    x, density = marginal.grid, marginal.densities[GOLD]
    assert marginal.window[1] < 20
    assert density == pytest.approx(stats.cauchy.pdf(x), abs=0.025)
    assert np.trapezoid(density, x) == pytest.approx(1 - 2 * stats.cauchy.sf(x[-1]), abs=0.01)
