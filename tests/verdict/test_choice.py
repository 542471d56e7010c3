"""The choice among answers of rising effort."""

import numpy as np

import bayesbench as bb
from bayesbench.core.findings import Check, Finding
from bayesbench.refinement.rising import first_trusted, first_within
from bayesbench.verdict.trust import doubts_about

TOLERANCE = 0.02


def answer(name, cross_check):
    findings = [Finding(Check.SCATTER, 0.01), Finding(Check.CROSS_CHECK, cross_check, "x")]
    gaussian = bb.Gaussian(np.zeros(1), np.eye(1))
    return bb.Answer(gaussian, doubts=[], findings=findings, diagnostics={"name": name})


def chosen(*answers):
    found = first_within(answers, TOLERANCE, lambda _: None)
    return found.diagnostics["name"], [doubt.code for doubt in doubts_about(found)]


def test_an_error_that_the_cross_check_lets_pass_is_still_refined_away():
    assert chosen(answer("rough", 0.04), answer("fine", 0.0)) == ("fine", [])


def test_it_is_trusted_if_nothing_better_follows():
    assert chosen(answer("rough", 0.04)) == ("rough", [])


def test_mass_that_a_later_answer_misses_counts_against_an_earlier_one():
    assert chosen(answer("rough", 0.04), answer("later", 3.0)) == ("rough", ["cross_check"])


def test_of_two_doubted_routes_the_one_with_a_handful_of_points_loses():
    collapsed = answer("collapsed", 0.0).noting(Finding(Check.FEW_POINTS, 6**-0.5))
    found = first_trusted([collapsed, answer("one long tail", 3.0)])
    assert found.diagnostics["name"] == "one long tail"


def test_a_doubt_about_modes_holds_for_the_answer_of_any_other_route():
    split = answer("split", 3.0).noting(Finding.failed(Check.INNER_MODE, "Two modes."))
    found = first_trusted([split, answer("chains", 0.06)])
    assert found.diagnostics["name"] == "chains"
    assert [doubt.code for doubt in doubts_about(found)] == ["cross_check", "inner_mode"]
