"""`method=cot`, and the option `shots`."""

import re

import pytest

from support import json_lines, write_set
from support.asking import ask, block, items, last_user
from support.models import Chat, evaluate, manager, metrics, oracle, signature
from support.plugins import towns
from support.server import prompt_of
from table_evals.benchmarks.hctqa.rules import answer_format
from table_evals.core import registry
from table_evals.core.task import Task
from table_evals.errors import InputError

STEPS = "Row 3 has 99, and Tromsø has [5].\nSo we add them.\n\n"


@pytest.fixture
def eight_tables(tmp_path):
    tables = {f"t{n}.csv": f"name,n\ncell{n},{n}\n" for n in range(8)}
    questions = [{"tables": f"t{n % 8}.csv", "question": f"Ask {n}?", "answer": n} for n in range(16)]
    return write_set(tmp_path / "set", questions, tables)


@pytest.mark.parametrize(
    ("task", "write", "budget"),
    [
        ("hctqa_real", lambda gold: f"**Answer:** {answer_format(gold)}", 128 + 1024),
        ("longtablebench_md_8k", lambda gold: f"```\nworking = 1\n```\nAnswer:\n```\n{gold}\n```", 2048),
    ],
)
def test_both_rule_sets_score_the_answer_and_not_the_steps(task, write, budget):
    model = Chat(oracle(task, lambda gold: STEPS + write(gold)))
    results = evaluate(task, model, method="cot")
    plain = evaluate(task, Chat(oracle(task, registry.task(task).definition.write_gold)))
    assert metrics(results) == metrics(plain)
    assert metrics(results)["f1_corrected"] == 1
    assert model.settings[0]["max_gen_toks"] == budget
    assert "step by step" in model.prompts[0]
    assert "|method:cot|" in signature(results)
    assert "prompts:authors" not in signature(results)


def test_the_users_own_budget_wins(eight_tables):
    _, model = ask(eight_tables, "7", method="cot", harness={"gen_kwargs": {"max_gen_toks": 50}})
    assert model.settings[0]["max_gen_toks"] == 50


def test_steps_that_were_cut_are_no_answer(tmp_path):
    folder = write_set(tmp_path, [{"id": "q", "question": "Sum?", "answer": 5}])
    results, _ = ask(folder, "I see ```json [5] ``` and", method="cot", harness={"gen_kwargs": {"max_gen_toks": 6}})
    item = items(results)["q"]
    assert (item.scores["f1"], item.scores["reply_cut"], item.scores["answered"]) == (0, 1, 0)
    assert item.turns[0].reply == "I see ```json [5] ``` and"


def test_a_plug_ins_exact_scorer_gets_the_bare_answer():
    with registry.registered(towns()):
        assert metrics(evaluate("towns", Chat(STEPS + "Answer: Oslo"), method="cot"))["right"] == 0.25


def test_examples_are_fixed_and_never_about_the_items_own_table(eight_tables):
    _, model = ask(eight_tables, "7", shots=2)
    starts = set()
    for prompt in model.prompts:
        *shown, own = re.findall(r"cell(\d)", prompt)
        assert len(set(shown) - {own}) == len(shown) == 2
        for number, gold in re.findall(r"Ask (\d+)\?\n<assistant> ```json\n\[?(\d+)", prompt):
            assert number == gold
        starts.add(tuple(shown))
    assert len(starts) == 3  # the usual two, and a spare in place of each
    _, few = ask(eight_tables, "7", shots=2, harness={"limit": 1})
    assert few.prompts[0] in model.prompts
    assert ask(eight_tables, "7", shots=2, seed=1)[1].prompts != model.prompts


@pytest.mark.parametrize("table_format", ["md", "sql"])
def test_a_copy_of_the_items_table_is_no_example(tmp_path, table_format):
    questions = [{"tables": names, "question": "Ask?", "answer": 1} for names in ("a.csv", ["b.csv", "c.csv"])]
    tables = {"a.csv": "n\nsecret\n", "b.csv": "n\nsecret\n", "c.csv": "n\n1\n"}
    _, model = ask(write_set(tmp_path, questions, tables), "7", shots=1, format=table_format)
    assert [prompt.count("secret") for prompt in model.prompts] == [1, 1]
    assert all("Gull Island" in prompt for prompt in model.prompts)


def test_a_copy_in_another_order_is_no_example(tmp_path):
    questions = [{"tables": name, "question": "Ask?", "answer": 1} for name in ("a.csv", "b.csv")]
    tables = {"a.csv": "n,m\nsecret,1\nx,2\n", "b.csv": "m,n\n2,x\n1,secret\n"}
    _, model = ask(write_set(tmp_path, questions, tables), "7", shots=1)
    assert [prompt.count("secret") for prompt in model.prompts] == [1, 1]


def test_hctqa_takes_its_examples_from_the_training_split():
    task = Task.named("hctqa_real", {"split": "test", "shots": 1})
    training = {one.asked() for one in Task.named("hctqa_real", {"split": "train"}).questions}
    drawn = [
        example for one in task.questions for example in task.method.asking_strategy.examples(one) if example.table_ids
    ]
    assert drawn
    assert {example.asked for example in drawn} <= training


@pytest.mark.parametrize(
    ("method", "reply"),
    [
        ("direct", "```json\n[40]\n```"),
        ("cot", "The row for Gull Island has 40 under minutes.\n\nAnswer:\n```json\n[40]\n```"),
        ("sql", block("""SELECT "minutes" FROM "ferries" WHERE "route" = 'Gull Island';""")),
        ("python", block('answer = df.loc[df["route"] == "Gull Island", "minutes"].tolist()', "python")),
    ],
)
def test_an_example_is_in_the_methods_form_and_the_tasks_format(tmp_path, method, reply):
    folder = write_set(tmp_path, [{"question": "A?", "answer": 1}])
    _, model = ask(folder, "7", shots=1, method=method, format="html", attempts=1)
    assert f"take?\n<assistant> {reply}\n<user> " in model.prompts[0]
    assert "<td>Gull Island</td>" in model.prompts[0]
    assert last_user(model.prompts[0]).endswith("Question: A?")


def test_num_fewshot_is_shots(eight_tables, tmp_path):
    by_option, expected = ask(eight_tables, "7", shots=2)
    by_flag, model = ask(eight_tables, "7", harness={"num_fewshot": 2})
    assert model.prompts == expected.prompts
    assert signature(by_flag) == signature(by_option)
    assert re.search(r"\|examples:\w{8}\|.*shots:2\|", signature(by_flag))
    assert by_flag["n-shot"] == by_option["n-shot"] == {"table_evals_custom": 2}
    with pytest.raises(InputError, match="both shots=1 and num_fewshot=2"):
        ask(eight_tables, "7", shots=1, harness={"num_fewshot": 2})
    config = manager(data=eight_tables).task_index["table_evals_custom"].yaml_path
    (tmp_path / "mine.yaml").write_text(f"include: {config}\ntask: mine\nnum_fewshot: 2\n", encoding="utf-8")
    model = Chat("7")
    evaluate("mine", model, include=[tmp_path], data=eight_tables)
    assert model.prompts == expected.prompts


@pytest.mark.parametrize(
    "flags", [["--num_fewshot", 2], ["--shots", 2, "--system-prompt", "false", "--perturb", "transpose"]]
)
def test_a_log_holds_no_examples_table_and_still_gives_every_prompt(stored_run, cli, eight_tables, flags):
    sent = []
    run = stored_run("run", lambda prompt: sent.append(prompt) or "7", *flags, data=eight_tables)
    assert not re.search(r"cell\d", next(run.rglob("samples_*")).read_text(encoding="utf-8"))
    assert sorted(prompt_of(step) for step in json_lines(cli("prompts", run))) == sorted(sent)


def test_more_examples_than_there_are_is_refused(eight_tables):
    with pytest.raises(InputError, match=r"cannot take shots=9\. It can take at most 8 with method=sql"):
        Task.named("table_evals_custom", {"data": eight_tables, "method": "sql", "shots": 9})
