"""One answer finder: every reward reads a reply alike, the last mark wins, and a hedge never pays."""

from itertools import product

import pytest

import table_evals
from table_evals.answers.expected import Expected
from table_evals.answers.finder import find_answer
from table_evals.answers.structured import read_answer
from table_evals.benchmarks.hctqa import rules as hctqa
from table_evals.benchmarks.longda import rules as longda
from table_evals.benchmarks.longtablebench import rules as longtablebench
from table_evals.benchmarks.scitarc import rules as scitarc
from table_evals.benchmarks.scitarc.extract import corrected_answer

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
    "```json\n@\n```\nCalculation:\n```\n20 + 9 = 29\n```",
    "Answer: @\n\nThis is the row:\n```\n| Oslo | 9 |\n```",
    "The answer is: @.",
    "### Final Answer\n@",
    "**Answer**\n\n@",
    "Row 3 of 9 has it, so my answer: @",
    "Look at row 3.\n\nAnswer: @",
    "Look at row 3. Answer: @",
    "Answer: @\n\nThe table has no date, so it may be 2019's figure.",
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
    "Answer: @\n\nRows 3 and 4 add up to it.\n\n*(in thousands)*",
    "Answer: @\n\nI hope that this helps!\n\n**Good luck!**",
    "Answer: @\n\n### Explanation\nI added row 3 to row 4.",
    "Answer: @\n\n---\n\n**Explanation**\n3 + 4",
    "Answer: @\n\n- Row 3 has 40.\n- Row 4 has 2.",
    "Answer: @\n\nI compared the towns in rows [3, 4].",
    "```\n@\n```\n\nOr, if you prefer a table, I can draw one.",
    "```\n@\n```\n\nOr just @.",
    "Let me restate it.\nQuestion: How many?\nAnswer: @",
    "## Input analysis\nRows.\n\nAnswer: @",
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
    "```json\n[9]\n```\nAlternatively, if returns are left out:\n```json\n[42]\n```",
    "If returns count:\n```json\n[9]\n```\nIf not:\n```json\n[42]\n```",
    "```json\n[42]\n```\nHowever, the correct answer is 9.",
    "```json\n[42]\n```\nCorrection: 9.",
    "Answer: 42\n\nAlternatively, it could be 9.",
    "Answer: 42\n\nThe table is unclear. It could also be 9.",
    "Answer: 42\n\nWait, that is wrong. The answer is 9.",
    r"\boxed{9} or approximately \boxed{42}",
    r"Either \boxed{9} if totals are left out, or if they count \boxed{42}",
    "```json\n[9]\n```\n\nOr, if totals count:\n```json\n[42]\n```",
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
        ("```json [42] ```", ["42"]),
        ("```json\n[“Oslo”, “Rome”]\n```", ["Oslo", "Rome"]),
        ("Answer: The values are [42]", ["42"]),
        ('Answer: Rome\n\nI ruled out ["Oslo"] as too small.', ["Rome"]),
        ('```json\n["Oslo"]\n```\n\n**Answer:** Oslo has the most people.', ["Oslo"]),
        ('```json\n["Oslo", "Bergen"]\n```\n\n**Final Answer:** Oslo and Bergen', ["Oslo", "Bergen"]),
        ('```json\n["Oslo"]\n```\n\nAnswer: Oslo and Bergen', ["Oslo and Bergen"]),
        ('```json\n["Oslo"]\n```\n\nAnswer: It is Bergen, not Oslo.', ["It is Bergen, not Oslo."]),
        ("```json\n[4]\n```\n\nAnswer: 4.5", ["4.5"]),
        ("['Oslo', 2.10, -2.10, 2.0]", ["Oslo", "2.10", "-2.10", 2.0]),
        (r"It is -\boxed{42}", ["-42"]),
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
    assert read_answer(reply, Expected(size=len(expected or [None]))) == expected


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
    assert find_answer(reply).marker is None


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


@pytest.mark.parametrize(
    "reply",
    [
        "Men: \\boxed{12.5}\nWomen: \\boxed{13.5}",
        "For men it is 12.5 and for women it is **13.5**.",
        "Answer:\nThe share of men is 12.5 percent.\nThe share of women is 13.5 percent.",
    ],
)
def test_longda_reads_a_list_that_is_given_a_number_at_a_time(reply):
    assert longda.corrected(reply, "[12.5, 13.5]").match == 1
