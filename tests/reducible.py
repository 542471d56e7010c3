"""The three cases that supply conditional results, each built and fitted once for all tests."""

from functools import cache
from importlib import import_module

import numpy as np
import pandas as pd

import bayesbench as bb

# Example 17 by 30-digit quadrature over z.
LOG_EVIDENCE = -9.5768068388
MEANS = np.array([0.8092183023, -0.4720440097, 1.6858714631, 0.2023045756, -1.2812623119])
VARIANCES = np.array([0.6908265557, 0.6799556724, 0.7458675544, 0.6753784584, 0.7156579418])
FIRST_COVARIANCE = -0.009612149463


@cache
def built(name):
    case = import_module(f"bayesbench.cases.{name}")
    return case.model(), case.conditional()


@cache
def fitted(name, method):
    model, supplied = built(name)
    return bb.approximate(model, method, **{method: supplied})


@cache
def exact(name):
    """The log evidence, and the rest as a summary."""
    answer = import_module(f"bayesbench.cases.{name}").exact()
    return answer.pop("log_evidence"), pd.DataFrame(answer)


def errors(fit, name):
    """In sds, for each label and column."""
    truth = exact(name)[1]
    return (fit.summary() - truth).abs().div(truth["sd"], axis=0)


def assert_example17(fit, tolerance):
    summary = fit.summary()
    covariance = fit.correlation().iloc[0, 1] * summary["sd"].iloc[:2].prod()
    found = [fit.log_evidence, *summary["mean"], *summary["sd"] ** 2, covariance]
    wanted = [LOG_EVIDENCE, *MEANS, *VARIANCES, FIRST_COVARIANCE]
    np.testing.assert_allclose(found, wanted, rtol=0, atol=tolerance)
    assert fit.trusted, fit.reason
