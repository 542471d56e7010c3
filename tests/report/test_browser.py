import shutil

import pytest

from bayesbench.bench.report.files import ReportFolder
from bayesbench.bench.report.pages import write_case_page, write_overview
from tests.report.made_up import MARKUP, crowded_run

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")

BROKEN_IMAGES = "[...document.images].filter(image => !image.naturalWidth).map(image => image.src)"
TOO_WIDE = """[document.documentElement, ...document.querySelectorAll(".scroll")]
    .filter(box => box.scrollWidth > box.clientWidth).map(box => box.textContent.slice(0, 60))"""
CLASHING_TEXT = """() => {
    const frame = document.documentElement.getBoundingClientRect();
    const texts = [...document.querySelectorAll("text")].filter(text => text.textContent.trim())
        .map(text => ({box: text.getBoundingClientRect(), text: text.textContent,
                       slanted: /rotate\\(-45/.test(text.getAttribute("transform"))}));
    const shared = (a, b, low, high) => Math.min(a[high], b[high]) - Math.max(a[low], b[low]);
    const clashes = texts.filter(({box}) => shared(box, frame, "left", "right") < box.width - 1
        || shared(box, frame, "top", "bottom") < box.height - 1).map(({text}) => [text]);
    const level = texts.filter(({slanted}) => !slanted);
    level.forEach((a, at) => level.slice(at + 1).forEach(b => {
        if (shared(a.box, b.box, "left", "right") > 1 && shared(a.box, b.box, "top", "bottom") > 3)
            clashes.push([a.text, b.text]);
    }));
    return clashes;
}"""


@pytest.fixture(scope="module")
def browser():
    quiet = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=quiet)


@pytest.fixture
def tab(browser):
    """A page that fails its test on any console error, dialog or request beyond the disk."""
    faults = []
    tab = browser.new_page(viewport={"width": 1280, "height": 800}, offline=True)
    tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
    tab.on(
        "request", lambda asked: asked.url.startswith(("file:", "data:")) or faults.append(asked)
    )
    for event in ("pageerror", "requestfailed", "dialog"):
        tab.on(event, lambda fault: faults.append(fault))
    yield tab
    tab.close()
    assert faults == []


def test_a_reader_sorts_a_table_and_follows_a_link_to_a_case(awkward, tab):
    tab.goto(ReportFolder(awkward).index.as_uri())
    assert tab.evaluate(BROKEN_IMAGES) == []
    assert tab.locator(".advice").inner_text().startswith("Start with grid")

    dimensions = tab.locator("#cases tbody td:nth-child(3)")
    tab.get_by_role("button", name="Dimension").click()
    assert dimensions.all_inner_texts() == ["1", "2", "2", "2", "2", "3,000"]
    tab.get_by_role("button", name="Dimension").click()
    assert dimensions.all_inner_texts() == ["3,000", "2", "2", "2", "2", "1"]

    tab.locator("#cases").get_by_role("link", name=MARKUP).click()
    tab.wait_for_load_state()
    assert tab.locator("h1").inner_text() == MARKUP
    assert tab.evaluate(BROKEN_IMAGES) == []
    tab.get_by_role("link", name="all cases").click()
    assert tab.locator("h1").inner_text() == "Which method should I use?"


def test_numbers_sort_by_size_and_blanks_go_last(awkward, tab):
    tab.goto(ReportFolder(awkward).index.as_uri())
    errors = tab.locator("#leaderboard tbody td:nth-child(8)")
    for descending in (False, True):
        tab.get_by_role("button", name="Median error").click()
        *numbers, blank = errors.all_inner_texts()
        assert numbers == sorted(numbers, key=float, reverse=descending)
        assert blank == "\N{EN DASH}"


def test_every_page_loads_whole(awkward, tab):
    pages = list(ReportFolder(awkward).path.rglob("*.html"))
    assert len(pages) == 7
    for page in pages:
        tab.goto(page.as_uri())
        assert tab.evaluate(BROKEN_IMAGES) == []
        assert not {"nan", "None", "<NA>", "inf"} & set(tab.inner_text("body").split())


def test_nothing_overlaps_or_is_cut_off_with_nineteen_methods(tmp_path, tab):
    case = crowded_run(tmp_path).cases["case"].iloc[4]
    write_case_page(tmp_path, case)
    write_overview(tmp_path)
    report = ReportFolder(tmp_path)
    for page in (report.index, report.case_page(case)):
        tab.goto(page.as_uri())
        assert tab.evaluate(TOO_WIDE) == []
    figures = list(report.path.rglob("*.svg"))
    assert len(figures) == 10
    for figure in figures:
        tab.goto(figure.as_uri())
        assert tab.evaluate(CLASHING_TEXT) == [], figure.name


def test_the_search_for_clashes_finds_them(tmp_path, tab):
    texts = [(10, 20, "one"), (15, 22, "two"), (90, 60, "cut off"), (10, 90, "clear")]
    body = "".join(f'<text x="{x}" y="{y}">{text}</text>' for x, y, text in texts)
    figure = tmp_path / "figure.svg"
    figure.write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="99" height="99">{body}</svg>'
    )
    tab.goto(figure.as_uri())
    assert tab.evaluate(CLASHING_TEXT) == [["cut off"], ["one", "two"]]
