"""The report, in Chromium."""

import csv

import pytest
from support import write_lines, write_set
from support.browser import chromium

from table_evals.benchmarks.longtablebench import paper_table
from table_evals.report.page import write_report
from table_evals.runs.reading import read

SCRIPT = "</script><script>window.hacked=1</script><img src=x onerror='window.hacked=1'>"


@pytest.fixture
def browse():
    with chromium() as browser:
        faults = []

        def open_page(path, **context):
            page = browser.new_page(offline=True, **context)
            page.on("console", lambda message: message.type == "error" and faults.append(message.text))
            page.on("pageerror", lambda error: faults.append(str(error)))
            page.on("request", lambda request: request.url.startswith("http") and faults.append(request.url))
            page.goto(path.as_uri())
            page.wait_for_selector("#headline-0 .main-svg")
            return page

        yield open_page
    assert faults == []


@pytest.mark.slow
def test_the_report_filters_items_and_keeps_scripts_as_text(stored_run, cli, tmp_path, browse):
    asked = [
        {"id": SCRIPT, "question": SCRIPT, "answer": SCRIPT, SCRIPT: SCRIPT},
        {"question": "Plain?", "answer": 1, SCRIPT: "b"},
    ]
    data = write_set(tmp_path / "set", asked, {"t.csv": f"a\n{SCRIPT}\n"})
    runs = [
        stored_run(f"m{n}", reply, "--label", SCRIPT, "--step", n, data=data) for n, reply in enumerate((SCRIPT, "[1]"))
    ]
    cli("report", *runs, "--out", tmp_path / "page.html")
    page = browse(tmp_path / "page.html", viewport={"width": 380, "height": 700}, color_scheme="dark")
    assert page.inner_text("#count") == "4 of 4 items" and page.locator("#steps-0 .main-svg").count()
    page.select_option("#show", "wrong")
    page.fill("#search", "plain?")
    assert page.inner_text("#count") == "1 of 4 items"
    page.click(".item summary")
    assert SCRIPT in page.inner_text("dd.table") and page.locator("dd", has_text=SCRIPT).count() >= 2
    assert page.evaluate("window.hacked") is None and page.evaluate("document.documentElement.scrollWidth") <= 380
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(18, 21, 27)"


@pytest.mark.slow
def test_a_whole_official_run_is_placed_among_the_published_models(cli, tmp_path, browse, monkeypatch):
    monkeypatch.delenv("TABLE_EVALS_DATA")
    monkeypatch.setattr(paper_table, "RELEASE_SIZE", 2)
    record = {"question_id": "Single-0", "question_type": "EM", "question": "q", "answer": ["a"]}
    paths = [
        write_lines(tmp_path / f"{n}.jsonl", [record | {"output_text": text}]) for n, text in enumerate(("['a']", "x"))
    ]
    write_report(read(paths, tier=["8k", "32k"], table_format="md"), tmp_path / "page.html")
    page = browse(tmp_path / "page.html")
    with paper_table.PUBLISHED.open(encoding="utf-8") as file:
        place = 1 + sum(float(row["avg"]) > 50 for row in csv.DictReader(file))
    assert f"would come in place {place}, with 50.00" in page.inner_text(
        "#paper-longtablebench"
    ) and "Among the 52" in page.inner_text("#paper-longtablebench")
    assert page.locator("#ranking-0 .point").count() == 53 and "own prompt wording" in page.inner_text(
        "#paper-longtablebench"
    )
