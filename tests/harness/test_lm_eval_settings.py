"""Our tasks under lm-eval's caches, ranks, groups and templates, and under another locale."""

import json
import os
import subprocess
import sys

import pytest

import table_evals
from support import EXAMPLE, json_lines, write_set
from support.models import Chat, evaluate, metrics, oracle, served, signature
from support.server import prompt_of
from table_evals.errors import InputError, TableEvalsError
from table_evals.files import package_folder

CUSTOM = "table_evals_custom"
LONG = "longtablebench_md_8k"


def test_a_template_with_no_system_role_still_gets_the_instructions():
    results = evaluate("hctqa_real", model := Chat("7", system=False))
    assert all(
        prompt.startswith("<user> Answer from the table, with || between values. Look.") for prompt in model.prompts
    )
    assert "|system:folded|" in signature(results)
    with pytest.raises(InputError, match="history_role=system cannot be used"):
        evaluate(LONG, model, history_role="system")


@pytest.mark.slow
def test_two_models_with_one_cache_path_keep_their_own_replies(serve, tmp_path):
    server = serve(lambda request: {"good": "[3.8]", "bad": "[0]"}[request["model"]])
    for name, f1 in (("good", 1), ("bad", 0), ("good", 1)):
        given = {"limit": 1, "use_cache": str(tmp_path / "db")}
        assert metrics(served(CUSTOM, server, model_args={"model": name}, data=EXAMPLE, harness=given))["f1"] == f1
    assert len(server.requests) == 2 + 1  # the stored reply is checked


def test_the_request_cache_never_replays_old_settings(tmp_path, monkeypatch):
    monkeypatch.setattr("lm_eval.caching.cache.PATH", str(tmp_path))
    for form, budget in (("md", 5), ("xml", 6)):
        given = {"cache_requests": True, "gen_kwargs": {"max_gen_toks": budget}}
        evaluate(CUSTOM, model := Chat("[]"), data=EXAMPLE, format=form, harness=given)
        assert (model.settings[0]["max_gen_toks"], "<cell" in model.prompts[0]) == (budget, form == "xml")


@pytest.mark.parametrize("rank", [0, 1])
def test_a_process_with_no_item_is_refused_on_every_rank(rank):
    model = Chat("[]")
    model._rank, model._world_size = rank, 2
    with pytest.raises(InputError, match=r"1 items for 2 processes.*Raise --limit"):
        evaluate(CUSTOM, model, data=EXAMPLE, harness={"limit": 1})


@pytest.mark.slow
@pytest.mark.parametrize("limit", [None, 4])
def test_groups_weigh_items_as_the_paper_does(limit):
    gold = oracle("longtablebench_md")
    model = Chat(lambda prompt: gold(prompt) if "vessels:" in prompt.lower() or "<root>" in prompt else "[0]")
    results = evaluate("longtablebench", model, harness={"limit": limit})
    samples = [sample for part in results["samples"].values() for sample in part]
    for metric in ("f1", "f1_corrected"):
        tiers = [[s[metric] for s in samples if s["doc"]["facets"]["length"] == n] for n in ("8k", "32k", "128k")]
        means = [sum(tier) / len(tier) for tier in tiers]
        assert metrics(results, "longtablebench")[metric] == pytest.approx(sum(means) / 3)
        assert metrics(results, "longtablebench_32k")[metric] == pytest.approx(means[1]) and len(set(means)) > 1
    by_format = evaluate("longtablebench_md", model, harness={"limit": limit})
    scores = [sample["f1"] for part in by_format["samples"].values() for sample in part]
    assert metrics(by_format, "longtablebench_md")["f1"] == pytest.approx(sum(scores) / len(scores))


@pytest.mark.slow
def test_predict_only_calls_no_judge_and_its_samples_give_the_full_scores(serve, cli, tmp_path):
    model = serve(lambda request: "```python\nprint(28.2)\n```")
    judge = serve(lambda request: json.dumps({"score": int('Ground Truth: "28.2"' in prompt_of(request))}))
    option = json.dumps({"model": "local-chat-completions", "model_args": judge.arguments()})
    command = ["run", "--tasks", "scitarc_none_code", *model.flags(), "--judge", option, "--confirm_run_unsafe_code"]
    cli(*command, "--out", tmp_path / "later", "--predict_only")
    assert judge.requests == []
    cli(*command, "--out", tmp_path / "full")
    (later,) = json_lines(cli("judge", tmp_path / "later", *judge.flags(), "--json"))
    (full,) = json_lines(cli("score", tmp_path / "full", "--json"))
    assert (later["metrics"], later["signature"]) == (full["metrics"], full["signature"])
    assert (full["metrics"]["judge_acc"], full["judge"]) == (1 / 8, "served")


@pytest.mark.slow
def test_non_ascii_text_survives_a_locale_that_is_not_utf8(serve, tmp_path):
    data = write_set(tmp_path / "set", [{"question": "Où?", "answer": "表"}], {"t.csv": "é\n表\n"})
    server = serve(lambda request: '\ud800 ["表"]' if "| 表 |" in prompt_of(request) else "")
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    command = ["run", "--tasks", CUSTOM, "--data", data, *server.flags(), "--out", tmp_path / "run"]
    subprocess.run([sys.executable, "-m", "table_evals", *command], env=os.environ | ascii_only, check=True)
    assert list(table_evals.load_results(tmp_path / "run")["f1"]) == [1]


def test_a_users_yaml_can_change_the_docs_and_add_a_filter(tmp_path):
    (tmp_path / "mine.py").write_text(
        "def docs(docs):\n"
        "    return type(docs)(doc | {'questions': ['Again?'], 'references': ['[7]']} for doc in docs[:1])\n"
        "def mend(answers, docs):\n"
        "    return [[text.replace('seven', '7') for text in texts] for texts in answers]\n",
        encoding="utf-8",
    )
    (tmp_path / "mine.yaml").write_text(
        f"include: {package_folder('lm_eval_tasks') / 'question_set' / CUSTOM}.yaml\n"
        "task: mine\nprocess_docs: !function mine.docs\nfilter_list:\n- name: answers\n  filter:\n"
        "  - function: table_evals_answers\n  - function: custom\n    filter_fn: !function mine.mend\n",
        encoding="utf-8",
    )
    results = evaluate("mine", model := Chat("[seven]"), include=[tmp_path], data=EXAMPLE)
    assert metrics(results)["f1"] == 1
    assert ["Again?" in prompt for prompt in model.prompts] == [True]


def own_task(folder, task, more):
    """Write a user's task `mine`, which includes one of ours."""
    included = next(package_folder("lm_eval_tasks").rglob(f"{task}.yaml"))
    (folder / "mine.yaml").write_text(f"include: {included}\ntask: mine\n{more}\n", encoding="utf-8")


def changing_docs(folder, task, changes):
    name = f"docs_{folder.name}"
    code = f"def change(docs):\n    return type(docs)([doc | {changes} for doc in docs[:2]])\n"
    (folder / f"{name}.py").write_text(code, encoding="utf-8")
    own_task(folder, task, f"process_docs: !function {name}.change")


def test_process_docs_may_give_a_question_other_tables_and_another_id(tmp_path):
    other = max((EXAMPLE / "tables").glob("*.csv"))
    changing_docs(tmp_path, CUSTOM, f"{{'id': doc['id'] + '-v2', 'tables': [{other.name!r}]}}")
    evaluate("mine", model := Chat("[1]"), include=[tmp_path], data=EXAMPLE)
    stems = [path.stem for path in (EXAMPLE / "tables").iterdir()]
    assert {stem for stem in stems for prompt in model.prompts if f"{stem}:\n" in prompt} == {other.stem}


@pytest.mark.parametrize(
    ("task", "words"), [("hctqa_real", "`process_docs` must keep that"), (CUSTOM, "used more than once")]
)
def test_an_id_that_process_docs_must_not_give_is_refused(tmp_path, task, words):
    changing_docs(tmp_path, task, "{'id': 'same'}")
    with pytest.raises(TableEvalsError, match=words):
        evaluate("mine", Chat("[1]"), include=[tmp_path], data=EXAMPLE)


def test_a_users_task_may_spell_markdown_in_full(tmp_path):
    params = "dataset_kwargs: {benchmark: longtablebench, format: markdown, length: 8k}"
    own_task(tmp_path, "longtablebench_md_8k", params)
    evaluate("mine", mine := Chat("[1]"), include=[tmp_path])
    evaluate("longtablebench_md_8k", ours := Chat("[1]"))
    assert mine.prompts == ours.prompts
