"""Of a user's own tables, a report holds only what the model was shown."""

import re
import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from support import readable, write_lines, write_set
from support.runs import CUSTOM

UNSAFE = "--confirm_run_unsafe_code"
ROWS = 400


@pytest.fixture
def shop(tmp_path):
    folder = write_set(tmp_path / "set", [{"tables": "shop.sqlite", "question": "How many?", "answer": ROWS}], {})
    (folder / "tables").mkdir(exist_ok=True)
    with closing(sqlite3.connect(folder / "tables" / "shop.sqlite")) as database, database:
        database.execute("CREATE TABLE people (id INTEGER, email TEXT)")
        database.executemany("INSERT INTO people VALUES (?, ?)", [(n, f"p{n}@example.com") for n in range(ROWS)])
    return folder


def emails(text):
    return set(re.findall(r"p\d+@example\.com", text))


@pytest.mark.parametrize(
    ("flags", "least", "most"),
    [
        ([], ROWS, ROWS),
        (["--format", "none"], 0, 0),
        (["--method", "sql", "--context-window", 2048], 1, ROWS // 2),
        (["--method", "python", "--context-window", 2048, UNSAFE], 1, ROWS // 2),
        (["--context-window", 2048], 0, 0),
    ],
)
def test_the_page_has_the_rows_of_the_prompts_and_no_others(flags, least, most, shop, stored_run):
    prompts = []
    run = stored_run("m", lambda prompt: prompts.append(prompt) or "7", *flags, data=shop)
    in_page = emails(readable(run / "report.html"))
    assert in_page == emails(" ".join(prompts))
    assert least <= len(in_page) <= most


def test_a_file_of_predictions_shows_no_table(shop, cli, tmp_path):
    path = write_lines(tmp_path / "mine.jsonl", [{"id": 1, "prediction": 7}])
    cli("report", path, "--task", CUSTOM, "--data", shop, "--out", tmp_path / "page.html")
    assert emails(readable(tmp_path / "page.html")) == set()


def test_no_tables_leaves_out_a_benchmarks_too(shop, stored_run, cli, tmp_path):
    runs = [stored_run("a", "7", data=shop), stored_run("b", "7", tasks="longtablebench_md_8k")]
    cli("report", *runs, "--out", tmp_path / "with.html")
    cli("report", *runs, "--no-tables", "--out", tmp_path / "without.html")
    cell = "2020-09-17"
    assert cell in readable(tmp_path / "with.html")
    assert cell not in readable(tmp_path / "without.html")
    assert emails(readable(tmp_path / "without.html")) == set()


@pytest.mark.slow
def test_the_page_says_what_it_leaves_out(shop, stored_run, cli, tmp_path, browse):
    run = stored_run("m", "7", "--method", "sql", "--context-window", 2048, data=shop)
    page = browse(run / "report.html", "view=items")
    page.click(".item")
    expect(page.locator("#item")).to_contain_text("p2@example.com")
    cli("report", run, "--no-tables", "--out", tmp_path / "page.html")
    page = browse(tmp_path / "page.html", "view=items")
    page.click(".item")
    expect(page.locator("#item")).to_contain_text("This page was written without tables.")
