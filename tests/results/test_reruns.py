"""A second run in a folder tells the truth, and hides no other."""

import json
import os
import random
import re
import time
import tracemalloc

import pytest

import table_evals
from support import json_lines, write_set
from support.models import metrics, served, transcripts
from support.runs import CUSTOM, scored, towns
from support.server import Raw, prompt_of, thinker
from table_evals import records
from table_evals.errors import ModelError
from table_evals.runtime.store import Store

ITEMS = 40
OSLO = '["Oslo"]'
FILLERS = ("I looked at the table.", "The row says so.", "That was easy.", "Here is the town.", "See column a.")


@pytest.fixture
def data(tmp_path):
    return towns(tmp_path / "towns", ITEMS)


def number_of(request):
    return int(re.search(r"Town (\d+)", prompt_of(request))[1])


def twice(serve, data, folder, first, second, **options):
    """Run, change what the server does, and run again. Returns the second score, and the requests that it took."""
    server = serve(first)
    served(CUSTOM, server, data=data, resume=folder, **options)
    assert len(server.requests) == ITEMS
    server.respond = second
    server.requests.clear()
    return metrics(served(CUSTOM, server, data=data, resume=folder, **options))["f1"], len(server.requests)


def samples(answers, seed):
    rng = random.Random(seed)
    return lambda request: f"{' '.join(rng.sample(FILLERS, 2))}\nAnswer: {rng.choice(answers)}"


SAMPLING = {"harness": {"gen_kwargs": "temperature=1"}}


def test_other_weights_under_one_name_and_address_get_their_own_score(serve, data, tmp_path, caplog):
    assert twice(serve, data, tmp_path, lambda _: OSLO, lambda _: '["Bern"]') == (0, ITEMS + 10)
    assert "its weights or its settings have changed" in caplog.text


def test_weights_that_change_half_of_the_answers_are_noticed(serve, data, tmp_path):
    score, _ = twice(serve, data, tmp_path, lambda _: OSLO, lambda request: OSLO if number_of(request) % 2 else "[1]")
    assert score == 0.5


def test_other_weights_that_write_another_query_are_noticed(serve, data, tmp_path):
    def writes(town):
        return lambda request: f"Here is the query.\n```sql\nSELECT '{town}'\nLIMIT 1\n```"

    assert twice(serve, data, tmp_path, writes("Oslo"), writes("Bern"), method="sql")[0] == 0


def test_other_weights_that_sample_are_noticed(serve, data, tmp_path):
    assert twice(serve, data, tmp_path, samples(["Oslo"], 0), samples(["Bern"], 1), **SAMPLING)[0] == 0


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("answers", [["Oslo"], ["Oslo", "Bern"], range(1000)], ids=["one", "two", "any"])
def test_an_unchanged_model_that_samples_resumes(answers, seed, serve, data, tmp_path):
    respond = samples(answers, seed)
    assert twice(serve, data, tmp_path, respond, respond, **SAMPLING)[1] <= 10


@pytest.mark.parametrize("seed", range(5))
def test_an_unchanged_model_whose_greedy_replies_vary_a_little_resumes(seed, serve, data, tmp_path):
    rng = random.Random(seed)

    def respond(request):
        wording = rng.choice(FILLERS) if rng.random() < 0.3 else FILLERS[0]
        return f"Let me look. {wording}\nAnswer: {'Bern' if rng.random() < 0.03 else 'Oslo'}"

    assert twice(serve, data, tmp_path, respond, respond)[1] <= 10


def test_the_new_replies_resume_in_their_turn_and_a_stopped_run_mixes_none(serve, data, tmp_path):
    server = serve(lambda request: OSLO)
    served(CUSTOM, server, data=data, resume=tmp_path, harness={"limit": 30})
    server.respond = lambda request: '["Bern"]' if len(server.requests) < 60 else Raw(401)
    with pytest.raises(ModelError):
        served(CUSTOM, server, data=data, resume=tmp_path)
    server.respond = lambda request: '["Bern"]'
    assert metrics(served(CUSTOM, server, data=data, resume=tmp_path))["f1"] == 0
    server.requests.clear()
    assert metrics(served(CUSTOM, server, data=data, resume=tmp_path))["f1"] == 0
    assert len(server.requests) == 7


@pytest.mark.parametrize("seed", range(8))
def test_a_sentence_whose_last_words_vary_resumes(seed, serve, data, tmp_path):
    rng = random.Random(seed)

    def respond(request):
        return f"The town that the table names is Oslo{rng.choice([' indeed', ', it seems']) * (rng.random() < 0.2)}."

    assert twice(serve, data, tmp_path, respond, respond)[1] <= 10


@pytest.mark.parametrize("town", ["Bern", "unknown"])
def test_a_sentence_with_another_answer_is_another_models(town, serve, data, tmp_path):
    sentence = "The town that the table names is {}."
    assert twice(serve, data, tmp_path, lambda _: sentence.format("Oslo"), lambda _: sentence.format(town))[1] > ITEMS


def test_what_the_old_model_showed_of_thinking_is_forgotten(serve, data, tmp_path):
    assert twice(serve, data, tmp_path, lambda _: "[1]", thinker(OSLO, 3000, "opened by the template"))[0] == 1


def test_a_few_old_replies_are_not_hidden_by_many_new_ones(serve, tmp_path):
    server = serve(lambda request: OSLO)
    served("hctqa_real", server, resume=tmp_path)
    server.respond = lambda request: '["Bern"]'
    data = towns(tmp_path / "many", 300)
    served(CUSTOM, server, data=data, resume=tmp_path, harness={"limit": 290})
    both = served(f"{CUSTOM},hctqa_real", server, data=data, resume=tmp_path)
    assert {transcript["steps"][0]["text"] for transcript in transcripts(both).values()} == {'["Bern"]'}


def test_a_task_that_is_not_run_again_after_a_change_of_weights_is_marked(serve, cli, data, tmp_path):
    server = serve(lambda request: OSLO)
    flags = ["--data", data, *server.flags(), "--out", tmp_path / "run"]
    cli("run", "--tasks", f"{CUSTOM},hctqa_real", *flags)
    server.respond = lambda request: '["Bern"]'
    cli("run", "--tasks", CUSTOM, *flags)
    marks = {line["task"]: line["mark"] for line in scored(cli, tmp_path / "run")}
    assert marks == {CUSTOM: "", "hctqa_real": "it has replies from before the server's model changed, so run it again"}


def test_a_folder_with_a_trial_and_the_whole_run_is_still_a_baseline(serve, stored_run, cli, data, tmp_path):
    command = ["run", "--tasks", CUSTOM, "--data", data, *serve(lambda _: OSLO).flags(), "--out", tmp_path / "a"]
    cli(*command, "--limit", 2)
    cli(*command)
    lines = json_lines(cli("compare", tmp_path / "a", stored_run("b", "[1]", data=data), "--json"))
    assert {line["n"] for line in lines} == {ITEMS}


@pytest.mark.parametrize("seed", range(6))
def test_a_noisy_new_model_that_gives_none_of_the_stored_answers_is_noticed(seed, serve, data, tmp_path):
    rng = random.Random(seed)
    assert twice(serve, data, tmp_path, lambda _: OSLO, lambda _: f"[{rng.randrange(9)}]")[0] == 0


def test_a_grid_checks_again_only_where_its_stored_replies_are_older(serve, cli, data, tmp_path):
    server = serve(lambda request: OSLO)
    command = ["run", "--tasks", CUSTOM, "--data", data, *server.flags(), "--out", tmp_path / "run", "--format"]
    cli(*command, "csv")
    server.respond = lambda request: '["Bern"]'
    cli(*command, "md")
    cli(*command, "md,csv")
    assert {line["metrics"]["f1"] for line in scored(cli, tmp_path / "run") if not line["mark"]} == {0}
    cli(*command, "html,json")
    server.requests.clear()
    cli(*command, "html,json")
    assert len(server.requests) == 7


def test_a_model_id_is_trusted(serve, data, tmp_path):
    assert twice(serve, data, tmp_path, lambda _: OSLO, lambda _: "[1]", model_id="mine") == (1, 0)


def test_replies_that_cannot_be_checked_are_not_trusted(serve, data, tmp_path):
    with pytest.raises(ModelError, match=r"cannot be checked|refuses the request"):
        twice(serve, data, tmp_path, lambda _: OSLO, lambda _: Raw(401))


@pytest.mark.slow
def test_an_agents_finished_blocks_are_checked_too(serve, tmp_path):
    def agent(value):
        def respond(request):
            query = re.search(r"Query id: (.*)", prompt_of(request))[1]
            return f"<code>\nanswer('add', {query!r}, {value})\nfinal_answer({value})\n</code>"

        return respond

    server = serve(agent(14.5))
    assert metrics(served("longda", server, resume=tmp_path))["match"] > 0
    server.respond = agent(999)
    assert metrics(served("longda", server, resume=tmp_path))["match"] == 0


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        (["--limit", 2], ["m (2 items)", "m (40 items)"]),
        (["--format", "csv"], ["m (csv)", "m (md)"]),
        (["--context-window", 9000], ["m (window=9000-estimated)", "m (window=unknown)"]),
    ],
)
def test_a_second_run_in_a_folder_is_shown_beside_the_first(flags, names, serve, cli, data, tmp_path):
    command = [
        "run",
        "--tasks",
        CUSTOM,
        "--data",
        data,
        *serve(lambda _: OSLO).flags(model="m"),
        "--out",
        tmp_path / "r",
    ]
    cli(*command)
    printed = cli(*command, *flags)
    assert sorted(line["model"] for line in scored(cli, tmp_path / "r")) == names
    assert printed.count("1.0000") >= 2
    cli(*command)
    assert len(scored(cli, tmp_path / "r")) == 2


def test_another_set_and_a_second_lambda_are_shown_too(cli, data, tmp_path):
    other = towns(tmp_path / "others", ITEMS, answer="Bern")
    for folder in (data, other):
        table_evals.evaluate(lambda turn: "Oslo", CUSTOM, data=folder, out=tmp_path / "sets", model_id="f")
    found = {line["model"]: line["metrics"]["f1"] for line in scored(cli, tmp_path / "sets")}
    assert found == {"f (towns)": 1, "f (others)": 0}
    for town in ("Oslo", "Bern", "Bern"):
        table_evals.evaluate(lambda turn, town=town: town, CUSTOM, data=data, out=tmp_path / "lambdas")
    found = {line["model"]: line["metrics"]["f1"] for line in scored(cli, tmp_path / "lambdas")}
    assert found == {"lambda (run 1)": 1, "lambda (run 2)": 0}


@pytest.fixture
def time_zone():
    before = os.environ.get("TZ")

    def change(name):
        os.environ.pop("TZ", None)
        os.environ.update({"TZ": name} if name else {})
        time.tzset()

    yield change
    change(before)


def test_the_latest_run_counts_in_any_time_zone(time_zone, serve, cli, tmp_path):
    flags = serve(lambda request: OSLO).flags()
    for zone, gold in (("UTC0", "Bern"), ("PST8", "Oslo")):
        time_zone(zone)
        printed = cli(
            "run", "--tasks", CUSTOM, "--data", towns(tmp_path / "set", 2, gold), *flags, "--out", tmp_path / "r"
        )
    assert "f1 1.0000" in printed
    assert [line["metrics"]["f1"] for line in scored(cli, tmp_path / "r")] == [1]
    for zone, value in (("UTC0", {"text": "old"}), ("PST8", None)):
        time_zone(zone)
        store = Store("m", tmp_path)
        store.put("key", value)
        store.close()
    assert Store("m", tmp_path).get("key") is None


def test_a_function_says_how_many_replies_it_reused_and_advises_nothing_otherwise(data, tmp_path, caplog):
    table_evals.evaluate(lambda turn: "Oslo", CUSTOM, data=data, out=tmp_path / "nameless")
    table_evals.evaluate(lambda turn: "Oslo", CUSTOM, data=data, out=tmp_path / "run", model_id="a")
    assert "model_id" not in caplog.text
    table_evals.evaluate(lambda turn: 1 / 0, CUSTOM, data=data, out=tmp_path / "run", model_id="a")
    (warning,) = [record.getMessage() for record in caplog.records if record.levelname == "WARNING"]
    assert warning.startswith("40 replies were reused")


@pytest.mark.parametrize("restores_at_once", [False, True])
def test_a_table_that_is_edited_during_a_functions_run_leaves_no_wrong_reply(restores_at_once, tmp_path):
    tables = {f"t{n}.csv": "a\n7\n" for n in range(3)}
    data = write_set(
        tmp_path / "set", [{"tables": name, "question": "What is a?", "answer": 7} for name in tables], tables
    )
    path = data / "tables" / "t1.csv"

    def read(turn):
        return turn.tables[0].frame().iloc[0, 0]

    def edit_and_read(turn):
        if turn.id == "2":
            path.write_text("a\n8\n", encoding="utf-8")
        value = read(turn)
        if turn.id == "2" and restores_at_once:
            path.write_text("a\n7\n", encoding="utf-8")
        return value

    options = {"data": data, "out": tmp_path / "run", "model_id": "a", "format": "none"}
    assert table_evals.evaluate(edit_and_read, CUSTOM, **options)[CUSTOM]["failed"] == pytest.approx(1 / 3)
    path.write_text("a\n7\n", encoding="utf-8")
    assert table_evals.evaluate(read, CUSTOM, **options)[CUSTOM]["f1"] == 1


def test_a_log_and_a_store_of_any_size_are_read_in_bounded_memory(stored_run, cli, data, monkeypatch):
    monkeypatch.setattr(records, "MAX_RECORD_FILE_BYTES", 2**20)
    monkeypatch.setattr(records, "_BLOCK_BYTES", 2**16)
    flags = ["--repeats", 8, "--gen_kwargs", "temperature=1", "--model-id", "a"]
    run = stored_run("m", f"<think>{'hmm ' * 25_000}</think>{OSLO}", *flags, data=data)
    (log,) = run.rglob("samples_*.jsonl")
    identity = ["LocalChatCompletion", "m", "a", None, 1234]
    tracemalloc.start()
    try:
        (line,) = scored(cli, run)
        store = Store(identity, run)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    first = json.loads(next(store.folder.glob("*.jsonl")).open(encoding="utf-8").readline())
    assert store.get(first["key"]) == first["value"]
    assert (line["n"], line["metrics"]["f1"], line["mark"]) == (ITEMS, 1, "")
    assert peak < log.stat().st_size / 3


def test_a_fault_in_a_long_log_is_named_by_its_line(stored_run, cli, data, monkeypatch):
    monkeypatch.setattr(records, "_BLOCK_BYTES", 3000)
    run = stored_run("m", OSLO, data=data)
    (log,) = run.rglob("samples_*.jsonl")
    lines = log.read_text(encoding="utf-8").splitlines(keepends=True)
    log.write_text("".join([*lines[:-1], lines[-1][:50]]), encoding="utf-8")
    assert scored(cli, run)[0]["n"] == ITEMS - 1
    log.write_text("".join([*lines[:30], "{oops\n", *lines[31:]]), encoding="utf-8")
    assert "line 31: not valid JSON" in cli("score", run, fails=True)
