"""What a reader does on the page, in Chromium: follow a figure, turn a comparison round, look for a step or a group."""

import csv
import io
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

import table_evals
from support import ROOT, json_lines, write_lines, write_set
from support.asking import block, last_question

pytestmark = pytest.mark.slow

UNSAFE = "--confirm_run_unsafe_code"
PHONE = {"width": 380, "height": 700}


@pytest.fixture
def two(stored_run, cli, tmp_path):
    """`weak` fails the 12 hard questions of 24, and gives the values of the easy ones in another order."""
    levels = ("easy", "hard")
    asked = [
        {"id": f"q{n}", "question": f"Q{n}?", "answer": ["Oslo", "Bern"], "level": levels[n % 2]} for n in range(24)
    ]
    data = write_set(tmp_path / "set", asked, {"t.csv": "town\nOslo\nBern\nRiga\n"})
    weak = stored_run(
        "weak", lambda prompt: '["Bern"]' if int(last_question(prompt)[1:-1]) % 2 else '["Bern", "Oslo"]', data=data
    )
    strong = stored_run("strong", '["Oslo", "Bern"]', data=data)
    cli("report", weak, strong, "--out", tmp_path / "page.html")
    return tmp_path / "page.html"


@pytest.mark.parametrize(
    ("run", "other", "sign", "better", "worse"), [("strong", "weak", "+", 12, 0), ("weak", "strong", "−", 0, 12)]
)
def test_a_comparison_has_the_direction_that_was_chosen(two, browse, run, other, sign, better, worse):
    page = browse(two, f"run={run}&vs={other}")
    card = page.locator(".versus:visible")
    assert card.locator(".difference b").inner_text() == f"{sign}16.7"
    assert card.locator(".moves b").first.inner_text()[0] == sign
    assert (card.locator("a.up").inner_text(), card.locator("a.down").inner_text()) == (
        f"better on {better}",
        f"worse on {worse}",
    )
    card.locator("a.down").click()
    expect(page.locator("#count")).to_have_text(f"{worse} items")
    assert (page.input_value("#run"), page.input_value("#vs")) == (run, other)


def test_runs_that_saw_one_table_share_one_view(two, browse):
    page = browse(two, "view=items&item=q1")
    assert page.locator(".seen").count() == 1
    expect(page.locator(".grid mark")).to_have_text(["Oslo", "Bern"])


def test_groups_can_be_sorted_and_the_address_keeps_the_order(two, browse):
    page = browse(two)
    names = page.locator("[data-at=breakdowns] .heat:visible th[scope=row]")
    expect(names).to_have_text(["easy (12)", "hard (12)"])
    page.select_option("[data-sort]", label="Weakest first, for 2. weak")
    page.reload()
    expect(names).to_have_text(["hard (12)", "easy (12)"])


def test_a_dead_end_says_so_and_leads_back(two, browse):
    assert "The item q99 was not found" in browse(two, "view=items&item=q99").inner_text("#applied")
    page = browse(two, "view=items&q=nothing-has-this&show=wrong")
    page.click("text=Clear the filters")
    expect(page.locator("#count")).to_have_text("24 items")


def test_a_sections_link_works_twice(two, browse):
    page = browse(two, viewport=PHONE)
    for _ in range(2):
        page.evaluate("scrollTo(0, 0)")
        page.click("#sections >> text=Counts and cost")
        expect(page.locator("[data-at=counts] h2")).to_be_in_viewport()


def test_every_score_leads_to_items_whose_mean_it_is(stored_run, cli, tmp_path, browse):
    """Under `paper` a number in words is wrong, so the two rule sets differ."""
    runs = [stored_run(name, reply, tasks="wikitq") for name, reply in (("a", "Answer: six"), ("b", "Answer: Oslo"))]
    cli("report", *runs, "--out", tmp_path / "page.html")
    page = browse(tmp_path / "page.html")
    links = page.eval_on_selector_all(
        "a.value, a.score-link, [data-at=breakdowns] td a", "all => all.map((a) => [a.hash, a.firstChild.textContent])"
    )
    assert len(links) > 20 and len({address for address, _ in links if "paper" in address}) > 5
    for address, figure in dict.fromkeys(map(tuple, links)):
        page.evaluate("(address) => go(Object.fromEntries(new URLSearchParams(address.slice(1))))", address)
        scores = list(map(int, page.locator(".item .badge").all_inner_texts()))
        assert f"{sum(scores) / len(scores):.1f}" == figure, address


def test_a_run_has_one_number_on_every_task(stored_run, cli, tmp_path, browse):
    tasks = "tabfact,wikitq"
    cli(
        "report",
        stored_run("a", "Answer: Oslo", tasks=tasks),
        stored_run("b", "Answer: false", tasks=tasks),
        "--out",
        tmp_path / "page.html",
    )
    page = browse(tmp_path / "page.html")
    assert page.locator(".who:visible").all_inner_texts() == ["1 b", "2 a", "2 a", "1 b"]
    assert browse(tmp_path / "page.html", "view=items&task=wikitq").locator("#runs > span").all_inner_texts() == [
        "1 b",
        "2 a",
    ]


def test_an_error_that_was_mended_has_a_filter_and_long_code_is_whole(stored_run, tmp_path, browse):
    long_query = "SELECT 1" + "\n-- a line" * 40

    def reply(prompt):
        return block("SELECT nope" if "Second?" in prompt and "no such column" not in prompt else long_query)

    data = write_set(
        tmp_path / "set", [{"id": text, "question": f"{text}?", "answer": 1} for text in ("First", "Second")]
    )
    page = browse(stored_run("a", reply, "--method", "sql", UNSAFE, data=data) / "report.html")
    assert "Right after an error: 1." in page.inner_text(".account")
    page.locator("a.count").last.click()
    page.click(".item")
    expect(page.locator("#item h2")).to_have_text("Second")
    assert "no such column: nope" in page.inner_text("pre.error") and page.locator(".errors button").count() == 1
    assert page.locator("pre.code").last.evaluate("(code) => code.scrollHeight <= code.clientHeight")


def test_in_a_shared_episode_the_step_that_answers_a_query_comes_first(stored_run, browse):
    steps = [
        "1 / 0",
        "answer('add', 'STC_Report: one_q1', 14.5) # zebra",
        "answer('add', 'STC_Report: one_q2', [1, 1])\nfinal_answer(0)",
    ]

    def reply(prompt):
        return f"Thought: go\n<code>\n{steps[prompt.rpartition('New task:')[2].count('Thought: go')]}\n</code>"

    run = stored_run("agent", reply, UNSAFE, "--limit", 1, tasks="longda")
    page = browse(run / "report.html", f"view=items&item={quote('STC_Report: one_q2')}")
    assert page.locator("pre.code:visible").all_inner_texts() == [steps[2]]
    page.click(".errors button")
    expect(page.locator("pre.error")).to_be_visible()
    assert browse(run / "report.html", "view=items&q=zebra").inner_text("#count") == "1 item"


def test_names_stay_in_view_while_a_table_scrolls(stored_run, tmp_path, browse):
    head = "<thead><tr><th rowspan=2>Town<th colspan=2>Sales<tr><th>2030<th>2031</thead>"
    table = f"<table>{head}{''.join(f'<tr><td>T{n}<td>{n}<td>{n + 1}' for n in range(200))}</table>"
    data = write_set(
        tmp_path / "set", [{"id": "q", "tables": "t.html", "question": "?", "answer": 1}], {"t.html": table}
    )
    run = stored_run("a", "1", "--format", "md,html", "--method", "direct,cot", data=data)
    page = browse(run / "report.html", "view=items&item=q", viewport=PHONE)
    page.locator(".grid").first.evaluate("(box) => { box.scrollIntoView(); box.scrollTop = 2000; }")
    for name in ("Sales", "2031"):
        expect(page.locator(".grid th", has_text=name).first).to_be_in_viewport(ratio=0.8)
    page = browse(run / "report.html", viewport=PHONE)
    moved = page.locator(".ways").evaluate(
        "(t) => { t.scrollIntoView(); t.parentNode.scrollLeft = 999; return t.parentNode.scrollLeft; }"
    )
    assert moved > 0
    expect(page.locator(".ways th[scope=row]", has_text="html, cot")).to_be_in_viewport(ratio=0.9)


def test_failures_without_their_tables_are_named_and_left_out_of_the_shares(cli, tmp_path, browse, monkeypatch):
    monkeypatch.delenv("TABLE_EVALS_DATA")
    records = [{"qap_id": f"psa--1--{n}--A0", "gt": "{7}", "output": "9" if n else "No Answer"} for n in range(4)]
    cli("report", write_lines(tmp_path / "replies.jsonl", records), "--out", tmp_path / "page.html")
    section = browse(tmp_path / "page.html").locator("[data-at=causes]")
    assert "The cause of 3 failures could not be told" in section.inner_text()
    assert section.locator("td a").all_inner_texts() == ["1 100%", "3"]


def test_causes_can_be_taken_elsewhere(two, cli, tmp_path, browse):
    assert browse(two).locator(".causes tr").last.inner_text().split() == ["A", "partial", "list", "12", "100%"]
    frame = table_evals.load_results(tmp_path / "weak").set_index("id")
    assert frame["cause"].dropna().to_dict() == {f"q{n}": "partial" for n in range(1, 24, 2)}
    assert json_lines(cli("score", tmp_path / "weak", "--json"))[0]["causes"] == {"partial": 12}
    (row,) = (
        row
        for row in csv.DictReader(io.StringIO(cli("score", tmp_path / "weak", "--csv")))
        if row["breakdown"] == "cause"
    )
    assert (row["group"], row["n"], row["value"]) == ("partial", "12", "1.0")


def test_a_sweep_has_one_total_and_says_each_note_once(stored_run, cli, browse):
    run = stored_run("a", "[]", tasks="longtablebench")
    section = browse(run / "report.html").locator("[data-at=counts]")
    total = sum(line["n"] for line in json_lines(cli("score", run, "--json")))
    assert section.locator(".account:visible").count() == 1 and f"{total} items" in section.inner_text()
    for shown in (section.inner_text(), cli("score", run), cli("score", run, "--latex")):
        assert 1 <= shown.count("not the whole pinned release") <= 3  # each length has its own files


def test_a_run_that_stopped_early_leads_its_baseline_with_the_sign_of_its_verdict(cli, tmp_path, browse):
    stored = ROOT / "tests" / "stored" / "early_stop_1"
    cli("report", stored / "base", stored / "stopped", "--out", tmp_path / "page.html")
    page = browse(tmp_path / "page.html")
    (line,) = json_lines(cli("score", stored / "stopped", "--json"))
    assert (
        page.inner_text(".lead-of:visible b").replace("−", "-") == f"{100 * line['early_stop']['figure']['value']:+.1f}"
    )
    assert "as a run stopped early" in page.inner_text("#scores")
    assert "differ in more than the model" not in page.inner_text("#overview")
