"""The page in a real browser."""

from urllib.parse import parse_qs, urlencode

import pytest
from browser import CHROMIUM, Browser
from made_records import record, seeds, stored

import benchmark
from benchmark.util.shipped import REFERENCE

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH"),
    pytest.mark.xdist_group("browser"),
]
MNIST = "#dataset=mnist&labels=100&backbone=mlp"
MARKUP = "</script><img src=x onerror=alert(1)><!-- \"'&#%41+é" + "W" * 60
FITS = """[document.documentElement, ...document.querySelectorAll('.scroll')]
  .every(box => box.scrollWidth <= box.clientWidth)"""


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    yield (started := Browser(tmp_path_factory.mktemp("profile")))
    started.close()


@pytest.fixture
def browser(chromium):
    chromium.events.clear()
    yield chromium
    assert not chromium.complaints


def written(folder, made):
    (path := folder / "page.html").write_text(made.render("html"), "utf-8")
    return path


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    return written(tmp_path_factory.mktemp("reference"), benchmark.report(REFERENCE))


def is_on_screen(browser, selector):
    box = browser.value(f"document.querySelector('{selector}').getBoundingClientRect().toJSON()")
    return box["height"] > 0 and box["top"] >= 0 and box["bottom"] <= 800


@pytest.mark.parametrize("width", [1400, 400])
def test_each_view_fits_and_opens_with_numbers(browser, reference, width):
    for address, *shown in [
        ("", "summary .removed"),
        (MNIST, "select", "td.score"),
        (f"{MNIST}&method=m2", ".facts dd"),
        ("#reproductions", "#reproductions td[data-value]"),
        ("#tables", "#tables td[data-value]"),
    ]:
        browser.open(reference, address, width)
        assert all(is_on_screen(browser, selector) for selector in shown), address
        assert browser.value(FITS), address


def test_every_board_and_method_can_be_drawn(browser, reference):
    browser.open(reference, MNIST, 400)
    faults = browser.value(
        """JSON.parse(document.getElementById("data").textContent).boards.flatMap(board =>
          [board.address, `${board.address}&${new URLSearchParams({method: board.rows[0].title})}`]
          .filter(address => {
            history.replaceState(null, "", address);
            dispatchEvent(new Event("hashchange"));
            const id = address === board.address ? "leaderboard" : "method";
            const view = document.getElementById(id);
            const markup = view.innerHTML.replace(/base64,[^"]*/g, "");  // a picture may spell NaN
            return view.hidden || !view.textContent.includes(board.rows[0].score)
              || /NaN|undefined|Infinity|\\[object/.test(markup) || !"""
        + FITS
        + "}))"
    )
    assert faults == []


def test_the_keyboard_chooses_a_board_and_goes_to_a_method_and_back(browser, reference):
    browser.open(reference, MNIST)
    means = [float(text.split()[0]) for text in browser.texts("td.score")]
    # Rows that ran other seeds are ordered on those that they share, and not by their means.
    on_ten = [float(text.split()[0]) for text in browser.texts("td.score") if "(10)" in text]
    assert on_ten == sorted(on_ten) and len(means) > 20 and len(on_ten) > 5

    browser.press("Tab", "Tab", "ArrowDown")
    labels = browser.value("document.activeElement.value")
    assert int(labels) > 100 and parse_qs(browser.value("location.hash"))["labels"] == [labels]
    browser.value("history.back()")
    assert [float(text.split()[0]) for text in browser.texts("td.score")] == means

    browser.focus("th.name button")
    browser.press("Enter")
    names = browser.texts("td.name")
    assert names[0] == "adgm"
    browser.focus(".board a[href$='method=m2']")
    browser.press("Enter")
    assert browser.texts("h3")[:4] == ["Controls", "Curves", "Samples", "Recipe"]
    assert browser.value("document.querySelector('#method img').naturalWidth") > 100
    browser.press("Tab", "Enter")
    assert browser.value("document.activeElement.textContent") == "m2"
    assert browser.texts("td.name") == names


def test_filters_take_titles_lists_and_datasets(browser, reference):
    def enter(selector, value):
        field = f"document.querySelector('{selector}')"
        event = "new Event('input', {bubbles: true})"
        browser.value(f"({field}.value = '{value}', {field}.dispatchEvent({event}))")

    browser.open(reference, MNIST)
    enter("#leaderboard input", "M1+M2, ImprovedGAN")
    assert sorted(browser.texts("td.name")) == ["improved_gan", "m1m2", "supervised"]
    browser.open(reference, "#reproductions")
    enter("#reproductions [name=dataset]", "cora")
    assert set(browser.texts("td[data-label=data]")) == {"cora/140"}


def test_names_stay_text_in_the_page_and_the_address(browser, tmp_path):
    about = dict.fromkeys(("title", "idea", "citation", "assumption"), MARKUP)
    runs = [*seeds("supervised", [20, 21, 22]), *seeds("m2", [8, 9, 8.5]), record(dataset="other")]
    names = {"dataset": MARKUP, "backbone": MARKUP, "settings": {MARKUP: MARKUP}}
    report = benchmark.report(stored(tmp_path, runs))
    for run in report.records[:6]:
        vars(run).update(names)
        if run.method == "m2":
            run.method, run.family, run.about = MARKUP, MARKUP, type(run.about)(**about)
    page = written(tmp_path, report)

    browser.open(page, "", 400)
    assert browser.texts("td.name") == [MARKUP, "supervised"] and browser.value(FITS)
    browser.open(page, browser.value("document.querySelector('.board a').hash"), 400)
    assert browser.texts("#method .outcome") == [MARKUP] and browser.value(FITS)
    for address in (
        "#" + urlencode({"dataset": "other", "method": MARKUP}),
        "#dataset=other&labels=%",
    ):
        browser.open(page, address)
        assert browser.texts("td.name") == ["m2"]
    assert browser.value("document.images.length") == 0


def test_a_comparison_sorts_by_number_and_has_its_plot(browser, tmp_path):
    page = written(tmp_path, benchmark.compare("m2", "improved_gan", "vat", "m1", "supervised"))
    browser.open(page, "", 400)
    browser.focus("th.number + th + th button")
    browser.press("Enter")
    gains = list(map(float, browser.texts("#tables-1 tbody:nth-of-type(2) [data-label=gain]")))
    assert len(gains) > 1 and gains == sorted(gains)
    assert browser.value("document.images[0].naturalWidth") > 100 and browser.value(FITS)
