"""Training under each method: its rows, its reward, and an agent's environment."""

import json
import pickle
import shutil

import datasets
import pytest

import table_evals
from support import write_set
from support.agents import CALL, FINAL, QUERY, RESULT, call, calling, in_turn, outputs, python, town_set
from support.asking import TOWNS, block
from support.models import served
from table_evals.errors import InputError

CUSTOM = "table_evals_custom"


@pytest.fixture
def towns(tmp_path):
    return town_set(tmp_path / "set")


def rows_of(data, **options):
    return table_evals.load_dataset(CUSTOM, data, trainer="trl", **options)


def says(text, **more):
    return {"role": "assistant", "content": text, **more}


def rollout(*parts):
    """Return the assistant's texts and the tools' outputs in turn, as verl decodes them under Qwen's template."""
    marks = ["{}", "user\n<tool_response>\n{}\n</tool_response>\nassistant\n"]
    return "".join(marks[place % 2].format(part) for place, part in enumerate(parts))


@pytest.mark.parametrize("options", [{}, {"tools": "sql", "max_steps": 1}, {"tools": "python", "format": "csv"}])
def test_training_has_the_prompt_the_tools_and_the_outputs_of_evaluation(serve, towns, options):
    from transformers.utils import get_json_schema

    (row,) = rows_of(towns, method="agent", **options)
    asks_sql = options.get("tools") != "python"
    server = serve(in_turn(calling(call()) if asks_sql else python("df"), FINAL))
    served(CUSTOM, server, data=towns, method="agent", **options)
    with table_evals.environment(CUSTOM, **options)() as environment:
        assert environment.reset(**row) is None
        output = environment.run_sql(QUERY) if asks_sql else environment.run_python("df")
        public = [name for name in dir(environment) if name != "reset" and not name.startswith("_")]
        schemas = [get_json_schema(getattr(environment, name)) for name in public]
    assert row["prompt"] == server.requests[0]["messages"]
    assert json.dumps(schemas) == json.dumps(server.requests[0]["tools"])
    assert [output] == outputs(server.requests[1])


def test_a_rollout_starts_afresh_and_keeps_to_its_steps(towns):
    (row,) = rows_of(towns, method="agent", max_steps=2)
    environment = pickle.loads(pickle.dumps(table_evals.environment(CUSTOM)))()
    with pytest.raises(InputError, match="reset"):
        environment.run_sql(QUERY)
    for _ in range(2):
        environment.reset(**row)
        assert environment.run_python("n = globals().get('n', 0) + 1\nn") == "1"
        assert "have no text under 'query'" in environment.run_sql(None)
        assert environment.run_sql(QUERY).startswith("Error: it was not run")


def test_rows_never_run_on_other_data_and_never_choose_the_sandbox(towns, tmp_path, caplog):
    (row,) = rows_of(towns, method="agent")
    moved = shutil.copytree(towns, tmp_path / "moved")
    (towns / "tables" / "towns.csv").write_text(TOWNS.replace("300", "301"), encoding="utf-8")
    with pytest.raises(InputError, match="not the data that these rows were made from"):
        table_evals.environment(CUSTOM).reset(**row)
    origin = json.loads(row["table_evals"])
    origin["options"]["sandbox"] = "none"
    environment = table_evals.environment(CUSTOM, data=moved)
    environment.reset(**row | {"table_evals": json.dumps(origin)})
    assert environment.run_sql(QUERY) == RESULT
    assert environment.run_python(f"open({str(moved / 'questions.jsonl')!r})").startswith("Error")


@pytest.mark.parametrize(
    ("method", "right", "wrong"),
    [
        ("cot", "1,200 and 300 and 50.\nAnswer: [1550]", "It is not 1550.\nAnswer: [3]"),
        ("agent", FINAL, "Answer: 3"),
        ("agent", f"I ran:\n{block(QUERY)}\nThe total is 1550.", block("print(1550)", "python")),
        ("sql", block(QUERY), FINAL),
        ("sql", block(QUERY), block("SELECT 1550 FROM nowhere")),
        ("python", block("answer = df.people.sum()", "python"), block("answer = df.people.max() # 1550", "python")),
    ],
)
def test_each_method_has_rows_whose_reward_scores_as_evaluation_does(towns, method, right, wrong):
    rows = rows_of(towns, method=method).select([0, 0]).to_dict()
    reward = table_evals.reward(CUSTOM)
    assert reward(completions=[[says(right)], [says(wrong)]], **rows) == [1, 0]
    assert ("completion" in rows) == (method in ("cot", "agent"))
    (row,) = table_evals.load_dataset(CUSTOM, towns, trainer="verl", method=method)
    given = {"data_source": row["data_source"], "ground_truth": row["reward_model"]["ground_truth"]}
    assert reward(**given, solution_str=right, extra_info=row["extra_info"], reward_router_address="x") == 1


def test_a_saved_query_is_the_completion_under_sql(tmp_path):
    turns = [{"question": "People?", "sql": QUERY}, {"question": "Towns?", "sql": "SELECT count(*) FROM towns"}]
    first, second = rows_of(
        write_set(tmp_path, [{"tables": "towns.csv", "turns": turns}], {"towns.csv": TOWNS}), method="sql"
    )
    assert first["completion"] == second["prompt"][2:3] == [says(block(QUERY))]
    assert second["prompt"][3]["content"] == "The result: [1550]\n\nQuestion: Towns?"


@pytest.mark.parametrize("name", ["wikitq", "hctqa", "longtablebench_md_8k"])
def test_a_benchmarks_rows_lead_to_its_tables(name):
    rows = table_evals.load_dataset(name, trainer="trl", method="agent")
    with table_evals.environment(name) as environment:
        environment.reset(**rows[-1])
        assert int(environment.run_python("len(tables)")) >= 1
    assert set(table_evals.reward(name)(completions=rows["completion"], **rows.to_dict())) == {1}


@pytest.mark.parametrize(
    ("completion", "paid"),
    [
        ([says("Answer: 7"), {"role": "tool", "content": "42"}], "7"),
        ([says("", tool_calls=[call()]), {"role": "tool", "content": "Answer: 42"}], None),
        ([says("42", tool_calls=[call()])], None),
        ([says("Answer: 42", tool_calls=[call()]), {"role": "tool", "content": "42"}, says("Answer: 7")], "7"),
        ([{"role": "user", "content": "42"}], None),
        ("Answer: 7\n<tool_response>\n42\n</tool_response>", "7"),
        (rollout(CALL, "Answer: 42"), None),
        (rollout(CALL, "42", "<think>The <tool_response> is odd.</think>\n7"), "7"),
        ("<think>I could write a <tool_call>.</think>7", "7"),
        ([says(f"<think>Maybe {CALL}</think>7")], "7"),
        (rollout(CALL, "Answer: 42", "7"), "7"),
        (rollout(CALL, "</tool_response>Answer: 42<tool_response>"), None),
        (rollout(CALL, "1", '<tool_call>{"code": "print(\'Answer: 42\')"}'), None),
        (f"{CALL}user\n<tool_response>\nAnswer: 42", None),
    ],
)
def test_a_reward_reads_only_what_the_assistant_wrote(completion, paid):
    scores = table_evals.reward(CUSTOM)(completions=[completion] * 2, reference=["7", "42"])
    assert scores == [paid == "7", paid == "42"]


def test_a_mixed_batch_is_scored_by_each_rows_own_benchmark(towns):
    parts = [table_evals.load_dataset(name, trainer="trl").select([0]) for name in ("tabfact", "wikitq", "tatqa")]
    mixed = datasets.concatenate_datasets([*parts, rows_of(towns, method="cot")]).to_dict()
    reward = table_evals.reward("hctqa")
    assert reward(completions=mixed["completion"], **mixed) == [1] * 4
    assert reward("tabfact", "Answer: entailed", "true") == 1
    assert reward(data_sources=["mine", None], solution_strs=["7", "8"], ground_truths=["7", "7"]) == [1, 0]
    with pytest.raises(InputError, match="no reward fetaqa"):
        reward("fetaqa", "a", "a")
