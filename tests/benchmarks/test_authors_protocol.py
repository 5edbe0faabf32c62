"""`protocol=authors`, with files in the shape of the authors' own, and wording that is invented."""

import json

import pytest

from support import json_lines
from support.models import Chat, evaluate, metrics, served, signature, transcripts
from support.server import Raw
from table_evals.benchmarks.longda.agent import authors, documents, retrieval
from table_evals.dataset_builders import scitarc as builder
from table_evals.errors import DataError, InputError
from table_evals.files import blob_id

SCRIPT = r'''
import sys
sys.exit("this script was run")

PSEUDOCODE_SPEC = """Spec {of} plans."""
PSEUDOCODE_READING_GUIDE = "Guide" " to plans."

def create_plan_prompt(question, relevant_tables):
    """Plans."""
    return f"""PLAN {PSEUDOCODE_SPEC}
{get_table_text(relevant_tables)}
{question}
"""

def create_language_prompt(question, relevant_tables):
    """Words."""
    return f"WORDS {{braces}} {get_table_text(relevant_tables)}\n{question}"

def create_code_prompt(question, relevant_tables):
    """Code."""
    return f"CODE {get_table_text(relevant_tables)}\n{question}"

def create_language_prompt_with_plan(question, relevant_tables, plan):
    """Words."""
    return f"WORDS+ {get_table_text(relevant_tables)}<{plan}>{PSEUDOCODE_READING_GUIDE}{question}"

def create_code_prompt_with_plan(question, relevant_tables, plan):
    """Code."""
    return f"CODE+ {get_table_text(relevant_tables)}<{plan}>{PSEUDOCODE_READING_GUIDE}{question}"
'''
JUDGE = "GRADE {{it}} {question} / {ground_truth} / {prediction}\n"
CONFIG = """
model: {id: openai/gpt-4, api_key: placeholder}
enabled_tools: [answer, notes, prompt, read_doc, retriever, save_code]
max_steps: 7
instructions: Invented instructions.
"""
BLOCK = "STC_Report: one"


@pytest.fixture(autouse=True)
def authors_files(own_data):
    (own_data / "scitarc" / builder.SCRIPT).write_text(SCRIPT, encoding="utf-8")
    (own_data / "scitarc" / builder.JUDGE_PROMPT).write_text(JUDGE, encoding="utf-8")
    (own_data / "longda" / "configs").mkdir()
    (own_data / "longda" / authors.CONFIG).write_text(CONFIG, encoding="utf-8")


def scitarcs_script_is_filled(prompts, start):
    first = builder.load().questions[0]
    return start.format(tables=first.latex, question=first.turns[0].text) in prompts


def test_scitarcs_prompts_are_the_scripts_and_have_no_template():
    model = Chat(lambda prompt: "RETURN {x}" if prompt.startswith("PLAN") else "Answer: 7", opening="<think>")
    results = evaluate("scitarc_none_language,scitarc_self_language", model, protocol="authors")
    assert scitarcs_script_is_filled(model.prompts, "WORDS {{braces}} {tables}\n{question}")
    assert scitarcs_script_is_filled(model.prompts, "PLAN Spec {{of}} plans.\n{tables}\n{question}\n")
    assert scitarcs_script_is_filled(model.prompts, "WORDS+ {tables}<RETURN {{x}}>Guide to plans.{question}")
    assert all(part in signature(results) for part in ("|protocol:authors", "|template:raw", "|prompts:authors-"))
    assert metrics(results, "scitarc_none_language")["answered"] == 1  # no template opened any thinking


def test_a_record_with_no_plan_gets_the_prompt_without_one():
    model = Chat("Answer: 7")
    evaluate("scitarc_gold_language", model, protocol="authors")
    assert {prompt.split()[0] for prompt in model.prompts} == {"WORDS", "WORDS+"}


def test_our_protocol_is_not_signed_and_needs_none_of_their_files(own_data):
    (own_data / "scitarc" / builder.SCRIPT).unlink()
    assert "protocol" not in signature(evaluate("scitarc_none_language", Chat("7"), protocol="ours"))
    with pytest.raises(DataError, match=r"generate\.py is missing"):
        evaluate("scitarc_none_language", Chat("7"), protocol="authors")


def test_a_chat_api_gets_one_user_message_and_the_judge_their_prompt(serve):
    server = serve(lambda request: "Answer: 7")
    judge = serve(lambda request: '{"score": 1}')
    option = {"model": "local-chat-completions", "model_args": judge.arguments()}
    results = served("scitarc_none_language", server, protocol="authors", judge=option)
    assert {tuple(message["role"] for message in request["messages"]) for request in server.requests} == {("user",)}
    assert "|template:chat" in signature(results) and "|judge_prompt:authors-" in signature(results)
    assert "-raw" not in signature(results)
    content = judge.requests[0]["messages"][0]["content"]
    assert content.startswith("GRADE {it} ") and content.endswith(" / 7")


@pytest.mark.parametrize(
    ("run_flags", "judge_flags", "is_theirs"),
    [(["--protocol", "authors"], [], True), ([], [], False), ([], ["--protocol", "authors"], True)],
)
def test_a_finished_run_is_judged_under_its_own_protocol(stored_run, serve, cli, run_flags, judge_flags, is_theirs):
    run = stored_run("a", "Answer: 7", *run_flags, tasks="scitarc_none_language")
    judge = serve(lambda request: '{"score": 1}')
    (line,) = json_lines(cli("judge", run, *judge.flags(), *judge_flags, "--json"))
    assert judge.requests[0]["messages"][0]["content"].startswith("GRADE") == is_theirs
    assert ("judge_prompt:authors-" in line["signature"]) == is_theirs


@pytest.mark.model
def test_a_completions_api_gets_raw_text_from_the_run_and_from_the_judge(serve):
    server = serve(lambda request: 'Answer: 7 {"score": 1}')
    arguments = server.arguments(
        base_url=f"{server.url}/v1/completions",
        tokenizer="HuggingFaceTB/SmolLM2-135M-Instruct",
        tokenized_requests=False,
        max_length=8192,
    )
    judge = {"model": "local-completions", "model_args": arguments}
    results = evaluate(
        "scitarc_none_language", "local-completions", model_args=arguments, protocol="authors", judge=judge
    )
    assert {str(request["prompt"]).strip("['\"").split()[0] for request in server.requests} == {"WORDS", "GRADE"}
    assert "-raw|" in signature(results) and "|template:raw" in signature(results)


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("CODE {get_table_text(relevant_tables)}", "CODE {get_table_text(tables)}", "has the fields"),
        ("<{plan}>", "<{plan!r}>", "a conversion or a format"),
        ("<{plan}>", "<{plan:>9}>", "a conversion or a format"),
        ("<{plan}>", "<>", "has the fields"),
        ('"""Plans."""', "question = question.lower()", "does more than return"),
        ("def create_code_prompt(", "def code_prompt(", "no function create_code_prompt"),
        ('"Guide" " to plans."', '"Guide".upper()', "not a plain string"),
        ("import sys", "import", "not Python"),
    ],
)
def test_a_script_of_another_shape_is_refused(own_data, old, new, fault):
    (own_data / "scitarc" / builder.SCRIPT).write_text(SCRIPT.replace(old, new), encoding="utf-8")
    with pytest.raises(DataError, match=f"generate.py is damaged.*{fault}"):
        evaluate("scitarc_none_language", Chat("7"), protocol="authors")


def test_their_prompts_and_a_users_templates_exclude_each_other(tmp_path):
    (tmp_path / "own" / "scitarc").mkdir(parents=True)
    (tmp_path / "own" / "scitarc" / "language.jinja").write_text("{{ question }}", encoding="utf-8")
    with pytest.raises(InputError, match="both protocol=authors and templates"):
        evaluate("scitarc_none_language", Chat("7"), protocol="authors", prompts=tmp_path / "own")


def test_longdas_config_is_downloaded_and_checked(own_data, serve, monkeypatch):
    monkeypatch.setattr(authors, "_BLOB", blob_id(own_data / "longda" / authors.CONFIG))
    mirror = serve(lambda request: Raw(200, CONFIG))
    monkeypatch.delenv("TABLE_EVALS_DATA")
    monkeypatch.setenv("TABLE_EVALS_MIRROR", mirror.url)
    path, is_pinned = authors.config_file()
    assert (path.read_text(encoding="utf-8"), is_pinned) == (CONFIG, True)
    assert [request["path"] for request in mirror.requests] == ["/longda/configs/example_config.yaml"]


def one_step(*lines):
    return "<code>\n" + "\n".join(["import numpy as np", *lines, "final_answer(0)"]) + "\n</code>"


@pytest.mark.slow
def test_the_authors_answer_tool_keeps_its_faults(cli, tmp_path):
    code = one_step(
        f"answer('add', '{BLOCK}_q1', np.float64(14.5))",
        f"print(answer('add', '{BLOCK}_q1', np.int64(3)), answer('add', '{BLOCK}_q1', '1.8%'))",
        f"answer(q_id='{BLOCK}_q2', answer=[np.float64(10.5), np.float64(4)])",
        f"print(answer('add', '{BLOCK}_q2', (1, 2)), answer('add', '{BLOCK}_q2', np.array([1.0, 2.0])))",
        "print(answer('add', 'mistyped', '[410,275]'))",
    )
    model = Chat(code)
    results = evaluate("longda", model, harness={"limit": 1}, protocol="authors", output=tmp_path / "files")
    outcome = transcripts(results)[BLOCK]["outcome"]
    assert outcome["answers"] == {
        f"{BLOCK}_q1": "14.5",
        f"{BLOCK}_q2": "[np.float64(10.5), np.float64(4.0)]",
        "mistyped": "[410, 275]",
    }
    assert outcome["trace"][0]["observation"].count("Error: the answer must be") == 4
    assert (metrics(results)["match"], metrics(results)["match_corrected"]) == (0.5, 1)
    (line,) = json_lines(cli("score", tmp_path / "files" / "answers_progress.csv", "--json"))
    assert (line["metrics"]["match"], line["metrics"]["match_corrected"]) == (0.5, 1)
    assert "Invented instructions." in model.prompts[0] and "search_doc" not in model.prompts[0]
    assert "|max_steps:7|" in signature(results) and "|protocol:authors|" in signature(results)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("protocol", "given", "sent"),
    [
        ("authors", None, {}),
        ("authors", {"max_tokens": 99}, {"max_tokens": 99}),
        ("authors", {"temperature": 0.0}, {"temperature": 0}),
        ("ours", None, {"max_tokens": 2048, "temperature": 0}),
    ],
)
def test_a_server_keeps_its_own_temperature_and_budget(serve, protocol, given, sent):
    server = serve(lambda request: one_step())
    results = served("longda", server, harness={"limit": 1, "gen_kwargs": given}, protocol=protocol)
    request = server.requests[0]
    assert {
        name: request[name] for name in request.keys() & {"max_tokens", "temperature", "fallbacks", "unset"}
    } == sent
    assert ("max_gen_toks" in signature(results)) == ("max_tokens" in sent)


@pytest.mark.slow
def test_an_engine_has_no_defaults_of_its_own_and_gets_ours():
    model = Chat(one_step())
    results = evaluate("longda", model, harness={"limit": 1}, protocol="authors")
    assert "|generation:max_gen_toks=2048,temperature=0|" in signature(results)
    assert "fallbacks" not in json.dumps(model.settings)


def test_the_authors_retriever_minds_case_and_gives_what_matches_nothing(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("the weight, is here\nthe Weight is there\nthe weight is this\nnothing\nat all\n", encoding="utf-8")
    document = documents.read(path)
    assert [chunk.unit for chunk in retrieval.index(document, 500, 100).best("weight", 5)] == [1, 2, 3]
    theirs = [chunk.unit for chunk in retrieval.index(document, 500, 100, as_authors=True).best("weight", 5)]
    assert theirs[0] == 3 and len(theirs) == 5


def test_the_authors_chunks_are_langchains():
    """The expected chunks are what langchain-text-splitters gives."""
    text = "aa bbb c dddd ee ffffffffffffff g hh iii jj"
    assert list(retrieval._authors_chunks(text, 10, 4)) == [
        "aa bbb c",
        "c dddd ee",
        "fffffffff",
        "fffffffff",
        "g hh iii",
        "iii jj",
    ]
