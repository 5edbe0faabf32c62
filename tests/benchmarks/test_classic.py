"""WikiTQ, TabFact, TAT-QA and FeTaQA, on invented data in their layouts."""

import io
import json
import zipfile

import pytest

import table_evals
from support import classic_fixture, json_lines, write_lines
from support.asking import block, items, last_question
from support.models import Chat, evaluate, metrics, oracle, signature
from support.server import Raw
from table_evals.core import registry
from table_evals.dataset_builders import tabfact, wikitq
from table_evals.errors import DataError, InputError
from table_evals.files import blob_id
from table_evals.options import PERTURBS, TABLE_FORMATS
from table_evals.testing import check_benchmark

NAMES = list(classic_fixture.FILES)


def answering(replies):
    return Chat(lambda prompt: next(reply for part, reply in replies.items() if part in last_question(prompt)))


def test_the_group_has_the_four_with_no_mean():
    results = evaluate("table_evals_classic", Chat("Answer: no"))
    assert {task for task in results["results"] if metrics(results, task)} == set(NAMES)


def test_prompts_show_the_title_and_the_cells_and_nothing_that_gives_the_answer():
    def first(name, *config):
        return table_evals.load_dataset(name, *config, messages=True)[0]["messages"][1]["content"]

    assert first("wikitq") == (
        "wiki_table:\nTowns\n\n| Town | People\\nin all |\n| --- | --- |\n| Oslo | 1,200 |\n"
        '| Bern "old" \\\\ | 300 |\n\nQuestion: "which" town is larger?'
    )
    assert first("tabfact", "small") == (
        "wiki_table:\nmayors\n\n| mayor | term |\n| --- | --- |\n| ada | 6 |\n\n"
        "Question: Is this statement true or false? ada serve 6 year"
    )
    assert first("tatqa").endswith("$53.8 |\n\nIn millions.\n\nRent and wages rose.\n\nQuestion: How did sales change?")
    assert first("fetaqa").startswith("wiki_table:\nRaces: Winners\n\n| Year |")


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "options",
    [
        *({"format": name} for name in (*TABLE_FORMATS, "image")),
        *({"perturb": name} for name in PERTURBS if name not in ("none", "redraw")),
        {"shots": 2},
        {"method": "cot", "shots": 6},
    ],
    ids=str,
)
@pytest.mark.slow
def test_each_way_of_asking_keeps_the_contract(name, options):
    check_benchmark(name, tasks=[name], options=options, limit=2)


@pytest.mark.parametrize("name", NAMES)
def test_steps_are_not_scored_and_examples_have_one_label(name):
    definition = registry.definition(name)
    model = Chat(oracle(name, lambda gold: f"Maybe 3, or false.\nAnswer: 4\nNo.\n{definition.write_gold(gold)}"))
    found = metrics(evaluate(name, model, method="cot", shots=2))
    assert [found[metric] for metric in definition.headline] == pytest.approx([1, 1])
    assert model.prompts[0].count("\n\nAnswer: ") == 2 and "Answer: Answer" not in model.prompts[0]


@pytest.mark.parametrize(
    ("name", "queries"),
    [
        (
            "wikitq",
            {
                "larger": 'SELECT "Town" FROM wiki_table LIMIT 1',
                "listed": "VALUES ('Bern'), ('Oslo')",
                "term": "SELECT 6.0",
                "serve": "SELECT COUNT(*) > 0 FROM wiki_table",
            },
        ),
        ("tabfact", {"1200": "SELECT 1", "largest": "SELECT 'no'", "6 year": "SELECT 1.0", "never": "SELECT 1 = 2"}),
        (
            "tatqa",
            {
                "sales": """SELECT "2031" - "2030", 'million' FROM report_table""",
                "rose": "VALUES ('wages'), ('rent')",
                "regions": "SELECT COUNT(*), 'none' FROM report_table",
            },
        ),
        ("fetaqa", {"won": "SELECT 'Ada won in 2011 with 42 points.'", "owns": "SELECT 'The Tern belongs to Bo.'"}),
    ],
)
def test_a_querys_result_is_the_answer(name, queries):
    model = answering({part: block(query) for part, query in queries.items()})
    found = metrics(evaluate(name, model, method="sql"))
    assert found[registry.definition(name).headline[1]] == pytest.approx(1)
    assert registry.definition(name).answering.result in model.prompts[0]


@pytest.mark.parametrize("query", ["SELECT 'no 5'", "SELECT 2", "VALUES (0), (0)", "SELECT NULL", "SELECT 1 WHERE 0"])
def test_a_result_that_is_no_truth_value_is_no_verdict(query):
    found = metrics(evaluate("tabfact", Chat(block(query)), method="sql"))
    assert (found["accuracy"], found["accuracy_corrected"], found["answered"]) == (0, 0, 0)


def test_tabfacts_split_is_signed_and_its_subsets_overlap():
    results = evaluate("tabfact_small", Chat("True"))
    assert "|split:small|" in signature(results)
    assert {name: item.facets["subset"] for name, item in items(results).items()} == {
        "2-2.html.csv:0": ["simple", "small"],
        "2-2.html.csv:1": ["simple", "small"],
    }


def test_a_lost_reply_counts_in_number_f1_only_where_the_gold_has_a_number():
    model = answering({"won": "Ada won in 2011 with 42 points.", "owns": "<think>Hm"})
    found = metrics(evaluate("fetaqa", model))
    assert (found["number_f1"], found["unfinished"], found["answered"]) == (1, 0.5, 0.5)
    assert found["bleu"] == pytest.approx(2.718281828 ** (1 - 14 / 8))  # the corpus's, and no mean of 1 and 0


@pytest.mark.parametrize(
    ("name", "predictions"),
    [
        ("wikitq", ["Oslo", ["Bern", "Oslo"], 6, True]),
        ("tabfact", [1, False, 1.0, "refuted"]),
        ("tatqa", [[-5.2, "million"], [["wages", "Rent"], ""], {"answer": 1, "scale": None}]),
        ("fetaqa", ["Ada won in 2011 with 42 points.", ["The Tern belongs to Bo."]]),
    ],
)
def test_answers_that_are_not_text_score_alike_in_a_file_and_in_the_metric(cli, tmp_path, name, predictions):
    dataset = table_evals.load_dataset(name)
    definition = registry.definition(name)
    records = [{"id": id, "prediction": one} for id, one in zip(dataset["id"], predictions, strict=True)]
    (line,) = json_lines(cli("score", write_lines(tmp_path / "p.jsonl", records), "--task", name, "--json"))
    assert line["metrics"][definition.headline[1]] == pytest.approx(1)
    more = {"questions": dataset["question"]} if name == "fetaqa" else {}
    metric = table_evals.load_metric(definition.reward_name)
    found = metric.compute(predictions=predictions, references=dataset["reference"], **more, rules="corrected")
    assert found[definition.headline[0]] == pytest.approx(1)


def test_rewards():
    gold = {"answer": ["higher rent costs"], "answer_type": "span", "scale": ""}
    assert table_evals.reward("tatqa_f1")(["Answer: rent costs of stores"], [gold]) == [0.57]
    assert table_evals.reward("tabfact_accuracy")(["True", "True", ""], [True, 0, "0"]) == [1, 0, 0]
    assert table_evals.reward("wikitq_accuracy")(["b | a", "7.0"], [["a", "b"], 7]) == [1, 1]
    with pytest.raises(InputError, match="no reward fetaqa_bleu: BLEU is a score of a whole corpus"):
        table_evals.reward("fetaqa_bleu")


@pytest.mark.parametrize(
    ("metric", "gold", "need"),
    [
        ("wikitq_accuracy", '{"value": ["a"]}', "needs `values`"),
        ("wikitq_accuracy", '{"values": ["a"], "canonical": ["a", "b"]}', "as long as"),
        ("wikitq_accuracy", "", "needs `values`"),
        ("tabfact_accuracy", "2", "1 for entailed"),
        ("tatqa_f1", '{"answer": 5}', "`answer_type` and `scale`"),
        ("tatqa_f1", '{"answer": 5, "answer_type": "sum", "scale": ""}', "one of span"),
    ],
)
def test_a_gold_of_another_shape_is_refused(metric, gold, need):
    with pytest.raises(InputError, match=f"references\\[0\\] is .*{need}"):
        table_evals.load_metric(metric).compute(predictions=["a"], references=[gold])


def test_a_missing_table_is_named_and_signed(own_data, caplog):
    (own_data / "wikitq/csv/200-csv/18.csv").unlink()
    results = evaluate("wikitq", Chat("Oslo"))
    assert "lacks 1 of 2 tables: csv/200-csv/18.csv" in caplog.text
    assert "differ from the pinned ones: csv/200-csv/11.csv" in caplog.text
    assert "+partial-1of2+unpinned-" in signature(results) and len(items(results)) == 2


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("wikitq/misc/table-metadata.tsv", None),
        ("wikitq/csv/200-csv/18.csv", '"a","b"\n"1"\n'),
        ("wikitq/csv/200-csv/18.csv", '"a'),
        ("tabfact/data/all_csv/1-1.html.csv", ""),
        ("tabfact/tokenized_data/test_examples.json", '{"1-1.html.csv": [["a"], [2], "c"]}'),
        ("tabfact/tokenized_data/test_examples.json", '{"../../../x": [["a"], [1], "c"]}'),
        ("tatqa/dataset_raw/tatqa_dataset_test_gold.json", '[{"table": {}}]'),
        ("fetaqa/data/fetaQA-v1_test.jsonl", '{"feta_id": 1}'),
    ],
)
def test_a_damaged_file_is_named_before_any_request(own_data, serve, cli, tmp_path, name, text):
    path = own_data / name
    path.unlink() if text is None else path.write_text(text, encoding="utf-8")
    server = serve(lambda request: "x")
    message = cli("run", "--tasks", name.split("/")[0], *server.flags(), "--out", tmp_path / "run", fails=True)
    assert str(path) in message and not server.requests and not server.questions


@pytest.fixture
def mirror(serve, tiny_data, tmp_path, monkeypatch):
    """Serves a benchmark's tiny data as GitHub serves a commit, and pins those files."""

    def start(builder, name, changes=None):
        files = classic_fixture.FILES[name]
        listing = tmp_path / "blobs.txt"
        listing.write_text("".join(f"{blob_id(tiny_data / name / file)} {file}\n" for file in files), encoding="utf-8")
        monkeypatch.setattr(builder, "BLOBS", listing)
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for file, text in (files | {"run.py": "unwanted"} | (changes or {})).items():
                archive.writestr(f"repository-{builder.COMMIT}/{file}", text)
        server = serve(lambda request: Raw(200, packed.getvalue()))
        monkeypatch.delenv("TABLE_EVALS_DATA")
        monkeypatch.setenv("TABLE_EVALS_MIRROR", server.url)
        return server

    return start


@pytest.mark.parametrize(("builder", "name"), [(wikitq, "wikitq"), (tabfact, "tabfact")])
def test_one_request_fetches_all_and_a_damaged_copy_is_fetched_again(mirror, tmp_path, builder, name):
    server = mirror(builder, name)
    first = table_evals.load_dataset(name).to_list()
    table_evals.load_dataset(name)
    assert [request["path"] for request in server.requests] == [f"/{name}/{builder.COMMIT}.zip"]
    kept = [path for path in (tmp_path / "cache").rglob("*.*") if path.is_file() and path.suffix != ".lock"]
    assert len([path for path in kept if path.name != ".lock"]) == len(classic_fixture.FILES[name])
    next(path for path in kept if path.suffix == ".csv").write_text("a,b", encoding="utf-8")
    assert table_evals.load_dataset(name).to_list() == first and len(server.requests) == 2


def test_an_archive_with_another_file_is_refused(mirror):
    mirror(tabfact, "tabfact", {"data/all_csv/2-2.html.csv": "a#b"})
    with pytest.raises(DataError, match=r"others in their place: data/all_csv/2-2\.html\.csv"):
        table_evals.load_dataset("tabfact")


@pytest.mark.parametrize("name", NAMES)
def test_a_built_dataset_has_its_card(cli, tmp_path, name):
    cli("build", name, "--out", tmp_path / "built")
    card = (tmp_path / "built" / "README.md").read_text(encoding="utf-8")
    assert "## Credit and licence" in card and f"config_name: {name}" in card


def test_a_reference_is_as_its_metric_takes_it():
    assert json.loads(table_evals.load_dataset("wikitq")[2]["reference"]) == {
        "values": ["6 years"],
        "canonical": ["6.0"],
    }
    assert list(table_evals.load_dataset("tabfact")["reference"]) == ["1", "0", "1", "0"]
    reference = json.loads(table_evals.load_dataset("tatqa")[0]["reference"])
    assert reference == {"answer": -5.2, "answer_type": "arithmetic", "scale": "million"}
