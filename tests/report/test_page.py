"""The report on invented runs, in Chromium."""

import csv
import json
import re
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from support import write_lines, write_set
from table_evals.benchmarks.longtablebench import paper_table
from table_evals.report.page import write_report
from table_evals.results.reading import read

pytestmark = pytest.mark.slow

SCRIPT = "</script><script>window.hacked=1</script><img src=x onerror='window.hacked=1'>"
UNSAFE = "--confirm_run_unsafe_code"


def test_text_stays_text_everywhere(stored_run, cli, tmp_path, browse):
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
    assert page.locator("[aria-label='Score by training step']:visible circle").count() == 2
    page.locator(".heat:visible tr", has_text="hacked").locator("a").first.click()
    page.click(".item")
    expect(page.locator(".grid mark")).to_have_text(SCRIPT)
    assert page.inner_text(".question") == page.inner_text("#item h2") == SCRIPT
    assert page.evaluate("window.hacked") is None and page.evaluate("document.documentElement.scrollWidth") <= 380
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(18, 21, 27)"


@pytest.fixture
def dialogues(stored_run, tmp_path):
    """One dialogue leaves its second turn unanswered."""
    turns = [["First?", ["Old Town", "Lund"]], ["Second?", 7]]
    asked = [{"id": "talk", "turns": turns}, {"id": "plain", "question": "Other?", "answer": ["Old Town", 561]}]
    data = write_set(tmp_path / "set", asked, {"t.csv": "town,n\nOld Town,561\nLund,7\n"})
    return stored_run("a", lambda prompt: "" if "Second?" in prompt else '["old town", "561.0"]', data=data)


def test_a_count_equals_its_list_for_dialogues_and_after_a_search(dialogues, browse):
    page = browse(dialogues / "report.html", "view=items&q=Other")
    expect(page.locator("#count")).to_have_text("1 item")
    page.click("#to-overview")
    assert "Unanswered: 1." in page.inner_text(".account")
    page.click("a.count")
    expect(page.locator(".item")).to_contain_text("talk")
    assert (page.inner_text("#count"), page.input_value("#search"), page.input_value("#show")) == (
        "1 item",
        "",
        "unanswered",
    )


def test_each_turn_shows_its_values_as_they_were_written(dialogues, browse):
    first, second = browse(dialogues / "report.html", "view=items&item=talk").locator(".turn").all()
    values = {kind: first.locator(f".{kind} span").all_inner_texts() for kind in ("matched", "missing", "extra")}
    assert values == {"matched": ["Old Town"], "missing": ["Lund"], "extra": ["561.0"]}
    assert second.locator(".missing span").all_inner_texts() == ["7"]


def test_any_query_of_a_block_shows_the_steps_and_which_number_missed(stored_run, browse):
    steps = ["print('looking')", "1 / 0", "answer('add', 'STC_Report: one_q2', [10.5, 1])\nfinal_answer(0)"]

    def reply(prompt):
        return f"Thought: go\n<code>\n{steps[prompt.rpartition('New task:')[2].count('Thought: go')]}\n</code>"

    run = stored_run("agent", reply, UNSAFE, "--limit", 1, tasks="longda")
    page = browse(run / "report.html")
    assert page.locator("[data-at=analyses] .plot circle").count() == 8 and page.locator(".shares .stack").count()
    page = browse(run / "report.html", f"view=items&item={quote('STC_Report: one_q2')}")
    assert page.locator("pre.code").all_text_contents() == [steps[-1], *steps]
    assert "looking" in "".join(page.locator("pre.output").all_text_contents())
    assert "ZeroDivision" in page.text_content("pre.error")
    corrected, paper = page.locator(".ruling").all_inner_texts()
    assert "Number 2 of 2 is 1 for 4: off by 3 (75.0%), and 0.5 is allowed." in corrected
    assert "The tolerance is 5%" in corrected and "and 1 is allowed" in paper


def test_a_long_item_shows_its_evidence_and_what_was_cut(own_data, stored_run, browse):
    root = own_data / "longtablebench"
    for table in (root / "datasets/tables").rglob("*.csv"):
        table.write_text("name,n\n" + "".join(f"row{n:04},{n % 7}\n" for n in range(4000)), encoding="utf-8")
    for file in (root / "datasets/questions").rglob("*.json"):
        records = json.loads(file.read_text(encoding="utf-8"))
        file.write_text(json.dumps([record | {"evidence": "A hint."} for record in records]), encoding="utf-8")
    sent = []
    flags = ("--limit", 1, "--context-window", 4000)
    run = stored_run("a", lambda prompt: sent.append(prompt) or "[]", *flags, tasks="longtablebench_html_8k")
    page = browse(run / "report.html", "view=items&show=truncated")
    assert not re.search(r"\b(EM|BCF|FCM)\b", " ".join(page.locator("#group option").all_inner_texts()))
    page.click(".item")
    assert page.locator(".question").first.inner_text().startswith("A hint. ")
    page.locator("button", has_text="Show all rows").first.click()
    kept = page.locator(".grid").first.locator("tr:not(.cut) td:nth-child(2)").all_inner_texts()
    assert 0 < len(kept) < 4000 and set(kept) <= set(re.findall(r"row\d{4}", sent[0]))
    first_cut = page.locator("tr.cut td:nth-child(2)").nth(1).inner_text()
    assert first_cut not in sent[0]
    assert page.locator(".grid").first.locator("tr").count() == 4001


def test_ways_of_asking_make_a_grid_and_a_program_shows_its_attempts(stored_run, browse):
    def reply(prompt):
        return "```sql\nSELECT 3.8\n```" if "no such column" in prompt else "```sql\nSELECT nope\n```"

    run = stored_run("a", reply, "--format", "md,csv", "--method", "direct,sql", UNSAFE)
    page = browse(run / "report.html")
    assert page.locator("[aria-label='Score against cost']:visible circle").count() == 4
    page.locator("[data-at=ways] .heat:visible a").last.click()
    page.locator(".item").first.click()
    expect(page.locator(".steps .card").first.locator("pre.code")).to_have_text(["SELECT nope", "SELECT 3.8"])
    assert "3.8" in page.locator("pre.output").first.inner_text()


def test_a_row_of_an_analysis_leads_to_its_items(stored_run, browse):
    run = stored_run("a", "Answer: zzz", tasks="scitarc_none_language,scitarc_gold_language")
    page = browse(run / "report.html", "task=scitarc_gold_language")
    size = page.locator(".finding tr").nth(2).locator("td").nth(2).text_content()
    page.locator("[data-at=analyses] .moves a").nth(1).click()
    expect(page.locator("#count")).to_contain_text(f"{size} item")
    page.locator(".item").first.click()
    expect(page.locator(".seen pre")).to_contain_text("tabular")


def test_a_whole_official_run_is_placed_among_the_published_models(tmp_path, browse, monkeypatch):
    monkeypatch.delenv("TABLE_EVALS_DATA")
    monkeypatch.setattr(paper_table, "RELEASE_SIZE", 2)
    monkeypatch.setitem(paper_table.PUBLISHED_AVERAGES.items, "longtablebench", 2)
    record = {"question_id": "Single-0", "question_type": "EM", "question": "q", "answer": ["a"]}
    paths = [
        write_lines(tmp_path / f"{n}.jsonl", [record | {"output_text": text}]) for n, text in enumerate(("['a']", "x"))
    ]
    write_report(read(paths, tier=["8k", "32k"], table_format="md"), tmp_path / "page.html")
    page = browse(tmp_path / "page.html")
    with paper_table.PUBLISHED.open(encoding="utf-8") as file:
        place = 1 + sum(float(row["avg"]) > 50 for row in csv.DictReader(file))
    text = page.inner_text("[data-at=paper]")
    assert (
        f"would come in place {place}, with 50.00" in text and "Among the 52" in text and "own prompt wording" in text
    )
    assert page.locator(".ranking .stack").count() == 53


def test_runs_that_compare_would_not_pair_get_no_paired_figure(stored_run, cli, tmp_path, browse):
    runs = []
    for number in (1, 2):
        asked = [{"question": f"Row {row}?", "answer": number} for row in range(4)]
        runs.append(
            stored_run(
                f"m{number}", "[1]", data=write_set(tmp_path / f"set{number}", asked, {"t.csv": f"a\n{number}\n"})
            )
        )
    assert "cannot be paired" in cli("compare", *runs, fails=True)
    cli("report", *runs, "--out", tmp_path / "page.html")
    page = browse(tmp_path / "page.html")
    assert page.locator(".versus, .lead-of").count() == 0 and page.locator(".no-pair").is_visible()


def test_each_rule_set_has_its_own_order_and_its_own_runner_up(cli, tmp_path, browse):
    """The paper's rule leaves `No Answer` out, and cannot read braces."""
    replies = {"braces": ["{7}"] * 4, "half": ["7", "7", "1", "1"], "shy": ["7", *["No Answer"] * 3]}
    paths = [
        write_lines(
            tmp_path / f"{name}.jsonl", [{"id": n, "response": text, "gt": "{7}"} for n, text in enumerate(own)]
        )
        for name, own in replies.items()
    ]
    cli("report", *paths, "--out", tmp_path / "page.html")
    for rules, order in (("corrected", "123"), ("paper", "321")):
        page = browse(tmp_path / "page.html", f"rules={rules}")
        assert "".join(page.locator(".who:visible .chip").all_inner_texts()) == order
        for shown in (".lead-of:visible", ".versus:visible .verdict"):
            assert set(page.locator(f"{shown} .chip").all_inner_texts()) == set(order[:2])
