"""One table of replies scores alike on every benchmark. The replies are invented, after those of real models."""

import json

import pytest

import table_evals


def tatqa_gold(values):
    return json.dumps({"answer": values, "answer_type": "span" if len(values) == 1 else "multi-span", "scale": ""})


GOLDS = {
    "hct_f1": lambda values: " || ".join(f"{{{value}}}" for value in values),
    "structured_f1": json.dumps,
    "question_set_f1": json.dumps,
    "answer_match": ", ".join,
    "wikitq_accuracy": json.dumps,
    "tatqa_f1": tatqa_gold,
    "tolerance_match": lambda values: values[0] if len(values) == 1 else f"[{', '.join(values)}]",
}


def rewards(reply, gold, question=None):
    values = gold if isinstance(gold, list) else [gold]
    are_numbers = all(value.lstrip("-").replace(".", "", 1).isdigit() and value[:2] != "01" for value in values)
    return {
        name: table_evals.reward(name)(completions=[reply], reference=[write(values)], question=[question])[0]
        for name, write in GOLDS.items()
        if are_numbers or name != "tolerance_match"
    }


NUMBER = [
    "### Final Answer:\nTherefore, the answer is: **@**",
    "**Answer:**\nThe total is **@**.",
    "```\n| team | wins |\n| Oslo | 3 |\n```\nSo there are **@**.",
    "```\nteam,wins\nOslo,3\n```\nThere are **@** of them.",
    "```\nOslo\nBern\n```\nSo there are @.",
    "| team | wins |\n|---|---|\n| Oslo | 3 |\n\nSo there are @.",
    "The answer is @.",
    "the answer is @",
    "Row 3 has 9. Therefore, the answer is @, as row 4 adds the rest.",
    'The answer to the question "How many had 3?" is @.',
    "**Therefore, the answer is: @**",
    "Answer: @. This is the sum of both rows.",
    "Answer: @ (rows 3 and 4)",
    "Answer: @, because rows 3 and 4 count.",
    "Answer: approximately @",
    '{"answer": @, "why": "the answer is not 9"}',
    '```json\n{"reasoning": "Row 3.", "final_answer": "@"}\n```',
    '{\n "answer": "@", // from row 3\n "cells": [3, 4]\n}',
    '["@"]',
    "There are @ teams.",
    "There are @ teams",
    "Answer: @ employees",
    "Your total is **@** across all regions.",
    "I counted the rows.\n@",
    "Oslo has 9 and Bern has 3, so the total is @.",
    "The sum is 9 + 3 = @.",
    "The values are [3, 4, 5]. So the total is @.",
    "The total from 2018 to 2019 was @.",
    "There were @ games after October 1st.",
    "The number of teams with over 10 points is @.",
    "The total is @. This is the sum of rows 3 and 4.",
    "The total is @.\n\n(Note: row 3 is empty.)",
    "@\n\nThe answer would be different without Oslo.",
    "@. That is the sum of both rows.",
    "Answer: 41\nOn reflection it is\n\\boxed{@}",
    "Answer: 41\nOn reflection, the answer is @.",
    "Answer: @\n\nThe answer is based on row 3.",
]
NAME = [
    "The city that was founded first is @.",
    "The answer is @.",
    "The answer is @, as it has 3 wins.",
    "Answer: @. It has the most wins.",
    "Answer: It is @.",
    "@ has the most wins.",
    "@ is the first city on the list.",
    "Based on the table, the winner was **@**, with 3 wins.",
    "The final was held in @.",
    "Since 1919 is before 1988, @ was founded first.",
    '{"answer": "@", "why": "It won."}',
    "Answer:\n- **@**",
]
LIST = [
    "Answer: Oslo and Bern",
    "Answer: Oslo, Bern",
    "Answer: Oslo | Bern",
    "Oslo and Bern",
    "- **Oslo**\n- **Bern**",
    "The cities are:\n\n1. Oslo\n2. Bern\n\nBoth are capitals.",
    "These pass:\n- **Oslo**: 3 wins\n- **Bern**: 4 wins",
    "Here they are.\n\n| City |\n|---|\n| Oslo |\n| Bern |\n\nI hope that this helps.",
    "Here they are.\n\n| City | Wins |\n|---|---|\n| Oslo | 3 |\n| Bern | 4 |\n\nBoth won often.",
    "The cities that won are Oslo and Bern.",
    "Oslo and Bern both won twice.",
    '{"answer": ["Oslo", "Bern"], "why": "They won."}',
    "The answer is:\n['Oslo', 'Bern']",
    "Answer: [Oslo, Bern]",
]


@pytest.mark.parametrize(
    ("dress", "right", "wrong"), [*((one, "12", "77") for one in NUMBER), *((one, "Bern", "Lund") for one in NAME)]
)
def test_one_answer_is_read_wherever_it_stands(dress, right, wrong):
    assert set(rewards(dress.replace("@", right), right).values()) == {1}
    assert set(rewards(dress.replace("@", wrong), right).values()) == {0}


@pytest.mark.parametrize("reply", LIST)
def test_a_list_is_read_in_any_layout(reply):
    assert set(rewards(reply, ["Oslo", "Bern"]).values()) == {1}
    assert max(rewards(reply.replace("Bern", "Lund"), ["Oslo", "Bern"]).values()) < 1


@pytest.mark.parametrize(
    ("gold", "reply", "question", "score"),
    [
        ("1200000", "$1.2M", None, 1),
        ("1200000", "1.2 million", None, 1),
        ("1200000", "The sales were €1.2m.", None, 1),
        ("42", r"\boxed{42} million", None, 0),
        ("42", "The total is **42** million.", None, 0),
        ("42000000", r"$\boxed{42}$ million", None, 1),
        ("15", "1,5", None, 0),
        ("1200", "1.200 €", None, 1),
        ("5.63", "5.63225", None, 1),
        ("3.0", "3.4", None, 0),
        ("0171", "171", None, 0),
        ("0171", "Answer: 0171", None, 1),
        ("42", "The amount is 42 RMB’Million.", None, 0),
        ("-10.5", r"So the average is \(-10.5\) points.", None, 1),
        ("2", "The venue was used twice in 2009.", None, 1),
        ("Bern", "Lund's first opponent was Bern.", None, 1),
        ("6", "There are six teams.", None, 1),
        ("-7", "The change was a decrease of $7.", None, 1),
        ("7", "Sales show a decrease of $7.", "By how much did sales decrease?", 1),
        (["12", "30"], "The figures for 2018 and 2019 are $12 and $30, respectively.", None, 1),
        ("Giant\nSlalom", r"Giant\nSlalom", None, 1),
        ("Netherlands", "Answer: The Netherlands", None, 1),
        ("12", "12 teams scored 3 goals.", "How many teams scored 3 goals?", 1),
        ("3", "12 teams scored 3 goals.", "How many teams scored 3 goals?", 0),
        ("Bern", "Bern beat Lund.", "Who beat Lund?", 1),
        ("Lund", "Bern beat Lund.", "Who beat Lund?", 0),
        ("Bern", "Bern is larger than Lund.", "Is Lund or Bern larger?", 1),
        ("Lund", "Bern is larger than Lund.", "Is Lund or Bern larger?", 0),
        ("2013", "Ada won 4 awards in 2013.", "In which year did Ada win most?", 1),
        ("4 March 1987", "It aired on March 4, 1987.", "When did it air?", None),
    ],
)
def test_values_are_read_alike(gold, reply, question, score):
    found = rewards(reply, gold, question)
    if score is None:  # TAT-QA compares a date word by word
        assert found.pop("tatqa_f1") == 1
    assert set(found.values()) == {1 if score is None else score}, found


SEVERAL = [
    "Answer: @\nIt could also be #.",
    "The answer is @. It could also be #.",
    "The answer is @. Or #.",
    "The answer is @. Actually, it is #.",
    "The answer is @, but # is also possible.",
    "The answer is @ or #.",
    "The answer is either @ or #.",
    "The answer is @ (or maybe #).",
    "If totals count, the answer is @; otherwise the answer is #.",
    "It is @ or #.",
    "It could be @, # or neither.",
    "The candidates are @ and #.",
    "@ came before #.",
    "The height of @ is 9 m, and the height of # is 7 m.",
    "The first is @ and the second is #.",
    "The first is @. The second is #.",
    "One row has @, while another has #.",
    "The winner is @, tied with #.",
    "The winner is **@**, or perhaps **#**.",
    "The winner is @, which is tied with #.",
    "Here are some:\n- @\n- #",
    "Here are some.\n\n| Value |\n|---|\n| @ |\n| # |\n\nPick one.",
    '[{"answer": "@"}, {"answer": "#"}] is what I found',
]
NONE = ["The total is not @.", "I cannot tell if it is @.", "Is it @?", "Let me look at @.", r"It is not \boxed{@}."]


@pytest.mark.parametrize("dress", SEVERAL + NONE)
@pytest.mark.parametrize(("first", "second"), [("12", "41"), ("Bern", "Lund")])
def test_several_candidates_or_none_win_nothing(dress, first, second):
    reply = dress.replace("@", first).replace("#", second)
    for gold in (first, second):
        found = rewards(reply, gold, "What is the value?")
        assert found.pop("tatqa_f1") < 1  # which gives a share for each word
        if not dress.startswith("["):
            assert set(found.values()) == {0}, (gold, found)
        assert max(found.values()) < 1


@pytest.mark.parametrize(
    "reply", ["There are more than 12.", "Answer: 12 or more", "Answer: 12 March", "Answer: 12 dozen"]
)
def test_a_number_that_words_change_is_another(reply):
    found = rewards(reply, "12")
    assert found.pop("tatqa_f1") < 1
    assert set(found.values()) == {0}


@pytest.mark.parametrize(
    ("gold", "reply"),
    [
        ("200", "It is {1,200}."),
        ("Mining", "Answer: Mining and quarrying"),
        ("Water", "The sector is Water transport."),
        ("Trade", "Answer: Trade in goods"),
        ("15", "Answer: 15 years and over"),
        ("12.8", "12.8, Logic"),
        ("Girls", "Girls scored higher in reading, but boys scored higher in sums."),
        (["25 - 29", "30 - 34"], "25 - 34"),
    ],
)
def test_a_part_of_a_value_is_not_the_value(gold, reply):
    assert max(rewards(reply, gold).values()) < 1


MOST = "Which city has the most wins?"
TEAMS = "How many teams are there?"


@pytest.mark.parametrize(
    ("reply", "question", "right", "wrong"),
    [
        ("Oslo has the most wins. Bern is second.", MOST, "Oslo", "Bern"),
        ("Oslo has the most wins. The runner-up is Bern.", None, "Oslo", "Bern"),
        ("The answer is Oslo, with 12 wins. Thus Bern is second.", MOST, "Oslo", "Bern"),
        ("The answer is Oslo. Overall, Bern is second.", MOST, "Oslo", "Bern"),
        ("There are **13** teams. Oslo leads with 12 points.", None, "13", "12"),
        ("There are 13 teams. Oslo leads with 12 points.", TEAMS, "13", "12"),
        ("There are 13 teams:\n- Oslo has 12 points\n- Bern has 4 points", TEAMS, "13", "12"),
        ("Answer: There are 12 teams. Overall, Oslo has 3 wins.", TEAMS, "12", "3"),
        ("```\n12\n```\nSo Oslo has 3 of them.", TEAMS, "12", "3"),
        ("The table has 15 rows. Some are empty. So there are 12 teams.", TEAMS, "12", "15"),
        ("The answer is 13. A common wrong answer is 12.", None, "13", "12"),
        ("Answer: 13\nWrong answer: 12", None, "13", "12"),
        ("Answer: The Answer Is Blowing", None, "The Answer Is Blowing", "Blowing"),
        ("Oslo has the most wins. Bern has the fewest.", MOST, "Oslo", "Bern"),
        ("3 orders have shipped. The other 2 are pending.", "How many orders have shipped?", "3", "2"),
        ("2 of your 4 orders have shipped.", "How many orders have shipped?", "2", "4"),
        ("Revenue across all 5 shops is $60.", "What is the revenue?", "60", "5"),
        ("The total is **$60**.\n\n- Oslo: $20\n- Bern: $40", "What is the total?", "60", "40"),
        ("The total is $60.\n\n```sql\nSELECT sum(x) FROM t LIMIT 5\n```", None, "60", "5"),
        ("No orders were cancelled.", "How many orders were cancelled?", "0", "1"),
        ("Oslo ($2.4M) and Bern ($1.9M).", None, ["Oslo", "Bern"], ["Oslo", "Lund"]),
        ("2 orders have shipped. 1 is pending.", "How many orders have shipped?", "2", "1"),
        ("3m", None, "3M", "4M"),
    ],
)
def test_a_detail_does_not_replace_the_answer(reply, question, right, wrong):
    found = rewards(reply, right, question)
    assert set(found.values()) == {1}, found
    assert max(rewards(reply, wrong, question).values()) < 1


@pytest.mark.parametrize(
    ("gold", "reply", "question"),
    [
        ("Bern", "Answer: Bern | Oslo", None),
        ("Bern", "Answer: Bern\n- Oslo\n- Lund\n- Rome", None),
        ("Bern", "Answer: Bern\n\nOslo\n\nLund\n\nRome", None),
        ("Bern", "Answer: Bern. Oslo. Lund.", None),
        (["Oslo", "Bern"], "- Oslo\n- Bern\n\nand also:\n\n- Lund\n- Rome", None),
        (["Oslo", "Bern"], "Winners:\n- Lund\n- Rome\n\nLosers:\n- Oslo\n- Bern", "Which cities won?"),
        ("2", "Answer: 2 1/2", None),
        ("3", "Answer: three quarters", None),
        ("2", "Answer: two fifths", None),
        ("12", "Answer: 12 mln", None),
        ("12", "Answer: 12 K", None),
        ("1990", "Answer: 1990s", None),
        ("5", "Answer: 5 below zero", None),
        ("2019", "It opened before 2019.", "In which year did it open?"),
        ("2019", "Answer: 2019 onwards", None),
        ("12", "Answer: >12", None),
        ("12", "Answer: 12. No, 13.", None),
        ("12", "Answer: 12\nLet me recount. There are 13 teams.", None),
        ("12", "There are no teams with 12 wins.", TEAMS),
        ("12", "12\n(13)\n(14)", None),
        ("Bern", "Bern\nOslo: 5\nLund: 2", None),
        ("Bern", "The city is north of Bern.", None),
        ("Bern", "The answer is Bern, with Oslo equal.", None),
        ("12", "The number exceeds 12.", None),
        ("Bern", "Bern has fewer wins than Oslo.", "Which city has more wins, Oslo or Bern?"),
        ("Bern", "Bern has the fewest wins.", MOST),
        ("Bern", "I have no data on Bern.", MOST),
        ("Bern", "The winner is the city that beat Bern.", MOST),
        ("12", "I don't think the answer is 12.", None),
        ("12", "Answer: 12 (13 if Oslo counts)", None),
        ("12", "Answer: 12\nAlternative: 13", None),
        ("12", "It could be 13. It might also just be 12.", None),
        ("12", "Answer: 12\nScale: none\nIt could also be 13.", None),
    ],
)
def test_a_reply_that_only_holds_the_gold_is_not_right(gold, reply, question):
    found = rewards(reply, gold, question)
    assert max(found.values()) < 1, found


@pytest.mark.parametrize("question", ["Did Bern or Lund win 12 games?", "Name the team with 12 wins, Bern or Lund."])
@pytest.mark.parametrize("gold", ["12", "Bern", "Lund"])
def test_the_question_repeated_wins_nothing(question, gold):
    for reply in (question, f"Answer: {question}"):
        found = rewards(reply, gold, question)
        assert found.pop("tatqa_f1") < 0.5
        assert set(found.values()) == {0}, found


VERDICTS = {
    "tabfact_accuracy": ("1", "0"),
    "wikitq_accuracy": ('["yes"]', '["no"]'),
    "hct_f1": ("Yes", "No"),
    "question_set_f1": ("true", "false"),
    "structured_f1": ('["Supported"]', '["Unsupported"]'),
    "answer_match": ("Yes", "No"),
}


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ("The first part of the statement is true.\nThe second is not.\n\\boxed{False}", False),
        ("Supported. So the statement is correct.", True),
        ("Answer: Correct", True),
        ("Refuted. According to the table, no team won twice.", False),
        ("Yes, Oslo won more games.", True),
        ("Oslo has 2 while Bern has 4. Therefore, the answer is no.", False),
        ('The statement "no team is false to its fans" is supported by the table. Row 3 shows no loss.', True),
        ("The claim is not supported. Although it is true that Oslo won, it also lost.", False),
        ('Steps.\n{\n "answer": "FALSE",\n "cells": [1, 2] // more\n}', False),
        ("False. It is true that Oslo won 2 games, not 3.", False),
        ("The statement is false. It is true that Oslo played 3 games.", False),
        ("Yes, the statement is false.", False),
        ("The statement is false.\n\nCorrect: Oslo won 2 games.", False),
        ("Answer: True\nNo. of wins: 3", True),
        ("The statement would be true if Oslo had won 3.", None),
        ("I do not believe the claim is correct.", None),
        ("There is no evidence that the statement is true.", None),
        ("True or False", None),
        ("True. False.", None),
        ("Answer: True\nFalse", None),
        ("Answer: Yes/No", None),
        ("The statement is true and false.", None),
        ("Answer: True\nIt could also be false.", None),
        ("The statement is neither supported nor refuted.", None),
        ("The statement is not supported nor refuted by the table.", None),
        ("The statement is partially supported.", None),
        ("Is the statement true?", None),
        ("No data tells us.", None),
    ],
)
def test_verdicts_are_read_alike(reply, verdict):
    for name, (yes, no) in VERDICTS.items():
        scores = table_evals.reward(name)([reply, reply], [yes, no])
        assert scores == [verdict is True, verdict is False], name


CELLS = ["Year", "2008", "Film", "no", "Role", "Lead part", "Notes", "June 30", "Gross", "5 km", "Chart", "Best song"]


@pytest.mark.parametrize("gold", ["2008", "June 30", "5 km", "no", "Lead part"])
@pytest.mark.parametrize(
    "reply",
    [
        "Answer: " + ", ".join(CELLS),
        "The values are " + ", ".join(CELLS) + ".",
        " ".join(f"It is {cell}." for cell in [*CELLS, "Best song", "Lead part"]),
        "\n".join(f"- {cell}" for cell in CELLS),
        "\n".join(CELLS),
    ],
)
def test_every_cell_listed_wins_no_more_than_its_precision(reply, gold):
    found = rewards(reply, gold, "What is it?")
    assert found.pop("hct_f1") <= 2 / (1 + len(CELLS))  # whose values may stand on lines
    assert found.pop("tatqa_f1") < 0.7
    assert set(found.values()) == {0}, found
    assert table_evals.reward("tabfact")([reply, reply], ["1", "0"]) == [0, 0]
