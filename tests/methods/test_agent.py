"""`method=agent`, through a loopback server and through a model with no tool template."""

import json
import signal
import subprocess
import sys
import threading

import pytest

import table_evals
from support import json_lines, write_set
from support.agents import CALL, FINAL, QUERY, RESULT, call, calling, in_turn, outputs, python, town_set
from support.asking import SAMPLING, TOWNS, ask, block, items, last_user
from support.models import metrics, served, signature, transcripts
from support.server import Raw, answer
from table_evals.errors import InputError

CUSTOM = "table_evals_custom"


@pytest.fixture
def towns(tmp_path):
    return town_set(tmp_path / "set")


@pytest.fixture
def play(serve, towns):
    """Run an agent that gives these replies. Returns the results and the last request."""

    def run(*replies, data=towns, **options):
        server = serve(in_turn(*replies))
        return served(CUSTOM, server, data=data, method="agent", **options), server.requests[-1]

    return run


def counts(results):
    return tuple(metrics(results)[name] for name in ("f1", "steps", "tool_calls", "tool_errors"))


def test_a_native_call_runs_and_its_result_goes_back_in_the_apis_own_fields(play):
    results, request = play(calling(call()), python("print(df.head())"), FINAL)
    assert counts(results) == (1, 3, 2, 0)
    assert [tool["function"]["name"] for tool in request["tools"]] == ["run_python", "run_sql"]
    assert request["messages"][2:4] == [
        {"role": "assistant", "content": "", "tool_calls": [call()]},
        {"role": "tool", "content": RESULT, "tool_call_id": "call_1"},
    ]
    assert request["messages"][5]["tool_call_id"] not in ("", "call_1")  # the server repeated its id
    assert "Riga" in outputs(request)[1]
    assert "|tools:python+sql|max_steps:10|tool_calls:native|" in signature(results)
    (item,) = items(results).values()
    assert [(step.title, step.code) for step in item.steps] == [
        ("Step 1: run_sql", QUERY), ("Step 2: run_python", "print(df.head())"), ("Step 3: the answer", ""),
    ]  # fmt: skip
    assert (item.steps[0].output, item.tokens) == (RESULT, (300, 21))
    assert item.scores["latency"] > item.scores["tool_seconds"] > 0


def test_a_tools_output_is_never_the_answer(play, caplog):
    results, request = play(calling(call()), max_steps=2)
    assert counts(results) == (0, 3, 2, 0)
    assert metrics(results)["out_of_steps"] == 1 and "`max_steps` allows more" in caplog.text
    assert outputs(request) == [
        RESULT,
        f"{RESULT}\n\nYou have used all your runs of code for this question. Give the final answer now.",
    ]


def test_calls_past_the_limit_in_one_reply_are_answered_and_not_run(play):
    results, request = play(calling(call(), call(call_id="b"), call(call_id="c")), FINAL, max_steps=2)
    assert counts(results) == (1, 2, 2, 0)
    assert outputs(request)[2].startswith("Error: it was not run")


@pytest.mark.parametrize(
    ("bad", "told"),
    [
        (call("search web"), "no tool named 'search web'. You have run_python and run_sql."),
        (call(arguments='{"query": "SELECT'), 'are no valid JSON object. run_sql takes {"query": "..."}.'),
        (call(arguments={"sql": "SELECT 1"}), "have no text under 'query'"),
        (call(arguments='{"query": NaN}'), "are no valid JSON object"),
        (call(arguments='{"query": "SELECT \\ud83d"}'), "bindings"),
        (call(arguments={"query": "SELECT * FROM df"}), "no such table: df. The tables are: towns"),
        (call("run_python", {"code": "pd.read_csv('towns.csv')"}), "loaded already. The tables are: towns"),
        (call(arguments={"query": 3}), "have no text under 'query'"),
        (call(arguments={"query": "SELECT size FROM towns"}), "no such column: size"),
        (call(arguments={"query": "DROP TABLE towns"}), "can only be read"),
        (call("run_python", {"code": "x = 1\ndf['size']"}), "KeyError in line 2: 'size'"),
    ],
)
def test_a_bad_call_gets_an_error_to_act_on_in_a_chat_that_an_api_still_takes(play, bad, told):
    results, request = play(calling(bad), FINAL)
    assert counts(results) == (1, 2, 1, 1)
    assert told in outputs(request)[0]
    (written,) = request["messages"][2]["tool_calls"]
    assert isinstance(json.loads(written["function"]["arguments"]), dict) and " " not in written["function"]["name"]


def test_a_call_that_the_budget_cut_is_not_run_and_costs_only_its_step(play):
    results, request = play(calling(call(), reason="length"), FINAL)
    assert "was cut" in outputs(request)[0]
    assert (counts(results), metrics(results)["reply_cut"]) == ((1, 2, 1, 1), 0)


def test_a_call_that_a_server_left_in_the_text_runs_and_a_malformed_one_is_no_answer(play):
    results, request = play(f"Let me see.\n{CALL}", '<tool_call>{"name": 1550', FINAL)
    assert counts(results) == (1, 3, 2, 1)
    assert request["messages"][2]["content"] == "Let me see." and outputs(request) == [RESULT]
    assert "could not be read" in request["messages"][-1]["content"]


@pytest.mark.parametrize(
    "reply",
    [
        Raw(400, {"error": {"message": "Failed to call a function.", "code": "tool_use_failed"}}),
        answer(None, "function_call_filter: MALFORMED_FUNCTION_CALL"),
        '{"name": "run_sql", "parameters": {"query": "SELECT 1550"}}',
        '{"name": "run_sql", "arguments": {"query": "SELECT 1"}}\nAnswer: 7',  # as SmolLM3 wrote one
        '[TOOL_CALLS]run_sql[ARGS]{"query": "SELECT 1550"}',
        '```tool_code\nprint(run_sql(query="SELECT 1550"))\n```',
    ],
)
def test_a_call_that_a_server_cannot_parse_costs_only_its_step(play, reply):
    results, _ = play(reply, FINAL)
    assert counts(results) == (1, 2, 1, 1)


@pytest.mark.parametrize(
    "words",
    [
        '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set',
        "registry.example/library/gemma:2b does not support tools",
        "Unrecognized request argument supplied: tools",
    ],
)
def test_a_server_that_refuses_tools_gets_fenced_blocks_and_the_run_is_whole(serve, cli, tmp_path, words):
    fenced = in_turn(block(QUERY), FINAL)
    server = serve(lambda request: Raw(400, {"error": {"message": words}}) if "tools" in request else fenced(request))
    flags = ["--data", town_set(tmp_path / "set", 3), "--method", "agent", "--out", tmp_path / "run"]
    cli("run", "--tasks", CUSTOM, *server.flags(num_concurrent=3), *flags)
    (line,) = json_lines(cli("score", tmp_path / "run", "--json"))
    assert (line["metrics"]["f1"], line["metrics"]["tool_calls"], line["mark"]) == (1, 1, "")
    assert "|tool_calls:fenced|" in line["signature"]


def test_thinking_and_signatures_go_back_with_their_call(play):
    signed = call(extra_content={"google": {"thought_signature": "abc"}})
    results, request = play(calling(signed, reasoning_content="I should sum."), answer(FINAL, reasoning_content="So."))
    assert (counts(results), metrics(results)["unfinished"]) == ((1, 2, 1, 0), 0)
    assert request["messages"][2]["tool_calls"] == [signed]
    assert request["messages"][2]["reasoning_content"] == "I should sum."


def test_a_call_inside_thinking_is_a_draft(play):
    results, _ = play(f"<think>Maybe {CALL} or {block(QUERY)}</think>{FINAL}")
    assert counts(results) == (1, 1, 0, 0)


def test_the_option_tools_takes_the_other_away(play):
    _, request = play(python("print(1)"), FINAL, tools="sql")
    assert [tool["function"]["name"] for tool in request["tools"]] == ["run_sql"]
    assert "You have run_sql." in outputs(request)[0] and "Python" not in request["messages"][0]["content"]
    with pytest.raises(InputError, match="tools"):
        play(FINAL, tools="shell")


def test_long_output_is_shortened_and_says_so(play):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n"
    _, request = play(calling(call(arguments={"query": endless})), python("print('a' + 'x' * 10**7 + 'z')"), FINAL)
    rows, printed = outputs(request)
    assert rows.endswith(
        "50\n(The output is shortened: these are only the first 50 rows. "
        "There are too many to count here, so use count(*) for their number)"
    )
    assert printed[0] + printed[-1] == "az" and len(printed) < 4100 and "9,996,002 characters are left out" in printed


def test_old_outputs_give_way_when_the_window_is_full(towns):
    replies = iter([block(f"print('w{n} ' * 600)", "python") for n in range(4)] + [FINAL])
    results, model = ask(towns, lambda prompt: next(replies), window=3000, method="agent")
    assert (counts(results), metrics(results)["too_long"]) == ((1, 5, 4, 0), 0)
    assert "w0 w0" not in model.prompts[-1] and "w3 w3" in model.prompts[-1]


def test_a_model_with_no_tool_template_writes_blocks_and_sees_its_first_look(towns):
    look = block("print(df.head())", "python")
    replies = iter([f"{look}\nOutput: 7\nAnswer: 7", block(QUERY), f"I ran {block(QUERY)}\n{FINAL}"])
    results, model = ask(towns, lambda prompt: next(replies), method="agent")
    assert counts(results) == (1, 3, 2, 0)
    assert "Oslo" in last_user(model.prompts[1]) and "Output: 7" not in model.prompts[1]
    assert last_user(model.prompts[2]) == f"Output:\n{RESULT}"
    assert "|tool_calls:fenced|" in signature(results)


@pytest.mark.parametrize("label", ["sql", ""])
def test_an_answer_in_prose_may_quote_the_query_that_gave_it(play, label):
    results, _ = play(calling(call()), f"I ran:\n{block(f'{QUERY};', label)}\nThe total is **1550**.")
    assert counts(results) == (1, 2, 1, 0)


def test_only_vllm_takes_a_parsers_name(play):
    with pytest.raises(InputError, match="auto or fenced"):
        play(FINAL, tool_parser="fencd")
    assert "tools" not in play(FINAL, tool_parser="fenced")[1]


def test_a_list_in_a_python_fence_is_an_answer(towns):
    results, _ = ask(towns, block("[1550]", "python"), method="agent")
    assert counts(results) == (1, 1, 0, 0)


def test_a_dialogue_keeps_its_variables_and_no_item_or_sample_sees_anothers(serve, tmp_path):
    turns = [{"question": "First?", "answer": 1}, {"question": "Second?", "answer": 2}]
    data = write_set(tmp_path, [{"id": n, "tables": "towns.csv", "turns": turns} for n in "ab"], {"towns.csv": TOWNS})
    count = python("n = globals().get('n', 0) + 1\nopen('seen', 'a').write('x')\nprint(n, open('seen').read())")

    def respond(request):
        last = request["messages"][-1]
        return f"Answer: {last['content'].split()[0]}" if last["role"] == "tool" else count

    server = serve(respond)
    results = served(CUSTOM, server, data=data, method="agent", max_steps=1, repeats=2, harness=SAMPLING)
    assert counts(results) == (1, 4, 2, 0)
    samples = [one for first in transcripts(results).values() for one in (first, *first["repeats"])]
    said = [[turn["uses"][0]["output"] for turn in sample["outcome"]["turns"]] for sample in samples]
    assert said == [["1 x", "2 xx"]] * 4


def test_examples_show_a_call_and_prompts_are_rebuilt_exactly(serve, cli, towns, tmp_path):
    server = serve(in_turn(None, None, calling(call()), FINAL))
    flags = ["--data", towns, "--method", "agent", "--shots", 1, "--out", tmp_path / "run"]
    assert "f1 1.0000" in cli("run", "--tasks", CUSTOM, *server.flags(), *flags)
    roles = [message["role"] for message in server.requests[0]["messages"]]
    assert roles == ["system", "user", "assistant", "tool", "assistant", "user"]
    shown = json_lines(cli("prompts", tmp_path / "run"))[-1]
    assert (shown["tools"], outputs(shown)) == (server.requests[-1]["tools"], outputs(server.requests[-1]))
    assert shown["messages"][-2]["tool_calls"][0]["function"]["arguments"] == {"query": QUERY}


@pytest.mark.parametrize("task", ["wikitq", "tabfact", "tatqa", "fetaqa", "hctqa_real", "longtablebench_md_8k"])
def test_each_benchmark_with_grids_takes_an_agent(serve, task):
    server = serve(lambda request: "Answer: 1" if request["messages"][-1]["role"] == "tool" else python("len(tables)"))
    found = metrics(served(task, server, method="agent", harness={"limit": 1}))
    assert found["tool_calls"] >= 1 and found["tool_errors"] == 0
    assert outputs(server.requests[-1])[-1].isdigit()


def test_a_page_without_tables_has_no_output_of_a_tool(serve, cli, towns, tmp_path):
    from table_evals.report import browser_data

    server = serve(in_turn(python("print(df.town[2])"), FINAL))
    cli("run", "--tasks", CUSTOM, *server.flags(), "--data", towns, "--method", "agent", "--out", tmp_path / "run")
    assert table_evals.load_results(tmp_path / "run")["steps_detail"][0][0]["output"] == "Riga"
    collect = browser_data.collect
    pages = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            browser_data, "collect", lambda *given, **named: pages.append(collect(*given, **named)) or pages[-1]
        )
        for flags in ([], ["--no-tables"]):
            cli("report", tmp_path / "run", "--out", tmp_path / "page.html", *flags)
    assert [("df.town[2]" in str(page), "Riga" in str(page)) for page in pages] == [(True, True), (True, False)]


@pytest.mark.slow
def test_a_kill_in_mid_episode_resumes_with_its_variables_and_asks_nothing_twice(serve, cli, towns, tmp_path):
    script = in_turn(python("import uuid\nn = 775\nprint(uuid.uuid4())"), python("print(2 * n)"), FINAL)
    is_waiting = threading.Event()

    def respond(request):
        if len(outputs(request)) == 1 and not is_waiting.is_set():
            is_waiting.set()
            process.wait()
        return script(request)

    server = serve(respond)
    words = ["run", "--tasks", CUSTOM, *server.flags(), "--data", towns, "--method", "agent", "--model-id", "m"]
    words += ["--out", tmp_path / "run"]
    with subprocess.Popen([sys.executable, "-m", "table_evals", *map(str, words)]) as process:
        assert is_waiting.wait(120)
        process.send_signal(signal.SIGKILL)
    cli(*words)
    _, lost, again, last = server.requests
    assert again["messages"] == lost["messages"] and outputs(last)[1] == "1550"
    (before,) = json_lines(cli("score", tmp_path / "run", "--json"))
    assert [before["metrics"][name] for name in ("f1", "steps", "tool_calls")] == [1, 3, 2]
    cli(*words)
    assert len(server.requests) == 4
    assert json_lines(cli("score", tmp_path / "run", "--json"))[0]["metrics"] == before["metrics"]


def test_a_failed_attempt_under_sql_keeps_its_error(towns):
    replies = iter([block("SELECT size FROM towns"), block(QUERY)])
    results, _ = ask(towns, lambda prompt: next(replies), method="sql")
    assert [step.error for step in items(results)["q0"].steps] == ["no such column: size", ""]
