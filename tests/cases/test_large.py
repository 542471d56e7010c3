"""The large cases' exact answers, on small data where brute force is possible."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from bayesbench.cases.common.crossed_normal import crossed_answer


def test_the_crossed_answer_is_that_of_dense_algebra_on_a_grid():
    rng = np.random.default_rng(0)
    a, b = np.divmod(np.arange(120), 10)
    x = rng.normal(size=120)
    y = rng.normal(rng.normal(0, 0.6, 12)[a] + rng.normal(0, 0.6, 10)[b] + x, 0.4)
    found = crossed_answer(pd.DataFrame({"y": y, "x": x, "a": a, "b": b}), ["a", "b"], (9, 9, 7))

    design = np.column_stack([np.eye(12)[a], np.eye(10)[b], np.ones(120), x])
    axes = np.linspace(-2.2, 1.2, 18), np.linspace(-2.2, 1.2, 18), np.linspace(-1.4, -0.4, 13)
    heights, means, squares = [], [], []
    for logs in product(*axes):
        sds = np.exp(logs)
        priors = np.repeat([sds[0], sds[1], 5], [12, 10, 2])
        covariance = np.linalg.inv(np.diag(priors**-2) + design.T @ design / sds[2] ** 2)
        mean = covariance @ design.T @ y / sds[2] ** 2
        # Bayes' rule at the mean.
        scores = np.r_[(y - design @ mean) / sds[2], mean / priors]
        height = -scores @ scores / 2 - 60 * np.log(2 * np.pi * sds[2] ** 2) - np.log(priors).sum()
        heights.append(height + np.linalg.slogdet(covariance)[1] / 2)
        means.append(np.r_[mean, sds])
        squares.append(np.r_[np.diag(covariance), 0, 0, 0] + means[-1] ** 2)
    grid = np.array(list(product(*axes)))
    heights += (stats.halfnorm.logpdf(np.exp(grid)) + grid).sum(axis=1)
    weights, cell = special.softmax(heights), np.prod([axis[1] - axis[0] for axis in axes])
    mean = weights @ means
    assert found["log_evidence"] == pytest.approx(
        special.logsumexp(heights) + np.log(cell), abs=0.01
    )
    np.testing.assert_allclose(list(found["mean"].values()), mean, atol=0.003)
    np.testing.assert_allclose(
        list(found["sd"].values()), np.sqrt(weights @ squares - mean**2), rtol=0.02
    )
