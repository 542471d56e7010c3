import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bayesbench.bench.report import palette
from bayesbench.bench.report.figures.cost import cost_figure
from bayesbench.bench.report.figures.marginals import Shown, marginals_figure
from bayesbench.bench.report.judging import judge


def test_nuts_is_drawn_at_its_cost_with_an_error_that_falls_as_a_root(run):
    run.case("a", {"x": ()})
    run.answer("a", "m", 0.05)
    tables = run.finish()
    figure = cost_figure(judge(tables.scores), tables.references.iloc[0], palette.styles(["m"]))
    for axes, cost in zip(figure.axes, (2.0, 200_000), strict=True):
        [nuts] = [line for line in axes.lines if line.get_linestyle() == "--"]
        assert nuts.get_xdata() == pytest.approx([cost / 100, cost])
        # The median of |N(0, 0.01)|, at an ESS of 10,000.
        assert nuts.get_ydata() == pytest.approx([0.06745, 0.006745], rel=1e-3)


def test_a_heavy_tail_neither_stretches_the_axis_nor_inflates_the_density():
    draws = pd.DataFrame({"x": stats.cauchy.ppf((np.arange(20_000) + 0.5) / 20_000)})
    row = {"mean": np.nan, "sd": np.nan, "q05": -6.314, "q50": 0.0, "q95": 6.314}
    truth = pd.DataFrame(row, index=["x"])
    shown = [Shown("m", "default", truth, draws)]
    axes = marginals_figure(truth, draws, shown, palette.styles(["m"])).axes[0]
    x, density = axes.lines[0].get_data()
    assert axes.get_xlim()[1] < 20
    assert density == pytest.approx(stats.cauchy.pdf(x), abs=0.025)
    assert np.trapezoid(density, x) == pytest.approx(1 - 2 * stats.cauchy.sf(x[-1]), abs=0.01)
