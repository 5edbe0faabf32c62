"""The report on HCT-QA's real archive of fine-tuned models, in Chromium."""

import os
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from table_evals.report.page import write_report
from table_evals.results.compare import compare
from table_evals.results.reading import read

pytestmark = pytest.mark.slow

ARCHIVE = "hctqa/results/model_responses_for_experiments_in_paper/finetuned_models.tar.gz"
DATA = os.environ.get("TABLE_EVALS_DATA")  # before a fixture puts invented data in its place
BEST = "llama31--real_and_synthetic--fullFT"
SECOND = "llama31--real_only--fullFT"
PHONE = {"width": 375, "height": 700}
# Follows each link of the overview whose figure is a count, and returns it with the length of its list.
COUNTS = """() => [...document.querySelectorAll(
  ".causes a, a.count, .versus p:not(.verdict) a, .moves a, .score .value")]
  .map((link) => {
    const words = link.matches(".value") ? link.parentElement.querySelector(".about").textContent : link.textContent;
    const said = words.match(/([\\d,]+) items?/)?.[1] ?? words.match(/[\\d,]+/)[0];
    history.replaceState(null, "", link.hash);
    const state = readState();
    return [link.hash, Number(said.replaceAll(",", "")), matching(data.tasks.get(state.task), state).length];
  })"""


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """Its results on the real and the synthetic set, and their report."""
    if not DATA or not (Path(DATA) / ARCHIVE).is_file():
        pytest.skip("needs HCT-QA's archive in TABLE_EVALS_DATA")
    folder = tmp_path_factory.mktemp("archive")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TABLE_EVALS_DATA", DATA)
        patch.setenv("TABLE_EVALS_CACHE", str(folder))
        results = [result for result in read([Path(DATA) / ARCHIVE]) if result.task != "hitab"]
        write_report(results, folder / "page.html")
    return {(result.name, result.task): result for result in results}, folder / "page.html"


def test_the_lead_is_shown_as_the_paired_difference_that_compare_gives(archive, browse):
    results, path = archive
    (line,) = compare([results[SECOND, "hctqa_real"]], [results[BEST, "hctqa_real"]])[0].lines("f1_corrected")
    shown = "{:+.1f} [{:+.1f}, {:+.1f}]".format(
        *(100 * getattr(line.difference, end) for end in ("value", "low", "high"))
    )
    card = browse(path).locator(".versus:visible")
    assert shown.startswith("+3.1 [+1.1") and card.locator(".difference").inner_text() == shown
    moves = [float(text) for text in card.locator(".moves .sure b").all_inner_texts()]
    assert moves == sorted(moves, reverse=True) and 0 < len(moves) < card.locator(".moves a").count()


def test_every_count_equals_the_list_that_it_leads_to(archive, browse):
    counts = browse(archive[1]).evaluate(COUNTS)
    assert len(counts) > 1000 and [row for row in counts if row[1] != row[2]] == []


def test_a_cell_or_a_groups_name_gives_exactly_its_items(archive, browse):
    results, path = archive
    page = browse(path)
    page.locator(".heat:visible tr", has_text="US Census").locator("a").first.click()
    expect(page.locator("#count")).to_have_text("39 items")
    assert all("census--" in text for text in page.locator(".item").all_inner_texts())
    page.click("#applied a")
    page.fill("#search", "row nesting")
    nested = sum("Row Nesting" in item.facets["table property"] for item in results[BEST, "hctqa_real"].items)
    expect(page.locator("#count")).to_have_text(f"{nested} items")
    page.select_option("#task", "hctqa_synthetic")
    page.fill("#search", "template: 1")
    first = sum(item.facets["template"] == "1" for item in results[BEST, "hctqa_synthetic"].items)
    expect(page.locator("#count")).to_have_text(f"{first} items")


def test_an_item_has_its_whole_table_with_the_gold_marked(archive, browse):
    page = browse(archive[1], "view=items&item=census--1--2486--M1")
    expect(page.locator(".grid tr")).to_have_count(25)
    assert "Small time deposits" in page.inner_text(".grid") and page.inner_text(".grid mark") == "1990"
    assert page.locator(".reply").count() == 4


def test_two_runs_give_better_and_worse_items_with_both_replies_and_the_address_keeps_them(archive, browse):
    page = browse(archive[1])
    page.locator(".versus:visible a.down").click()
    page.fill("#search", "total")
    page.locator(".item").nth(1).click()
    expect(page.locator(".reply h4").nth(1)).to_contain_text(SECOND)
    first, second = map(int, page.locator(".summary .badge").all_inner_texts()[:2])
    assert first < second and BEST in page.locator(".reply h4").first.inner_text()
    page.wait_for_selector(".grid")
    seen = page.inner_text("#browser")
    other = browse(archive[1], page.url.partition("#")[2])
    other.wait_for_selector(".grid")
    assert other.inner_text("#browser") == seen and other.input_value("#search") == "total"


def test_the_switch_and_the_figures_agree_after_going_back(archive, browse):
    page = browse(archive[1])
    page.select_option("#rules", "paper")
    page.goto("about:blank")
    page.go_back()
    assert (page.input_value("#rules"), page.locator(".value b:visible").first.inner_text()) == ("paper", "59.5")
    page.go_back()
    expect(page.locator(".value b:visible").first).to_have_text("59.8")
    assert page.input_value("#rules") == "corrected"


def test_labels_are_plain_words(archive, browse):
    text = browse(archive[1]).text_content("#overview")
    assert "Takes an average" in text and not re.search(r"Aggregation Aggregation|\b1 items|f1_corrected\b(?!=)", text)


@pytest.mark.parametrize("size", [{"width": 1280, "height": 800}, PHONE], ids=["desk", "phone"])
def test_four_models_fit_and_intervals_need_no_mouse(archive, browse, size):
    page = browse(archive[1], viewport=size)
    clipped = (
        "[...document.querySelectorAll('html, .scroll')].filter((box) => box.scrollWidth > box.clientWidth).length"
    )
    assert page.evaluate(clipped) == 0
    assert re.fullmatch(
        r"64\.7\s+56\.4–72\.2", page.locator(".heat:visible tr", has_text="arXiv").locator("a").first.inner_text()
    )


def test_the_keyboard_alone_leads_from_a_score_to_its_items_and_back(archive, browse):
    page = browse(archive[1])
    while not page.evaluate("document.activeElement.matches('.value')"):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#count")).to_have_text("992 items")
    for number in (0, 1):
        page.keyboard.press("j")
        expect(page.locator(".item").nth(number)).to_have_attribute("aria-current", "true")
    expect(page.locator("#item h2")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator(".item").nth(1)).to_be_focused()
