import pytest

from bayesbench.bench.records import Timing
from bayesbench.bench.report import advice
from bayesbench.bench.report.judging import judge
from bayesbench.bench.report.leaderboard import leaderboard, settings_board
from bayesbench.bench.report.wording import plain
from bayesbench.cases import pumps
from tests.report.made_up import ESS


def text_of(given):
    return plain(f"{given.choice} {given.saving}".strip())


def on(judged, case):
    return text_of(advice.advice(judged.only(case)))


def overall(judged):
    return text_of(advice.overall_advice(judged, leaderboard(settings_board(judged.answers))))


def test_it_names_the_fastest_within_tolerance_and_every_saving(run):
    run.case("a", {"x": ()})
    run.answer("a", "crude", 0.3, seconds=0.001)
    run.answer("a", "good", 0.005, "nodes=5", trusted=True, diagnostics={"chosen": "grid"})
    run.answer("a", "slow", 0.0, seconds=0.5, trusted=True)
    judged = run.judged()
    # NUTS's median error is 0.6745 * 0.01 after 2 s, and so 0.1 after 2 * 0.06745^2 s.
    assert on(judged, "a") == (
        "good (nodes=5) is the fastest method within 0.1 posterior sd that passes its own checks. "
        "It chose grid. A refit of the compiled model takes 10 ms, where NUTS needs 2 s for "
        "10,000 effective draws, at which credit for accuracy stops: 200 times as fast. "
        "A first fit, with compilation, takes 1 s against 12 s: 12 times as fast. "
        "If 0.1 sd is close enough, NUTS needs an estimated 9.1 ms, and gets there sooner. "
        "NUTS is nutpie's, with its diagonal adaptation."
    )
    assert overall(judged) == on(judged, "a")
    assert advice.advice(judged).code.endswith("\nfit = bb.approximate(model, 'good')")


def test_a_loss_to_nuts_is_stated(run):
    run.case("a", {"x": ()}, low_rank=Timing(seconds=1.0, evaluations=9, ess_bulk=ESS))
    run.answer("a", "m", 2 * 0.006745, seconds=0.75, trusted=True)
    assert "needs 250 ms for the same accuracy: 3 times as slow" in on(run.judged(), "a")
    assert on(run.judged(), "a").endswith("with its low-rank adaptation.")


def test_a_trusted_method_is_advised_before_a_faster_one_that_is_not(run):
    run.case("a")
    run.answer("a", "lucky")
    assert "but no such method passes its own checks" in on(run.judged(), "a")
    run.answer("a", "sure", seconds=0.03, trusted=True)
    text = on(run.judged(), "a")
    assert text.startswith("sure is the fastest")
    assert "lucky gets there in 10 ms, but does not pass its own checks" in text


def test_mcmc_is_no_replacement_for_mcmc(run):
    run.case("a")
    run.answer("a", "pymc_nuts")
    run.answer("a", "laplace", 0.102)
    assert on(run.judged(), "a") == (
        "No deterministic method will do: the closest, laplace, is 0.102 posterior sd off, "
        "and the tolerance is 0.1."
    )


def test_chains_are_advised_where_they_are_needed_and_never_count_as_deterministic(run):
    for case in ("easy", "doubted", "hard"):
        run.case(case)
        run.answer(case, "laplace", 0.5 * (case == "hard"), trusted=case == "easy", seconds=0.2)
        run.answer(case, "pymc_advi", trusted=True, seconds=0.001)
        for seed in range(2):
            family = "chains" if seed or case != "easy" else "deterministic"
            run.answer(case, "auto", seed=seed, trusted=True, family=family)
    judged = run.judged()
    assert advice.finding(judged).startswith("A deterministic method replaces MCMC on 1 of 3")
    assert "typically 10 times as fast once compiled" in advice.finding(judged)
    assert on(judged, "easy").startswith("laplace is the fastest deterministic method")
    assert "does not pass its own checks. auto is the fastest method with Markov chains" in (
        on(judged, "doubted")
    )
    assert overall(judged).startswith("Start with auto")
    assert "On 3 of them it used Markov chains." in overall(judged)


@pytest.mark.parametrize("is_built_in", [True, False])
def test_a_call_that_needs_the_cases_file_imports_it(run, monkeypatch, is_built_in):
    (run.out / "pumps.py").write_text("model = lambda: 'mine'\nconditional = lambda: 'given'")
    monkeypatch.syspath_prepend(run.out)
    monkeypatch.setattr(pumps, "model", lambda: "ours")
    monkeypatch.setattr(pumps, "conditional", lambda: "given")
    monkeypatch.setattr("bayesbench.approximate", lambda model, _, **options: (model, options))
    run.case("pumps", description=pumps.__doc__ if is_built_in else "My own pumps.")
    call = 'bb.approximate(model, "conditional", conditional=conditional())'
    run.answer("pumps", "conditional", call=call)
    exec(advice.advice(run.judged()).code, names := {})
    assert names["fit"] == ("ours" if is_built_in else "mine", {"conditional": "given"})


def test_cases_that_lack_something_say_what(run):
    run.case("untimed", sampler="stan")
    run.case("unsampled", exact=True, sampler="none")
    run.case("smc", sampler="smc")
    run.case("doubtful", certified=False)
    run.case("diverged", exact=True, certified=False)
    run.case("unknown", sampler="none")
    run.case("unavailable", status="skipped", reason="Install it.")
    for case in run.labels:
        run.answer(case, "m", trusted=True)
    run.case("declined")
    run.answer("declined", "m", status="skipped")
    judged = run.judged()
    for case in ("untimed", "unsampled"):
        assert on(judged, case).endswith("with compilation, 1 s. NUTS was not timed.")
    assert "where SMC needs" in on(judged, "smc")
    assert "NUTS" not in on(judged, "smc")
    assert "uncertified, so it may be wrong" in on(judged, "doubtful")
    assert "That run of NUTS is uncertified." in on(judged, "diverged")
    assert on(judged, "unknown").startswith("No method can be judged")
    assert on(judged, "unavailable") == "The case was skipped. Install it."
    assert on(judged, "declined").endswith("none gave a complete answer.")
    assert overall(judged).endswith("has a certified run of NUTS to time it against.")


def test_the_overall_advice_owns_up_to_wrong_trust(run):
    for case, error in (("a", 0.0), ("b", 0.7)):
        run.case(case)
        run.answer(case, "m", error, trusted=True)
        run.answer(case, "pymc_nuts")
    assert overall(run.judged()).startswith(
        "Start with m: it came within 0.1 posterior sd on 1 of 2 cases, but its own checks passed "
        "a wrong answer on 1. On the 1 of those cases with a certified run of NUTS"
    )


def test_the_overall_advice_names_every_method_that_shares_the_rank(run):
    for case in ("a", "b"):
        run.case(case)
        run.answer(case, "slower", 0.001, trusted=True, seconds=0.02)
        run.answer(case, "faster", 0.01, trusted=True)
        run.answer(case, "modest", 0.01)
    text = overall(run.judged())
    assert text.startswith("Start with faster")
    assert "It is tied, in the number of cases, with slower and modest." in text


def test_a_gold_standard_that_cannot_resolve_the_tolerance_is_owned_up_to(run):
    for case in ("a", "b"):
        run.case(case)
        run.answer(case, "m", 0.12, trusted=True)
    tables = run.finish()
    tables.scores.loc[:, ["error_noise", "wrongly_trusted"]] = [0.14, False]
    judged = judge(tables)
    assert "fastest method within 0.14 posterior sd" in on(judged, "a")
    assert "it came within 0.14 posterior sd on 2" in overall(judged)
    assert "it comes within 0.14 posterior sd" in advice.finding(judged)
