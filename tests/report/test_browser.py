import re
import shutil
from io import BytesIO

import pytest
from pypdf import PdfReader

from bayesbench.bench.report.files import case_folder
from bayesbench.bench.scoring.tables import read_tables
from tests.report.made_up import MARKUP, METHODS, REASON

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 844}
A4_INSIDE_MARGINS = {"width": 703, "height": 1032}
PIXELS_IN_A_POINT = 96 / 72
HARD = "mesquite-logmesquite_logvolume_2"

EDGES = "all => all.map(one => one.getBoundingClientRect()).map(box => [box.left, box.right])"
SCALES = "all => all.map(image => [image.getAttribute('src'), image.width / image.naturalWidth])"
HEIGHTS = """all => all.map(line =>
    [line.ownerSVGElement.viewBox.baseVal.y, [...line.points].map(point => point.y)])"""
BROKEN_NUMBERS = """() => {
    const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), broken = [];
    while (texts.nextNode()) {
        const numbers = /(?<![\\w.-])\\d[\\d.,]*\\d(e-\\d+)?( m?s\\b)?/g;
        for (const found of texts.currentNode.data.matchAll(numbers)) {
            const range = new Range();
            range.setStart(texts.currentNode, found.index);
            range.setEnd(texts.currentNode, found.index + found[0].length);
            if (range.getClientRects().length > 1) broken.push(found[0]);
        }
    }
    return broken;
}"""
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
    tab = browser.new_page(viewport=DESKTOP, offline=True)
    tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
    tab.on(
        "request", lambda asked: asked.url.startswith(("file:", "data:")) or faults.append(asked)
    )
    for event in ("pageerror", "requestfailed", "dialog"):
        tab.on(event, lambda fault: faults.append(fault))
    yield tab
    tab.close()
    assert faults == []


def pages(*outs):
    return [page for out in outs for page in sorted((out / "report").rglob("*.html"))]


def unfolded(tab, page):
    tab.goto(page.as_uri())
    tab.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")


def column(tab, table, heading):
    headings = tab.locator(f"[data-name={table}] thead th").all_inner_texts()
    return tab.locator(f"[data-name={table}] tbody tr > :nth-child({headings.index(heading) + 1})")


def sort_by(tab, table, heading):
    tab.locator(f"[data-name={table}]").get_by_role("button", name=heading).click()


@pytest.fixture(params=[DESKTOP, PHONE], ids=["1280 px", "390 px"])
def screen(request, tab):
    tab.set_viewport_size(request.param)
    return request.param


def test_the_first_screen_defines_its_words_and_says_where_mcmc_is_replaced(crowded, tab, screen):
    tab.goto((crowded / "report/index.html").as_uri())
    basics = tab.locator(".basics").inner_text()
    assert all(word in basics for word in ("PyMC model", "A deterministic method", "A setting"))
    assert tab.locator(".finding").inner_text().startswith("A deterministic method replaces MCMC")
    assert tab.locator(".outcomes li").last.inner_text().endswith(f"is right on: {HARD}.")
    last = tab.locator(".saving" if screen is DESKTOP else ".outcomes").bounding_box()
    assert last["y"] + last["height"] < screen["height"]

    assert "bb.approximate(model, 'auto')" in tab.locator(".call").inner_text()
    time = column(tab, "leaderboard", "Refit time").first.inner_text()
    assert f"typically takes {time}," in tab.locator(".saving").inner_text()


def test_chains_peers_and_doubtful_figures_are_marked(crowded, tab, screen):
    tab.goto((crowded / "report/index.html").as_uri())
    for kind in ("trusted", "untrusted", "wrong", "unsteady", "skipped"):
        assert tab.locator(f".map td.{kind}").count()
    assert {"fail", "time", "? .11"} <= set(tab.locator(".map td").all_inner_texts())
    rows = tab.locator("[data-name=leaderboard] tbody tr")
    assert rows.filter(has_text="auto").locator(".family").inner_text() == "partly chains"
    assert rows.filter(has_text="hamiltonian").locator(".family").inner_text() == "chains"
    assert rows.filter(has_text="blackjax_mclmc").locator(".family").inner_text() == "peer"
    assert rows.filter(has_text="blackjax_mclmc").locator(".wrong").inner_text() == "! 1"
    assert column(tab, "leaderboard", "Median error").first.inner_text().startswith("≤")
    assert sorted(column(tab, "leaderboard", "Scalars withheld").all_inner_texts())[-1] == "1"
    assert not re.search(r"\d\.0 parameter", tab.content())


def test_the_audit_shows_apart_where_a_method_is_wrong_and_where_it_doubts(audited, tab, screen):
    unfolded(tab, audited / "report/index.html")
    wrong, doubts = (tab.inner_text(section) for section in ("#wrong", "#doubts"))
    assert re.search(r"With <i> above 0\.7, the posterior of <i> lies [\d.]+ sd too high", wrong)
    assert "Doubts gather at <i> below 0.3:" in doubts
    assert "below" not in wrong.partition("medians.")[2]
    assert "sold_simulated holds the simulated values of the observed variable sold" in (
        tab.inner_text("#gold")
    )
    assert {"Rank", "Error", "Noise"} <= set(tab.locator(".words dt").all_inner_texts())
    edges = tab.locator("img").evaluate_all(EDGES)
    assert len(edges) == 7
    assert all(0 < left < right < screen["width"] for left, right in edges)
    if screen is PHONE:
        labels = "all => all.map(cell => getComputedStyle(cell, '::before').content)"
        shown = tab.locator("[data-name=doubts] tbody tr").first.locator("*[class]:is(th, td)")
        headings = tab.locator("[data-name=doubts] thead th").all_text_contents()
        assert shown.evaluate_all(labels) == [f'"{heading}: "' for heading in headings]


def test_words_are_defined_before_they_are_used(awkward, crowded, audited, tab):
    for page in pages(awkward, crowded, audited):
        unfolded(tab, page)
        defined = {word.lower() for word in tab.locator(".words dt").all_inner_texts()}
        assert {"error", "trusted", "noise", "gold standard"} <= defined
        before = " ".join(tab.locator("header p").all_inner_texts()).replace(MARKUP, "").lower()
        assert audited in page.parents or not [w for w in defined if re.search(rf"\b{w}", before)]
        assert not {"nan", "None", "<NA>", "inf", "ok"} & set(tab.inner_text("body").split())
        assert tab.evaluate(BROKEN_IMAGES) == []


def test_a_reader_sorts_a_table_follows_a_link_and_comes_back_to_the_same_order(awkward, tab):
    tab.goto((awkward / "report/index.html").as_uri())
    dimensions = column(tab, "cases", "Dimension")
    sort_by(tab, "cases", "Dimension")
    assert dimensions.all_inner_texts() == ["1", *"22222", "3,000"]
    sort_by(tab, "cases", "Dimension")
    tab.get_by_role("link", name="Cases", exact=True).click()

    tab.locator("[data-name=cases]").get_by_role("link", name=MARKUP).click()
    tab.wait_for_load_state()
    assert tab.locator("h1").inner_text() == MARKUP
    tab.go_back()
    assert dimensions.all_inner_texts() == ["3,000", *"22222", "1"]


def test_the_first_click_on_speedup_puts_the_fastest_first_and_blanks_go_last(crowded, tab):
    tab.goto((crowded / "report/index.html").as_uri())
    for descending in (True, False):
        sort_by(tab, "leaderboard", "Refit speedup")
        *ratios, blank = column(tab, "leaderboard", "Refit speedup").all_inner_texts()
        numbers = [float(ratio[:-1].replace(",", "")) for ratio in ratios if ratio != blank]
        assert numbers == sorted(numbers, reverse=descending)
        assert blank == "\N{EN DASH}"


def test_the_map_is_one_tab_stop_and_the_arrows_lead_to_a_reason(crowded, tab, screen):
    tab.goto((crowded / "report/index.html").as_uri())
    tab.locator("#map > .note a").last.focus()
    for is_inside in (True, False):
        tab.keyboard.press("Tab")
        assert tab.evaluate("Boolean(document.activeElement.closest('.map'))") == is_inside
    place = tab.locator(".map thead code").all_inner_texts().index(method := "sparse_grid")
    for key in ("Shift+Tab", "ArrowDown", "ArrowDown", *["ArrowRight"] * place):
        tab.keyboard.press(key)
    assert tab.locator(".readout").inner_text().startswith(f"{HARD}: {method}")
    assert REASON in tab.locator(".readout").inner_text()
    with tab.expect_navigation():
        tab.keyboard.press("Enter")
    row = tab.locator("tr:target")
    playwright.expect(row).to_be_in_viewport()
    assert row.inner_text().startswith(method)
    assert row.inner_text().endswith(REASON)


def test_every_cell_of_a_drawn_case_leads_to_a_row(crowded, tab):
    tab.goto((crowded / "report/index.html").as_uri())
    links = tab.locator(".map tbody tr", has_text=HARD).locator("td a")
    anchors = links.evaluate_all("links => links.map(link => link.hash.slice(1))")
    tab.goto((case_folder(crowded, HARD) / "index.html").as_uri())
    assert len(anchors) == len(METHODS)
    assert set(anchors) <= set(tab.locator("tr").evaluate_all("rows => rows.map(row => row.id)"))


def test_any_answer_can_be_chosen_is_drawn_whole_and_outlasts_a_reload(crowded, tab, screen):
    tab.goto((case_folder(crowded, HARD) / "index.html").as_uri())
    answers = tab.locator("[data-name=scores] tbody tr")
    assert tab.locator("#choice option").count() == answers.count()
    tab.select_option("#choice", index=0)
    answers.filter(has_text="nodes=7").get_by_role("link", name="laplace", exact=True).click()
    tab.get_by_role("link", name="Cost", exact=True).click()
    tab.reload()
    assert tab.locator("#choice option:checked").inner_text() == "laplace (nodes=7)"
    curves = tab.locator(".panels polyline:visible").evaluate_all(HEIGHTS)
    assert len(curves) == 4
    playwright.expect(tab.locator(".chosen use").first).to_have_css("fill", "rgb(195, 201, 209)")
    for top, heights in curves:
        assert top < min(heights)
        assert heights.count(min(heights)) < 3
    assert tab.locator(".key:visible").all_inner_texts() == ["gold standard", "laplace (nodes=7)"]

    tab.select_option("#choice", label="gauss_hermite (nodes=11)")
    tab.reload()
    stored = read_tables(crowded, HARD).estimates.set_index(["method", "setting", "parameter"])
    mean = stored.sort_index().loc[("gauss_hermite", "nodes=11", "sigma"), "mean"]
    shown = tab.locator("[data-name=estimates] tbody tr:visible")
    assert shown.count() == 4
    assert shown.first.inner_text().split()[2:4] == [f"{mean:.2f}", "0.00"]


def test_nothing_overlaps_or_is_cut_off_on_a_desktop(crowded, audited, tab):
    for page in pages(crowded, audited):
        unfolded(tab, page)
        assert tab.evaluate(TOO_WIDE) == []
        assert tab.evaluate(BROKEN_NUMBERS) == []
    figures = [*crowded.glob("report/**/*.svg"), *audited.glob("report/**/*.svg")]
    assert len(figures) == 18
    for figure in figures:
        tab.goto(figure.as_uri())
        assert tab.evaluate(CLASHING_TEXT) == [], figure.name


def test_on_a_phone_text_keeps_its_size_and_reasons_stay_on_screen(awkward, crowded, audited, tab):
    tab.set_viewport_size(PHONE)
    for page in pages(awkward, crowded, audited):
        unfolded(tab, page)
        assert tab.evaluate("document.documentElement.scrollWidth") == PHONE["width"], page
        assert tab.evaluate(BROKEN_NUMBERS) == []
        for left, right in tab.locator("td.prose, details pre").evaluate_all(EDGES):
            assert 0 < left < 30
            assert PHONE["width"] - 30 < right < PHONE["width"]
        for source, scale in tab.locator("img").evaluate_all(SCALES):
            sizes = re.findall(r" ([\d.]+)px", (page.parent / source).read_text(encoding="utf-8"))
            assert min(map(float, sizes)) * scale * PIXELS_IN_A_POINT > 10, source


def test_on_a_phone_a_table_says_that_it_scrolls_and_keeps_its_names(crowded, tab):
    tab.set_viewport_size(PHONE)
    tab.goto((crowded / "report/index.html").as_uri())
    for section in ("#leaderboard", "#map", "#cases"):
        playwright.expect(tab.locator(f"{section} .hint").first).to_be_visible()
        box = tab.locator(f"{section} .scroll").first
        box.evaluate("box => box.scrollLeft = box.scrollWidth")
        [[left, right], *_, [last, _]] = box.locator("tbody tr:first-child > *").evaluate_all(EDGES)
        assert 0 < left < right < min(last, 0.6 * PHONE["width"])


def test_a4_has_every_column_and_fold_and_repeats_the_headings(awkward, crowded, tab):
    tab.emulate_media(media="print")
    tab.set_viewport_size(A4_INSIDE_MARGINS)
    for page in pages(awkward, crowded):
        tab.goto(page.as_uri())
        assert tab.evaluate(TOO_WIDE) == [], page
        assert tab.evaluate(
            "[...document.querySelectorAll('table')].every(t => t.checkVisibility())"
        )

    tab.goto((case_folder(crowded, HARD) / "index.html").as_uri())
    sheets = [sheet.extract_text() for sheet in PdfReader(BytesIO(tab.pdf(format="A4"))).pages]
    with_reasons = [sheet for sheet in sheets if "576,650,390,625" in sheet]
    assert len(with_reasons) > 1
    assert all("Reason" in sheet for sheet in with_reasons)
    assert not tab.locator("details", has_text="Every seed").evaluate("fold => fold.open")


def test_the_search_for_clashes_finds_them(tmp_path, tab):
    texts = [(10, 20, "one"), (15, 22, "two"), (90, 60, "cut off"), (10, 90, "clear")]
    body = "".join(f'<text x="{x}" y="{y}">{text}</text>' for x, y, text in texts)
    figure = tmp_path / "figure.svg"
    figure.write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="99" height="99">{body}</svg>'
    )
    tab.goto(figure.as_uri())
    assert tab.evaluate(CLASHING_TEXT) == [["cut off"], ["one", "two"]]
