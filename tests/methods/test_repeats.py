"""The option `repeats`."""

import json
import statistics
from collections import Counter
from functools import partial

import pytest

from support import SMALL_MODEL, json_lines, write_set
from support.asking import SAMPLING, TOWNS, ask, block, items, last_question
from support.models import Chat, evaluate, metrics, served, signature
from support.plugins import towns
from support.server import Raw, prompt_of
from table_evals.api import Judging
from table_evals.core import registry
from table_evals.core.repeats import have_same_values, majority
from table_evals.errors import InputError

WARM = ["--gen_kwargs", "temperature=0.7"]


def in_turn(replies):
    """Reply to the nth asking of a question with its nth reply."""
    asked = Counter()

    def reply(prompt):
        question = last_question(prompt)
        asked[question] += 1
        return replies[question][asked[question] - 1]

    return reply


@pytest.fixture
def four(tmp_path):
    questions = [
        {"id": name, "tables": f"{n // 2}.csv", "question": name, "answer": 7} for n, name in enumerate("abcd")
    ]
    return write_set(tmp_path / "set", questions, {"0.csv": "a\n1\n", "1.csv": "a\n2\n"})


def test_the_mean_its_spread_pass_at_k_and_majority(four, stored_run, cli):
    replies = {
        "a": ["[7]", '["7.0"]', "[1]"],
        "b": ["[7]", "[1]", "[1]"],
        "c": ["[1]", "[2]", ""],
        "d": ["[7]", "", ""],
    }
    results, _ = ask(four, in_turn(replies), repeats=3, harness=SAMPLING)
    expected = {"f1": 4 / 12, "pass_at_k": 3 / 4, "majority": 2 / 4, "spread": statistics.stdev([3 / 4, 1 / 4, 0])}
    assert {name: metrics(results)[name] for name in expected} == pytest.approx(expected)
    assert "|repeats:3|" in signature(results)
    assert 'Sample 3 scores 0.00: ["1"]' in items(results)["a"].trace
    # Four questions, and not twelve independent samples.
    assert metrics(results)["f1_stderr"] == pytest.approx(statistics.stdev([2 / 3, 1 / 3, 0, 1 / 3]) / 2)
    (line,) = json_lines(cli("score", stored_run("run", in_turn(replies), "--repeats", 3, *WARM, data=four), "--json"))
    assert {name: line["metrics"][name] for name in expected} == pytest.approx(expected)
    assert (line["n"], line["clusters"], line["tokens"]["prompt"]) == (4, 4, 1200)


@pytest.mark.parametrize(
    ("answers", "rights", "score"),
    [
        (['["a", "b"]', '["B", "A"]', '["c"]'], [True, True, False], 1),
        (['["a", "b"]', '["b", "a"]', '["b", "a"]'], [True, False, False], 0),
        (["[-1]", "[-2]", "[-3]", "[-3]"], [True, False, False, False], 0),
        (["", ""], [False, False], 0),
    ],
)
def test_answers_vote_by_their_values_and_then_their_order(answers, rights, score):
    assert majority(answers, rights) == score


def test_where_order_counts_each_order_is_an_answer_of_its_own(tmp_path):
    folder = write_set(tmp_path, [{"question": "a", "answer": [1, 3], "ordered": True}])
    replies = {"a": ["[1, 2]", "[2, 1]"] * 2 + ["[1, 3]"] * 3}
    assert metrics(ask(folder, in_turn(replies), repeats=7, harness=SAMPLING)[0])["majority"] == 1


def test_each_turn_of_a_dialogue_is_voted_on_and_each_sample_has_its_own_history(tmp_path):
    folder = write_set(tmp_path, [{"turns": [{"question": "a", "answer": 1}, {"question": "b", "answer": 2}]}])
    results, model = ask(folder, in_turn({"a": ["[1]", "[9]"], "b": ["[8]", "[2]"]}), repeats=2, harness=SAMPLING)
    assert (metrics(results)["pass_at_k"], metrics(results)["majority"]) == (1, 0.5)
    assert len(set(model.prompts[2:])) == 2


def test_programs_vote_by_their_results(tmp_path):
    folder = write_set(tmp_path, [{"id": "q", "question": "a", "answer": 3}], {"t.csv": TOWNS})
    queries = ["SELECT 3", "SELECT count(*) FROM t", "SELECT 1", "SELECT x"]
    reply = in_turn({"a": list(map(block, queries))})
    item = items(ask(folder, reply, method="sql", attempts=1, repeats=4, harness=SAMPLING)[0])["q"]
    assert (item.scores["f1"], item.scores["majority"], item.facets["program"]) == (0.5, 1, "mixed")


def test_samples_have_seeds_of_their_own_and_resume(four, serve, tmp_path):
    def seeds(repeats, store, **arguments):
        server = serve(lambda request: f"[{request['seed']}]")
        options = {"repeats": repeats, "resume": tmp_path / store, "model_id": "m", "harness": SAMPLING}
        served("table_evals_custom", server, data=four, model_args=arguments, **options)
        return {request["seed"] for request in server.requests}

    two = seeds(2, "first")
    assert len(two) == 8
    assert seeds(2, "first") == set()
    third = seeds(3, "first")
    assert len(third) == 4
    assert seeds(3, "second") == two | third
    assert seeds(2, "third", seed=5).isdisjoint(two)


def test_a_server_that_refuses_seeds_is_sent_only_one(four, serve):
    refusal = Raw(400, {"error": {"message": "Unsupported parameter: 'seed'", "param": "seed"}})
    server = serve(lambda request: refusal if "seed" in request else "[7]")
    results = served("table_evals_custom", server, data=four, repeats=3, harness=SAMPLING)
    assert len(server.requests) == 13
    assert "|dropped:seed|" in signature(results)


def test_samples_that_never_differ_draw_a_warning(four, caplog):
    ask(four, "[7]", repeats=2, harness=SAMPLING)
    assert "samples are all the same" in caplog.text


@pytest.mark.parametrize(
    "settings", [{}, {"temperature": 1, "do_sample": False}, {"temperature": 1, "top_k": 1}, {"temperature": None}]
)
def test_greedy_repeats_are_refused(four, settings):
    with pytest.raises(InputError, match=r"greedy decoding, repeats=2 .* temperature=0\.7"):
        ask(four, lambda prompt: pytest.fail("it was asked"), repeats=2, harness={"gen_kwargs": settings})


def test_a_group_has_pass_at_k_and_no_spread():
    results = evaluate("longtablebench_8k", Chat("[]"), repeats=2, harness=SAMPLING)
    assert "spread" in metrics(results, "longtablebench_md_8k")
    assert metrics(results, "longtablebench_8k")["pass_at_k"] == 0
    assert "spread" not in metrics(results, "longtablebench_8k")


def test_every_sample_is_judged_during_the_run_or_after_it(stored_run, serve, cli):
    judge = serve(lambda request: f"Score: {int('yes' in prompt_of(request))}")
    templates = {"first": "{{ tables }}Question: {{ question }}", "judge": "{{ ground_truth }} {{ prediction }}"}
    replies = {f"Town {n}?": ["yes", "no", "no", "no"] for n in range(4)}
    option = json.dumps({"model": "local-chat-completions", "model_args": judge.arguments()})
    with registry.registered(towns(judge=Judging(), templates=templates)):
        during = stored_run("during", in_turn(replies), "--repeats", 4, *WARM, "--judge", option, tasks="towns")
        after = stored_run("after", in_turn(replies), "--repeats", 4, *WARM, tasks="towns")
        cli("judge", after, *judge.flags())
        lines = json_lines(cli("score", during, after, "--json"))
    assert [(line["metrics"]["judge_acc"], line["mark"]) for line in lines] == [(0.25, "")] * 2


@pytest.mark.slow
def test_an_agents_samples_are_run_and_stored_apart(tmp_path):
    answers = iter([2, 3] * 9)

    def reply(prompt):
        return f"<code>\nanswer(action='add', q_id='Q1', answer={next(answers)})\nfinal_answer('done')\n</code>"

    options = {"repeats": 2, "resume": tmp_path, "model_id": "m", "harness": SAMPLING}
    model = Chat(reply)
    first = evaluate("longda", model, **options)
    assert len(model.prompts) == 4
    again = evaluate("longda", Chat(lambda prompt: pytest.fail("it was asked again")), **options)
    assert metrics(again) == metrics(first)
    assert "pass_at_k" in metrics(first)


@pytest.mark.model
@pytest.mark.parametrize("feed", [True, False])
def test_a_real_models_samples_differ_are_seeded_and_are_not_drawn_again_on_resuming(tmp_path, feed):
    folder = write_set(tmp_path / "set", [{"question": "Tell a story about it.", "answer": 1}])

    def samples(repeats, store):
        harness = {"gen_kwargs": {"temperature": 1.5, "max_gen_toks": 8}, "device": "cpu"}
        options = {"data": folder, "repeats": repeats, "resume": tmp_path / store, "feed": feed, "harness": harness}
        results = evaluate("table_evals_custom", "hf", model_args={"pretrained": SMALL_MODEL}, **options)
        return results["samples"]["table_evals_custom"][0]["filtered_resps"][0]

    two = samples(2, "first")
    assert samples(2, "second") == two
    four = samples(4, "first")
    assert four[:2] == two
    assert len(set(four)) == 4


def test_rows_vote_as_rows(tmp_path):
    folder = write_set(tmp_path, [{"question": "a", "answer": [["Oslo", 1], ["Bern", 2]]}])
    right = ['[["Oslo", 1], ["Bern", 2]]', '["Bern", 2, "Oslo", 1]', '[[1, "Oslo"], [2, "Bern"]]']
    replies = {"a": [*right, *['["Oslo", 2, "Bern", 1]'] * 2]}
    assert metrics(ask(folder, in_turn(replies), repeats=5, harness=SAMPLING)[0])["majority"] == 1


@pytest.mark.parametrize(
    ("benchmark", "gold", "alike", "other"),
    [
        ("question_set", "5.63", ["[5.63]", "It is 5.63225."], "[5.64]"),
        ("wikitq", '["Oslo", "Bern"]', ["Answer: Oslo | Bern", "They are Bern and Oslo."], "Answer: Oslo | Lund"),
        ("hctqa", "{1200000}", ["$1.2M", "The total is 1,200,000."], "€1,200"),
        ("longtablebench", "[14]", ["['XIV']", "There are 14 teams."], "[15]"),
        ("scitarc", "12", ["Answer: 12.0", "There are 12 teams."], "There are 13 teams."),
        ("longda", "100", ["100", "It is 101 people."], "120"),
        ("tabfact", "1", ["Supported.", "Answer: True"], "No"),
        (
            "tatqa",
            '{"answer": 48.6, "answer_type": "arithmetic", "scale": "million"}',
            ["Answer: 48.6\nScale: million", "It was $48,600 thousand."],
            "Answer: 48.6\nScale: thousand",
        ),
    ],
)
def test_answers_vote_together_when_their_scorer_finds_them_equal(benchmark, gold, alike, other):
    definition = registry.definition(benchmark)
    scorer = definition.scorers["corrected"]
    wanted = definition.reward.gold(gold, {})
    answers = [scorer.score(scorer.read(reply), wanted).answer for reply in (*alike, other)]
    same = partial(scorer.same, gold=wanted, question="") if scorer.same else have_same_values
    assert majority(answers, [True, True, False], same) == 1
    assert majority(answers[1:], [True, False], same) == 0.5


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"answer": 10432, "tolerance": 0.01}, ["10432", "10432", "20001", "20002", "20003"]),
        ({"answer": "New York", "accept": ["NYC", "NY"]}, ["NYC", "New York", "NY", "Boston", "Boston"]),
    ],
)
def test_ids_vote_apart_and_accepted_spellings_together(tmp_path, fields, said):
    folder = write_set(tmp_path, [{"question": "Which is the order id?"} | fields])
    replies = in_turn({"Which is the order id?": said})
    assert metrics(ask(folder, replies, repeats=5, harness=SAMPLING)[0])["majority"] == 1
