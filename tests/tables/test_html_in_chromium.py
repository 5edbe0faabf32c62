"""Our reading of HTML tables beside Chromium's: the text of each cell, and where on the screen it stands."""

import os
from bisect import bisect_left

import pytest

from support.browser import chromium
from support.public_files import public_files
from support.seeded_pages import seeded_page
from table_evals.tables.read.files import read_tables
from table_evals.tables.read.html.page import read_html

pytestmark = pytest.mark.slow

SEEDS = int(os.environ.get("TABLE_EVALS_SEEDS", "150"))
# A column in which only wide cells start would have no width to measure, and likewise a row no height.
WIDEN_COLUMNS = """() => document.querySelectorAll("table:not(table table)").forEach(table =>
    table.insertAdjacentHTML("beforeend", "<colgroup><col span=60 style='width: 9px; min-width: 9px'></colgroup>"))"""
SHOWN_CELLS = """() => [...document.querySelectorAll("table:not(table table)")].map(table =>
    [...table.rows].flatMap(row => [...row.cells]).filter(cell => cell.checkVisibility()).map(cell => {
        const box = cell.getBoundingClientRect();
        const described = [...cell.querySelectorAll("img")].map(picture => picture.alt).join(" ");
        return [box.top, box.left, box.bottom, box.right, cell.innerText.trim() || described];
    }))"""
# Chromium's own text has no raised or lowered letters.
ON_THE_LINE = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉", "0123456789" * 2)


@pytest.fixture(scope="module")
def browser_page():
    with chromium() as browser:
        page = browser.new_page(offline=True, viewport={"width": 1280, "height": 720})
        page.route("**/*", lambda request: request.abort())
        yield page


def lines(text):
    return [line.strip() for line in text.translate(ON_THE_LINE).split("\n") if line.strip()]


def ranked(boxes):
    """Replace the edges of the cells with text by their ranks, so that pixels compare with rows and columns."""
    boxes = [box for box in boxes if lines(box[-1])]
    tops = sorted({box[0] for box in boxes})
    lefts = sorted({box[1] for box in boxes})
    return sorted(
        (tops.index(top), lefts.index(left), bisect_left(tops, bottom), bisect_left(lefts, right), lines(text))
        for top, left, bottom, right, text in boxes
    )


def without_overlap(cells):
    """Of two cells that overlap on the screen, the later one ends where it meets the other, as in our tables."""
    for top, left, bottom, right, text in cells:
        met = [other[1] for other in cells if other[0] < top < other[2] and left < other[1] < right]
        yield top, left, bottom, min(met, default=right), text


def theirs(browser_page, source):
    browser_page.set_content(source)
    browser_page.evaluate(WIDEN_COLUMNS)
    browser_page.add_style_tag(content="tr {height: 9px}")
    return [list(without_overlap(ranked(boxes))) for boxes in browser_page.evaluate(SHOWN_CELLS) if boxes]


def ours(tables):
    return [
        ranked([(r, c, r + height, c + width, table.rows[r][c]) for r, c, height, width in table.cells()])
        for table in tables
    ]


def test_seeded_tables_read_as_chromium_shows_them(browser_page):
    for seed in range(SEEDS):
        source = seeded_page(seed)
        assert ours(read_html(source, "t", "t.html")) == theirs(browser_page, source), f"seed {seed}"


def test_the_public_pages_read_as_chromium_shows_them(browser_page):
    for path in public_files(".html"):
        assert ours(read_tables(path)) == theirs(browser_page, path.read_text(encoding="utf-8")), path.name
