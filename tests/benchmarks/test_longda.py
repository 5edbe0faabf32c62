import csv
import json
import re

import numpy as np
import pytest

import table_evals
from support import cases, json_lines
from support.models import Chat, evaluate, metrics, served, transcripts
from support.server import Raw, prompt_of
from table_evals.benchmarks.longda import rules
from table_evals.benchmarks.longda.agent import config, documents
from table_evals.benchmarks.longda.agent.tools import Tools
from table_evals.dataset_builders.longda_files import SurveyFiles
from table_evals.errors import DataError, InputError, ModelError
from table_evals.sandbox.confinement import Sandbox
from table_evals.sandbox.process import Limits

ONE = "STC_Report: one"
FINISH = "final_answer('done')"


def acting(*steps):
    """Return a function that replies with each step's code in turn, and then finishes."""

    def reply(prompt):
        done = prompt.rpartition("New task:")[2].count("Thought: go")
        return f"Thought: go\n<code>\n{(*steps, FINISH)[min(done, len(steps))]}\n</code>\nObservation: invented"

    return reply


def play(*steps, **options):
    results = evaluate("longda", Chat(acting(*steps)), harness={"limit": 1}, **options)
    return metrics(results), transcripts(results)[ONE]["outcome"]


@pytest.mark.slow
@pytest.mark.parametrize("sandbox", ["bwrap", "landlock"])
def test_an_agent_works_in_a_lasting_session_and_cannot_reach_the_gold(sandbox, tiny_data):
    if fault := Sandbox(sandbox, Limits()).fault():
        pytest.skip(fault)
    gold = tiny_data / "longda" / "benchmark.csv"
    scores, outcome = play(
        "import os, pandas as pd\ntax = pd.read_csv(os.path.join('benchmark/STC/data', 'taxes.csv')).tax",
        f"print(open({str(gold)!r}).read())",
        "print(open('benchmark/STC/data/../../benchmark.csv').read())",
        f"print(read_doc({str(gold)!r}), read_doc('benchmark/STC/docs/../../benchmark.csv'))",
        "open('benchmark/STC/data/new.csv', 'w').write('x')",
        f"answer('add', '{ONE}_q1', tax.sum())\nanswer(q_id='{ONE}_q2', answer=tax.to_numpy())",
        sandbox=sandbox,
    )
    assert (scores["match"], scores["match_corrected"], scores["coverage"], scores["steps"]) == (1, 1, 1, 6)
    assert [bool(step["error"]) for step in outcome["trace"]] == [False, True, True, False, True, False, False]
    assert "answer_structure" not in json.dumps(outcome["trace"]) and "invented" not in json.dumps(outcome)


@pytest.mark.slow
@pytest.mark.parametrize("sandbox", ["bwrap", "landlock"])
def test_the_statistics_packages_work_in_the_session(sandbox):
    if fault := Sandbox(sandbox, Limits()).fault():
        pytest.skip(fault)
    _, outcome = play(
        "from scipy import stats\nprint(stats.norm.cdf(0))",
        "import statsmodels.api as sm\nprint(round(sm.OLS([3, 6, 9], [1, 2, 3]).fit().params[0]))",
        "from sklearn.linear_model import LinearRegression\n"
        "print(round(LinearRegression().fit([[1], [2]], [7, 14]).coef_[0]))",
        sandbox=sandbox,
    )
    assert [step["error"] for step in outcome["trace"] if step["error"]] == []
    for step, printed in zip(outcome["trace"], ("0.5", "3", "7"), strict=False):
        assert printed in step["observation"].splitlines()


@pytest.mark.slow
def test_a_step_that_raises_hangs_floods_or_runs_out_of_memory_costs_one_step():
    scores, outcome = play(
        "kept = 14.5\nprint('before')\n1 / 0",
        "import time\ntry:\n    time.sleep(999)\nexcept Exception:\n    pass",
        "for _ in range(10**9): print('x' * 1000)",
        "import numpy\nhog = numpy.ones(10**10)",
        f"answer('add', '{ONE}_q1', kept)",
        "9 ** 9 ** 9 ** 2",
        "import os\nos._exit(1)",
        "print(answer('list'))",
        code_timeout=2,
        code_memory=2048,
    )
    errors = [step["error"] for step in outcome["trace"]]
    assert "ZeroDivisionError" in errors[0] and "before" in outcome["trace"][0]["observation"]
    assert "time limit" in errors[1] and errors[2] and "memory limit" in errors[3] and errors[5] and errors[6]
    assert len(outcome["trace"][2]["observation"]) < 51_000 and "q1: 14.5" in outcome["trace"][7]["observation"]
    assert (scores["match"], scores["coverage"], outcome["state"]) == (0.5, 0.5, "success")


def test_blocks_step_together_to_the_limit_and_are_scored_per_query():
    model = Chat(acting(*["answer('add', 'STC_Report two_q1', 2)"] * 9))
    results = evaluate("longda", model, max_steps=2)
    assert [len(batch) for batch in model.batches] == [2, 2, 2]
    assert (metrics(results)["match"], metrics(results)["steps"]) == (1 / 3, 2)
    assert {t["outcome"]["state"] for t in transcripts(results).values()} == {"max_steps_error"}
    task = next(prompt for prompt in model.prompts if ONE in prompt).rpartition("New task:")[2]
    assert (
        f"Query id: {ONE}_q2\nQuery 2: And by state?\nAnswer structure: [Alder, Birch]\nAdditional information: NA."
        in task
    )
    assert "benchmark/STC/data/taxes.csv\n\nDocuments:\nbenchmark/STC/docs/Read me.TXT" in task and "14.5" not in task


def test_a_history_that_outgrows_the_window_is_shortened_and_counted():
    model = Chat("<code>print('word ' * 400)</code>", 4200)
    results = evaluate("longda", model, max_steps=8, harness={"limit": 1, "gen_kwargs": "max_gen_toks=100"})
    assert (metrics(results)["shortened"], metrics(results)["too_long"], metrics(results)["steps"]) == (1, 0, 8)
    assert all("What is the total tax?" in prompt and len(model.tok_encode(prompt)) <= 4100 for prompt in model.prompts)
    assert "steps are no longer shown" in model.prompts[-2]


def test_a_servers_refusal_shortens_the_history_too(serve):
    reply = acting("print('word ' * 9000)", f"answer('add', '{ONE}_q1', 14.5)")
    server = serve(lambda r: Raw(400, "context length exceeded") if len(prompt_of(r)) > 30_000 else reply(prompt_of(r)))
    scores = metrics(served("longda", server, harness={"limit": 1}, max_steps=4))
    assert (scores["shortened"], scores["too_long"]) == (1, 0)


@pytest.mark.slow
def test_a_stopped_run_repeats_no_finished_block_and_writes_the_authors_files(serve, cli, tmp_path):
    reply = acting(f"import time\nprint(time.time())\nnotes(content='=1+1')\nanswer('add', '{ONE}_q2', (10.5, 400))")
    server = serve(lambda request: reply(prompt_of(request)) if ONE in prompt_of(request) else Raw(None))
    options = {"resume": tmp_path, "output": tmp_path / "files", "max_agents": 1, "model_id": "a"}
    with pytest.raises(ModelError):
        served("longda", server, **options)
    with (tmp_path / "files" / "answers_progress.csv").open(encoding="utf-8") as file:
        assert [row["my_answer"] for row in csv.DictReader(file)] == ["", "[10.5, 400]", ""]
    server.respond, server.requests = lambda request: reply(prompt_of(request)), []
    scores = metrics(served("longda", server, **options))
    assert not any(f"Query id: {ONE}" in prompt_of(request) for request in server.requests)
    summary, blocks = (
        json.loads((tmp_path / "files" / f"{n}.json").read_text("utf-8")) for n in ("run_summary", "block_metrics")
    )
    assert summary["total_metrics"]["tokens"]["total_tokens"] == scores["tokens"] == 4 * 107
    assert (summary["run_info"]["successful_blocks"], blocks[ONE]["answers_recorded"], blocks[ONE]["steps"]) == (
        2,
        1,
        1,
    )
    assert json.loads((tmp_path / "files" / "messages" / "STC_Report_ one.json").read_text("utf-8"))["block_id"] == ONE
    (line,) = json_lines(cli("score", tmp_path / "files", "--json"))
    assert (
        line["metrics"] == pytest.approx({name: scores[name] for name in line["metrics"]}) and scores["match"] == 1 / 6
    )


@pytest.mark.slow
def test_the_authors_config_is_accepted_and_its_key_is_never_written(serve, cli, tmp_path, caplog, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "")
    server = serve(lambda request: f"<code>{FINISH}</code>")
    (path := tmp_path / "config.yaml").write_text(
        f"model:\n  id: gpt-oss\n  api_key: sk-planted\n  api_base: {server.url}/v1\nlangfuse: {{use: false}}\n"
        "enabled_tools: [answer, retriever, web]\ninstructions: |\n  Round to one decimal.\n",
        encoding="utf-8",
    )
    cli(
        "run",
        "--tasks",
        "longda_stc",
        "--agent-config",
        path,
        "--confirm_run_unsafe_code",
        "--limit",
        1,
        "--out",
        tmp_path / "run",
    )
    prompt = prompt_of(server.requests[0])
    assert "def retriever(" in prompt and "def read_doc(" not in prompt and "Round to one decimal." in prompt
    assert server.requests[0]["headers"]["Authorization"] == "Bearer sk-planted" and "'web' is skipped" in caplog.text
    assert not any(b"sk-planted" in file.read_bytes() for file in (tmp_path / "run").rglob("*") if file.is_file())
    assert config.load(path).max_steps == 50
    path.write_text("enabled_tools: [notes]", encoding="utf-8")
    with pytest.raises(InputError, match="includes `answer`"):
        config.load(path)


def test_a_missing_survey_is_an_error_and_a_partial_one_a_warning(real_data, caplog):
    with pytest.raises(DataError, match=r"survey ASFIN is missing.*huggingface\.co/datasets/Yiyang-Ian-Li/LongDA"):
        evaluate("longda", Chat(lambda prompt: pytest.fail("the model was used")))
    table_evals.load_dataset("longda", "nhanes", messages=True)
    assert "NHANES is only partly present" in caplog.text and "7 data files and 7 documents" in caplog.text


@pytest.mark.slow
def test_the_worked_solutions_match_on_the_real_files(real_data):
    solutions = cases("longda/solutions.jsonl")

    def reply(prompt):
        mine = [s for s in solutions if f"Query id: {s['survey']}_{s['source']}_q1\n" in prompt]
        steps = [f"print(retriever({re.search(r'benchmark/.*[.]pdf', prompt)[0]!r}, 'weights tax'))"] if mine else []
        steps += (
            f"DATA_DIR = 'benchmark/{s['survey']}/data'\n{s['code']}\n"
            f"answer('add', '{s['survey']}_{s['source']}_q{s['query_number']}', result)"
            for s in mine
        )
        return acting(*steps)(prompt)

    blocks = list(dict.fromkeys(table_evals.load_dataset("longda", "nhanes")["block"]))
    chosen = {"longda_nhanes": [blocks.index("NHANES_NCHS Data Brief No. 515")]}
    results = evaluate("longda_stc,longda_nhanes", Chat(reply), harness={"samples": chosen})
    for name in ("match", "match_corrected"):
        assert (metrics(results, "longda_stc")[name], metrics(results, "longda_nhanes")[name]) == (8 / 9, 1)
    assert all(", chunk " in t["outcome"]["trace"][0]["observation"] for t in transcripts(results).values())


@pytest.mark.parametrize(
    ("predict", "paper", "corrected"),
    [
        (lambda g: g, 100, 100),
        (lambda g: g * 0, 2.0926, 0.0457),
        (lambda g: g * 0 + 1, 5.0837, 0.2706),
        (lambda g: g * 1.1, 27.0111, 0.6085),
    ],
)
def test_check_values_over_all_505_queries(real_data, predict, paper, corrected):
    dataset = table_evals.load_dataset("longda")
    golds = list(dataset["reference"])
    answers = [predict(np.array(json.loads(gold), dtype=float)).tolist() for gold in golds]
    rates = [
        round(sum(rule(a, g).match for a, g in zip(answers, golds, strict=True)) / 5.05, 4)
        for rule in (rules.paper, rules.corrected)
    ]
    assert rates == [paper, corrected]
    flagged = [row for row, problem in enumerate(dataset["gold_problem"]) if problem]
    assert flagged == [37, 38, 39, 40, 41, 44, 87, 88, 120, 121, 216, 223, 226, 227, 228, 457]


def tools_for(root, survey="STC"):
    return Tools(
        "the task", {"b_q1": "its first query"}, SurveyFiles(root / "longda", survey), config.load(None)
    ).enabled()


@pytest.mark.slow
def test_every_real_document_is_read_and_searched(real_data):
    for survey in ("ASPP", "CPS-ASEC", "NHANES", "NHIS", "SDR", "STC"):
        tools = tools_for(real_data, survey)
        for name in SurveyFiles(real_data / "longda", survey).listed("docs"):
            word = max(re.findall(r"[A-Za-z]+", tools["read_doc"](name).partition("\n")[2]), key=len)
            assert re.search(r"\n(Page|Line|Row) \d+: ", tools["search_doc"](name, word.upper())), name
            assert ", chunk " in tools["retriever"](name, word.lower() + "?"), name


def test_the_tools(own_data, monkeypatch):
    (own_data / "longda/STC/docs/broken.pdf").write_bytes(b"%PDF nothing")
    (own_data / "longda/STC/docs/labels.sps").write_bytes("VALUE LABELS 1 'Français'".encode("cp1252"))
    (own_data / "longda/STC/docs/logo.gif").write_bytes(b"GIF")
    tools, readme = tools_for(own_data), "benchmark/STC/docs/Read me.TXT"
    for name, arguments, expected in [
        ("answer", (" ADD ", "b_q1", "[1, 2.5]"), "Recorded [1, 2.5]"),
        ("answer", ("update", "b_q1", "1.8%"), "Error: the answer must be a number"),
        ("answer", ("add", "b_q2", 1), "Error: the id 'b_q2' was not found"),
        ("answer", ("view", "b_q1"), "b_q1: [1, 2.5]"),
        ("notes", (None, " first "), "Saved note 1"),
        ("notes", ("update", "x" * 200, 1), "Saved note 1"),
        ("notes", ("view", None, 2), "Error: there is no note 2"),
        ("prompt", ("b_q1",), "its first query"),
        ("save_code", (" ",), "Error: code is empty"),
        (
            "read_doc",
            (readme, "3,0-1,x,3"),
            "(3 lines)\nLine 3: The column TAX is in millions of dollars.\nLine 1: Taxes by state",
        ),
        ("read_doc", (readme, "9"), "The valid span is 1-3"),
        ("read_doc", ("data/taxes.csv", 2), "Row 2: state: Birch | tax: 4"),
        ("read_doc", ("labels.sps",), "Français"),
        ("read_doc", ("broken.pdf",), "cannot be read: it is damaged"),
        ("read_doc", ("logo.gif",), "not supported"),
        ("search_doc", (readme, " tax ", 0, 3), "2 matches for 'tax'\nLine 1: Taxes ...\nLine 3: ...mn TAX is..."),
        ("retriever", (readme, "Dollars, millions"), "1 passages for 'Dollars, millions'\nLine 3, chunk 1: The column"),
        ("retriever", (readme, "zebra"), "no match"),
    ]:
        assert expected in tools[name](*arguments)
    assert tools["notes"]("list") == "1. " + "x" * 100
    documents._load.cache_clear()
    monkeypatch.setitem(documents._READERS, ".txt", ("Line", lambda path: pytest.fail("it was extracted again")))
    assert "Taxes by state" in tools["read_doc"](readme)
