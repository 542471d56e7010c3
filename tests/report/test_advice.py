from bayesbench.bench.report.advice import advice, overall_advice


def test_it_names_the_fastest_within_tolerance_and_both_savings(run):
    run.case("a")
    run.answer("a", "crude", 0.3, seconds=0.001)
    run.answer("a", "good", 0.005, "nodes=5", trusted=True)
    run.answer("a", "slow", 0.0, seconds=0.5, trusted=True)
    tables = run.finish()
    # 2 s against 0.01 s; with compilation, 12 s against 1 s.
    assert advice(tables, "a") == (
        "good (nodes=5) is the fastest method within 0.1 sd: it takes 10 ms, "
        "200 times as fast as NUTS (12 times as fast with compilation)."
    )
    assert overall_advice(tables) == advice(tables, "a")


def test_a_loss_to_nuts_is_stated(run):
    run.case("a")
    run.answer("a", "m", seconds=6.0, compile_seconds=0.0, trusted=True)
    assert "3 times as slow as NUTS (2 times as fast with" in advice(run.finish(), "a")


def test_an_untrusted_winner_is_followed_by_the_fastest_trusted_one(run):
    run.case("a")
    run.answer("a", "lucky")
    run.answer("a", "sure", seconds=0.03, trusted=True)
    assert advice(run.finish(), "a").endswith("vouches for its answer is sure, at 30 ms.")


def test_mcmc_is_no_replacement_for_mcmc(run):
    run.case("a")
    run.answer("a", "pymc_nuts")
    run.answer("a", "laplace", 0.102)
    assert advice(run.finish(), "a") == (
        "No deterministic method will do: the closest, laplace, has an error of 0.102 "
        "against a tolerance of 0.1."
    )


def test_cases_that_lack_something_say_what(run):
    run.case("untimed", sampler="stan")
    run.case("smc", sampler="smc")
    run.case("doubtful", certified=False)
    run.case("unknown", sampler="none")
    run.case("unavailable", status="skipped", reason="Install it.")
    for case in run.labels:
        run.answer(case, "m", trusted=True)
    run.case("declined")
    run.answer("declined", "m", status="skipped")
    tables = run.finish()
    assert advice(tables, "untimed").endswith("(1 s with compilation), and NUTS was not timed.")
    assert "as fast as SMC" in advice(tables, "smc")
    assert "uncertified" in advice(tables, "doubtful")
    assert advice(tables, "unknown").startswith("No method can be judged")
    assert advice(tables, "unavailable") == "The case was skipped: Install it."
    assert advice(tables, "declined").endswith("none gave a complete answer.")


def test_the_overall_advice_owns_up_to_wrong_trust(run):
    for case, error in (("a", 0.0), ("b", 0.7)):
        run.case(case)
        run.answer(case, "m", error, trusted=True)
        run.answer(case, "pymc_nuts")
    assert overall_advice(run.finish()) == (
        "Start with m: it solved 1 of 2 cases, typically 200 times as fast as NUTS after "
        "compilation, but trusted a wrong answer on 1."
    )


def test_the_overall_advice_names_a_tie(run):
    for case in ("a", "b"):
        run.case(case)
        run.answer(case, "slower", 0.001, trusted=True, seconds=0.02)
        run.answer(case, "faster", 0.01, trusted=True)
    sentence = overall_advice(run.finish())
    assert sentence.startswith("Start with faster")
    assert sentence.endswith("it is tied with slower.")
