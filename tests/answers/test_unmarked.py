"""The count `unmarked`, and what is not read from prose."""

import pytest

from support import write_set
from support.models import Chat, evaluate, metrics
from table_evals.api import Answer, Question, Turn
from table_evals.benchmarks.scitarc import extract
from table_evals.core import registry
from table_evals.core.grading import score_answers


@pytest.mark.parametrize(
    ("reply", "unmarked"),
    [
        ("There are 12 teams.", 1),
        ("I looked at each row. The total is **12**.", 1),
        ("12", 0),
        ("[12]", 0),
        ("The values are [12].", 0),
        ("I counted them.\nAnswer: 12", 0),
        ("So the answer is 12.", 0),
    ],
)
def test_prose_with_no_mark_is_read_and_counted(tmp_path, reply, unmarked):
    folder = write_set(tmp_path, [{"question": "How many teams?", "answer": 12}])
    found = metrics(evaluate("table_evals_custom", Chat(lambda prompt: reply), data=folder))
    assert (found["exact_match"], found["unmarked"]) == (1, unmarked)


def scores(answer):
    question = Question(id="q", cluster="t", turns=[Turn("How many teams?", "{12}")])
    return score_answers(registry.definition("hctqa"), question, [answer])[0].scores


def test_it_counts_only_where_a_mark_was_asked_for():
    assert scores(Answer("There are 12 teams."))["unmarked"] == 0
    assert scores(Answer("There are 12 teams.", has_steps=True))["unmarked"] == 1


def test_the_sentence_at_which_prose_was_cut_is_no_answer():
    assert scores(Answer("The first group has 12"))["f1_corrected"] == 1
    assert scores(Answer("The first group has 12", faults=["reply_cut"]))["f1_corrected"] == 0


def test_scitarc_runs_the_corrected_program_and_not_its_draft():
    reply = "```python\nprint(6)\n```\nOops, corrected:\n```python\nprint(7)\n```"
    assert (extract.paper_code(reply), extract.corrected_code(reply)) == ("print(6)", "print(7)")
