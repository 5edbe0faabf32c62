"""`method=agent` on each real engine."""

import pytest

import table_evals
from support.asking import block
from support.databases import ENGINES, write_questions


@pytest.mark.parametrize("engine", ENGINES)
def test_both_tools_only_read_and_show_nothing_that_is_excluded(engine, make_database, tmp_path):
    many = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000) SELECT i FROM n"
    calls = [block(query) for query in ("DELETE FROM sales", "SELECT * FROM staff", "SELECT 1 FROM stuff", many)]
    calls += [block("tables['staff']", "python"), block("len(tables['sales'])", "python")]

    def model(turn):
        step = sum(message["role"] == "assistant" for message in turn.messages)
        return calls[step] if step < len(calls) else f"Answer: {turn.messages[-1]['content'].split()[-1]}"

    question = {"sql": "SELECT count(*) FROM sales", "exclude": "staff.pin"}
    folder = write_questions(tmp_path / "set", make_database(engine), [question])
    table_evals.evaluate(model, "table_evals_custom", data=folder, method="agent", out=tmp_path / "run")
    (item,) = table_evals.load_results(tmp_path / "run").itertuples()
    write, staff, misspelt, long, frame, _, _ = item.steps_detail
    assert (item.exact_match, item.tool_errors) == (1, 2)
    assert write["error"] and "The tables are: " in misspelt["error"] and "only the first 50 rows" in long["output"]
    assert "first_name" in staff["output"] and "first_name" in frame["output"]
    assert "secret-" not in str(item.steps_detail)
