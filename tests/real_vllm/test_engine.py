"""The small model on vLLM, in the engine's default processes. The last test kills the engine."""

import json
import os
import signal
import subprocess
import sys
import time
from functools import partial

import psutil
import pytest

from support import EXAMPLE, ROOT, SMALL_MODEL, write_lines, write_set
from support.agents import CALL, check_one_call, template, town_set
from support.models import evaluate, metrics, transcripts
from support.real_vllm import FED, SHORT, SMALL, TINY_SETS, check_tiny_set, replies, shut_down, steps
from table_evals.errors import InputError, ModelError
from table_evals.harness import judges
from table_evals.harness.backends.chat_templates import tokenizer_chat
from table_evals.harness.backends.tool_templates import templates_format
from table_evals.harness.backends.vllm import stream as vllm_stream
from table_evals.harness.backends.vllm.tool_parsers import vllm_parsers
from table_evals.methods.tools import TOOLS
from table_evals.runtime.store import Store

CUSTOM = "table_evals_custom"


@pytest.fixture(scope="module")
def lm():
    from lm_eval.models.vllm_causallms import VLLM

    model = VLLM(**SMALL, batch_size=1)  # the command line's default
    yield model
    shut_down(model)


@pytest.mark.parametrize("task", TINY_SETS)
def test_a_benchmarks_tiny_set(lm, task, caplog):
    check_tiny_set(evaluate(task, lm, harness=SHORT, max_steps=2), task)
    assert f"{FED}, into a cache of {lm.model.llm_engine.vllm_config.cache_config.kv_cache_size_tokens} " in caplog.text


def test_a_tool_call_and_its_next_turn(lm, tmp_path, monkeypatch):
    """The model is forced to write the call, which vLLM's template and parser then handle."""
    from vllm.sampling_params import StructuredOutputsParams

    def forced(settings, **more):
        given, stops, budget = modify(settings, **more)
        return given | {"structured_outputs": StructuredOutputsParams(choice=[CALL])}, stops, budget

    modify = lm.modify_gen_kwargs
    monkeypatch.setattr(lm, "modify_gen_kwargs", forced)
    monkeypatch.setattr(lm.model, "chat_template", template("qwen2_5"))
    check_one_call(evaluate(CUSTOM, lm, data=town_set(tmp_path), method="agent", max_steps=1), "native-hermes")
    with pytest.raises(InputError, match="hermes"):
        evaluate(CUSTOM, lm, data=tmp_path, method="agent", tool_parser="hermez")


@pytest.mark.parametrize(
    ("name", "parser"),
    [
        *(("qwen3", "hermes"), ("smollm3", "hermes"), ("qwen3_5_think", "qwen3_coder"), ("glm4_7", "glm47")),
        *(("llama3_1", "llama3_json"), ("mistral_medium_3_5", "mistral"), ("gemma4", "gemma4"), ("gemma3", None)),
    ],
)
def test_vllms_parser_is_found_by_the_template(name, parser):
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(SMALL["pretrained"])
    tokenizer.add_tokens(["<|python_tag|>", "[TOOL_CALLS]", "[ARGS]"])  # which those two parsers look for
    tokenizer.chat_template = template(name)
    tools = tuple(TOOLS.values())
    found = templates_format(tokenizer_chat(tokenizer, {}), tools, vllm_parsers(tokenizer, tools, None), tokenizer)
    assert (found and found.parser_name) == parser


def test_the_replies_are_those_of_lm_evals_batches_and_of_hf(lm):
    task = "longtablebench_md_8k"
    fed = replies(evaluate(task, lm, harness=SHORT))
    assert fed == replies(evaluate(task, lm, harness=SHORT, feed=False))
    on_hf = evaluate(
        task, "hf", model_args={"pretrained": SMALL_MODEL, "dtype": "float32"}, harness=SHORT | {"device": "cpu"}
    )
    assert fed == replies(on_hf)


def test_a_stop_string_ends_a_reply_and_is_not_a_cut(lm):
    whole = transcripts(evaluate(CUSTOM, lm, data=EXAMPLE, harness=SHORT | {"limit": 1}))["price"]["steps"][0]
    stop = whole["text"].split()[1]
    harness = {"limit": 1, "gen_kwargs": {"max_gen_toks": 8, "until": [stop]}}
    (stopped,) = steps(evaluate(CUSTOM, lm, data=EXAMPLE, harness=harness))
    assert stopped["text"] == whole["text"].partition(stop)[0]
    assert whole["cut"]
    assert "cut" not in stopped


@pytest.mark.parametrize("method", ["cot", "sql", "python"])
def test_each_method_is_answered_in_the_form_of_its_examples(lm, method):
    harness = {"limit": 2, "gen_kwargs": "max_gen_toks=64"}
    results = evaluate(CUSTOM, lm, data=ROOT / "examples" / "lookups", method=method, shots=2, harness=harness)
    assert metrics(results)["answered"] > 0
    assert any(("Answer:" if method == "cot" else f"```{method}") in step["text"] for step in steps(results))


def test_samples_differ_are_seeded_resume_and_share_a_prefill(lm, tmp_path, monkeypatch):
    """Three tables overflow one step of the engine, where this build would die of a seed."""
    tables = {f"t{n}.csv": "name,n\n" + "".join(f"row {n} {r},{r}\n" for r in range(110)) for n in range(3)}
    folder = write_set(
        tmp_path / "set", [{"tables": t, "question": "Tell a story.", "answer": 1} for t in tables], tables
    )
    prefilled = []
    read = vllm_stream._completion

    def counting(output):
        prefilled.append(len(output.prompt_token_ids) - output.num_cached_tokens)
        return read(output)

    monkeypatch.setattr(vllm_stream, "_completion", counting)

    def samples(repeats, store):
        harness = {"gen_kwargs": "max_gen_toks=8,temperature=1.5"}
        results = evaluate(CUSTOM, lm, data=folder, repeats=repeats, resume=tmp_path / store, harness=harness)
        return [sample["filtered_resps"][0] for sample in results["samples"][CUSTOM]]

    two = samples(2, "first")
    whole, shared = sorted(prefilled)[3:], sorted(prefilled)[:3]
    assert sum(whole) > 4096
    assert max(shared) <= lm.model.llm_engine.vllm_config.cache_config.block_size
    four = samples(4, "first")
    assert len(prefilled) == 12
    assert [replies[:2] for replies in four] == two
    assert [len(set(replies)) for replies in four] == [4, 4, 4]
    assert samples(4, "second") == four


def test_a_judge_is_fed_too(lm, monkeypatch, caplog):
    monkeypatch.setattr(judges.model_class("vllm"), "create_from_arg_obj", lambda arguments: lm)
    verdicts = judges.HarnessJudge({"model": "vllm", "model_args": SMALL})(["Is 2 even?", "Is 3 even?"], 4)
    assert [bool(verdict.strip()) for verdict in verdicts] == [True, True]
    assert FED in caplog.text


def test_a_wrong_setting_is_named(lm):
    with pytest.raises(InputError, match=r"refuses the generation settings.*min_p.*--gen_kwargs"):
        evaluate(CUSTOM, lm, data=EXAMPLE, harness={"gen_kwargs": "temperature=1,min_p=7"})


def test_a_request_that_the_engine_refuses_is_counted(lm, tmp_path, monkeypatch):
    questions = [{"question": "Short?", "answer": 1}, {"tables": "long.csv", "question": "Long?", "answer": 1}]
    folder = write_set(tmp_path / "set", questions, {"t.csv": "a\n1\n", "long.csv": "a\n" + "12345\n" * 1000})
    monkeypatch.setattr(lm, "_max_length", 100_000)  # so that only the engine knows its window
    found = metrics(evaluate(CUSTOM, lm, data=folder, harness=SHORT))
    assert (found["too_long"], found["failed"]) == (0.5, 0)


def test_after_an_interruption_another_task_finds_the_engine_as_it_was(lm, tmp_path, monkeypatch):
    rows = write_lines(
        tmp_path / "rows.jsonl", [{"text": "One, two,", "gold": " three"}, {"text": "a b", "gold": " c"}]
    )
    task = {"task": "plain", "dataset_path": "json", "dataset_kwargs": {"data_files": str(rows)}, "test_split": "train"}
    task |= {"doc_to_text": "text", "doc_to_target": "gold", "metric_list": [{"metric": "exact_match"}]}
    (tmp_path / "plain.yaml").write_text(json.dumps(task), encoding="utf-8")

    def plain_replies(tasks):
        results = evaluate(tasks, lm, include=[tmp_path], data=EXAMPLE, harness=SHORT)
        return [sample["resps"] for sample in results["samples"]["plain"]]

    def interrupt(*_, **__):
        raise KeyboardInterrupt

    before = plain_replies("plain")
    attributes = dict(vars(lm))
    with monkeypatch.context() as patch:
        patch.setattr(Store, "put", interrupt)
        with pytest.raises(KeyboardInterrupt):
            evaluate(CUSTOM, lm, data=EXAMPLE, harness={"gen_kwargs": "max_gen_toks=200"})
    assert not lm.model.llm_engine.has_unfinished_requests()
    assert plain_replies(f"{CUSTOM},plain") == before
    assert vars(lm) == attributes


def stored_lines(folder):
    return sum(path.read_bytes().count(b"\n") for path in folder.glob("resume/*/*.jsonl"))


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_command_that_is_killed_loses_only_the_replies_in_flight(lm, tmp_path, ending, caplog):
    turns = [{"question": f"What is {number} and 1?", "answer": 1} for number in range(12)]
    folder = write_set(tmp_path / "set", [{"turns": turns[:4]}, {"turns": turns[4:]}])
    arguments = ",".join(f"{name}={value}" for name, value in SMALL.items())
    command = [sys.executable, "-m", "table_evals", "run", "--tasks", CUSTOM, "--data", folder, "--out", tmp_path]
    command += ["--model", "vllm", "--model-args", arguments, "--gen_kwargs", SHORT["gen_kwargs"]]
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job inherits that it is ignored
    with subprocess.Popen(command, start_new_session=True, preexec_fn=heed_ctrl_c) as process:
        while process.poll() is None and stored_lines(tmp_path) < 3:
            time.sleep(0.05)
        os.killpg(process.pid, ending)  # as a terminal or a job scheduler does: the engine's processes get it too
        assert process.wait(120) in (-signal.SIGKILL, 130)
    kept = stored_lines(tmp_path)
    assert 3 <= kept < 12
    resumed = evaluate(CUSTOM, lm, model_args=SMALL, data=folder, resume=tmp_path, harness=SHORT)
    assert f"Sent {12 - kept} requests" in caplog.text
    assert replies(resumed) == replies(evaluate(CUSTOM, lm, data=folder, harness=SHORT))


def test_a_dead_engine_stops_the_run_with_its_cause(lm, tmp_path, monkeypatch):
    (core,) = lm.model.llm_engine.engine_core.resources.engine_manager.processes
    family = [psutil.Process(core.pid), *psutil.Process(core.pid).children(recursive=True)]
    put = Store.put

    def put_and_kill(*arguments, **keywords):
        put(*arguments, **keywords)
        while family:
            family.pop(0).kill()

    monkeypatch.setattr(Store, "put", put_and_kill)
    with pytest.raises(ModelError, match=r"engine stopped: EngineDeadError.*signal 9.*replies are kept in"):
        evaluate(CUSTOM, lm, data=EXAMPLE, resume=tmp_path, harness=SHORT)
    assert stored_lines(tmp_path) >= 1
