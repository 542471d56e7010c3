"""The first page's numbers, worked out again from report/fits.csv without the report's code."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import gmean

pytestmark = pytest.mark.slow

KEYS = ["method", "setting"]


@pytest.fixture(scope="module")
def fits(crowded):
    fits = pd.read_csv(crowded / "report/fits.csv")
    within = fits["error"] <= np.maximum(fits["noise"], 0.1)
    share = np.minimum(1, (fits["yardstick_error"] / fits["error"]) ** 2)
    return fits.assign(
        right=within & ~fits["wrongly_trusted"],
        nuts=fits["yardstick_seconds"] * share,
        nuts_to_tolerance=fits["yardstick_seconds"] * (fits["yardstick_error"] / 0.1) ** 2,
        timed=fits["baseline"].eq("NUTS") & fits["baseline_certified"],
        counted_error=np.maximum(fits["error"], fits["noise"]).fillna(np.inf),
        deterministic=fits["family"].eq("deterministic"),
        ours=fits["family"].ne("peer"),
        skipped=fits["status"].eq("skipped"),
        failed=fits["status"].isin(["failed", "timeout"]),
    )


@pytest.fixture(scope="module")
def answers(fits):
    medians = [
        "seconds",
        "withheld",
        "compile_seconds",
        "nuts",
        "nuts_to_tolerance",
        "counted_error",
    ]
    how = dict.fromkeys([*medians, "baseline_compile_seconds"], "median")
    how |= dict.fromkeys(["deterministic", "ours", "right", "trusted", "timed", "skipped"], "all")
    how |= dict.fromkeys(["wrongly_trusted", "failed"], "any")
    rows = fits.groupby([*KEYS, "case"]).agg(how)
    return rows.assign(
        first=rows["seconds"] + rows["compile_seconds"],
        nuts_first=rows["nuts"] + rows["baseline_compile_seconds"],
    )


def recomputed(rows):
    timed = rows[rows["right"] & rows["timed"]]
    error = rows["counted_error"].median()
    return pd.Series(
        {
            "cases": len(rows),
            "solved": rows["right"].sum(),
            "solved_and_trusted": (rows["right"] & rows["trusted"]).sum(),
            **rows[["wrongly_trusted", "withheld", "skipped", "failed"]].sum(),
            "floored_error": error if np.isfinite(error) else np.nan,
            "seconds": np.exp(np.log(timed["seconds"]).mean()),
            "timed_cases": len(timed),
            "speedup": np.exp(np.log(timed["nuts"] / timed["seconds"]).mean()),
            "first_speedup": np.exp(np.log(timed["nuts_first"] / timed["first"]).mean()),
        }
    )


def table(out, name):
    return pd.read_csv(out / "report/tables" / f"{name}.csv")


def text_of(out, pattern):
    page = (out / "report/index.html").read_text(encoding="utf-8")
    return html.unescape(re.sub("<.*?>", " ", re.search(pattern, page, re.S)[1]))


def numbers(text):
    """Times are in seconds."""
    found = re.findall(r"(?<![\w=])(\d[\d,]*(?:\.\d+)?(?:e-?\d+)?)( ms)?", text)
    return [float(digits.replace(",", "")) / (1000 if ms else 1) for digits, ms in found]


def printed(*values):
    """To the two digits that the page gives."""
    return pytest.approx([float(f"{value:.2g}") for value in values])


def test_the_run_has_what_a_headline_must_leave_out(fits):
    assert set(fits["baseline"]) == {"NUTS", "SMC"}
    assert (fits["truth"].eq("exact") & ~fits["baseline_certified"]).any()


@pytest.mark.parametrize("name", ["settings", "leaderboard"])
def test_the_leaderboard(crowded, answers, name):
    board = table(crowded, name).set_index(KEYS)
    expected = answers.groupby(KEYS).apply(recomputed).loc[board.index]
    pd.testing.assert_frame_equal(board[expected.columns], expected, check_dtype=False)

    faults = ["wrongly_trusted"] + ["wrong_at_other_settings"] * (name == "leaderboard")
    merit = [(-row.solved, *row[faults]) for _, row in board.iterrows()]
    assert board["rank"].tolist() == [1 + sum(other < own for other in merit) for own in merit]
    most = answers["right"].groupby(KEYS).sum().groupby("method").max()
    assert board.groupby("method")["solved"].max().to_dict() == most.to_dict()


def test_the_leaderboard_on_the_page_is_that_of_the_file(crowded):
    top = table(crowded, "leaderboard").iloc[0]
    row = text_of(crowded, r'data-name="leaderboard".*?<tbody>.*?</th>(.*?)</tr>')
    fields = ["withheld", "floored_error", "seconds", "speedup", "first_speedup", "timed_cases"]
    counts = ["rank", "solved", "cases", *["solved_on_some_seeds"] * bool(top.solved_on_some_seeds)]
    counts += ["solved_and_trusted", "wrongly_trusted", "skipped", "failed"]
    assert numbers(row) == printed(*top[counts + fields])


def test_the_advice_and_the_savings(crowded, fits, answers):
    board = table(crowded, "leaderboard")
    top = board.iloc[0]
    own = answers.loc[top.method, top.setting]
    choice = text_of(crowded, r'<p class="advice">(.*?)</p>')
    assert choice.split()[2] == top.method
    own_fits = fits[fits["method"].eq(top.method) & fits["setting"].eq(top.setting)]
    trusted, doubtful = own["right"] & own["trusted"], own_fits["truth"].eq("uncertified")
    sometimes = own_fits.groupby("case")["right"].any() & ~own["right"]
    assert numbers(choice) == [
        *(0.1, own["right"].sum(), len(own), own_fits["seed"].nunique()),
        *[sometimes.sum()] * bool(sometimes.any()),
        trusted.sum(),
        *filter(None, [(own["right"] & ~own["deterministic"]).sum()]),
        *(own_fits.loc[doubtful, "case"].nunique(),),
    ]
    tied = board.loc[board["rank"].eq(1) & board["family"].ne("peer"), "method"]
    assert {word.strip(".,") for word in choice.split()} & set(board["method"]) == set(tied)

    timed = own[own["right"] & own["timed"]]
    times = timed[["seconds", "nuts", "first", "nuts_first", "nuts_to_tolerance"]]
    refit, nuts, first, nuts_first, tolerance = gmean(times)
    sooner = (timed["nuts_to_tolerance"] < timed["seconds"]).sum()
    expected = printed(
        *(len(timed), refit, nuts, 10_000, nuts / refit, first, nuts_first, nuts_first / first),
        *(0.1, tolerance, sooner, len(timed)),
        *fits.groupby("case")["yardstick_adaptation"].first()[timed.index].value_counts(),
    )
    assert top.seconds == pytest.approx(refit)
    assert numbers(text_of(crowded, r'<p class="saving">(.*?)</p>')) == expected
    summary = (crowded / "report/summary.md").read_text(encoding="utf-8")
    assert numbers(re.search("On the .* NUTS, a refit.*", summary)[0]) == expected


def test_the_finding_and_the_cards(crowded, fits, answers):
    replaced = answers.query("deterministic and right and trusted").groupby("case").size()
    cases = table(crowded, "cases").set_index("case")
    timed = cases.loc[replaced.index].query("baseline == 'NUTS' and baseline_certified")
    speedups = gmean(timed[["speedup", "first_speedup"]])
    assert numbers(text_of(crowded, r'<p class="finding">(.*?)</p>')) == printed(
        len(replaced), len(cases), 0.1, len(timed), *speedups
    )
    assert 0 < len(replaced) < answers.query("ours and right").groupby("case").ngroups
    trust = fits.groupby("ours")[["wrongly_trusted", "trusted"]].sum()
    assert numbers(text_of(crowded, r'<div class="cards">(.*?)</div>')) == [
        *(len(replaced), len(cases), *trust.loc[True], *trust.loc[False]),
        *(fits["withheld"].sum(), fits["withheld"].gt(0).sum()),
        fits.loc[fits["truth"].eq("uncertified"), "case"].nunique(),
    ]


def test_each_cases_method(crowded, answers):
    solving = answers.query("ours and right and trusted").reset_index()
    for row in table(crowded, "cases").itertuples():
        own = solving[solving["case"].eq(row.case)].set_index(KEYS)
        pool = own[own["deterministic"]] if own["deterministic"].any() else own
        best = pool.loc[row.method, row.setting]
        assert row.family == ("deterministic" if best["deterministic"] else "chains")
        assert best["seconds"] < 3 * pool["seconds"].min()
        assert row.speedup == pytest.approx(best["nuts"] / best["seconds"])
        assert row.first_speedup == pytest.approx(best["nuts_first"] / best["first"])
