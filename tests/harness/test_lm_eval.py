"""Our tasks inside lm-eval: its flags, its groups and our options."""

import json

import pytest
from lm_eval.api.model import LM

from support import EXAMPLE, write_lines, write_set
from support.models import Chat, Scripted, evaluate, manager, metrics, oracle, signature, transcripts
from table_evals.core import registry
from table_evals.core.docs import to_doc
from table_evals.errors import InputError
from table_evals.lm_eval_tasks import generate

CUSTOM = "table_evals_custom"


def test_the_yaml_files_are_current():
    written = generate.files()
    assert {path: path.read_text(encoding="utf-8") for path in written} == written
    assert set(next(iter(written)).parents[1].rglob("*.yaml")) <= set(written)


def test_gold_scores_one_and_a_dialogue_sees_its_own_reply():
    model = Chat(oracle(CUSTOM, data=EXAMPLE))
    scores = metrics(evaluate(CUSTOM, model, data=EXAMPLE))
    assert (scores["f1"], scores["exact_match"], scores["answered"], scores["too_long"]) == (1, 1, 1, 0)
    assert [len(batch) for batch in model.batches] == [5, 1]
    assert (
        '<assistant> ```json\n["Almond slice", "Lemon tart"]\n```\n<user> Question: Which of them' in model.prompts[-1]
    )
    assert "| 007 | Rye loaf | bread | 4.20 | gluten |" in model.prompts[-1]


def test_a_base_model_gets_plain_text_and_the_signature_says_so():
    results = evaluate(CUSTOM, model := Scripted("[]"), data=EXAMPLE, harness={"limit": 1})
    assert model.prompts[0].startswith("Answer the user's") and "```\n\nproducts:\n" in model.prompts[0]
    assert "|template:plain|" in signature(results)


def test_samples_name_the_docs_that_ran():
    results = evaluate(CUSTOM, Chat("[]"), data=EXAMPLE, harness={"samples": {CUSTOM: [3, 0]}})
    assert [(s["doc_id"], s["doc"]["id"]) for s in results["samples"][CUSTOM]] == [(3, "rolls"), (0, "price")]


def test_gen_kwargs_and_the_system_instruction_reach_the_model():
    given = {"gen_kwargs": "max_new_tokens=9,temperature=0.7", "system_instruction": "Be brief.", "limit": 1}
    results = evaluate(CUSTOM, model := Chat("[]"), data=EXAMPLE, harness=given)
    assert model.settings == [{"max_gen_toks": 9, "temperature": 0.7, "until": [], "do_sample": True}]
    assert model.prompts[0].startswith("<system> Be brief.\n\nAnswer the user's")
    assert "generation:max_gen_toks=9,temperature=0.7" in signature(results) and "instruction:" in signature(results)


def test_the_chat_template_flag_changes_nothing():
    plain, flagged = Chat("[]"), Chat("[]")
    evaluate(CUSTOM, plain, data=EXAMPLE)
    type(flagged).tokenizer_name = "scripted"
    evaluate(CUSTOM, flagged, data=EXAMPLE, harness={"apply_chat_template": True})
    assert plain.prompts == flagged.prompts


def test_use_cache_answers_a_second_run(tmp_path):
    given = {"use_cache": str(tmp_path / "db")}
    first = evaluate(CUSTOM, Chat(oracle(CUSTOM, data=EXAMPLE)), data=EXAMPLE, harness=given)
    second = evaluate(CUSTOM, again := Chat("wrong"), data=EXAMPLE, harness=given)
    assert again.prompts == [] and metrics(second) == metrics(first)


def test_our_tasks_mix_with_an_ordinary_one(tmp_path):
    rows = write_lines(tmp_path / "rows.jsonl", [{"q": "Say yes", "a": "yes"}])
    config = {"task": "ordinary", "dataset_path": "json", "dataset_kwargs": {"data_files": str(rows)}}
    config |= {
        "test_split": "train",
        "doc_to_text": "q",
        "doc_to_target": "a",
        "metric_list": [{"metric": "exact_match"}],
    }
    (tmp_path / "ordinary.yaml").write_text(json.dumps(config), encoding="utf-8")
    gold = oracle(CUSTOM, data=EXAMPLE)
    model = Scripted(lambda prompt: "yes" if prompt == "Say yes" else gold(prompt))
    results = evaluate(f"{CUSTOM},ordinary", model, include=[tmp_path], data=EXAMPLE)
    assert results["results"]["ordinary"]["exact_match,none"] == metrics(results, CUSTOM)["f1"] == 1


def test_identical_requests_are_sent_once(tmp_path):
    data = write_set(tmp_path / "set", [{"question": "Same?", "answer": n} for n in (1, 1, 2)])
    assert metrics(evaluate(CUSTOM, model := Chat("[1]"), data=data))["f1"] == pytest.approx(2 / 3)
    assert len(model.prompts) == 1


def test_the_standard_error_respects_clusters(tmp_path):
    questions = [{"tables": f"{n // 10}.csv", "question": f"Q{n}?", "answer": n // 10} for n in range(20)]
    questions = [question | {"cluster": question["tables"]} for question in questions]
    data = write_set(tmp_path / "set", questions, {"0.csv": "a\n1\n", "1.csv": "a\n2\n"})
    assert metrics(evaluate(CUSTOM, Chat("[1]"), data=data))["f1_stderr"] == pytest.approx(0.5)  # not 0.11


def test_a_prompt_that_is_too_long_is_counted_and_never_sent(caplog):
    model = Chat(oracle(CUSTOM, data=EXAMPLE), max_length=1024 + 200)
    results = evaluate(CUSTOM, model, data=EXAMPLE)
    assert (metrics(results)["too_long"], metrics(results)["f1"]) == (0.2, 0.8)
    assert not any("sales:" in prompt for prompt in model.prompts)
    assert transcripts(results)["rolls"]["steps"][0]["status"] == "too_long"
    assert "1 of 5 items had a prompt too long" in caplog.text


@pytest.mark.slow
def test_the_window_is_exact_to_the_token():
    evaluate(CUSTOM, model := Chat("[]"), data=EXAMPLE, harness={"limit": 1})
    needed = len(model.tok_encode(model.prompts[0])) + 1024
    for window, too_long in ((needed, 0), (needed - 1, 1)):
        assert metrics(evaluate(CUSTOM, Chat("[]", window), data=EXAMPLE, harness={"limit": 1}))["too_long"] == too_long


def test_a_user_can_override_a_template(tmp_path):
    (tmp_path / "question_set").mkdir()
    (tmp_path / "question_set" / "system.jinja").write_text("Mine.", encoding="utf-8")
    results = evaluate(CUSTOM, model := Chat("[]"), data=EXAMPLE, prompts=tmp_path)
    assert model.prompts[0].startswith("<system> Mine.\n") and "|prompts:user-" in signature(results)
    (tmp_path / "question_set" / "sytem.jinja").write_text("Mine.", encoding="utf-8")
    with pytest.raises(InputError, match=r"unknown template question_set/sytem\.jinja"):
        manager(data=EXAMPLE, prompts=tmp_path).load(CUSTOM)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"spilt": "test"}, "Unknown option 'spilt'. Valid values: context_window, "),
        ({"split": "devel"}, "train, validation, test"),
        ({"sample": 10}, "a share above 0"),
        ({"shard": "0/4"}, "counting from 1"),
        ({"context_window": "8k"}, "whole number"),
        ({"reasoning": True}, "whole number"),
        ({"judge": "gpt"}, "must be like"),
        ({"judge": {"model": "hf", "modelargs": {}}}, "model_args"),
    ],
)
def test_a_wrong_option_lists_what_is_valid(given, message):
    with pytest.raises(InputError, match=message):
        registry.read_options(given)


def test_the_four_benchmarks_run_in_one_command():
    results = evaluate("table_evals", Chat("<code>final_answer(1)</code>"), harness={"limit": 1})
    assert results["group_subtasks"]["table_evals"] == [
        "hctqa_real",
        "longtablebench",
        "scitarc_none_language",
        "longda",
    ]
    assert metrics(results, "table_evals") == {} and metrics(results, "longda")["coverage"] == 0
    assert callable(LM.table_evals_episodes)


def test_a_limit_converts_only_the_questions_that_are_asked(real_data, monkeypatch):
    converted = set()

    def counting(benchmark, question):
        converted.add(question.id)
        return to_doc(benchmark, question)

    for module in ("core.task", "harness.task"):
        monkeypatch.setattr(f"table_evals.{module}.to_doc", counting)
    assert converted >= set(transcripts(evaluate("wikitq", Chat("7"), harness={"limit": 1})))
    assert len(converted) == 1
