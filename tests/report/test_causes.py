"""Why an answer failed, and which of its values a rule matched."""

import pytest

from support import case_id, cases
from table_evals.answers.result_sets import MatchSettings, ValuesGold
from table_evals.benchmarks.hctqa import rules as hctqa
from table_evals.core import registry
from table_evals.report.causes import cause
from table_evals.report.cells import CellIndex, TableCells
from table_evals.tables.table import Table

TOWNS = Table(
    "towns", [["town", "2030", "2031"], ["Old Town", "1,250", "12.5"], ["Lund", "98", "7"], ["Oslo", "4", "61"]]
)


@pytest.mark.parametrize(
    ("reply", "gold", "why"),
    [
        ("No Answer", "{7}", "no_answer"),
        ("I do not know.", "{7}", "no_answer"),
        ("1250 people", "{1250}", "form"),
        ("the Old Town", "{Old Town}", "form"),
        ("0.125", "{12.5}", "sign_or_scale"),
        ("The table does not contain this.", "{7}", "no_answer"),
        ("-1", "{1}", "sign_or_scale"),
        ("-98", "{98}", "sign_or_scale"),
        ("Lund", "{Lund} || {Oslo}", "partial"),
        ("Lund || Oslo", "{Lund}", "extra"),
        ("Yes", "No", "opposite"),
        ("98", "{7}", "neighbour"),
        ("61", "{7}", "neighbour"),
        ("4", "{7}", "elsewhere"),
        ("Turku", "{Lund}", "not_in_table"),
        ("1300", "{1348}", "derived"),
    ],
)
def test_the_cause_of_a_wrong_answer(reply, gold, why):
    assert cause(hctqa.explain(reply, gold), CellIndex([TableCells(TOWNS)]), is_answered=reply != "No Answer") == why


def test_a_cut_reply_is_not_taken_for_an_invention():
    assert (
        cause(hctqa.explain("First I look at", "{7}"), CellIndex([TableCells(TOWNS)]), is_answered=True, is_cut=True)
        == "cut"
    )


def f1_of(found):
    return 2 * len(found.matched) / (2 * len(found.matched) + len(found.missing) + len(found.extra))


@pytest.mark.parametrize("case", cases("hctqa/scoring.jsonl"), ids=case_id)
def test_hctqas_explanations_give_its_scores(case):
    given = (case["prediction"], case["reference"])
    paper = hctqa.paper(*given)
    assert paper is None or f1_of(hctqa.explain_paper(*given)) == pytest.approx(paper.f1)
    corrected = hctqa.corrected(*given).f1
    explained = hctqa.explain(*given)
    assert explained.notes or not (corrected or explained.matched) or f1_of(explained) == pytest.approx(corrected)


def test_a_text_that_the_rule_cuts_is_explained_by_its_parts_and_a_huge_number_is_not_written():
    explain = registry.definition("question_set").scorers["corrected"].explain
    gold = ValuesGold(["Rye loaf", "Seeded roll"], MatchSettings())
    assert explain("Rye loaf, Lemon tart", gold)[:3] == (["Rye loaf"], ["Seeded roll"], ["Lemon tart"])
    assert explain(f"[0x{'f' * 5000}]", gold).extra == ["(too long to show)"]
