import string

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bayesbench.bench.report import wording
from bayesbench.bench.report.rendering import html


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.01234, "0.012"), (1234.0, "1,200"), (0.0, "0"), (3.21e-7, "3.2e-7"), (-2e9, "-2e9")],
)
def test_numbers_have_two_digits(value, text):
    assert wording.number(value) == text


@pytest.mark.parametrize(
    ("value", "scale", "text"),
    [(100000.0123, 0.02, "100,000.0123"), (-1e-5, 1.0, "0.00"), (3.14159e-9, 1e-9, "3.14e-9")],
)
def test_an_estimate_resolves_the_posterior(value, scale, text):
    assert wording.estimate(value, scale) == text


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text(string.punctuation + "ab1é \n", min_size=1).filter(str.strip))
@example("[a](b) <b> `c` *d* _e_ ~~f~~ | &amp; ![g](h)")
def test_markdown_shows_any_text_as_it_is(text):
    parser = MarkdownIt().enable(["table", "strikethrough"])
    tokens = parser.parse(f"| {wording.markdown(text)} |\n|---|")
    [cell] = [token for token in tokens if token.type == "inline"]
    assert {child.type for child in cell.children} == {"text"}
    shown = "".join(child.content for child in cell.children)
    assert shown.replace("\N{WORD JOINER}", "") == " ".join(text.split())


def test_a_name_is_set_as_code_and_stays_text():
    sentence = f"Use {wording.code('a_b')} or {wording.code('<i>`x`')} in 1e-5 s."
    assert wording.markdown(sentence) == r"Use `a_b` or \<i\>\`x\` in 1e-5 s."
    assert html(sentence) == (
        'Use <code>a_b</code> or <code>&lt;i&gt;`x`</code> in <span class="whole">1e-5 s</span>.'
    )


def test_markdown_mentions_nobody():
    assert "@octocat" not in wording.markdown("@octocat")


def test_a_reason_has_its_names_as_code_and_its_advice_once():
    reason = "x is 0.2 sd off. Try `auto`. <b> has a tail. Try `auto`."
    assert (
        wording.markdown(wording.message(reason))
        == r"x is 0.2 sd off. Try `auto`. \<b\> has a tail."
    )
