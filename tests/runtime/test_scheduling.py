"""Ordering, shards, ranks, samples and the dry run. None of them may change a score."""

import json
import os
import subprocess
import sys
import zlib
from collections import Counter

import pytest

from perf.engine import Cache, RecordingLM, Sent, floor
from support import ROOT, SMALL_MODEL, json_lines
from support.models import Chat, evaluate, metrics, oracle, signature, transcripts
from support.server import Raw, prompt_of
from table_evals.api import Question
from table_evals.core import selection
from table_evals.dataset_builders.scitarc import QUESTIONS
from table_evals.results.reading import read
from table_evals.results.statistics import ScoreSample, estimate
from table_evals.runtime.tokens import load_pretrained

LONG = "longtablebench"
GENERATED = {"count": 96, "tokens": 3000}


def half_right(gold):
    """A reply depends on the whole prompt, so any change to a prompt shows in the scores."""
    return lambda prompt: gold(prompt) if zlib.crc32(prompt.encode()) % 2 else "['no']"


def words(text):
    return [zlib.crc32(word.encode()) >> 1 for word in text.split()]


def test_the_simulated_cache_keeps_what_fits():
    a, b = (Sent.of(range(start, start + 161)) for start in (0, 1000))
    assert [Cache(size).run([[a], [b], [a]]) for size in (160, 240, 320)] == [483, 403, 323]


@pytest.mark.slow
def test_windows_that_fit_the_cache_prefill_each_table_once():
    def prefill(**options):
        model = RecordingLM(words, lambda prompt: "['x']")
        evaluate("table_evals_long", model, harness={"gen_kwargs": "max_gen_toks=8"}, **GENERATED, **options)
        return Cache(6000).run(model.calls) / floor(model.calls), len(model.calls)

    (ours, calls), (unaware, _) = prefill(prefix_cache=6000), prefill()
    assert ours <= 1.02 and unaware > 1.3 and calls < 25


@pytest.mark.slow
def test_no_scheduling_choice_changes_a_score(serve):
    reply = half_right(oracle(LONG))
    results = [evaluate(LONG, Chat(reply), prefix_cache=size) for size in (None, 1, 3000)]
    assert results[0]["results"] == results[1]["results"] == results[2]["results"]
    assert transcripts(results[0]) == transcripts(results[1]) and 0.2 < metrics(results[0], LONG)["f1"] < 0.8


@pytest.mark.slow
def test_shards_merge_to_the_whole_run_and_a_missing_one_is_named(serve, cli, tmp_path, caplog):
    reply = half_right(oracle("table_evals_hct", count=60))
    command = ["run", "--tasks", "table_evals_hct,longtablebench_md_8k", "--count", 60]
    command += serve(lambda request: reply(prompt_of(request))).flags()
    cli(*command, "--out", tmp_path / "whole")
    for shard in (1, 2, 3):  # the LongTableBench task has two tables, so its third shard is empty
        cli(*command, "--shard", f"{shard}/3", "--out", tmp_path / "shards" / str(shard))
    whole, merged = (json_lines(cli("score", tmp_path / name, "--json")) for name in ("whole", "shards"))
    for ours, theirs in zip(*(sorted(lines, key=lambda line: line["task"]) for lines in (whole, merged)), strict=True):
        assert ours["metrics"] == pytest.approx(theirs["metrics"]) and ours["signature"] == theirs["signature"]
    tables = [{item.cluster for r in read([tmp_path / "shards" / str(n)]) for item in r.items} for n in (1, 2)]
    assert tables[0] and tables[1] and not tables[0] & tables[1]
    partial = json_lines(cli("score", tmp_path / "shards" / "1", tmp_path / "shards" / "3", "--json"))
    assert all("missing shard 2/3" in str(line["notes"]) for line in partial) and "missing shard 2/3" in caplog.text


@pytest.mark.slow
def test_two_real_ranks_give_the_scores_of_one_and_download_once(serve, own_data, tmp_path):
    dataset = (own_data / "scitarc").rename(tmp_path / "upstream") / QUESTIONS
    mirror = serve(lambda request: Raw(200, dataset.read_bytes()))
    judge = serve(lambda request: json.dumps({"score": len(prompt_of(request)) % 2}))

    def start(rank, ranks):
        environment = {"RANK": str(rank), "WORLD_SIZE": str(ranks), "TABLE_EVALS_MIRROR": mirror.url}
        environment |= {"PYTHONPATH": str(ROOT / "tests"), "GLOO_SOCKET_IFNAME": "lo"}
        command = [sys.executable, "-m", "support.rank", tmp_path, json.dumps(judge.arguments())]
        return subprocess.Popen(command, env=os.environ | environment)

    processes = [start(0, 2), start(1, 2)]
    assert [process.wait(300) for process in processes] == [0, 0] and start(0, 1).wait(300) == 0
    first, second, alone = (
        json.loads((tmp_path / f"{name}.json").read_text("utf-8")) for name in ("0of2", "1of2", "0of1")
    )
    assert first["results"] == pytest.approx(alone["results"]) and len(mirror.requests) == 1
    assert 0 < alone["results"]["scitarc_self_code judge_acc,answers"] < 1
    assert sorted(first["prompts"] + second["prompts"]) == sorted(alone["prompts"])
    assert 0 < len(first["prompts"]) != len(second["prompts"]) > 0


def test_a_sample_is_whole_tables_stratified_and_nested():
    docs = [
        Question(id="", cluster=f"{s}{n}", turns=(), stratum=s)
        for s, size in (("a", 200), ("b", 40))
        for n in range(size)
        for _ in range(3)
    ]
    small, large = (selection.sample(docs, share) for share in (0.1, 0.3))
    assert Counter(doc.stratum for doc in small) == {"a": 60, "b": 12}
    assert set(Counter(doc.cluster for doc in small).values()) == {3} and all(doc in large for doc in small)
    assert selection.sample(docs[::-1], 0.1) == small[::-1] and len(selection.sample(docs, 1e-9)) == 3


def test_a_sampled_run_reports_an_error_bar_and_says_what_ran():
    results = evaluate(
        "table_evals_hct", Chat(half_right(oracle("table_evals_hct", count=280))), count=280, sample=0.25
    )
    assert metrics(results)["f1_stderr"] > 0 and "|sample:0.25|items:" in signature(results)
    assert len({sample["doc"]["cluster"] for sample in results["samples"]["table_evals_hct"]}) in (5, 6)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["llms", "vlms"])
def test_a_samples_interval_covers_the_full_score(real_data, name):
    (result,) = read([real_data / "hctqa/results/model_responses" / name])
    sample = ScoreSample.of(
        [item.scores["f1_corrected"] for item in result.items], [item.cluster for item in result.items]
    )
    docs = [
        Question(id=str(index), cluster=item.cluster, turns=(), stratum=item.facets["source"])
        for index, item in enumerate(result.items)
    ]
    drawn = (estimate(sample.take([int(d.id) for d in selection.sample(docs, 0.1, seed)])) for seed in range(300))
    assert sum(found.low <= sample.mean() <= found.high for found in drawn) >= 0.93 * 300


@pytest.mark.model
def test_a_dry_run_counts_what_a_real_run_sends_and_loads_no_weights(serve, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("transformers.AutoModelForCausalLM.from_pretrained", lambda *a, **k: pytest.fail("loaded"))
    command = ["run", "--tasks", "longtablebench_xml_128k,hctqa_real", "--context-window", 4096, "--turns", "single"]
    hct, long = sorted(
        json_lines(cli(*command, "--model", "hf", "--model-args", f"pretrained={SMALL_MODEL}", "--dry-run", "--json")),
        key=lambda line: line["task"],
    )
    server, tokenizer = serve(lambda request: "x"), load_pretrained(SMALL_MODEL)
    cli(*command, *server.flags(), "--tokenizer", SMALL_MODEL, "--out", tmp_path)
    texts = [
        tokenizer.apply_chat_template(r["messages"], tokenize=False, add_generation_prompt=True)
        for r in server.requests
    ]
    assert hct["requests"] + long["requests"] == len(texts)
    assert hct["prompt_tokens"] + long["prompt_tokens"] == sum(len(tokenizer.encode(text)) for text in texts)
    truncated = sum(item.scores.get("truncated", 0) for result in read([tmp_path]) for item in result.items)
    assert long["truncated"] == truncated > 0 and 0 < hct["new_tokens"] < hct["prompt_tokens"]
