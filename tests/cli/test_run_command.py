"""What `table-evals run` and `score` take from a user, and how they tell a user's mistake from our own."""

import csv
import io
import json

import pytest
import yaml

from support import EXAMPLE, write_lines, write_set
from support.models import Chat, evaluate
from support.runs import CUSTOM, scored, towns
from support.tiny_models import save_tiny_model
from table_evals.cli.run import _split_tasks
from table_evals.errors import InputError

pytestmark = pytest.mark.slow


def replies(folder):
    (path, *_) = sorted(folder.rglob("samples_*"), reverse=True)
    return [json.loads(line)["filtered_resps"] for line in path.read_text(encoding="utf-8").splitlines()]


def test_the_seed_reaches_a_server_that_samples(cli, serve, tmp_path):
    server = serve(lambda request: f"[{request['seed']}]")
    command = ["run", "--tasks", CUSTOM, "--data", towns(tmp_path / "set", 1), *server.flags(), "--out", tmp_path / "r"]
    for seed in (1, 2):
        cli(*command, "--seed", seed, "--gen_kwargs", "temperature=1", "--model-id", "a")
        assert replies(tmp_path / "r") == [[[f"[{seed}]"]]]
        assert f"|sampling_seed:{seed}|" in scored(cli, tmp_path / "r")[-1]["signature"]
    for seed in (0, 3):
        cli(*command, "--seed", seed, "--model-id", "a")
    assert len(server.requests) == 3  # greedy replies serve any seed


def test_another_seed_asks_again_only_for_what_is_sampled(cli, serve, tmp_path):
    server = serve(lambda request: "Answer: 1")
    for seed in (0, 3):
        tasks = "hctqa_real,scitarc_none_language"
        cli(
            "run", "--tasks", tasks, "--limit", 1, "--seed", seed, *server.flags(), "--out", tmp_path, "--model-id", "a"
        )
    assert [(r["temperature"], r["seed"]) for r in server.requests] == [(0, 1234), (0.1, 1234), (0.1, 3)]


@pytest.mark.model
def test_the_seed_reaches_hf(cli, tmp_path):
    command = ["run", "--tasks", CUSTOM, "--data", towns(tmp_path / "set", 2), "--model", "hf", "--device", "cpu"]
    command += ["--model-args", f"pretrained={save_tiny_model(tmp_path / 'model', 1)}"]
    command += ["--gen_kwargs", "temperature=1,max_gen_toks=6"]
    found = []
    for seed, folder in ((1, "a"), (2, "a"), (1, "b")):
        cli(*command, "--seed", seed, "--out", tmp_path / folder)
        found.append(replies(tmp_path / folder))
    assert found[0] == found[2] != found[1]


def test_lm_evals_own_tasks_are_not_taken_for_typos():
    assert _split_tasks(["longbench", "hctqa_real"], None) == (["hctqa_real"], False)
    with pytest.raises(InputError, match="Did you mean"):
        _split_tasks(["longtablebnch"], None)


def test_a_users_task_with_a_name_like_ours_runs(cli, serve, tmp_path):
    rows = write_lines(tmp_path / "rows.jsonl", [{"q": "Town?", "a": "Oslo"}])
    task = {"task": "hctqa_mine", "dataset_path": "json", "test_split": "train", "doc_to_text": "q"}
    task |= {"dataset_kwargs": {"data_files": str(rows), "cache_dir": str(tmp_path / "hub")}, "doc_to_target": "a"}
    (tmp_path / "mine.yaml").write_text(
        yaml.dump(task | {"metric_list": [{"metric": "exact_match"}]}), encoding="utf-8"
    )
    flags = ["--include_path", tmp_path, "--apply_chat_template", "--out", tmp_path / "run"]
    assert "|hctqa_mine|" in cli("run", "--tasks", "hctqa_mine", *serve(lambda request: "Oslo").flags(), *flags)


def test_a_config_file_can_name_everything_and_flags_override_it(cli, serve, tmp_path):
    server = serve(lambda request: "Oslo")
    config = {"model": "local-chat-completions", "model_args": server.arguments(), "tasks": [CUSTOM], "limit": 2}
    config |= {
        "output_path": str(tmp_path / "run"),
        "metadata": {"table_evals": {"data": str(towns(tmp_path / "set"))}},
    }
    (tmp_path / "config.yaml").write_text(yaml.dump(config), encoding="utf-8")
    cli("run", "--config", tmp_path / "config.yaml")
    assert [(line["model"], line["n"], line["metrics"]["f1"]) for line in scored(cli, tmp_path / "run")] == [
        ("served", 2, 1)
    ]
    cli("run", "--config", tmp_path / "config.yaml", "--out", tmp_path / "other", "--label", "mine", "--limit", 3)
    assert [(line["model"], line["n"]) for line in scored(cli, tmp_path / "other")] == [("mine", 3)]


def test_a_config_files_seed_reaches_a_server(cli, serve, tmp_path):
    server = serve(lambda request: "Oslo")
    (tmp_path / "config.yaml").write_text("seed: 5\ngen_kwargs: {temperature: 0.7}", encoding="utf-8")
    flags = ["--config", tmp_path / "config.yaml", "--limit", 1, "--out", tmp_path / "run"]
    cli("run", "--tasks", "hctqa_real", *server.flags(), *flags)
    assert server.requests[0]["seed"] == 5


def test_weights_and_biases_finds_every_listed_metric_without_a_judge():
    from lm_eval.loggers.wandb_logger import WandbLogger

    task = "scitarc_none_language"
    results = evaluate(task, Chat("Answer: 1"))
    frame = WandbLogger._generate_dataset(None, results["samples"][task], results["configs"][task])
    assert ("match_corrected" in frame, "judge_acc" in frame, len(frame)) == (True, False, 8)


def test_an_error_in_a_scorer_is_shown_as_our_bug(cli, serve, tmp_path, monkeypatch):
    command = ["run", "--tasks", CUSTOM, "--data", EXAMPLE, *serve(lambda request: "[1]").flags(), "--out", tmp_path]
    cli(*command)
    monkeypatch.setattr("table_evals.answers.result_sets.compare", lambda *given, **more: None + 1)
    for words in (command, ["score", tmp_path]):
        with pytest.raises(TypeError, match="bug of ours"):
            cli(*words)


def test_a_breakdown_value_stays_one_cell_of_text(cli, serve, tmp_path):
    values = ["a\r=1+1", "b\n=2+2", "=3+3"]
    data = write_set(tmp_path / "set", [{"question": f"{n}?", "answer": 1, "kind": v} for n, v in enumerate(values)])
    cli("run", "--tasks", CUSTOM, "--data", data, *serve(lambda request: "[1]").flags(), "--out", tmp_path / "run")
    rows = list(csv.reader(io.StringIO(cli("score", tmp_path / "run", "--csv"), newline="")))
    assert {len(row) for row in rows} == {12}
    assert {row[3] for row in rows if row[2] == "kind"} == {"a\r=1+1", "b\n=2+2", "'=3+3"}


def test_a_users_file_of_predictions_needs_its_task(cli, tmp_path):
    records = [{"id": f"q{n}", "answer": "Oslo", "prediction": "Oslo", "response": "It is Oslo"} for n in (0, 1, 2, 9)]
    path = write_lines(tmp_path / "mine.jsonl", records)
    assert "--task" in cli("score", path, fails=True)
    flags = ["--task", CUSTOM, "--data", towns(tmp_path / "set")]
    (line,) = scored(cli, path, *flags)
    assert (line["n"], line["metrics"]["f1"]) == (6, 0.5)
    assert line["notes"] == [
        "3 of 6 items have no prediction, and score 0 (q3, q4, q5).",
        "Ids that are not table_evals_custom's are left out: 1 (q9).",
    ]
    assert line["mark"] == "no prediction for 3 of its items"
    drafts = write_lines(tmp_path / "drafts.jsonl", [{"id": "q0", "prediction": "<think>Oslo"}])
    assert scored(cli, drafts, *flags)[0]["metrics"]["unfinished"] == pytest.approx(1 / 6)
    assert "No id in" in cli("score", path, "--task", "hctqa_real", fails=True)


@pytest.mark.parametrize(
    ("task", "name", "config", "metric"),
    [
        ("hctqa_real", "hctqa", "real", "f1_corrected"),
        ("scitarc_none_code", "scitarc", None, "match_corrected"),
        ("longda", "longda", None, "match_corrected"),
    ],
)
def test_a_datasets_own_references_score_1_as_predictions(task, name, config, metric, cli, tmp_path):
    import table_evals

    rows = table_evals.load_dataset(name, config)
    path = write_lines(tmp_path / "gold.jsonl", [{"id": row["id"], "prediction": row["reference"]} for row in rows])
    assert scored(cli, path, "--task", task)[0]["metrics"][metric] == 1


def test_a_dialogues_prediction_is_a_list_of_its_turns(cli, tmp_path):
    turns = [{"question": "Where?", "answer": "Oslo"}, {"question": "How many?", "answer": [1, 2]}]
    flags = ["--task", CUSTOM, "--data", write_set(tmp_path / "set", [{"id": "d", "turns": turns}])]
    path = write_lines(tmp_path / "mine.jsonl", [{"id": "d", "prediction": ["Bern", [1, 2]]}])
    assert scored(cli, path, *flags)[0]["metrics"]["f1"] == 0.5
    assert "a list of 2" in cli("score", write_lines(path, [{"id": "d", "prediction": "Oslo"}]), *flags, fails=True)
