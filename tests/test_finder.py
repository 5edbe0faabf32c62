"""One answer finder: every reward reads a reply alike, the last mark wins, and a hedge never pays."""

from itertools import product

import pytest

import table_evals
from table_evals.scoring import hctqa, longda, longtablebench, scitarc
from table_evals.scoring.finder import find_answer
from table_evals.scoring.scitarc_extract import corrected_answer
from table_evals.scoring.structured import read_answer

GOLDS = {
    "hct_f1": "{42}",
    "structured_f1": "[42]",
    "question_set_f1": "42",
    "tolerance_match": "42",
    "answer_match": "42",
}
MARKS = ["```\n@\n```", "Answer: @", r"\boxed{@}", "<answer>@</answer>", "**@**"]
DRESSED = [
    *MARKS,
    "@",
    "@.",
    "*@*",
    "__@__",
    "`@`",
    "```@```",
    "```json\n@\n```",
    "```text\r\n@\r\n```\r\nDone.",
    "```json\n@",
    "````\n@\n````",
    "Answer: **@**",
    "Answer: **@**.",
    "**Answer:** @",
    "**Answer:**@",
    "**Answer**: @",
    "**Answer: @**",
    "**Answer:** **@**",
    "*Answer:* _@_",
    "__Final answer:__ @",
    "ANSWER : @",
    "Answer：@",
    "Answer:\n@",
    "Answer:\n\n@",
    "Answer: $@$",
    r"Answer: \(@\)",
    "Final answer = @",
    "### Final Answer\n@",
    "**Answer**\n\n@",
    "Row 3 of 9 has it, so my answer: @",
    "Look at row 3.\n\nAnswer: @",
    "Look at row 3. Answer: @",
    "Answer: @\n\nThis is the sum of rows 3 and 4.",
    "Answer: @\nExplanation: see row [3]",
    "Answer: @\n\nWhy this answer: 9 rows pass.",
    "Answer: @\n\nQuestion: And in 2020?\nAnswer: 9",
    "Answer: @\n\nI ran this query:\n```sql\nSELECT 9 FROM t\n```",
    "Question: How many in row 3?\nAnswer: @",
    r"So 40 + 2 = $\boxed{@}$.",
    "\\[\n\\boxed{\\text{@}}\n\\]",
    r"**Final Answer:** The final answer is $\boxed{@}$",
    r"I will use \boxed{}. It is \boxed{@}, or about 3% of all.",
    "<ANSWER>\n@\n</ANSWER>",
    "<answer>@",
    "I will use <answer> tags. <answer>@</answer>",
    r"<answer>It is \boxed{@}</answer>",
    "<answer>\n```json\n@\n```\n</answer>",
    "<answer>Answer: **@**</answer>",
    "Rows 3 and 4 hold it. The total is **@**.",
    "## Work\nAdd **row 3** to **row 4**.\n\nThe total is **@**",
    "```\n@\n```\nThe row that holds it is **Total**.",
    "```\n@\n```\n\n**I hope that this helps!**",
]
HEDGES = [
    "9 or 42",
    "42 or 9",
    "Answer: 42 or 9",
    "Answer: 9 or Answer: 42",
    "Answer: 9\nor\nAnswer: 42",
    "Answer: 42\nor 9",
    "Answer: 42\n\nOr maybe it is 9.",
    "42\n\nor 9",
    "[9] or [42]",
    "[42] or 9",
    "```json\n[9] or [42]\n```",
    "```\n9\n```\nor\n```\n42\n```",
    "```\n42\n```\nOr else 9.",
    r"9 or \boxed{42}",
    r"\boxed{42} or 9",
    r"\boxed{42} (or maybe 9)",
    r"\boxed{42}, but it could also be 9",
    r"$\boxed{9}$ or $\boxed{42}$",
    r"\boxed{9} OR \boxed{42}",
    r"\boxed{9}/\boxed{42}",
    r"\boxed{9}, or perhaps it is \boxed{42}",
    r"\boxed{42 or 9}",
    "<answer>9</answer> or <answer>42</answer>",
    r"<answer>\boxed{9} or \boxed{42}</answer>",
    "**9** or **42**",
    "It is 9, or it is **42**.",
]


def rewards(reply):
    return {name: table_evals.reward(name)([reply], [gold])[0] for name, gold in GOLDS.items()}


@pytest.mark.parametrize("dress", DRESSED)
def test_every_reward_finds_a_marked_answer(dress):
    assert rewards(dress.replace("@", "42")) == dict.fromkeys(GOLDS, 1)
    assert rewards(dress.replace("@", "77")) == dict.fromkeys(GOLDS, 0)


@pytest.mark.parametrize(("first", "last"), list(product(["@", *MARKS], MARKS)))
def test_the_last_mark_wins(first, last):
    def changed(before, after):
        return f"{first.replace('@', before)}\n\nNo, wait.\n{last.replace('@', after)}"

    assert rewards(changed("9", "42")) == dict.fromkeys(GOLDS, 1)
    assert rewards(changed("42", "9")) == dict.fromkeys(GOLDS, 0)


@pytest.mark.parametrize("reply", HEDGES)
def test_a_hedge_never_pays(reply):
    assert rewards(reply) == dict.fromkeys(GOLDS, 0)


def test_two_numbers_offered_as_a_choice_are_not_a_list():
    assert longda.corrected("21.4 or 35.5", "[21.4, 35.5]").match == 0
    assert longda.corrected("21.4 and 35.5", "[21.4, 35.5]").match == 1


@pytest.mark.parametrize(
    "reply",
    [r"\boxed{Oslo}, \boxed{12}", r"$\boxed{\text{Oslo}}$ and $\boxed{12}$", r"Answer: Oslo, \boxed{12}"],
)
def test_a_row_of_marks_is_one_answer(reply):
    assert hctqa.corrected(reply, "{Oslo | 12}").cc == 1
    assert longtablebench.score(reply, ["Oslo", 12]) == 1
    assert scitarc.match_corrected(corrected_answer(reply), "Oslo, 12") == 1
    assert hctqa.corrected(reply, "{12}").cc == 0


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Answer:\n- **Oslo**\n- Bergen\n\nBoth lie on the coast.", ["Oslo", "Bergen"]),
        ("1. Oslo\n2. Bergen", ["Oslo", "Bergen"]),
        ("Answer: Oslo [1]", ["Oslo [1]"]),
        ('["Oslo"]\n\nThat is my best answer: it has the most.', ["Oslo"]),
        ('```json\n["Yes. Answer: **x**", "\\\\boxed{y}"]\n```', ["Yes. Answer: **x**", r"\boxed{y}"]),
        ('```json\n["Oslo or Bergen"]\n```', ["Oslo or Bergen"]),
        ("```python\nanswer = ['Lima']\n```", ["Lima"]),
        (r'\boxed{["Oslo", 12]}', ["Oslo", "12"]),
        (r"$\boxed{12.5}\%$", ["12.5%"]),
        ("State: OR\nAnswer: OR", ["OR"]),
        ("Answer: 0.45**", ["0.45**"]),
        ("Answer:", None),
    ],
)
def test_what_is_read_as_a_list(reply, expected):
    assert read_answer(reply) == expected


@pytest.mark.parametrize(
    "reply",
    [
        "The total is not **42**.",
        "Tern: **1.5**\nWren: **2.5**",
        "**Oslo**\n\n**Bergen**",
        "73\n\nThe column is **Total**.",
        "No answer: none",
        "7 || Answer: 8",
        "IR ```",
    ],
)
def test_what_marks_no_answer(reply):
    assert find_answer(reply).mark is None


@pytest.mark.parametrize(
    ("reply", "gold"),
    [
        ("58\n\nTable:\na,b\nQuestion: And now?\nAnswer: 12", "{58}"),
        ("58<eos_token>Answer: 12", "{58}"),
        ("Table: two columns\nNote: rounded\n\nAnswer: 58", "{58}"),
        (r"\boxed{Oslo \| 12}", "{Oslo | 12}"),
        ("Answer: WA\nOR", "{WA} || {OR}"),
        ("Five Star ( ***** ) || Three Star (***)", "{Five Star (*****)} || {Three Star ( *** )}"),
    ],
)
def test_hctqa_reads_only_the_answer_to_its_question(reply, gold):
    assert hctqa.corrected(reply, gold).cc == 1
