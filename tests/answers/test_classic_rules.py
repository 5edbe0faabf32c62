"""The rules of WikiTQ, TabFact, TAT-QA and FeTaQA, on their cases and against plain but slow references."""

import re
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import case_id, cases
from table_evals.answers import bare_text as wikitq_text
from table_evals.answers.averages import mean, mean_if_any, sums
from table_evals.answers.characters import normalised
from table_evals.answers.rouge import rouge as rouge_of
from table_evals.benchmarks.fetaqa import rules as fetaqa
from table_evals.benchmarks.tabfact import rules as tabfact
from table_evals.benchmarks.tatqa import reply as tatqa_reply
from table_evals.benchmarks.tatqa import rules as tatqa
from table_evals.benchmarks.wikitq import rules as wikitq


def answer_line(reply, count):
    return " | ".join(wikitq.read(reply, wikitq.WikitqGold(["x"] * count, [""] * count)))


@pytest.mark.parametrize("case", cases("wikitq/scoring.jsonl"), ids=case_id)
def test_wikitq(case):
    gold = wikitq.WikitqGold(case["reference"], case["canonical"])
    assert wikitq.paper(case["prediction"], gold) == case["paper"]["accuracy"]
    assert wikitq.corrected(case["prediction"], gold) == case["corrected"]["accuracy"]


def by_backtracking(text):
    """Step 2 of the normalisation, by patterns. It takes exponential time, so only short texts can be tried."""
    while True:
        before = text
        text = re.sub(r"(?:[*#]|(?<=.)\[[^\]]*\]|\[[0-9]+\])*\Z", "", text.strip())
        text = re.sub(r"(?: \([^)]*\))*\Z", "", text.strip()).strip()
        text = text[1:-1] if re.fullmatch(r'"[^"]*"', text) else text
        if text == before:
            return " ".join(text.removesuffix(".").split())


@given(st.lists(st.sampled_from([*'[]()" a1*#.', " (", "[1]", " (a)"]), max_size=12).map("".join))
def test_wikitqs_walk_finds_what_backtracking_finds(text):
    assert wikitq_text.normalise(text) == by_backtracking(text)


def test_a_name_that_starts_like_a_numbered_list_stays_whole():
    assert wikitq.read("Answer:\n1. FC Lund", wikitq.WikitqGold(["2. SV Oslo"], [""])) == ["1. FC Lund"]


def test_wikitq_pairs_items_one_to_one_in_any_order():
    gold = wikitq.WikitqGold(["Lund", "Lund (away)"], ["", ""])
    assert wikitq.corrected(["Lund (away)", "Lund (home)"], gold) == 1
    twins = wikitq.WikitqGold(["6 years", "6 years."], ["6.0", "7.0"])
    assert (wikitq.paper(["6 years", "Bodo"], twins), wikitq.corrected(["6 years", "Bodo"], twins)) == (1, 0)


@pytest.mark.parametrize("case", cases("tabfact/scoring.jsonl"), ids=case_id)
def test_tabfact(case):
    assert tabfact.verdict(case["prediction"]) == ("" if case["verdict"] is None else str(case["verdict"]))


@pytest.mark.parametrize("case", cases("tatqa/scoring.jsonl"), ids=case_id)
def test_tatqa(case):
    given = (case["prediction"], case["prediction_scale"], tatqa.TatqaGold(**case["reference"]))
    if case["paper"]:
        assert tatqa.paper(*given) == tuple(case["paper"][name] for name in ("em", "f1", "scale"))
    assert tatqa.corrected(*given)[:2] == (case["corrected"]["em"], case["corrected"]["f1"])


@pytest.mark.parametrize("case", cases("fetaqa/scoring.jsonl"), ids=case_id)
def test_fetaqa(case):
    pairs = list(zip(case["predictions"], case["references"], strict=True))
    paper = case["paper"]
    summed = sums(fetaqa.counts(*pair) for pair in pairs)
    assert summed == [paper["reply_length"], paper["gold_length"], *paper["matches"], *paper["totals"]]
    assert fetaqa.bleu(summed) == pytest.approx(paper["bleu"], abs=1e-9)
    rouge = [mean(column) for column in zip(*(rouge_of(*pair) for pair in pairs), strict=True)]
    assert rouge == pytest.approx([case["rouge"][name] for name in ("rougeL", "rouge1", "rouge2")], abs=1e-9)
    folded = sums(fetaqa.counts(*map(fetaqa.fold, pair)) for pair in pairs)
    golds = map(fetaqa.FetaqaGold, case["references"], case["questions"])
    numbers = mean_if_any(list(map(fetaqa.number_f1, case["predictions"], golds)))
    assert {"bleu": fetaqa.corrected_bleu(folded), "number_f1": numbers} == pytest.approx(case["corrected"], abs=1e-9)


def test_only_the_paper_rule_smooths_a_corpus_with_no_match():
    summed = fetaqa.counts("a b c d", "e f g h")
    assert fetaqa.bleu(summed) == pytest.approx((1 / 8 * 1 / 12 * 1 / 16 * 1 / 16) ** 0.25)
    assert fetaqa.corrected_bleu(summed) == 0


@pytest.mark.parametrize(
    ("reply", "line"),
    [
        ("Answer: a | b", "a | b"),
        ("Answer: 1\r\nNo.\r\nFinal answer: 2\r\nDone.", "2"),
        ("**Answer:** 7", "7"),
        ("**Answer**: 7", "7"),
        ("**Final Answer: 7**", "7"),
        ("Answer: **7**", "7"),
        ("Answer:\n\n7\nas row 2 shows", "7"),
        ("Steps.\n```\n7\n```\n", "7"),
        ("<think>Answer: 1</think><answer>\n7\n</answer>", "7"),
        ("Steps.\n<answer>7</answer>", "7"),
        (r"Answer: $\boxed{\text{Lund}}$", "Lund"),
        ("So it is\n\\[\n\\boxed{7}\n\\]", "7"),
        ("<think>Answer: 1", ""),
        ("7\nAnswer:", ""),
        (None, ""),
    ],
)
def test_the_answers_line(reply, line):
    assert answer_line(reply, line.count("|") + 1) == line


@pytest.mark.parametrize(
    ("reply", "items", "scale"),
    [
        ("Answer: 5 | 6\nScale: none", ["5", "6"], ""),
        ("Answer: **5**\n**Scale: Thousands.**", ["5"], "thousand"),
        ("Answer: 5 | Scale: %", ["5"], "percent"),
        ("Answer: 5 (Scale: million)", ["5"], "million"),
        ("Scale: million\nAnswer: 5", ["5"], "million"),
        ("Scale: the table is in millions.\nAnswer: 5", ["5"], ""),
        ("Answer: 4\nScale: million\nNo.\nAnswer: 5", ["5"], ""),
        ("I add them.\n5\nScale: million", ["5"], "million"),
        ("Answer:\nScale: million", [], "million"),
        ("Answer: 5\nScale: years", ["5"], "years"),
    ],
)
def test_tatqas_two_lines(reply, items, scale):
    assert tatqa_reply.read(reply, tatqa.TatqaGold([1] * (len(items) or 1), "span", "")) == (items, scale)


@given(st.text("aeﬁ²한\u0301\u0327 ", max_size=30))
def test_normalising_in_pieces_changes_nothing(text):
    long = f"{text} " * 60
    assert normalised("NFKC", long) == unicodedata.normalize("NFKC", long)


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ("Answer: False\n\nThe claim is true only for 2004.", "0"),
        ("Answer: True\n\nThe statement is consistent with row 2.", "1"),
        ("Answer: True. The statement is correct since no other team won", "1"),
        ("Answer: True\nWait. The claim is false.", "0"),
        ("Answer: The statement is true because of row 2.", "1"),
        ("To determine if the statement is true, count.\n\n**False**", "0"),
        ("To determine whether the given statement is true or false, we", ""),
        ("The statement isn't true.", "0"),
        ("The statement is correct since no other team won.", "1"),
        ("The answer is no because of row 2.", "0"),
        ("Answer: no it is not", "0"),
        ("Answer: yes or no then", ""),
        ("I cannot determine whether this is true.", ""),
        ("For the statement to be true, we need", ""),
        ("None of the rows show this to be true.", ""),
        ("There is no way to tell from the table.", ""),
        ("Answer: True\n\nNote: if ties count, the statement is false.", "1"),
        ("Answer: True (no other team won)", "1"),
        ("0.0", "0"),
    ],
)
def test_reasons_and_questions_are_not_taken_for_the_verdict(reply, verdict):
    assert tabfact.verdict(reply) == verdict


@pytest.mark.parametrize(
    ("reply", "line"),
    [
        ("Answer: **Italy**.", "Italy"),
        ("Answer: $7$", "7"),
        (r"Answer: \(7\).", "7"),
        ("Answer: $7 | $8", "$7 | $8"),
        ("Answer: $7 to $8", "$7 to $8"),
        (r"Answer: Oslo | \boxed{Bern}", "Oslo | Bern"),
        (r"Answer: \boxed{Oslo | Bern}", "Oslo | Bern"),
        (r"Answer: not \boxed{7}, but 8", r"Answer: not \boxed{7}, but 8"),
        ("Answer:\n- Oslo\n- Bern\nBoth won.", "Oslo | Bern"),
        ("Answer:\n1. Oslo\n2. Bern", "Oslo | Bern"),
        ("Answer: Oslo\n- it won twice", "Oslo"),
        ("Answer: Italy\n\nExplanation of the answer: see the table.", "Italy"),
        ("The answer is: Italy", "Italy"),
        ("The answer is **Italy**.", "Italy"),
        ("### Answer\nItaly\n\nHope this helps!", "Italy"),
    ],
)
def test_no_item_of_an_answer_is_lost_or_left_dressed(reply, line):
    assert answer_line(reply, line.count("|") + 1) == line


@pytest.mark.parametrize(
    ("reply", "gold", "right"),
    [
        ("Answer: 48.6 million or 50 million", (48.6, "million"), 0),
        ("Answer: 48.6 million", (48.6, "million"), 1),
        ("Answer: 48.6.\nScale: million\n\nThe scale: as in the header", (48.6, "million"), 1),
        ("### Answer\n48.6\n### Scale\nmillion", (48.6, "million"), 1),
        ("Answer: 12.5\\%.", (12.5, "percent"), 1),
        ("So the amount is (494) RMB’Million.", (-494, "million"), 1),
        ("It is $255 thousand.\nAnswer: $255", (255, "thousand"), 1),
        ("It is $255 thousand.\nAnswer: $255\nScale: none", (255, "thousand"), 0),
        ("The answer is: 91 #### and its corresponding scale is: million", (91, "million"), 1),
        ('{"answer": 48.6, "scale": "million"}', (48.6, "million"), 1),
        ('[["2019"], "year"]', (2019, ""), 1),
        ("Answer: 5 million (2019)", (-5, "million"), 0),
        ("Answer: –48.6\nScale: million", (-48.6, "million"), 1),
        ("Answer: 5\nScale: none (not applicable)", (5, ""), 1),
        ("Answer: 5\nScale: million (not thousand)", (5, "million"), 1),
        ("Answer: 5\nScale: thousand | million", (5, "thousand"), 0),
    ],
)
def test_tatqa_pays_no_hedge_and_fails_no_remark(reply, gold, right):
    wanted = tatqa.TatqaGold(gold[0], "arithmetic", gold[1])
    assert tatqa.corrected(*tatqa_reply.read(reply, wanted), wanted).exact_match == right


@pytest.mark.parametrize(
    "reply",
    [
        "```\nAnswer: Ada won.\n```",
        "<answer>Ada won.</answer>",
        "Answer: Ada won.\n\nThis answer: row 2. Anything else?",
    ],
)
def test_a_sentence_loses_its_frame(reply):
    assert fetaqa.sentence(reply) == "Ada won."
