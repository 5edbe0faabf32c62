import json

import pytest

import table_evals
from support import CASES, json_lines, write_lines
from support.models import Chat, Scripted, evaluate, metrics, oracle, signature, transcripts
from support.server import prompt_of
from table_evals.answers.writing import fenced
from table_evals.benchmarks.longtablebench import paper_rules as paper_rule
from table_evals.core import registry
from table_evals.dataset_builders import longtablebench as builder
from table_evals.dataset_builders import longtablebench_renderings
from table_evals.dataset_builders import longtablebench_renderings as paper_rendering
from table_evals.errors import TableEvalsError
from table_evals.tables.table import TableError

ALL, QUESTIONS = "longtablebench", CASES / "longtablebench" / "mini" / "datasets" / "questions"


@pytest.mark.slow
@pytest.mark.parametrize("rendering", ["paper", "lossless"])
def test_gold_scores_one_on_all_21_tasks_and_wrong_answers_nothing(rendering):
    right, wrong = (evaluate(ALL, Chat(reply), rendering=rendering) for reply in (oracle(ALL), '```\n["zz"]\n```'))
    assert [metrics(right, task)["f1_corrected"] for task in right["samples"]] == [1] * 21
    assert {metrics(wrong, task)[name] for task in wrong["samples"] for name in ("f1", "f1_corrected")} == {0}
    lost = {s["doc"]["id"] for samples in right["samples"].values() for s in samples if s["f1"] < 1}
    assert lost == {"8k/multi/Multi-0", "32k/single/Single-0", "128k/single/Single-1"}


def test_a_prompt_has_its_tables_its_evidence_and_its_history():
    evaluate("longtablebench_csv_8k", model := Chat("mine"), turns="multi")
    second = next(prompt for prompt in model.prompts if "shallowest" in prompt)
    assert "<user> Tables:\nBerths:\nberth_id," in second and "vessels:" not in second and "ten items" not in second
    assert second.endswith(
        "\n\n\n\nQuestion: Norway and Portugal are European countries. Which berths are in Europe?\nAnswer:\n"
        "<assistant> mine\n<user> Question: How deep is the shallowest of them?\nAnswer:\n<assistant> "
    )
    joined = next(prompt for prompt in model.prompts if "8 m deep" in prompt)
    assert 0 < joined.index("Berths:") < joined.index("closures:") < joined.index("vessels:")
    evaluate("longtablebench_csv_8k", model := Chat("mine"), turns="single")
    assert (
        len(model.prompts) == 3 and "at most ten items" in model.prompts[0] and "\nVessels:\n" in "".join(model.prompts)
    )


def test_history_can_be_gold_and_sent_as_system():
    evaluate("longtablebench_md_8k", model := Chat("mine"), history="gold", history_role="system")
    assert "<system> ```\n['Alder Quay', 'Cinder Dock', \"Eel's Landing\"]\n```\n<user> " in "".join(model.prompts)
    assert "mine" not in "".join(model.prompts)


def test_truncation_takes_the_middle_of_the_tables_alike_in_every_turn():
    whole, cut = Chat("word " * 40), Chat("word " * 40, max_length=900)
    given = {"turns": "multi", "harness": {"gen_kwargs": "max_gen_toks=40"}}
    evaluate("longtablebench_json_128k", whole, **given)
    results = evaluate("longtablebench_json_128k", cut, **given)
    assert (metrics(results)["too_long"], len(cut.prompts)) == (0, len(whole.prompts))
    assert max(len(cut.tok_encode(prompt)) for prompt in cut.prompts) <= 860
    truncated = {key: t for key, t in transcripts(results).items() if "truncated" in t["outcome"]}
    assert metrics(results)["truncated"] == len(truncated) / 3 > 0
    for row in (row for row in table_evals.load_dataset(ALL, "128k", format="json") if row["id"] in truncated):
        head, tail = truncated[row["id"]]["outcome"]["truncated"]
        head, tail = row["table"][:head], row["table"][-tail:]
        assert 0 <= len(cut.tok_encode(head)) - len(cut.tok_encode(tail)) <= 1
        expected = [p.replace(row["table"], head + tail) for p in whole.prompts if row["question"] in p]
        assert [prompt for prompt in cut.prompts if row["question"] in prompt] == expected


def test_a_table_is_rendered_and_tokenised_once_for_all_its_questions(monkeypatch):
    rendered, original = [], longtablebench_renderings.render
    monkeypatch.setattr(
        longtablebench_renderings,
        "render",
        lambda frame, *names: rendered.append((len(frame), *names)) or original(frame, *names),
    )
    model, encoded = Scripted("[]", max_length=100_000), []
    model.tok_encode = lambda text: encoded.append(text) or text.split()
    evaluate("longtablebench_xml_128k", model)
    long = [text for text in encoded if len(text) > 5000]
    assert len(rendered) == len(set(rendered)) and len(long) == len(set(long)) == 2 < len(model.prompts)


def test_logs_hold_no_table_and_still_rebuild_every_prompt(serve, cli, tmp_path):
    server = serve(lambda request: "['x']")
    flags = ["--context-window", 1500, "--gen_kwargs", "max_gen_toks=20", "--system-prompt", "false"]
    cli("run", "--tasks", "longtablebench_sql", *server.flags(), *flags, "--out", tmp_path / "run")
    assert not any("INSERT INTO" in path.read_text(encoding="utf-8") for path in (tmp_path / "run").rglob("*.json*"))
    assert table_evals.load_results(tmp_path / "run")["truncated"].any()
    rebuilt = json_lines(cli("prompts", tmp_path / "run"))
    assert sorted(map(prompt_of, rebuilt)) == sorted(map(prompt_of, server.requests))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"question_type": "XYZ"},
            r"longtablebench_single\.json, record 2 \(Single-0_INI\): unknown question_type 'XYZ'",
        ),
        ({"highlighted_table": ["nope"]}, r"record 2 \(Single-0_INI\): the table nope\.csv is missing"),
        ({"question": None}, r"record 2 \(Single-0_INI\): each turn needs"),
        ({"db_path": "../../.."}, r"record 2 .*leads outside"),
        ({"question_id": "Single-0"}, "used twice"),
    ],
)
def test_a_bad_record_is_named_before_the_model_is_used(own_data, change, message):
    path = own_data / ALL / builder.question_file("8k", "single")
    records = json.loads(path.read_text(encoding="utf-8"))
    records[1] |= change
    path.write_text(json.dumps(records), encoding="utf-8")
    with pytest.raises(TableEvalsError, match=message):
        evaluate(ALL, Chat(lambda prompt: pytest.fail("the model was used")))


def test_a_bad_table_is_named_before_the_model_is_used(own_data):
    (own_data / ALL / "datasets/tables/farms/32k/orchard/trees.csv").write_bytes(b"")
    with pytest.raises(TableError, match=r"trees\.csv"):
        evaluate(ALL, Chat(lambda prompt: pytest.fail("the model was used")))


@pytest.mark.slow
def test_score_gives_every_column_of_the_papers_table(serve, cli, tmp_path):
    gold = oracle(ALL)
    server = serve(lambda request: "[0]" if "<root>" in prompt_of(request) else gold(prompt_of(request)))
    cli("run", "--tasks", ALL, *server.flags(num_concurrent=4), "--out", tmp_path)
    lines = json_lines(cli("score", tmp_path, "--json"))
    table = lines[0]["paper_table"]["f1_corrected"]
    expected = dict.fromkeys(["EM", "BCF", "FCM", "FR", "EKF", "INI", "avg", "format_avg", "8k", "32k", "128k"], 6 / 7)
    expected |= dict.fromkeys(["single_turn", "multi_turn", "single_table", "multi_table"], 6 / 7)
    expected |= dict.fromkeys(["md", "html", "json", "latex", "sql", "csv"], 1) | {"xml": 0, "format_range": 700 / 6}
    assert len(lines) == 21 and table == pytest.approx(expected)
    assert "because its data is not the official release" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_averages_over_tasks_with_other_settings_say_so(serve, cli, tmp_path):
    flags = serve(lambda request: "[]").flags()
    for task, rendering in (("md", "paper"), ("csv", "lossless")):
        cli("run", "--tasks", f"longtablebench_{task}_8k", *flags, "--rendering", rendering, "--out", tmp_path / task)
    assert "pool tasks that differ in: rendering" in cli("score", tmp_path)


def test_the_authors_prediction_files(cli, tmp_path, caplog):
    records = json.loads((QUESTIONS / "inf" / "longtablebench_multi.json").read_text(encoding="utf-8"))[:2]
    for turn in (turn for record in records for turn in record["QA"]):
        turn |= {"output_text": fenced(json.dumps(turn["answer"])), "f1": 0}
    write_lines(tmp_path / "out" / "output.jsonl", records)
    (tmp_path / "out" / "output.json").write_text(json.dumps(records), encoding="utf-8")
    assert "--tier and --table-format" in cli("score", tmp_path / "out", fails=True)
    (line,) = json_lines(cli("score", tmp_path / "out", "--tier", "inf", "--table-format", "markdown", "--json"))
    assert (line["task"], line["metrics"]["f1"]) == ("longtablebench_md_128k", 1)
    assert (
        line["metrics"]["f1_corrected"] == pytest.approx(2 / 3)
        and "1 records of the question file are absent" in caplog.text
    )


def test_the_dataset_has_each_length_and_format():
    dataset = table_evals.load_dataset(ALL, "8k", format="sql", messages=True)
    assert len(dataset) == 6 and dataset[0]["table"].startswith("Vessels:\nCREATE TABLE Vessels (")
    assert dataset[0]["table"] in dataset[0]["messages"][1]["content"] and json.loads(dataset[0]["reference"]) == [
        340,
        410,
        265,
    ]


def test_examples_and_gold_history_are_python_which_the_paper_rule_reads():
    definition = registry.definition("longtablebench")
    gold = {"name": "Ada's", "age": 17, "note": None}
    assert paper_rule.score(definition.write_gold(json.dumps(gold)), gold) == 1
    assert paper_rule.score(f"```json\n{json.dumps(gold)}\n```", gold) == 0
    system = table_evals.load_dataset("longtablebench", messages=True)[0]["messages"][0]["content"]
    assert (
        "`list[str]`" in system and "`dict`" in system and "': first_value" in system and "json" not in system.lower()
    )


def test_burmese_sequences_leave_an_xml_tag():
    frame = paper_rendering.read_frame("aအင သ b,ရ သ ခ င c(%)\n1,2\n", "t")
    lines = paper_rendering.render(frame, "t", "xml").split("\n")
    assert [line.strip().partition(">")[0] for line in lines[4:6]] == [
        "<ab",
        "<c_lleft_brace__pppersent__rright_brace_",
    ]


def test_a_header_that_gives_no_xml_tag_is_shown_lossless_and_signed(own_data, caplog):
    path = own_data / "longtablebench/datasets/tables/ports_8k/harbour/vessels.csv"
    path.write_text('"a,b",$\n1,2\n', encoding="utf-8")
    model = Chat("no")
    results = evaluate("longtablebench_xml_8k", model)
    assert "+lossless-xml" in signature(results) and "vessels.csv: Table vessels, column 'a,b'" in caplog.text
    assert any('<cell name="a,b">1</cell>' in prompt and "<root>" in prompt for prompt in model.prompts)
    assert "lossless-xml" not in signature(evaluate("longtablebench_md_8k", model))
