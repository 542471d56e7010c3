"""The sampler's cost is that of the better adaptation, for one warm-up and an ESS of 2,500."""

from math import inf

import numpy as np
import pytest
from nutpie.compiled_pyfunc import from_pyfunc

from benchmarks import yardstick
from benchmarks.yardstick import Chain, cheapest


def steady(warm_up, sampling, ess, calls):
    def chain(seed, limit):
        calls.append(seed)
        return None if warm_up + sampling > limit else Chain(warm_up, sampling, np.array(ess))

    return chain


def test_the_worst_coordinate_scales_the_draws_and_not_the_warm_up():
    calls = []
    cost = cheapest({"diag": steady(1, 2, [900, 125], calls)})
    assert cost == (1 + 2 * 2500 / 125, 500, "diag")
    assert calls == [0, 1, 2, 3]


@pytest.mark.parametrize("order", [1, -1])
def test_the_cheaper_adaptation_wins_and_a_hopeless_one_gets_one_chain(order):
    calls = []
    both = [("slow", steady(1, 2, [10], calls)), ("quick", steady(3, 1, [250], []))]
    assert cheapest(dict(both[::order])) == (13, 500, "quick")
    assert calls == [0]


def test_a_chain_that_outlasts_its_rival_s_whole_cost_is_dropped():
    cost = cheapest({"diag": steady(1, 1, [2500], []), "low_rank": steady(5, 0, [2500], [])})
    assert cost == (2, 2500, "diag")


def test_low_rank_chains_mix_on_a_ridge_where_diagonal_ones_do_not():
    precision = np.linalg.inv([[1, 0.99], [0.99, 1]])
    ridge = from_pyfunc(
        2,
        lambda: lambda x: (-x @ precision @ x / 2, -precision @ x),
        lambda *seeds: lambda x: {"x": np.array(x)},
        [np.dtype("float64")],
        [(2,)],
        ["x"],
        make_initial_point_fn=lambda seed: np.ones(2),
    )
    diag, low_rank = (yardstick._nutpie(ridge, name, 0, inf) for name in ("diag", "low_rank"))
    assert diag.ess.shape == (2,) and diag.ess.max() < 400 < low_rank.ess.min()
    assert diag.warm_up > 0 and diag.sampling > 0
    assert yardstick._nutpie(ridge, "diag", 0, 0) is None
