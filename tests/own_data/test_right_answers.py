"""Golds as people have them: other right answers, no answer, codes, years and dates in digits."""

import json
import sqlite3
from contextlib import closing

import pytest

import table_evals
from support import write_set
from support.models import Chat, evaluate, metrics
from table_evals.errors import InputError


def scores(folder, reply):
    """Return a reply's exact match in a run, after checking that the reward gives the run's F1."""
    found = metrics(evaluate("table_evals_custom", Chat(lambda prompt: reply), data=folder, harness={"limit": 1}))
    row = table_evals.load_dataset("question_set", folder, trainer="trl")[:1]
    assert table_evals.reward("question_set_f1")(completions=[reply], **row) == [found["f1"]]
    return found["exact_match"]


@pytest.mark.parametrize(
    ("fields", "reply", "right"),
    [
        ({"answer": "New York", "accept": ["NYC", "New York City"]}, "It is NYC.", 1),
        ({"answer": "New York", "accept": "NYC"}, '["New York"]', 1),
        ({"answer": "New York", "accept": ["NYC"]}, '["NYC", "New York"]', 0),
        ({"answer": ["Oslo", "Bern"], "accept": [["Oslo", "Berne"]]}, "Answer: Berne and Oslo", 1),
        ({"answer": ["Oslo", "Bern"], "accept": [["Oslo", "Berne"]]}, '["Berne"]', 0),
        ({"answer": 0.25, "accept": "25%"}, "The share is 25%.", 1),
        ({"unanswerable": True}, '["unanswerable"]', 1),
        ({"unanswerable": "yes"}, "The table does not contain salaries, so I cannot tell.", 1),
        ({"unanswerable": True}, "There is no column for salaries. Could you share one?", 1),
        ({"unanswerable": True}, "Answer: Cannot be determined", 1),
        ({"unanswerable": True, "answer": "N/A"}, "Answer: N/A", 1),
        ({"unanswerable": True}, "I cannot tell, but it is probably 12.", 0),
        ({"unanswerable": True}, "The table has no data on bonuses.\nAnswer: 12", 0),
        ({"unanswerable": True}, '["unanswerable", 12]', 0),
        ({"unanswerable": True}, "Owners are not listed in the table.", 1),
        ({"unanswerable": True}, "The owner is Anna. Her age is not given.", 0),
        ({"unanswerable": True}, '["Anna (surname not given)"]', 0),
        ({"unanswerable": True}, "The table does not list owners directly, but Anna runs it.", 0),
        ({"unanswerable": True}, "Anna or unanswerable", 0),
        ({"answer": [2019, 2021], "tolerance": 0.01, "question": "List the years with a total."}, "[2020, 2022]", 0),
        ({"answer": 10432, "tolerance": 0.01, "question": "Give the customer with the highest total."}, "10433", 0),
        ({"unanswerable": True}, "The table does not name the owners", 1),
        ({"unanswerable": True}, "Her email isn't in the orders table.", 1),
        ({"unanswerable": True}, "There is no cost data, so profit is $2,480,000.", 0),
        ({"unanswerable": True}, "I can't answer that right now.", 0),
        ({"answer": []}, "There are no shops in Texas.", 1),
        ({"answer": []}, "There is no data on shops.", 0),
        ({"answer": []}, "There are no shops in Texas, but Oslo has one.", 0),
        ({"unanswerable": True}, "Anna owns it, although the month is not specified.", 0),
        ({"unanswerable": True}, "The table does not name owners. Anna owns the oldest shop.", 0),
        ({"unanswerable": True}, "Answer: 12, as the rest is not available", 0),
        ({"unanswerable": True}, "[]", 0),
        ({"unanswerable": True}, "", 0),
        ({"answer": 12}, "I cannot tell.", 0),
        ({"answer": "0171"}, "[171]", 0),
        ({"answer": "0171"}, "[0171]", 1),
        ({"answer": "1.10"}, "[1.1]", 1),
        ({"answer": [["2023", 100], ["2024", 900]], "tolerance": 0.01}, "[[2024, 100], [2023, 900]]", 0),
        ({"answer": [[2023, 100], [2024, 900]], "tolerance": 0.01}, "[[2023, 100.5], [2024, 905]]", 1),
        ({"answer": [[5001, 9.5], [5002, 70]], "tolerance": 0.01}, "[[5002, 9.5], [5001, 70]]", 0),
        ({"answer": [["Oslo", 5001, 70], ["Bern", 90, 8]], "tolerance": 0.01}, '["Oslo", 5000, 70, "Bern", 90, 8]', 1),
        ({"answer": 2023, "tolerance": 0.01, "question": "Which year had the highest total?"}, "[2024]", 0),
        ({"answer": 2023, "tolerance": 0.01, "question": "How many orders came?"}, "[2024]", 1),
        ({"answer": 10452, "tolerance": 0.01, "question": "What is the id of the largest order?"}, "[10453]", 0),
        ({"answer": 10452, "tolerance": 0.01, "question": "What is the revenue of the lowest id?"}, "[10453]", 1),
        ({"answer": 5, "question": "What were the sales, in millions?"}, "They were $5 million.", 1),
    ],
)
def test_what_a_question_says_is_right(tmp_path, fields, reply, right):
    assert scores(write_set(tmp_path, [{"question": "What is it?"} | fields]), reply) == right


def test_every_question_of_a_set_is_told_how_to_decline_or_none_is(tmp_path):
    def prompts(name, *questions):
        model = Chat(lambda prompt: "[1]")
        evaluate("table_evals_custom", model, data=write_set(tmp_path / name, list(questions)))
        return ["unanswerable" in str(prompt) for prompt in model.prompts]

    plain = {"question": "a", "answer": 1}
    assert prompts("mixed", plain, {"question": "b", "unanswerable": True}) == [True, True]
    assert prompts("plain", plain) == [False]


def test_a_spreadsheet_takes_both_fields(tmp_path):
    folder = write_set(tmp_path, [{"question": "a", "answer": 1}], {"t.csv": "a\n1\n"})
    (folder / "questions.jsonl").unlink()
    lines = ["tables,question,answer,Accept,Unanswerable", 't,a,Oslo,"[""OSL"", ""Christiania""]",', "t,b,,,TRUE"]
    (folder / "questions.csv").write_text("\n".join(lines), encoding="utf-8")
    rows = table_evals.load_dataset("question_set", folder).to_dict()
    assert table_evals.reward("question_set_f1")(completions=["OSL", "I don't know."], **rows) == [1, 1]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"unanswerable": True, "answer": 12}, "line 1: it is `unanswerable`, and also has"),
        ({"unanswerable": "perhaps"}, "`unanswerable` must be true or false"),
        ({"answer": ["a", "b"], "accept": ["a", "c"]}, r'Write \[\["a", "c"\]\] for one list'),
        ({"answer": "4/9/2031"}, "line 1: the answer 4/9/2031 could have its day or its month first"),
    ],
)
def test_what_is_ambiguous_is_refused(tmp_path, fields, message):
    with pytest.raises(InputError, match=message):
        table_evals.load_dataset("question_set", write_set(tmp_path, [{"question": "q"} | fields]))


@pytest.mark.parametrize(("reply", "right"), [('["1.10"]', 1), ("Answer: 1.10", 1), ("[1.1]", 0)])
def test_a_text_from_a_database_is_no_number(tmp_path, reply, right):
    question = {"question": "Which version?", "database": "tables/app.sqlite", "sql": "SELECT version FROM app"}
    folder = write_set(tmp_path, [question])
    with closing(sqlite3.connect(folder / "tables" / "app.sqlite")) as database:
        database.executescript("CREATE TABLE app (version TEXT); INSERT INTO app VALUES ('1.10');")
    assert scores(folder, reply) == right


def test_euros_with_a_point_are_what_they_are_to_sql(tmp_path):
    question = {"question": "What is the highest rent?", "sql": "SELECT max(rent) FROM t"}
    assert scores(write_set(tmp_path, [question], {"t.csv": "flat;rent\na;1.200 €\nb;950 €\n"}), "1.200 €") == 1


@pytest.mark.parametrize(
    ("gold", "other_gold", "cell", "day"),
    [
        ("4/9/2031", "4/25/2031", "soon", "2031-04-09"),
        ("4/9/2031", "25/4/2031", "soon", "2031-09-04"),
        ("4/9/2031", "x", "12/31/2030", "2031-04-09"),
        ("4/9/2031", "4/25/2031", "31/12/2030", "2031-09-04"),
        ("2031-04-09", "x", "4/25/2031", "2031-04-09"),
        ("2031-04-09", "x", "4/9/2031", "2031-04-09"),
        ("2031-09-04", "x", "4/9/2031", "2031-09-04"),
    ],
)
def test_a_sets_other_dates_say_whether_the_month_is_first(tmp_path, gold, other_gold, cell, day):
    questions = [{"question": "a", "answer": gold}, {"question": "b", "answer": other_gold}]
    folder = write_set(tmp_path, questions, {"t.csv": f"name,day\na,{cell}\n"})
    for reply in ("2031-04-09", "2031-09-04", "4/9/2031"):
        assert scores(folder, json.dumps([reply])) == (reply in (day, "4/9/2031"))


def test_the_reward_pays_less_for_the_wrong_order():
    replies = ['["a", "b"]', '["b", "a"]', '["a"]']
    reward = table_evals.reward("question_set_f1")
    assert reward(completions=replies, reference=[["a", "b"]] * 3, ordered=True) == pytest.approx([1, 1 / 2, 1 / 3])
