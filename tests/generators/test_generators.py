import csv
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import pytest
import yaml
from lxml import html

import table_evals
from support import json_lines, write_set
from support.models import Chat, evaluate, metrics
from table_evals.answers.result_sets import MatchSettings, compare
from table_evals.answers.structured import flatten
from table_evals.answers.values import Spellings, read_value
from table_evals.answers.writing import fenced
from table_evals.generators import sets
from table_evals.generators.hct import domain
from table_evals.runtime.tokens import Tokenizer
from table_evals.tables import lossless
from table_evals.tables.read.files import read_tables

DOMAINS = Path(domain.__file__).with_name("domains")


def canonical(cell):
    return read_value(cell, Spellings(respelt=True)).key


def questions(folder):
    return json_lines((folder / "questions.jsonl").read_text(encoding="utf-8"))


def turns(folder):
    return [record | turn for record in questions(folder) for turn in record.get("turns", [{}])]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    root = tmp_path_factory.mktemp("sets")
    sets.generate_hct(root / "hct", 1, 2000)
    sets.generate_long(root / "long", 1, 2000, tokens=2000)
    return {"hct": root / "hct", "twin": root / "hct" / "obfuscated", "long": root / "long"}


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["hct", "long"])
def test_a_seed_gives_the_same_bytes_in_any_process(tmp_path, kind):
    def files(seed, hash_seed):
        out = tmp_path / f"{seed}-{hash_seed}"
        command = ["-m", "table_evals", "generate", kind, "--seed", seed, "--count", "50", "--out", out]
        subprocess.run(
            [sys.executable, *command, *["--images"] * (kind == "hct")],
            env=os.environ | {"PYTHONHASHSEED": hash_seed},
            check=True,
        )
        return {path.relative_to(out): path.read_bytes() for path in out.rglob("*") if path.is_file()}

    first, other = files("1", "1"), files("2", "1")
    assert first == files("1", "2") and not {v for k, v in first.items() if k.parts[0] == "tables"} & set(
        other.values()
    )


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["hct", "twin", "long"])
def test_sql_gives_every_answer_and_no_constant_answer_pays(made, kind):
    asked = turns(made[kind])
    for turn in asked:
        with closing(sqlite3.connect(made[kind] / turn["database"])) as database:
            assert list(map(list, database.execute(turn["sql"]))) == turn["answer"] != []
        assert all(v is not None and not re.search(r"\.\d{3}|e[-+]\d", str(v)) for v in flatten(turn["answer"]))
    assert len(questions(made[kind])) == 2000
    common = Counter(value for turn in asked for value in flatten(turn["answer"])).most_common(3)
    for constant in [[value] for value, _ in common] + [[value for value, _ in common], []]:
        assert sum(compare(constant, turn["answer"], MatchSettings())[0] for turn in asked) / len(asked) < 0.1


def parse_page(path):
    """Read a rendered table with no help from the package: {(row labels, column labels): number}."""
    grid = {}
    for r, line in enumerate(html.fromstring(path.read_bytes()).iter("tr")):
        c = 0
        for cell in line:
            while (r, c) in grid:
                c += 1
            grid |= {
                (r + i, c + j): cell
                for i in range(int(cell.get("rowspan", 1)))
                for j in range(int(cell.get("colspan", 1)))
            }
    top, left = min(place for place, cell in grid.items() if cell.tag == "td")
    cells, group = {}, None
    for (r, c), cell in sorted(grid.items()):
        group = grid[r, 0].text or group  # an indented row has a blank first cell
        if cell.tag == "td" and cell.text:
            row = dict.fromkeys([group, *(grid[r, j].text for j in range(1, left))])
            column = dict.fromkeys(filter(None, (grid[i, c].text for i in range(top))))
            cells[tuple(row), tuple(column)] = Decimal(cell.text.replace(",", ""))
    return cells


def recompute(record, page):
    """Answer from the page alone. The SQL is read only for what is asked: labels, functions and numbers."""
    captions = {"Total", "Average", "Mean", "Minimum", "Maximum"}
    page = {key: value for key, value in page.items() if not captions & {*key[0], *key[1]}}
    parents = {row[:1] for row, _ in page if len(row) > 1}
    cells = [(row, column, value) for (row, column), value in page.items() if row not in parents]
    sql, template = record["sql"], record["template"]

    def selected(clause):
        wanted = []
        for test in re.findall(r"\(\"[^()]*IN \([^()]*\)\)|\((?:\([^()]*\)(?: OR )?)+\)", clause):
            parts = re.findall(r"'[^']*'", test) if " IN (" in test else test.split(" OR ")
            wanted.append([tuple(re.findall(r"'([^']*)'", part)) for part in parts])
        assert all(label in record["question"] for paths in wanted for path in paths for label in path)
        return [c for c in cells if all(any(p in (c[0][: len(p)], c[1][: len(p)]) for p in paths) for paths in wanted)]

    if template >= 14:
        sign, limit = re.search(r"Value ([<>]) (-?[\d.]+)", sql).groups()
        tested = selected(sql.rpartition("FROM DBdata")[2])
        rows = [row for row, _, value in tested if (value > Decimal(limit)) == (sign == ">")]
        assert 0 < len(rows) < len(tested)
        return (
            rows if template == 14 else [(*r, v) for r, _, v in selected(sql.partition("IN (SELECT")[0]) if r in rows]
        )
    chosen, functions = selected(sql), re.findall(r"(sum|min|max|avg)\(Value", sql)
    assert len(chosen) > 1 or template == 1
    if template in (12, 13):
        assert len({value for *_, value in chosen}) == len(chosen) and (
            template == 13 or len(record["answer"]) < len(chosen)
        )
        return sorted((value for *_, value in chosen), reverse="DESC" in sql)[
            : int(sql[-1]) if template == 12 else None
        ]
    groups = {}
    for row, column, value in chosen:
        groups.setdefault({8: column, 9: row[:1], 10: row[:1], 11: row[:1] + column}.get(template, ()), []).append(
            value
        )
    compute = {"sum": sum, "min": min, "max": max, "avg": lambda values: round(sum(values) / len(values), 2)}
    if not functions:
        return groups[()]
    return [
        (*(key if template != 9 else ()), *(compute[f](values) for f in functions)) for key, values in groups.items()
    ]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["hct", "twin"])
def test_every_hct_answer_can_be_worked_out_from_the_rendered_table(made, kind):
    pages = {}
    for record in questions(made[kind]):
        page = pages[record["tables"]] = pages.get(record["tables"]) or parse_page(
            made[kind] / "tables" / record["tables"]
        )
        answer = [[*map(str, row)] if isinstance(row, tuple) else str(row) for row in recompute(record, page)]
        assert compare(answer, record["answer"], MatchSettings(ordered=True)) == (1, 1), record
        assert record["template"] != 5 or Decimal(str(record["answer"][0][0])) in page.values()


def test_the_hct_set_is_varied_and_its_renderings_agree(made):
    asked = questions(made["hct"])
    assert {record["template"] for record in asked} == set(range(1, 16)) and len({r["domain"] for r in asked}) == 7
    assert len({name for record in asked for name in record["table_properties"]}) == 21
    assert len({(r["tables"], r["question"]) for r in asked}) == 2000
    for page in (made["hct"] / "tables").glob("*.html"):
        as_html, as_csv, as_markdown = (read_tables(page.with_suffix(suffix))[0] for suffix in (".html", ".csv", ".md"))
        with page.with_suffix(".csv").open(encoding="utf-8") as file:
            assert as_html.rows == as_markdown.rows == list(csv.reader(file))[1:] and as_html.title in as_csv.title
    twin = (made["twin"] / "questions.jsonl").read_text(encoding="utf-8")
    assert "Alder Rise" not in twin and [r["id"] for r in asked] == [r["id"] for r in json_lines(twin)]


def test_long_evidence_is_in_the_rendered_table_at_the_recorded_depth(made):
    tables = {
        path.name: list(csv.reader(path.read_text("utf-8").splitlines()))
        for path in (made["long"] / "tables").iterdir()
    }
    for turn in turns(made["long"]):
        evidence = {canonical(cell) for e in turn["evidence"] for cell in tables[e["table"]][e["row"]]}
        computed = re.search("audit score|fiscal year|their total", turn["question"]) or turn["answer"] == [
            ["Unsupported"]
        ]
        assert computed or set(map(canonical, flatten(turn["answer"]))) <= evidence, turn
        named = re.findall(r'whose \w+ is "([^"]+)"', turn["question"])
        assert set(map(canonical, named)) <= evidence and (
            "And what" in turn["question"] or "their" in turn["question"] or named
        )
        rows = [e["row"] - 0.5 for e in turn["evidence"] if e["table"] == turn["tables"][0]]
        low, high = map(int, turn["depth"].rstrip("%").split("-"))
        assert low <= 100 * sum(rows) / len(rows) / (len(tables[turn["tables"][0]]) - 1) <= high
    kinds = Counter((r["question_type"], len(r["tables"]), "turns" in r) for r in questions(made["long"]))
    assert len(kinds) == 24 and min(Counter(r["depth"] for r in questions(made["long"])).values()) > 300


@pytest.mark.parametrize("tokens", [1000, 30_000])
def test_long_tables_come_to_the_tokens_asked_for(tmp_path, tokens):
    sets.generate_long(tmp_path, 0, 12, tokens=tokens)
    for record in questions(tmp_path):
        text = "".join(lossless.render(read_tables(tmp_path / "tables" / name)[0], "md") for name in record["tables"])
        assert Tokenizer().count(text) == pytest.approx(tokens, rel=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["hct", "long"])
def test_the_tasks_generate_what_they_need_and_gold_scores_one(tmp_path, kind):
    shutil.copytree(sets.cached_set(kind, 5, 12, None), tmp_path / "set")
    asked = turns(tmp_path / "set")

    def gold(prompt):
        opening = re.search(r"Question: (.*)", prompt)[1]
        record = next(r for r in questions(tmp_path / "set") if r.get("turns", [r])[0]["question"] == opening)
        return fenced(json.dumps(record.get("turns", [record])[prompt.count("Question: ") - 1]["answer"]))

    scores = metrics(evaluate(f"table_evals_{kind}", model := Chat(gold), seed=5, count=12))
    assert (scores["f1"], scores["exact_match"], len(model.prompts)) == (1, 1, len(asked))


@pytest.mark.parametrize("kind", ["hct", "long"])
def test_a_set_to_train_on_shares_no_table_with_the_task_of_the_same_seed(cli, tmp_path, kind):
    cli("generate", kind, "--seed", 1, "--count", 12, "--out", tmp_path / "train")
    trained_on = set(table_evals.load_dataset("table_evals_custom", tmp_path / "train")["table"])
    tested_on = set(table_evals.load_dataset(f"table_evals_{kind}", seed=1, count=12)["table"])
    assert trained_on and tested_on and trained_on.isdisjoint(tested_on)


def test_questions_about_a_users_own_tables(cli, tmp_path):
    (own := tmp_path / "own").mkdir()
    rows = "".join(f"{n:03};it's {n % 4};{n * 7 % 50}.5;S{n % 3}\n" for n in range(60))
    (own / "stock.csv").write_text("Code;select;Price;shop_id\n" + rows, encoding="utf-8")
    (own / "shops.csv").write_text('id,"the ""town"""\nS0,NA\nS1,Oslo\nS2,Turku\n', encoding="utf-8")
    (own / "same.csv").write_text("a\nx\nx\n", encoding="utf-8")
    assert "same supports no question" in cli(
        "generate", "long", "--from", own, "--count", 60, "--out", tmp_path / "all"
    )
    asked = turns(tmp_path / "all")
    assert len({turn["question_type"] for turn in asked}) == 6 and any(len(turn["tables"]) == 2 for turn in asked)
    for turn in asked:
        with closing(sqlite3.connect(tmp_path / "all" / turn["database"])) as database:
            assert list(map(list, database.execute(turn["sql"]))) == turn["answer"] != []
    assert "60 questions" in cli("check", tmp_path / "all") and re.search(
        r'"0\d\d"', json.dumps([t["answer"] for t in asked])
    )
    (own / "stock.csv").unlink()
    notes = cli("generate", "long", "--from", own, "--count", 30, "--out", tmp_path / "few")
    assert "No table supports BCF questions, which need" in notes and "too few rows" in notes
    assert {record["question_type"] for record in questions(tmp_path / "few")} == {"EM", "FR"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rnage": [1, 2]}, "'rnage'"),
        ({"range": [9, 1]}, "`range`"),
        ({"aggregate": "median"}, "`aggregate`"),
        ({"measure": ""}, "`measure`"),
        ({"rows": [{"names": ["A", "B"], "labels": ["x", "y"]}]}, r"rows\[0\].labels"),
        ({"rows": [{"names": ["A"], "labels": ["x|y"]}]}, r"rows\[0\].labels"),
        ({"rows": [{"names": ["A"], "labels": ["x", "Early"]}]}, "'Early' under both"),
        ({"rows": [{"names": ["A"], "labels": ["x", "y"], "sample": [3, 1]}]}, r"rows\[0\].sample"),
        ({"layout": {"row_format": "nested"}}, "layout.row_format"),
    ],
)
def test_a_mistake_in_a_domain_file_names_the_key(cli, tmp_path, change, message):
    given = yaml.safe_load((DOMAINS / "harvest.yaml").read_text("utf-8")) | change
    (tmp_path / "d.json").write_text(json.dumps(given), encoding="utf-8")
    assert re.search(
        message, cli("generate", "hct", "--domain", tmp_path / "d.json", "--out", tmp_path / "out", fails=True)
    )
    assert not (tmp_path / "out").exists()


def test_the_authors_parameter_files_and_awkward_labels(cli, tmp_path):
    codes = [
        {"code": "P", "names": ["Region", "Farm name"], "values": [{"NO": ["O'Hara, Jr.", "007"]}, {"South": "Cedar"}]},
        {"code": "Y", "names": ["Year"], "values": ["2030", "2031", "2032"]},
    ]
    table = {
        "valueName": "Crates",
        "values": "few",
        "rowCodes": ["P"],
        "colCodes": ["Y"],
        "rowSamples": [0],
        "colSamples": [[2, 3]],
    }
    knobs = {
        "shuffle": ["none"],
        "col_row_name_pos": ["left_top"],
        "col_row_agg_pos": ["right_top"],
        "col_row_levels": ["1_1"],
    }
    templates = knobs | {
        "replica": 5,
        "row_format": ["indent"],
        "tables": [table | {"agg_name1": "All", "agg_fun1": "sum"}],
    }
    for name, content in (("semantics", {"data": codes, "values": {"few": [0, 3]}}), ("tableTemplates", templates)):
        (tmp_path / f"PARAM_{name}.json").write_text(json.dumps(content), encoding="utf-8")
    cli(
        "generate",
        "hct",
        "--domain",
        tmp_path,
        "--count",
        40,
        "--layout",
        "balance=balanced",
        "--out",
        tmp_path / "out",
    )
    page = parse_page(tmp_path / "out" / "tables" / "table_1.html")
    assert {("NO",), ("NO", "O'Hara, Jr."), ("NO", "007"), ("All",)} <= {row for row, _ in page}
    assert max(value for (row, column), value in page.items() if len(row) == 2 and "All" not in column) <= 3


def test_a_folder_that_is_not_empty_needs_force(cli, tmp_path):
    command = ["generate", "hct", "--out", tmp_path / "set", "--count"]
    cli(*command, 40)
    (tmp_path / "set" / "mine.txt").write_text("keep", encoding="utf-8")
    assert "--force" in cli(*command, 5, fails=True) and len(questions(tmp_path / "set")) == 40
    cli(*command, 5, "--force")
    assert len(list((tmp_path / "set" / "tables").glob("*.html"))) == 1 and (tmp_path / "set" / "mine.txt").exists()


def exported(folder, name):
    return json.loads((folder / f"{name}.json").read_text(encoding="utf-8"))


def test_export_merges_its_entries_and_drops_a_table_that_is_also_held_out(cli, tmp_path):
    theirs = {"mine": {"hf_hub_url": "me/données"}}
    (tmp_path / "dataset_info.json").write_text(json.dumps(theirs), encoding="utf-8")
    assert "real: splits are held-out; 1 training questions were left out" in cli(
        "export", "llamafactory", "--out", tmp_path
    )
    index, train = exported(tmp_path, "dataset_info"), exported(tmp_path, "hctqa_real_and_synthetic_train")
    assert index["mine"] == theirs["mine"] and [record["output"] for record in train] == ["Oslo || 12", "Yes", "Art"]
    config = yaml.safe_load((tmp_path / "train_hctqa_real_only.yaml").read_text("utf-8"))
    assert set(index[config["dataset"]]["columns"].values()) <= set(train[0]) and config["learning_rate"] == 5e-7
    (tmp_path / "dataset_info.json").write_text("{broken", encoding="utf-8")
    assert "dataset_info.json" in cli("export", "llamafactory", "--out", tmp_path, fails=True)
    assert (tmp_path / "dataset_info.json").read_text("utf-8") == "{broken"


@pytest.mark.slow
def test_no_real_training_table_is_held_out(real_data, cli, tmp_path):
    cli("export", "llamafactory", "--subset", "mixed", "--out", tmp_path)
    train, test = (exported(tmp_path, f"hctqa_real_and_synthetic_{split}") for split in ("train", "test"))
    seen, held = ({record["instruction"].rpartition("Question: ")[0] for record in part} for part in (train, test))
    assert len(test) == 992 + 1001 and len(train) > 17_800 and not seen & held


@pytest.mark.slow
def test_export_splits_a_question_set_by_table(made, cli, tmp_path):
    for kind in ("hct", "twin", "long"):
        cli("export", "llamafactory", "--data", made[kind], "--out", tmp_path)
    tables = {
        name: [
            {t for r in exported(tmp_path, f"{name}_{split}") for t in r["table_id"].split("+")}
            for split in ("train", "validation", "test")
        ]
        for name in ("hct", "obfuscated", "long")
    }
    assert tables["hct"] == tables["obfuscated"]
    assert all(all(parts) and sum(map(len, parts)) == len(set().union(*parts)) for parts in tables.values())
    assert any(record["history"] for record in exported(tmp_path, "long_train"))
    small = write_set(tmp_path / "small", [{"question": "An <image>?", "answer": 1}])
    cli("export", "llamafactory", "--data", small, "--format", "image", "--out", tmp_path)
    (record,) = exported(tmp_path, "small_images_train")
    assert json.dumps(record).count("<image>") == 1 and (tmp_path / record["images"][0]).is_file()
