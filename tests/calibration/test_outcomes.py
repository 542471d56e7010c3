"""Methods with planted faults land in the right column of the calibration run."""

from itertools import product

import numpy as np

import bayesbench as bb
from bayesbench.methods import find_method
from bayesbench.numerics import weighted
from benchmarks.calibration import fits, tuning
from benchmarks.calibration.report import print_half

grid = find_method("grid").function


def fine(target):
    return bb.Answer(grid(target, nodes=101).posterior, doubts=())


def modest(target):
    return fine(target).posterior


def off(target):
    return bb.WeightedPoints(target.starts[:2] + 5, [0.5, 0.5])


def boastful(target):
    return bb.Answer(off(target), doubts=())


def stepped(target):
    """The right means and sds, on a few points, and an evidence that nothing has checked."""
    mean, covariance = weighted.covariance(fine(target).posterior.fresh_points(4096, 0))
    corners = np.array(list(product([-1, 1], repeat=target.dim)))
    points = mean + corners @ np.linalg.cholesky(covariance).T
    return bb.Answer(bb.WeightedPoints(points), log_evidence=0, doubts=())


def declining(target):
    raise bb.NotApplicable("Not this one.")


def crashing(target):
    raise ZeroDivisionError


def test_each_outcome_is_counted_and_wrong_trust_is_listed(capsys):
    methods = [fine, modest, off, declining, boastful, crashing]
    found = fits.trials(tuning.GammaWaits(), methods, [1, 2], [0])
    assert [trial.outcome for trial in found] == 2 * [*fits.OUTCOMES, fits.DECLINED]
    assert [trial for trial in found if "crash" in str(trial.doubts)] == found[5::6]

    print_half(found)
    printed = capsys.readouterr().out
    assert "| boastful | 2 | 0.0% | 0.0% | 0.0% | 0.0% | 100.0% (2) |" in printed
    assert "| boastful | gamma_waits | 2 | 0 | mean of " in printed
    assert "| crashing | gamma_waits | 1 | 0 | crash: ZeroDivisionError() |" in printed


def test_a_broken_promise_is_listed_and_an_unmade_one_is_not(capsys):
    print_half(fits.trials(tuning.GammaWaits(), [fine, stepped], [0], [0]))
    printed = capsys.readouterr().out
    assert "| quantile | stepped | gamma_waits | 0 | 0 |" in printed
    assert "| probability | stepped | gamma_waits | 0 | 0 |" in printed
    assert "| evidence |" not in printed and "| quantile | fine |" not in printed
